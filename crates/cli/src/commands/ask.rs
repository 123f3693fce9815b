use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::value::RawValue;
use sleuth_agent::{Answer, Event, Problem};
use sleuth_engine::Engine;
use sleuth_platform::Folder;
use sleuth_store::Upload;
use sleuth_workflows::ask::{AnswerFormat, AskJob};
use sleuth_workflows::{Job, RunHandle, RunRequest};

use crate::context::Context;
use crate::output::Status;
use crate::watch;

#[derive(clap::Args)]
pub(crate) struct Args {
    question: String,
    /// A file that the question is about; repeat it for more
    #[arg(long = "file", short, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// `gaia` gives a number, a few words or a list, as that benchmark wants
    #[arg(long, value_parser = ["free", "gaia"], default_value = "free")]
    format: String,
    /// Solve the question up to N times, and vote
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=100))]
    samples: u32,
    /// Keep the code, and the files that it made, in this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub(super) async fn run(args: Args, context: &Context) -> Result<Status, Problem> {
    let engine = context.engine()?;
    let files: Vec<Upload> = args.files.into_iter().map(Upload::from).collect();
    // Mistakes are found before anything is downloaded or spent.
    files.iter().try_for_each(Upload::check)?;
    let out = args.out.as_deref().map(Folder::at).transpose()?;
    context.prepare(engine).await?;

    let format = if args.format == "gaia" { AnswerFormat::Gaia } else { AnswerFormat::Free };
    let job = Job::Ask(AskJob { format, samples: args.samples, ..AskJob::local(&args.question) });
    let run = engine.runner.submit(RunRequest { files, ..job.into() }).await?;
    follow(engine, &run, out, context).await
}

/// Watches a question's run, and prints its answer.
pub(super) async fn follow(
    engine: &Engine,
    run: &RunHandle,
    out: Option<Folder>,
    context: &Context,
) -> Result<Status, Problem> {
    #[derive(Serialize)]
    #[serde(tag = "type", rename = "answer")]
    struct Line<'a> {
        run: &'a str,
        answer: Option<&'a RawValue>,
        file: Option<&'a Path>,
    }

    let output = &context.output;
    let finished = watch::watch(engine, run, output, |_| {}).await;
    let status = watch::conclude(engine, run, &finished, output).await?;
    let mut kept_answer = None;
    match &finished.answer {
        Some((Answer::Json(json), _)) => {
            output.data(&Line { run: &run.id, answer: Some(json.raw()), file: None }, || {
                json.plain()
            });
        }
        Some((Answer::File(name), folder)) => {
            let destination = out
                .clone()
                .map_or_else(|| Folder::at(&engine.store.files.path(&run.id).join("answer")), Ok)?;
            let path = copy(folder, name, &destination)?;
            output.data(&Line { run: &run.id, answer: None, file: Some(&path) }, || {
                path.display().to_string()
            });
            kept_answer = Some(name.as_str());
        }
        None => {}
    }
    if let Some(out) = out {
        let folder = finished.answer.as_ref().map(|(_, folder)| folder.clone());
        let folder = folder.map_or_else(|| engine.store.files.task(&run.id, 1), Ok)?;
        keep_work(engine, &run.id, &folder, kept_answer, &out).await?;
    }
    Ok(status)
}

/// Saves the code that ran, and each file that is new or changed.
async fn keep_work(
    engine: &Engine,
    run: &str,
    folder: &Folder,
    already_kept: Option<&str>,
    out: &Folder,
) -> Result<(), Problem> {
    let records = engine.store.records(run).await?;
    let calls = records.iter().filter_map(|record| {
        if let Event::ToolStarted { call } = &record.event { call.code() } else { None }
    });
    let cells: Vec<_> = calls.map(|code| format!("# %%\n{}\n", code.trim_end())).collect();
    if !cells.is_empty() {
        out.save("code.py", cells.join("\n").as_bytes())?;
    }
    for (name, _) in folder.files() {
        if Some(name.as_str()) != already_kept
            && !engine.store.files.is_unchanged_input(run, &name, folder)
        {
            copy(folder, &name, out)?;
        }
    }
    Ok(())
}

/// Never overwrites: where the name is taken, the copy gets another.
fn copy(from: &Folder, name: &str, to: &Folder) -> Result<PathBuf, Problem> {
    let mut source = from.open(name)?;
    let is_free = Path::new(name).is_relative() && to.path().join(name).symlink_metadata().is_err();
    let (name, mut copy) =
        if is_free { (name.to_owned(), to.create(name)?) } else { to.create_new(name)? };
    let path = to.path().join(name);
    std::io::copy(&mut source, &mut copy)
        .map_err(|error| Problem::caused(format!("cannot write {}", path.display()), &error))?;
    Ok(path)
}
