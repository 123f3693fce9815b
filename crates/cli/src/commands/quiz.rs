use sleuth_agent::{Event, Problem, text};
use sleuth_engine::Engine;
use sleuth_workflows::quiz::QuizJob;
use sleuth_workflows::{Job, RunHandle};

use crate::context::Context;
use crate::output::{Status, seconds};
use crate::watch;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The chain's first page
    url: String,
}

pub(super) async fn run(args: Args, context: &Context) -> Result<Status, Problem> {
    solve(context.engine()?, &args.url, context).await
}

pub(super) async fn solve(
    engine: &Engine,
    url: &str,
    context: &Context,
) -> Result<Status, Problem> {
    let job = QuizJob::new(url, engine.settings.email.as_deref(), true)?;
    prepare(engine, context).await?;
    follow(engine, &engine.runner.submit(Job::Quiz(job)).await?, context).await
}

pub(super) async fn prepare(engine: &Engine, context: &Context) -> Result<(), Problem> {
    if engine.settings.secret.is_none() {
        return Err(Problem::new("there is no secret to submit answers with")
            .hint("set SECRET, in the environment or in .env"));
    }
    tokio::join!(context.prepare(engine), engine.shared.warm_browser()).0
}

/// Watches a chain's run, and prints a row for each task.
pub(super) async fn follow(
    engine: &Engine,
    run: &RunHandle,
    context: &Context,
) -> Result<Status, Problem> {
    let output = &context.output;
    let mut page = String::new();
    let finished = watch::watch(engine, run, output, |record| match &record.event {
        Event::TaskStarted { input, .. } => page = text::one_line(input, 200),
        Event::TaskFinished { status, answer, millis, .. } => {
            let answer =
                answer.as_ref().map_or("-".into(), |answer| text::one_line(&answer.plain(), 24));
            output.line(&format!(
                "{:>3}  {status:<7}  {:>7}  {answer:<24}  {page}",
                record.task.unwrap_or(0),
                seconds(*millis)
            ));
        }
        _ => {}
    })
    .await;
    let summary = engine.store.find(&run.id).await?;
    output.note(&format!("{} of {} right", summary.correct, summary.tasks));
    watch::conclude(engine, run, &finished, output).await
}
