//! The life of a run in this process: admission, the queue, cancelling and resuming.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures::FutureExt;
use sleuth_agent::{Event, Events, Problem, RunStatus};
use sleuth_platform::FileLock;
use sleuth_store::{Retention, RunLog, RunSummary, Store, Upload};
use sleuth_workflows::{Job, JobQueue, Run, RunHandle, RunOutcome, RunRequest};
use tokio::sync::{Semaphore, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::Instrument;

use crate::execute::execute;
use crate::{Shared, configs};

const ADMISSION_WAIT: Duration = Duration::from_secs(60);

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

#[derive(Clone)]
pub struct Runner {
    shared: Arc<Shared>,
    store: Store,
    slots: Arc<Semaphore>,
    /// For runs at work and waiting together.
    capacity: usize,
    /// Held from the check for room or for the same chain until the run is active.
    admission: Arc<tokio::sync::Mutex<()>>,
    active: Arc<Mutex<HashMap<String, (Job, RunHandle)>>>,
    stopping: CancellationToken,
    tasks: TaskTracker,
}

impl Runner {
    pub(crate) fn new(shared: Arc<Shared>, store: Store) -> Self {
        let at_work = configs::concurrent_runs(&shared.settings, shared.models.is_local());
        let slots = Arc::new(Semaphore::new(at_work));
        let capacity = at_work + shared.settings.queued_runs as usize;
        let (admission, active, stopping, tasks) = Default::default();
        Self { shared, store, slots, capacity, admission, active, stopping, tasks }
    }

    /// Stores the run, then starts it. A chain that is already running is joined instead.
    pub async fn submit(&self, request: impl Into<RunRequest>) -> Result<RunHandle, Refusal> {
        let (runner, request) = (self.clone(), request.into());
        // A task of its own, so that a caller who goes away leaves no run half stored.
        let admitted = tokio::spawn(async move {
            let id = new_id();
            let admitted = runner.admit(&id, request).await;
            if !admitted.as_ref().is_ok_and(|handle| handle.id == id) {
                let _ = runner.store.files.remove(&id).await;
            }
            admitted
        });
        admitted.await.map_err(|error| Problem::caused("the run could not be started", &error))?
    }

    async fn admit(&self, id: &str, request: RunRequest) -> Result<RunHandle, Refusal> {
        let RunRequest { mut job, files, parent, served } = request;
        if job.input().trim().is_empty() {
            return Err(Problem::new("the question is empty")
                .hint("say what you want to know")
                .into());
        }
        let lock = self.lock(id)?;
        let inputs = self.store.files.add_inputs(id, files).await?;
        if let Job::Ask(job) = &mut job {
            job.set_inputs(inputs);
            job.question = sleuth_postgres::without_passwords(&job.question);
        }
        let admission = tokio::time::timeout(ADMISSION_WAIT, self.admission.lock()).await;
        let _admission = admission.map_err(|_| Refusal::Busy)?;
        if let Some((_, handle)) = self.active().values().find(|(running, _)| job.joins(running)) {
            return Ok(handle.clone());
        }
        let mask = &self.shared.mask;
        if parent.is_none() && self.active().len() >= self.capacity {
            return Err(Refusal::Busy);
        }
        let mut stored = serde_json::json!(job);
        mask.json(&mut stored);
        let run = RunSummary {
            parent,
            served,
            ..RunSummary::queued(id, job.kind(), mask.masked(job.input()))
        };
        self.store.runs.create(&run, &stored).await?;
        Ok(self.start(run, job, lock, 0))
    }

    /// Goes on with a run that was stopped or that failed. A chain picks up at its current task.
    pub async fn resume(&self, id: &str) -> Result<RunHandle, Problem> {
        let (runner, id) = (self.clone(), self.store.find(id).await?.id);
        let resumed = tokio::spawn(async move {
            let lock = runner.lock(&id)?;
            let run = runner.store.find(&id).await?;
            if run.status == RunStatus::Done {
                return Err(Problem::new(format!(
                    "run {id} is done, so there is nothing to go on with"
                )));
            }
            let (job, (records, _)) =
                (runner.job(&id).await?, runner.store.runs.log_size(&id).await?);
            runner.store.runs.reopen(&id).await?;
            Ok(runner.start(run, job, lock, records))
        });
        resumed.await.map_err(|error| Problem::caused("the run could not be resumed", &error))?
    }

    /// Resumes the runs that an earlier server left open. Returns how many.
    pub async fn resume_served(&self) -> Result<usize, Problem> {
        self.store.close_abandoned().await?;
        let mut resumed = 0;
        for run in self.store.open_runs().await?.iter().rev().filter(|run| run.served) {
            match self.resume(&run.id).await {
                Ok(_) => resumed += 1,
                // One that another server holds is left to it.
                Err(problem) => {
                    let message = format!("the run could not be resumed: {}", problem.message);
                    let problem = self.shared.mask.problem(&Problem { message, ..problem });
                    self.store.fail_if_abandoned(&run.id, problem).await?;
                }
            }
        }
        Ok(resumed)
    }

    /// Starts a new run with the job and the files of an earlier one.
    pub async fn repeat(&self, id: &str, served: bool) -> Result<RunHandle, Refusal> {
        let id = self.store.find(id).await?.id;
        let (input, job) = (self.store.files.input(&id)?, self.job(&id).await?);
        let names = match &job {
            Job::Ask(job) if job.follows.is_some() || !job.files.is_empty() => job.files.clone(),
            _ => input.files().into_iter().map(|(name, _)| name).collect(),
        };
        let files = names.into_iter().map(|name| Upload { path: input.path().join(&name), name });
        self.submit(RunRequest { job, files: files.collect(), parent: None, served }).await
    }

    /// The handle of a run that is at work, or waiting, in this process.
    pub fn running(&self, id: &str) -> Option<RunHandle> {
        self.active().get(id).map(|(_, handle)| handle.clone())
    }

    pub(crate) async fn stop(&self) {
        self.stopping.cancel();
        self.tasks.close();
        let _ = tokio::time::timeout(Duration::from_secs(5), self.tasks.wait()).await;
    }

    fn start(
        &self,
        summary: RunSummary,
        job: Job,
        lock: FileLock,
        earlier_records: u32,
    ) -> RunHandle {
        let ((report, finished), cancel) = (watch::channel(None), self.stopping.child_token());
        let (id, mask) = (summary.id.clone(), Arc::clone(&self.shared.mask));
        let handle =
            RunHandle { id: id.clone(), earlier_records, cancel: cancel.clone(), finished };
        self.active().insert(id.clone(), (job.clone(), handle.clone()));
        let span = tracing::info_span!("run", id, kind = summary.kind.as_str());
        let log = RunLog::new(&self.store, Arc::clone(&mask), &id);
        let (runner, run) = (self.clone(), Run { summary, log, store: self.store.clone(), mask });
        let life = async move {
            let work = AssertUnwindSafe(runner.work(&run, &job)).catch_unwind();
            let outcome = match cancel.run_until_cancelled(work).await {
                Some(Ok(result)) => result.unwrap_or_else(RunOutcome::from),
                Some(Err(_)) => Problem::new("Sleuth crashed in this run")
                    .hint(format!("go on with `sleuth runs resume {id}`, and please report it"))
                    .into(),
                None => RunStatus::Cancelled.into(),
            };
            let RunOutcome { status, problem, .. } = outcome.clone();
            let left_for_next_server = run.summary.served && runner.stopping.is_cancelled();
            if !(left_for_next_server && status == RunStatus::Cancelled) {
                run.log.emit(Event::RunFinished { status, problem });
                tracing::info!(status = status.as_str(), "run finished");
            }
            run.log.flush().await;
            runner.active().remove(&id);
            drop(lock);
            report.send_replace(Some(outcome));
            if run.summary.parent.is_none() {
                runner.prune().await;
            }
        };
        self.tasks.spawn(life.instrument(span));
        handle
    }

    async fn work(&self, run: &Run, job: &Job) -> Result<RunOutcome, Problem> {
        // An evaluation only waits for its questions, which need the slots.
        let _slot = match job {
            Job::Eval(_) => None,
            _ => Some(self.slots.acquire().await),
        };
        run.log.emit(Event::RunStarted { kind: job.kind(), input: run.summary.input.clone() });
        run.log.flush().await;
        // A quiz gives each of its tasks a nearer time.
        let format = if let Job::Ask(job) = job { job.format } else { Default::default() };
        let due =
            tokio::time::Instant::now() + configs::question_time(&self.shared.settings, format);
        sleuth_agent::due_at(due, execute(&self.shared, self, run, job)).await
    }

    async fn prune(&self) {
        let settings = &self.shared.settings;
        let keep = Retention { days: settings.keep_days, megabytes: settings.keep_mb };
        if let Err(problem) = sleuth_store::prune(&self.store, keep).await {
            tracing::warn!("old runs were not pruned: {problem}");
        }
    }

    async fn job(&self, id: &str) -> Result<Job, Problem> {
        Ok(self.store.job::<Job>(id).await?.revealed(&self.shared.mask))
    }

    fn lock(&self, id: &str) -> Result<FileLock, Problem> {
        self.store.files.lock(id)?.ok_or_else(|| Problem::new(format!("run {id} is still running")))
    }

    fn active(&self) -> MutexGuard<'_, HashMap<String, (Job, RunHandle)>> {
        self.active.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait::async_trait]
impl JobQueue for Runner {
    async fn prepare(&self) -> Result<(), Problem> {
        self.shared.prepare().await
    }

    async fn enqueue(&self, request: RunRequest) -> Result<RunHandle, Problem> {
        Ok(self.submit(request).await?)
    }
}

/// Ten characters that are easy to read out and to type.
fn new_id() -> String {
    const LETTERS: &[u8] = b"23456789abcdefghjkmnpqrstuvwxyz";
    (0..10).filter_map(|_| fastrand::choice(LETTERS).copied().map(char::from)).collect()
}
