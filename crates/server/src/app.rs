//! What every route shares, and the actions that pages and the API have in common.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{DefaultBodyLimit, FromRequestParts, RawPathParams};
use axum::http::StatusCode;
use axum::http::request::Parts;
use sleuth_agent::Problem;
use sleuth_engine::Engine;
use sleuth_engine::doctor::Finding;
use sleuth_store::{RunFilter, RunSummary};
use sleuth_workflows::eval::EvalJob;
use sleuth_workflows::quiz::QuizJob;
use sleuth_workflows::{Job, RunRequest};
use tokio::sync::watch;

use crate::failure::Failure;
use crate::once::{ActionKey, RecentActions};
use crate::outcomes::OutcomeCache;
use crate::peer::Peer;
use crate::sessions::Sessions;
use crate::solve::Guesses;

/// Of a question, or any other body that is held in memory.
pub(crate) const MAX_TEXT_BYTES: u64 = 1_000_000;
const CANCEL_TIME: Duration = Duration::from_secs(15);

#[derive(Clone)]
pub(crate) struct App {
    pub(crate) engine: Engine,
    pub(crate) sessions: Sessions,
    pub(crate) guesses: Arc<Guesses>,
    pub(crate) actions: Arc<RecentActions>,
    pub(crate) outcomes: Arc<OutcomeCache>,
    /// When the models and search sources were last tried, and what came of it.
    pub(crate) online_findings: watch::Sender<Option<(i64, Vec<Finding>)>>,
}

impl App {
    pub(crate) fn new(engine: Engine) -> Self {
        let (guesses, actions, outcomes, online_findings) = Default::default();
        Self {
            sessions: Sessions {
                settings: Arc::clone(&engine.settings),
                stored: Arc::clone(&engine.store.sign_ins),
            },
            engine,
            guesses,
            actions,
            outcomes,
            online_findings,
        }
    }

    /// Does work on the disk away from the async runtime.
    pub(crate) async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Engine) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        let engine = self.engine.clone();
        let done = tokio::task::spawn_blocking(move || work(&engine)).await;
        done.map_err(|error| Problem::caused("the request could not be finished", &error))?
    }

    pub(crate) fn max_upload_bytes(&self) -> u64 {
        u64::from(self.engine.settings.max_upload_mb.0) * 1_000_000
    }

    /// The files of a question are counted as they come. This bounds all that surrounds them.
    pub(crate) fn upload_limit(&self) -> DefaultBodyLimit {
        let bytes = self.max_upload_bytes() + 2 * MAX_TEXT_BYTES;
        DefaultBodyLimit::max(bytes.try_into().unwrap_or(usize::MAX))
    }

    /// Returns the run's id, as the other ways to start one do.
    pub(crate) async fn submit(&self, request: impl Into<RunRequest>) -> Result<String, Failure> {
        Ok(self.engine.runner.submit(RunRequest { served: true, ..request.into() }).await?.id)
    }

    pub(crate) async fn start(&self, key: ActionKey, job: Job) -> Result<String, Failure> {
        let (app, content) = (self.clone(), serde_json::json!(job).to_string());
        self.actions.once(key, content, async move { app.submit(job).await }).await
    }

    pub(crate) async fn start_quiz(
        &self,
        key: ActionKey,
        url: &str,
        email: Option<&str>,
        peer: &Peer,
    ) -> Result<String, Failure> {
        let email = email.map(str::trim).filter(|email| !email.is_empty());
        let email = email.or(self.engine.settings.email.as_deref());
        let job = QuizJob::new(url, email, peer.is_local()).map_err(Failure::bad_request)?;
        self.start(key, Job::Quiz(job)).await
    }

    pub(crate) async fn repeat(&self, key: ActionKey, run: RunSummary) -> Result<String, Failure> {
        // A public submission is never repeated unasked, and a folder of answers would be kept as it is.
        if let Job::Eval(job) = self.engine.store.job(&run.id).await? {
            return self.start(key, Job::Eval(EvalJob { submit: None, out: None, ..job })).await;
        }
        let runner = self.engine.runner.clone();
        self.actions.once(key, (), async move { Ok(runner.repeat(&run.id, true).await?.id) }).await
    }

    pub(crate) async fn resume(&self, key: ActionKey, run: RunSummary) -> Result<String, Failure> {
        let runner = self.engine.runner.clone();
        let resume = async move { Ok(runner.resume(&run.id).await.map_err(Failure::conflict)?.id) };
        self.actions.once(key, (), resume).await
    }

    /// Returns once the run has stopped. One that has already finished is left as it is.
    pub(crate) async fn cancel(&self, id: &str) -> Result<(), Failure> {
        if let Some(handle) = self.engine.runner.running(id) {
            handle.cancel();
            let _ = tokio::time::timeout(CANCEL_TIME, handle.wait()).await;
            return Ok(());
        }
        self.engine.runner.cancel_elsewhere(id).await?;
        if self.run(id).await?.status.is_open() {
            let problem = Problem::new("another Sleuth process is working on this run");
            return Err(Failure::conflict(problem.hint("stop it where it was started")));
        }
        Ok(())
    }

    pub(crate) async fn delete(&self, run: &RunSummary) -> Result<(), Failure> {
        self.engine.store.delete(run).await.map_err(Failure::conflict)
    }

    pub(crate) async fn run(&self, id: &str) -> Result<RunSummary, Failure> {
        let store = &self.engine.store;
        let mut run = store.runs.get(id).await?;
        // A command that was killed could not say so.
        if run.as_ref().is_some_and(|run| run.status.is_open() && !run.served) {
            store.close_abandoned().await?;
            run = store.runs.get(id).await?;
        }
        run.ok_or_else(|| {
            let problem = Problem::new("there is no such run")
                .hint("check the id; the run may have been deleted");
            Failure::new(StatusCode::NOT_FOUND, problem)
        })
    }

    pub(crate) async fn list(&self, filter: RunFilter) -> Result<Vec<RunSummary>, Failure> {
        self.engine.store.close_abandoned().await?;
        Ok(self.engine.store.runs.list(filter).await?)
    }
}

/// The run that the route's `{id}` names. Only an id that the store knows ever reaches a path.
pub(crate) struct Named(pub(crate) RunSummary);

impl FromRequestParts<App> for Named {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Failure> {
        let params = RawPathParams::from_request_parts(parts, app).await.ok();
        let id = params.iter().flatten().find(|(name, _)| *name == "id").map_or("", |(_, id)| id);
        app.run(id).await.map(Self)
    }
}
