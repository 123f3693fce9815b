//! `runs export` and `runs replay`: a run's work, to keep or to use again.

use std::path::PathBuf;

use sleuth_agent::Problem;
use sleuth_engine::Format;
use sleuth_platform::Folder;
use sleuth_workflows::ask::{question_to_follow, replay_request};

use crate::answers::Printer;
use crate::context::Context;
use crate::inputs::{Inputs, warning_of_unread_data};
use crate::output::Status;

#[derive(clap::Args)]
pub(crate) struct ExportArgs {
    /// The run's id, or the start of it
    id: String,
    #[arg(long = "as", value_name = "FORM", default_value = "script")]
    form: Form,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Form {
    Script,
    Notebook,
    Html,
}

#[derive(clap::Args)]
#[command(override_usage = "sleuth runs replay [OPTIONS] <ID>")]
pub(crate) struct ReplayArgs {
    /// The run's id, or the start of it
    id: Option<String>,
    #[command(flatten)]
    inputs: Inputs,
    /// Keep the code, and the files that it made, in this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub(super) async fn export(args: ExportArgs, context: &Context) -> Result<Status, Problem> {
    let engine = context.engine()?;
    let id = engine.store.find(&args.id).await?.id;
    let text = match args.form {
        Form::Script => sleuth_engine::export(engine, &id, Format::Script).await?,
        Form::Notebook => sleuth_engine::export(engine, &id, Format::Notebook).await?,
        Form::Html => sleuth_server::export_html(engine, &id).await?,
    };
    context
        .output
        .data(&serde_json::json!({ "run": id, "text": text }), || text.trim_end().to_owned());
    Ok(Status::Done)
}

pub(super) async fn replay(mut args: ReplayArgs, context: &Context) -> Result<Status, Problem> {
    let id = args.inputs.argument(args.id, "the run's id")?;
    let engine = context.engine()?;
    let id = question_to_follow(&engine.store, Some(&id)).await?;
    let databases = args.inputs.take_databases();
    let files = args.inputs.uploads(&context.output)?;
    let mut request = replay_request(&engine.store, &id, files).await?;
    if let sleuth_workflows::Job::Ask(job) = &mut request.job {
        engine.attach(job, &databases).await?;
    }
    let printer = Printer {
        engine,
        output: &context.output,
        explain: false,
        out: args.out.as_deref().map(Folder::at).transpose()?,
    };
    let run = engine.runner.submit(request).await?;
    warning_of_unread_data(&context.output, printer.follow(&run)).await
}
