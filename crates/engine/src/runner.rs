//! Starting runs: admission, resuming, and whether this process or a worker does them.

use std::sync::Arc;
use std::time::Duration;

use sleuth_agent::{Problem, RunStatus};
use sleuth_platform::FileLock;
use sleuth_store::{RunSummary, Store, Upload};
use sleuth_workflows::{Job, JobQueue, Offer, RunHandle, RunRequest};

use crate::active_runs::ActiveRuns;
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
    /// For runs at work and waiting together.
    capacity: usize,
    /// Held from the check for room or for the same chain until the run is active.
    admission: Arc<tokio::sync::Mutex<()>>,
    active: ActiveRuns,
}

impl Runner {
    pub(crate) fn new(shared: Arc<Shared>, store: Store) -> Self {
        let at_work = configs::concurrent_runs(&shared.settings, shared.models.is_local());
        let capacity = at_work + shared.settings.queued_runs as usize;
        let active = ActiveRuns::new(Arc::clone(&shared), store.clone(), at_work);
        Self { shared, store, capacity, admission: Arc::default(), active }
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
        let mask = &self.shared.mask;
        let mut stored = serde_json::json!(job);
        mask.json(&mut stored);
        let run = RunSummary {
            parent,
            served,
            ..RunSummary::queued(id, job.kind(), mask.masked(job.input()))
        };
        if let Some(cluster) = &self.shared.cluster {
            if run.parent.is_none() && cluster.waiting().await? >= self.capacity {
                return Err(Refusal::Busy);
            }
            return match cluster.create(&run, &stored).await? {
                same_chain if same_chain != id => Ok(self.active.watch(&same_chain, job, true, 0)),
                _ => Ok(self.start(run, job, lock, 0).await?),
            };
        }
        let admission = tokio::time::timeout(ADMISSION_WAIT, self.admission.lock()).await;
        let _admission = admission.map_err(|_| Refusal::Busy)?;
        if let Some((_, handle)) =
            self.active.handles().values().find(|(running, _)| job.joins(running))
        {
            return Ok(handle.clone());
        }
        if run.parent.is_none() && self.active.handles().len() >= self.capacity {
            return Err(Refusal::Busy);
        }
        self.store.runs.create(&run, &stored).await?;
        Ok(self.start(run, job, lock, 0).await?)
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
            runner.start(run, job, lock, records).await
        });
        resumed.await.map_err(|error| Problem::caused("the run could not be resumed", &error))?
    }

    /// Resumes the runs that an earlier server left open. Returns how many.
    pub async fn resume_served(&self) -> Result<usize, Problem> {
        self.store.close_abandoned().await?;
        let mut resumed = 0;
        for run in self.store.unheld_runs().await?.iter().rev().filter(|run| run.served) {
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
        self.store.fetch_files(&id).await?;
        let (input, job) = (self.store.files.input(&id)?, self.job(&id).await?);
        let names = match &job {
            Job::Ask(job) if job.follows.is_some() || !job.files.is_empty() => job.files.clone(),
            _ => input.files().into_iter().map(|(name, _)| name).collect(),
        };
        let files = names.into_iter().map(|name| Upload { path: input.path().join(&name), name });
        self.submit(RunRequest { job, files: files.collect(), parent: None, served }).await
    }

    /// The handle of a run that this process has started, until it ends.
    pub fn running(&self, id: &str) -> Option<RunHandle> {
        self.active.handles().get(id).map(|(_, handle)| handle.clone())
    }

    /// For a run that is not `running` here. On one machine, this ends it only if its process has died.
    pub async fn cancel_elsewhere(&self, id: &str) -> Result<(), Problem> {
        match &self.shared.cluster {
            Some(cluster) => cluster.cancel(id).await,
            None => self.store.end_if_abandoned(id, RunStatus::Cancelled, None).await,
        }
    }

    /// Does a run for the cluster's queue.
    pub(crate) async fn work_on(&self, offer: Offer) -> Result<(), Problem> {
        let Some(lease) = offer.await? else { return Ok(()) };
        let Some(summary) = self.store.runs.get(&lease.id).await? else { return Ok(()) };
        let job = self.job(&lease.id).await?;
        let run = self.active.start(self.clone(), summary, job, None, Some(lease), 0);
        tracing::info!(id = run.id, "run taken");
        run.wait().await;
        tracing::info!(id = run.id, "run left");
        Ok(())
    }

    pub(crate) async fn stop(&self) {
        self.active.stop().await;
    }

    async fn start(
        &self,
        run: RunSummary,
        job: Job,
        lock: FileLock,
        records: u32,
    ) -> Result<RunHandle, Problem> {
        let lease = match &self.shared.cluster {
            None => None,
            Some(cluster) if self.must_stay_here(&job) => Some(cluster.keep(&run.id).await?),
            Some(cluster) => {
                cluster.hand_over(&run).await?;
                return Ok(self.active.watch(&run.id, job, run.served, records));
            }
        };
        Ok(self.active.start(self.clone(), run, job, Some(lock), lease, records))
    }

    /// An evaluation reads and writes this machine's files, and only this process has a database's password.
    fn must_stay_here(&self, job: &Job) -> bool {
        match job {
            Job::Eval(_) => true,
            Job::Ask(job) if !job.databases.is_empty() => true,
            _ => self.shared.has_library_tools(),
        }
    }

    async fn job(&self, id: &str) -> Result<Job, Problem> {
        Ok(self.store.job::<Job>(id).await?.revealed(&self.shared.mask))
    }

    fn lock(&self, id: &str) -> Result<FileLock, Problem> {
        self.store.files.lock(id)?.ok_or_else(|| Problem::new(format!("run {id} is still running")))
    }
}

#[async_trait::async_trait]
impl JobQueue for Runner {
    async fn prepare(&self) -> Result<(), Problem> {
        if self.shared.cluster.is_some() && !self.shared.has_library_tools() {
            return Ok(());
        }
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
