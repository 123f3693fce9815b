//! The life of a run: admission, waiting for a turn, cancelling, and taking up again after a stop.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures::FutureExt;
use sleuth_agent::{Answer, Event, Events, Problem, RunStatus};
use sleuth_platform::Folder;
use tokio::sync::{Semaphore, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::Instrument;

use crate::log::Log;
use crate::store::{Claim, RunSummary, now_millis};
use crate::{Engine, Job, Order, Settings, ask, eval, quiz};

/// How a run ended.
#[derive(Debug, Clone)]
pub struct Finished {
    pub status: RunStatus,
    pub problem: Option<Problem>,
    /// The answer to a question, and the folder of the task that gave it.
    pub answer: Option<(Answer, Folder)>,
}

impl Finished {
    /// The answer to a question, or why there is none.
    pub fn into_answer(mut self) -> Result<(Answer, Folder), Problem> {
        self.answer.take().ok_or_else(|| self.into_problem())
    }

    /// Why a run that fell short did so.
    pub fn into_problem(self) -> Problem {
        self.problem.unwrap_or_else(|| Problem::new(format!("the run ended as {}", self.status)))
    }
}

impl From<RunStatus> for Finished {
    fn from(status: RunStatus) -> Self {
        Self { status, problem: None, answer: None }
    }
}

impl From<Problem> for Finished {
    fn from(problem: Problem) -> Self {
        Self { status: RunStatus::Failed, problem: Some(problem), answer: None }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("too many runs are at work or waiting")]
    Busy,
    #[error(transparent)]
    Problem(#[from] Problem),
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Problem(problem) => problem,
            Refusal::Busy => Problem::new(refusal.to_string())
                .hint("try again soon, or raise SLEUTH_RUNS__QUEUE"),
        }
    }
}

/// A run in this process. Dropping the handle leaves it running.
#[derive(Debug, Clone)]
pub struct RunHandle {
    pub id: String,
    /// How long its log was when this process took it up.
    pub earlier_records: u32,
    cancel: CancellationToken,
    finished: watch::Receiver<Option<Finished>>,
}

impl RunHandle {
    pub fn cancel(&self) {
        self.cancel.cancel();
    }

    /// As `wait`, but dropping the future cancels the run.
    pub async fn wait_or_cancel(&self) -> Finished {
        let _cancel_on_drop = self.cancel.clone().drop_guard();
        self.wait().await
    }

    pub async fn wait(&self) -> Finished {
        let mut finished = self.finished.clone();
        let finished = finished.wait_for(Option::is_some).await.ok().and_then(|f| f.clone());
        finished.unwrap_or_else(|| RunStatus::Cancelled.into())
    }
}

type Active = HashMap<String, (Job, RunHandle)>;

pub(crate) struct Runner {
    turns: Semaphore,
    capacity: usize,
    active: Mutex<Active>,
    stopping: CancellationToken,
    tasks: TaskTracker,
}

impl Runner {
    pub(crate) fn new(settings: &Settings) -> Self {
        let turns = settings.concurrent_runs.0 as usize;
        Self {
            turns: Semaphore::new(turns),
            capacity: turns + settings.queued_runs as usize,
            active: Mutex::default(),
            stopping: CancellationToken::new(),
            tasks: TaskTracker::new(),
        }
    }

