use sleuth_agent::text::count;
use sleuth_agent::{Event, Problem, RunKind, RunStatus, text};
use sleuth_store::{RunFilter, RunSummary, Store, requests};
use sleuth_workflows::ask::AskJob;
use sleuth_workflows::eval::load_report;

use super::{eval, export, quiz};
use crate::answers::Printer;
use crate::context::Context;
use crate::output::{Output, Status, seconds};
use crate::watch;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List runs, the newest first
    List {
        #[arg(long, default_value_t = 50)]
        limit: u32,
        /// Only runs with each of these words in a question, an answer or a file's name
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        search: Option<String>,
        /// ask, quiz or eval
        #[arg(long, value_parser = |word: &str| RunKind::from_word(word).ok_or("use ask, quiz or eval"))]
        kind: Option<RunKind>,
        /// queued, running, done, partial, failed or cancelled
        #[arg(long, value_parser = |word: &str| RunStatus::from_word(word).ok_or("use queued, running, done, partial, failed or cancelled"))]
        status: Option<RunStatus>,
    },
    /// Delete a run with its log, its files and its uploads
    Delete { id: String },
    /// Show what happened in a run
    Show {
        /// The run's id, or the start of it
        id: String,
        /// Show each model request in full
        #[arg(long)]
        prompts: bool,
    },
    /// Go on with a run that stopped; a chain picks up at its current task
    Resume { id: String },
    /// Print a run's work as a script, a notebook or a web page that stands alone
    Export(export::ExportArgs),
    /// Run a question's code again on new files, with no model
    Replay(export::ReplayArgs),
}

pub(super) async fn run(command: Command, context: &Context) -> Result<Status, Problem> {
    let output = &context.output;
    let store = sleuth_engine::open_store(&context.settings()?)?;
    store.close_abandoned().await?;
    match command {
        Command::List { limit, search, kind, status } => {
            let is_filtered = search.is_some() || kind.is_some() || status.is_some();
            let filter = RunFilter::searching(&search.unwrap_or_default());
            let runs =
                store.runs.list(RunFilter { limit: Some(limit), kind, status, ..filter }).await?;
            if runs.is_empty() && is_filtered {
                output.note("No run matches.");
            } else if runs.is_empty() {
                output.note("There are no runs yet. Try `sleuth demo`.");
            }
            for run in &runs {
                let row = row(&store, run).await;
                output.data(run, || row);
            }
        }
        Command::Delete { id } => {
            // An unset shell variable would otherwise name a home's only run.
            let id = Some(id).filter(|id| !id.is_empty());
            let run = store.find(&id.ok_or_else(|| Problem::new("the run's id is empty"))?).await?;
            store.delete(&run).await?;
            output.data(&serde_json::json!({ "deleted": run.id }), || {
                format!("Deleted run {}.", run.id)
            });
        }
        Command::Show { id, prompts } => {
            show(&store, &store.find(&id).await?, prompts, output).await?
        }
        Command::Export(args) => return export::export(args, context).await,
        Command::Replay(args) => return export::replay(args, context).await,
        Command::Resume { id } => return resume(&store.find(&id).await?, context).await,
    }
    Ok(Status::Done)
}

async fn row(store: &Store, run: &RunSummary) -> String {
    let when = jiff::Timestamp::from_millisecond(run.created)
        .unwrap_or_default()
        .strftime("%Y-%m-%d %H:%MZ");
    let score = match run.kind {
        RunKind::Ask => String::new(),
        RunKind::Quiz => format!("{}/{}", run.correct, run.tasks),
        RunKind::Eval => {
            let report = load_report(store, &run.id).await.ok().flatten();
            report.and_then(|report| report.totals.fraction()).unwrap_or_default().replace(' ', "")
        }
    };
    let (calls, time, input) =
        (count(run.calls, "call"), seconds(run.millis()), text::one_line(&run.input, 60));
    let files = Some(text::one_line(&run.files.join(", "), 40)).filter(|files| !files.is_empty());
    let files = files.map(|files| format!("  [{files}]")).unwrap_or_default();
    let answer = run.answer_preview.as_ref().map(|it| format!("  → {}", text::one_line(it, 40)));
    let answer = answer.unwrap_or_default();
    format!(
        "{}  {when}  {:<4}  {:<9}  {score:>5}  {calls:>9}  {:>7}  {time:>8}  {input}{files}{answer}",
        run.id,
        run.kind,
        run.status,
        text::dollars(run.cost)
    )
}

async fn show(
    store: &Store,
    run: &RunSummary,
    prompts: bool,
    output: &Output,
) -> Result<(), Problem> {
    let records = store.records(&run.id).await?;
    let mut requests = requests(&records).peekable();
    if !output.json {
        output.line(&row(store, run).await);
    }
    for record in &records {
        if output.json {
            output.data(record, String::new);
        } else if let Some(text) = in_full(&record.event).or_else(|| watch::describe(record)) {
            output.line(&text);
        }
        if let Some(request) =
            requests.next_if(|request| request.seq == record.seq).filter(|_| prompts)
        {
            output.data(&serde_json::json!({ "type": "prompt", "request": request }), || {
                request.to_string()
            });
        }
    }
    Ok(())
}

/// What live progress shortens or leaves out.
fn in_full(event: &Event) -> Option<String> {
    let indented =
        |text: &str| text.lines().map(|line| format!("    {line}")).collect::<Vec<_>>().join("\n");
    match event {
        Event::ToolStarted { call } => Some(format!(
            "  {}\n{}",
            call.name,
            indented(&call.code().unwrap_or_else(|| call.arguments.clone()))
        )),
        Event::ToolFinished { output, failed, millis, .. } => Some(format!(
            "  {} ({})\n{}",
            if *failed { "failed" } else { "gave" },
            seconds(*millis),
            indented(&text::clip(output, 2_000))
        )),
        Event::Explanation(explanation) => Some(indented(&explanation.to_text())),
        Event::TaskFinished { problem: Some(problem), .. } => {
            Some(format!("  given up: {}", problem.message))
        }
        _ => None,
    }
}

async fn resume(run: &RunSummary, context: &Context) -> Result<Status, Problem> {
    let engine = context.engine()?;
    match run.kind {
        RunKind::Quiz => {
            quiz::prepare(engine, context).await?;
            quiz::follow(engine, &engine.runner.resume(&run.id).await?, context).await
        }
        RunKind::Eval => eval::follow(engine, &engine.runner.resume(&run.id).await?, context).await,
        RunKind::Ask => {
            context.prepare(engine).await?;
            let mut job = engine.store.job::<AskJob>(&run.id).await?;
            if !job.databases.is_empty() {
                engine.attach(&mut job, &[]).await?;
            }
            let printer =
                Printer { engine, output: &context.output, explain: job.explain, out: None };
            printer.follow(&engine.runner.resume(&run.id).await?).await
        }
    }
}
