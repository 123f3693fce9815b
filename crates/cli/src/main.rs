//! The `sleuth` command. Data goes to standard output, and everything else to standard error.

mod answers;
mod commands;
mod context;
mod hand_over;
mod inputs;
mod logging;
mod output;
mod render;
mod watch;

use std::process::ExitCode;

use clap::Parser;
use sleuth_agent::Problem;

use commands::Arguments;
use output::{Output, Status};

fn main() -> ExitCode {
    sleuth_documents::run_worker_if_asked();
    let arguments = parse_arguments();
    let output = Output::new(arguments.json, arguments.quiet);
    let status = run(arguments, &output).unwrap_or_else(|problem| {
        let message = sleuth_engine::without_passwords(&problem.message);
        output.problem(&Problem { message, ..problem });
        Status::BadInput
    });
    ExitCode::from(status as u8)
}

/// A complaint quotes the argument, which may be a database's URL with its password.
fn parse_arguments() -> Arguments {
    Arguments::try_parse().unwrap_or_else(|error| {
        let safe =
            std::env::args_os().map(|it| sleuth_engine::without_passwords(&it.to_string_lossy()));
        Arguments::try_parse_from(safe).err().unwrap_or(error).exit()
    })
}

fn run(arguments: Arguments, output: &Output) -> Result<Status, Problem> {
    let runtime =
        tokio::runtime::Runtime::new().map_err(|error| Problem::caused("cannot start", &error))?;
    let model = arguments.model.map(|model| format!("model={model}"));
    let overrides = arguments.settings.into_iter().chain(model).collect();
    let status = runtime.block_on(commands::run(arguments.command, output.clone(), overrides));
    // A download or a local model may still be at work on a thread, with nobody waiting for it.
    runtime.shutdown_timeout(std::time::Duration::from_millis(300));
    status
}