    fn active(&self) -> MutexGuard<'_, Active> {
        self.active.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Engine {
    /// Stores the run, then starts it. A chain that is already running is joined instead.
    pub async fn submit(&self, order: impl Into<Order>) -> Result<RunHandle, Refusal> {
        let (engine, order) = (self.clone(), order.into());
        let admitted = tokio::task::spawn_blocking(move || {
            let id = new_id();
            let admitted = engine.admit(&id, order);
            if !admitted.as_ref().is_ok_and(|handle| handle.id == id) {
                let _ = std::fs::remove_dir_all(engine.store.run_path(&id));
            }
            admitted
        });
        admitted.await.map_err(|error| Problem::caused("the run could not be started", &error))?
    }

    fn admit(&self, id: &str, order: Order) -> Result<RunHandle, Refusal> {
        let Order { job, files, parent, served } = order;
        if job.input().trim().is_empty() {
            return Err(Problem::new("the question is empty")
                .hint("say what you want to know")
                .into());
        }
        for file in &files {
            file.copy_into(&self.store.input_folder(id)?)?;
        }
        let mut active = self.runner.active();
        if let Some((_, handle)) = active.values().find(|(running, _)| job.joins(running)) {
            return Ok(handle.clone());
        }
        if parent.is_none() && active.len() >= self.runner.capacity {
            return Err(Refusal::Busy);
        }
        let claim = self.claim(id)?;
        let mut stored = serde_json::json!(job);
        self.mask.json(&mut stored);
        let run = RunSummary {
            id: id.to_owned(),
            kind: job.kind(),
            status: RunStatus::Queued,
            input: self.masked(job.input()),
            parent,
            served,
            created: now_millis(),
            finished: None,
            tasks: 0,
            correct: 0,
            calls: 0,
            input_tokens: 0,
            output_tokens: 0,
        };
        self.store.create(&run, &stored)?;
        Ok(self.start(&mut active, run, job, claim))
    }

    fn claim(&self, id: &str) -> Result<Claim, Problem> {
        self.store.claim(id)?.ok_or_else(|| Problem::new(format!("run {id} is still running")))
    }

    /// Goes on with a run that was stopped or that failed. A chain picks up at its current task.
    pub fn resume(&self, id: &str) -> Result<RunHandle, Problem> {
        let claim = self.claim(&self.store.find(id)?.id)?;
        let run = self.store.find(id)?;
        if run.status == RunStatus::Done {
            return Err(Problem::new(format!(
                "run {id} is done, so there is nothing to go on with"
            )));
        }
        let job = self.store.job(&run.id)?.revealed(&self.mask);
        self.store.reopen(&run.id)?;
        Ok(self.start(&mut self.runner.active(), run, job, claim))
    }

    /// Takes up the runs that an earlier server left open. Returns how many.
    pub fn resume_served(&self) -> Result<usize, Problem> {
        self.store.close_abandoned()?;
        let open = self.store.open_runs()?;
        // One that another server holds cannot be claimed, and is left to it.
        Ok(open.iter().filter(|run| run.served && self.resume(&run.id).is_ok()).count())
    }

    /// Starts a new run with the job and the files of an earlier one.
    pub async fn repeat(&self, id: &str, served: bool) -> Result<RunHandle, Refusal> {
        let id = self.store.find(id)?.id;
        let input = self.store.input_folder(&id)?;
        let files =
            input.files().into_iter().map(|(name, _)| input.path().join(name).into()).collect();
        let job = self.store.job(&id)?.revealed(&self.mask);
        self.submit(Order { job, files, parent: None, served }).await
    }

    /// The handle of a run that is at work, or waiting, in this process.
    pub fn running(&self, id: &str) -> Option<RunHandle> {
        self.runner.active().get(id).map(|(_, handle)| handle.clone())
    }

    /// Stops all work. Served runs stay open for the next server; the rest end as cancelled.
    pub async fn shut_down(&self) {
        self.runner.stopping.cancel();
        self.runner.tasks.close();
        let _ = tokio::time::timeout(Duration::from_secs(5), self.runner.tasks.wait()).await;
        tokio::join!(self.browser.close(), self.mcp.close());
    }

    fn start(&self, active: &mut Active, run: RunSummary, job: Job, claim: Claim) -> RunHandle {
        let (report, finished) = watch::channel(None);
        let cancel = self.runner.stopping.child_token();
        let earlier_records = self.store.last_seq(&run.id).unwrap_or(0);
        let handle =
            RunHandle { id: run.id.clone(), earlier_records, cancel: cancel.clone(), finished };
        active.insert(run.id.clone(), (job.clone(), handle.clone()));
        let span = tracing::info_span!("run", id = run.id, kind = run.kind.as_str());
        let engine = self.clone();
        let life = async move {
            let log = Log::new(engine.store.clone(), Arc::clone(&engine.mask), &run.id);
            let work = AssertUnwindSafe(engine.work(&run, &job, &log)).catch_unwind();
            let finished = match cancel.run_until_cancelled(work).await {
                Some(Ok(result)) => result.unwrap_or_else(Finished::from),
                Some(Err(_)) => Problem::new("Sleuth crashed in this run")
                    .hint(format!(
                        "go on with `sleuth runs resume {}`, and please report it",
                        run.id
                    ))
                    .into(),
                None => RunStatus::Cancelled.into(),
            };
            let left_for_next_server = run.served && engine.runner.stopping.is_cancelled();
            if !(left_for_next_server && finished.status == RunStatus::Cancelled) {
                log.emit(Event::RunFinished {
                    status: finished.status,
                    problem: finished.problem.clone(),
                });
                tracing::info!(status = finished.status.as_str(), "run finished");
            }
            engine.runner.active().remove(&run.id);
            drop(claim);
            report.send_replace(Some(finished));
            if run.parent.is_none() {
                engine.prune().await;
            }
        };
        self.runner.tasks.spawn(life.instrument(span));
        handle
    }

    async fn work(&self, run: &RunSummary, job: &Job, log: &Log) -> Result<Finished, Problem> {
        // An evaluation only waits for its questions, which need the turns.
        let _turn = match job {
            Job::Eval(_) => None,
            _ => Some(self.runner.turns.acquire().await),
        };
        log.emit(Event::RunStarted { kind: run.kind, input: run.input.clone() });
        match job {
            Job::Ask(job) => ask::answer(self, run, job, log).await,
            Job::Quiz(job) => quiz::solve(self, run, job, log).await,
            Job::Eval(job) => eval::evaluate(self, run, job, log).await,
        }
    }

    async fn prune(&self) {
        let (store, days, megabytes) =
            (self.store.clone(), self.settings.keep_days, self.settings.keep_mb);
        if let Ok(Err(problem)) =
            tokio::task::spawn_blocking(move || store.prune(days, megabytes)).await
        {
            tracing::warn!("old runs were not pruned: {problem}");
        }
    }
}

/// Ten characters that are easy to read out and to type.
fn new_id() -> String {
    const LETTERS: &[u8] = b"23456789abcdefghjkmnpqrstuvwxyz";
    (0..10).filter_map(|_| fastrand::choice(LETTERS).copied().map(char::from)).collect()
}
