use sleuth_agent::{Event, Problem, text};
use sleuth_engine::Engine;
use sleuth_session::urls::parse_url;
use sleuth_workflows::quiz::QuizJob;
use sleuth_workflows::{Job, RunHandle};

use crate::context::Context;
use crate::output::{Status, seconds};
use crate::watch;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The page to start from
    url: String,
    /// Where answers go when a page does not say, as after a start in mid-chain; a URL or a path
    #[arg(long, value_name = "URL")]
    submit_url: Option<String>,
}

pub(super) async fn run(args: Args, context: &Context) -> Result<Status, Problem> {
    solve(context.engine()?, &args.url, args.submit_url.as_deref(), context).await
}

pub(super) async fn solve(
    engine: &Engine,
    url: &str,
    submit_url: Option<&str>,
    context: &Context,
) -> Result<Status, Problem> {
    let mut job = QuizJob::new(url, engine.settings.email.as_deref(), true)?;
    if let Some(named) = submit_url {
        let on_site = parse_url(url)?.join(named).ok().filter(|_| named.starts_with('/'));
        job.submit_url = Some(on_site.map_or_else(|| parse_url(named), Ok)?.into());
    }
    prepare(engine, context).await?;
    follow(engine, &engine.runner.submit(Job::Quiz(job)).await?, context).await
}

pub(super) async fn prepare(engine: &Engine, context: &Context) -> Result<(), Problem> {
    if engine.settings.secret.is_none() {
        return Err(Problem::new("there is no secret to submit answers with")
            .hint("set SECRET, in the environment or in .env"));
    }
    if engine.is_in_cluster() {
        return Ok(());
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
