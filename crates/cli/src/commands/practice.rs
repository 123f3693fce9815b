use std::collections::BTreeMap;
use std::time::Duration;

use sleuth_agent::Problem;
use sleuth_engine::settings::Secret;
use sleuth_practice::{DEMO_KINDS, ENTRY_PATH, Options, Site};
use tokio::task::JoinHandle;

use super::quiz;
use crate::context::{Context, listen};
use crate::output::Status;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[arg(long, default_value = "127.0.0.1")]
    host: String,
    /// 0 picks a free one
    #[arg(long, default_value_t = 7861)]
    port: u16,
    /// Draws the data; a new one each time when left out
    #[arg(long)]
    seed: Option<u64>,
    /// The chain's tasks, in order; every kind when left out
    #[arg(long, value_delimiter = ',', value_name = "KIND,...")]
    kinds: Vec<String>,
    /// Time for each task
    #[arg(long, default_value_t = 180, value_name = "SECONDS")]
    deadline: u32,
    /// List the kinds of task
    #[arg(long)]
    list: bool,
    /// Solve each task with your model, and show the result by family
    #[arg(long)]
    pub(super) score: bool,
}

#[derive(clap::Args)]
pub(crate) struct DemoArgs {
    /// Draws the data; a new one each time when left out
    #[arg(long)]
    seed: Option<u64>,
}

pub(super) async fn run(args: Args, context: &Context) -> Result<Status, Problem> {
    let output = &context.output;
    if args.list {
        for kind in sleuth_practice::kinds() {
            let line =
                serde_json::json!({ "kind": kind.name, "family": kind.family, "hard": kind.hard });
            output.data(&line, || {
                format!(
                    "{:<24} {:<14} {}",
                    kind.name,
                    kind.family,
                    if kind.hard { "hard" } else { "easy" }
                )
            });
        }
        return Ok(Status::Done);
    }
    let seed = args.seed.unwrap_or_else(|| fastrand::u64(..1_000_000));
    let options =
        Options { seed, kinds: args.kinds, deadline: Duration::from_secs(args.deadline.into()) };
    if args.score {
        return score(options, context).await;
    }
    let mut served = Served::start(options, &args.host, args.port).await?;
    output.data(&serde_json::json!({ "url": served.entry, "seed": seed }), || served.entry.clone());
    output.note(&format!(
        "The practice quiz is up, with seed {seed}. Solve it with `sleuth quiz {}`.",
        served.entry
    ));
    let _ = (&mut served.server).await;
    Ok(Status::Done)
}

pub(super) async fn demo(args: DemoArgs, context: &Context) -> Result<Status, Problem> {
    let kinds = DEMO_KINDS.iter().map(ToString::to_string).collect();
    let options = Options {
        seed: args.seed.unwrap_or_else(|| fastrand::u64(..)),
        kinds,
        ..Options::default()
    };
    let served = Served::start(options, "127.0.0.1", 0).await?;
    quiz::solve(practice_engine(context)?, &served.entry, None, context).await
}

/// Each kind is a chain of its own, so that a hard task which blocks costs only itself.
async fn score(options: Options, context: &Context) -> Result<Status, Problem> {
    Site::new(options.clone()).map_err(unknown_kind)?;
    let every_kind = || sleuth_practice::kinds().map(|kind| kind.name.to_owned()).collect();
    let kinds: Vec<String> =
        if options.kinds.is_empty() { every_kind() } else { options.kinds.clone() };
    let engine = practice_engine(context)?;
    let mut families = BTreeMap::<_, (u32, u32)>::new();
    for name in kinds {
        let family =
            sleuth_practice::kinds().find(|kind| kind.name == name).map_or("", |kind| kind.family);
        context.output.note(&format!("== {name}"));
        let served =
            Served::start(Options { kinds: vec![name], ..options.clone() }, "127.0.0.1", 0).await?;
        let status = quiz::solve(engine, &served.entry, None, context).await?;
        let (right, tasks) = families.entry(family).or_default();
        (*right, *tasks) = (*right + u32::from(status == Status::Done), *tasks + 1);
    }
    let all = families.values().fold((0, 0), |sum, (right, tasks)| (sum.0 + right, sum.1 + tasks));
    for (family, (right, tasks)) in families.into_iter().chain([("all", all)]) {
        let line = serde_json::json!({ "type": "score", "family": family, "correct": right, "total": tasks });
        context.output.data(&line, || format!("{family:<14} {right:>3} of {tasks}"));
    }
    Ok(if all.0 == all.1 { Status::Done } else { Status::NotSolved })
}

/// The practice site takes any identity, so the user's own is not needed and not sent.
fn practice_engine(context: &Context) -> Result<&sleuth_engine::Engine, Problem> {
    let mut settings = context.settings()?;
    (settings.email, settings.secret) =
        (Some("student@example.com".into()), Some(Secret::random()?));
    context.start(settings)
}

fn unknown_kind(error: sleuth_practice::UnknownKind) -> Problem {
    Problem::new(format!("there is no practice task of the kind `{}`", error.0))
        .hint("`sleuth practice --list` shows the kinds")
}

/// A practice site that is up until this is dropped.
struct Served {
    entry: String,
    server: JoinHandle<std::io::Result<()>>,
}

impl Served {
    async fn start(options: Options, host: &str, port: u16) -> Result<Self, Problem> {
        let routes = Site::new(options).map_err(unknown_kind)?.router();
        let (listener, address) = listen(host, port).await?;
        let server = tokio::spawn(axum::serve(listener, routes).into_future());
        Ok(Self { entry: format!("http://{address}{ENTRY_PATH}"), server })
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        self.server.abort();
    }
}
