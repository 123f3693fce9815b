use std::path::PathBuf;

use sleuth_agent::Problem;
use sleuth_platform::Folder;
use sleuth_store::Store;
use sleuth_workflows::ask::{AnswerFormat, AskJob, local_job, question_to_follow};
use sleuth_workflows::{Job, RunRequest};

use crate::answers::Printer;
use crate::context::Context;
use crate::inputs::{Inputs, warning_of_unread_data};
use crate::output::Status;

#[derive(clap::Args)]
#[command(override_usage = "sleuth ask [OPTIONS] <QUESTION>")]
pub(crate) struct Args {
    question: Option<String>,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    earlier: Continue,
    /// Also print the method, the assumptions and the sources
    #[arg(long)]
    explain: bool,
    /// Have a fresh conversation check the answer before it stands
    #[arg(long)]
    verify: bool,
    /// `gaia` gives a number, a few words or a list, as that benchmark wants
    #[arg(long, value_parser = ["free", "gaia"], default_value = "free")]
    format: String,
    /// Solve the question up to N times; a judge chooses where the answers differ
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=100))]
    samples: u32,
    /// Keep the code, and the files that it made, in this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

#[derive(clap::Args)]
pub(super) struct Continue {
    /// Follow up that run, or the latest question, with its files and variables
    #[arg(long = "continue", value_name = "RUN", num_args = 0..=1, require_equals = true)]
    run: Option<Option<String>>,
}

impl Continue {
    /// The id of the run to follow up, if that was asked for.
    pub(super) async fn run_id(&self, store: &Store) -> Result<Option<String>, Problem> {
        match &self.run {
            Some(prefix) => question_to_follow(store, prefix.as_deref()).await.map(Some),
            None => Ok(None),
        }
    }
}

pub(super) async fn run(mut args: Args, context: &Context) -> Result<Status, Problem> {
    let question = args.inputs.argument(args.question, "the question")?;
    let (engine, output) = (context.engine()?, &context.output);
    let databases = args.inputs.take_databases();
    let files = args.inputs.uploads(output)?;
    let mut job =
        local_job(&engine.store, &question, args.earlier.run_id(&engine.store).await?).await?;
    engine.attach(&mut job, &databases).await?;
    let out = args.out.as_deref().map(Folder::at).transpose()?;
    context.prepare(engine).await?;

    let format = if args.format == "gaia" { AnswerFormat::Gaia } else { AnswerFormat::Free };
    let job = Job::Ask(AskJob {
        format,
        samples: args.samples,
        explain: args.explain,
        verify: args.verify,
        ..job
    });
    let run = engine.runner.submit(RunRequest { files, ..job.into() }).await?;
    let printer = Printer { engine, output, explain: args.explain, out };
    warning_of_unread_data(output, printer.follow(&run)).await
}
