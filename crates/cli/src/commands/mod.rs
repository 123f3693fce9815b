//! The commands, one file each.

mod ask;
mod chat;
mod compare;
mod completions;
mod doctor;
mod eval;
mod export;
mod init;
mod mcp;
mod practice;
mod quiz;
mod read;
mod recall;
mod runs;
mod serve;
mod worker;

use clap::{CommandFactory, Parser, Subcommand};
use sleuth_agent::Problem;
use sleuth_platform::signals;
use tracing::level_filters::LevelFilter;

use crate::context::Context;
use crate::output::{Output, Status};

/// Answers questions about files and the web, and solves chains of data quizzes.
#[derive(Parser)]
#[command(name = "sleuth", version)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    pub(crate) command: Command,
    /// Print JSON lines in place of text
    #[arg(long, global = true)]
    pub(crate) json: bool,
    /// Show no progress
    #[arg(long, short, global = true)]
    pub(crate) quiet: bool,
    /// The model, as provider:id
    #[arg(long, global = true, value_name = "PROVIDER:ID")]
    pub(crate) model: Option<String>,
    /// Any setting, above the environment, .env and config.yaml
    #[arg(long = "set", global = true, value_name = "KEY=VALUE")]
    pub(crate) settings: Vec<String>,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Answer one question
    Ask(ask::Args),
    /// Hold a conversation about files; from a pipe, one question a line
    Chat(chat::Args),
    /// Solve a chain of quiz tasks
    Quiz(quiz::Args),
    /// Serve the HTTP API and the web pages
    Serve(serve::Args),
    /// Take runs from the cluster's queue
    Worker,
    /// Convert a file or an address to Markdown
    Read(read::Args),
    /// Answer a set of questions, such as GAIA, and score or submit the answers
    Eval(eval::Args),
    /// Set two evaluations side by side, task by task
    Compare(compare::Args),
    /// Build and search the index of worked examples
    #[command(subcommand)]
    Recall(recall::Command),
    /// List, show, resume, export and replay past runs
    #[command(subcommand)]
    Runs(runs::Command),
    /// Serve a practice quiz, or score your model on it
    Practice(practice::Args),
    /// Solve a short practice chain
    Demo(practice::DemoArgs),
    /// Check the set-up
    Doctor(doctor::Args),
    /// Write a commented config.yaml and .env in this folder
    Init,
    /// Offer ask, read, search and run_code to another agent, over MCP on standard input and output
    Mcp,
    /// Print the completion script for a shell
    Completions(completions::Args),
}

pub(crate) async fn run(
    command: Command,
    output: Output,
    overrides: Vec<String>,
) -> Result<Status, Problem> {
    let is_server = matches!(&command, Command::Serve(_) | Command::Worker | Command::Mcp)
        || matches!(&command, Command::Practice(args) if !args.score);
    let usual_log_level = if is_server { LevelFilter::INFO } else { LevelFilter::WARN };
    let context = Context::new(output, overrides, usual_log_level);
    // In a chat, Ctrl-C stops only the turn.
    let stops_at_ctrl_c = !matches!(command, Command::Chat(_));
    let (interrupted, terminated) = (signals::interrupted()?, signals::terminated()?);
    let stopped = async {
        tokio::select! {
            () = interrupted, if stops_at_ctrl_c => {}
            () = terminated => {}
        }
    };
    let work = async {
        match command {
            Command::Ask(args) => ask::run(args, &context).await,
            Command::Chat(args) => chat::run(args, &context).await,
            Command::Quiz(args) => quiz::run(args, &context).await,
            Command::Serve(args) => serve::run(args, &context).await,
            Command::Worker => worker::run(&context).await,
            Command::Read(args) => read::run(args, &context).await,
            Command::Eval(args) => eval::run(args, &context).await,
            Command::Compare(args) => compare::run(args, &context).await,
            Command::Recall(command) => recall::run(command, &context).await,
            Command::Runs(command) => runs::run(command, &context).await,
            Command::Practice(args) => practice::run(args, &context).await,
            Command::Demo(args) => practice::demo(args, &context).await,
            Command::Doctor(args) => doctor::run(args, &context).await,
            Command::Init => init::run(&context),
            Command::Mcp => mcp::run(&context).await,
            Command::Completions(args) => {
                Ok(completions::run(&args, Arguments::command(), &context))
            }
        }
    };
    let status = tokio::select! {
        status = work => status,
        () = stopped => {
            context.output.note("Stopping.");
            Ok(if is_server { Status::Done } else { Status::NotSolved })
        }
    };
    context.shut_down().await;
    status
}
