//! A run from its start to its end: in this process, or watched while a worker has it.

use std::panic::AssertUnwindSafe;

use futures::FutureExt;
use sleuth_agent::{Event, Events, Problem, RunStatus};
use sleuth_store::{RunSummary, Store};
use sleuth_workflows::{Cluster, Job, JobQueue, Run, RunOutcome, logged_outcome};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::execute::execute;
use crate::{Shared, configs};

/// What stops a run short.
pub(crate) struct StopSignals {
    pub(crate) cancel: CancellationToken,
    /// This process is stopping, which cancels the run too.
    pub(crate) stopping: CancellationToken,
    /// Whether another process goes on with the run then.
    pub(crate) outlives_process: bool,
}

impl StopSignals {
    fn leaves_run_open(&self) -> bool {
        self.outlives_process && self.stopping.is_cancelled()
    }
}

pub(crate) struct LocalRun<'a> {
    pub(crate) shared: &'a Shared,
    pub(crate) queue: &'a dyn JobQueue,
    pub(crate) slots: &'a Semaphore,
    pub(crate) run: &'a Run,
    pub(crate) job: &'a Job,
}

impl LocalRun<'_> {
    /// Once `lost` is cancelled, the run is another's to end.
    pub(crate) async fn run_to_end(
        &self,
        stops: &StopSignals,
        lost: &CancellationToken,
    ) -> RunOutcome {
        let Run { summary: RunSummary { id, .. }, log, store, .. } = self.run;
        let outcome = tokio::select! {
            biased;
            () = lost.cancelled() => RunStatus::Cancelled.into(),
            () = stops.cancel.cancelled() => RunStatus::Cancelled.into(),
            result = AssertUnwindSafe(self.work()).catch_unwind() => match result {
                Ok(result) => result.unwrap_or_else(RunOutcome::from),
                Err(_) => Problem::new("Sleuth crashed in this run")
                    .hint(format!("go on with `sleuth runs resume {id}`, and please report it"))
                    .into(),
            },
        };
        if lost.is_cancelled() {
            tracing::info!("the run was cancelled, or has gone to another process");
            return RunStatus::Cancelled.into();
        }
        if let Err(problem) = store.save_files(id).await {
            log.notice(&format!("Some of the run's files were not kept: {}.", problem.message));
        }
        let RunOutcome { status, problem, .. } = outcome.clone();
        if !(stops.leaves_run_open() && status == RunStatus::Cancelled) {
            log.emit(Event::RunFinished { status, problem });
            tracing::info!(status = status.as_str(), "run finished");
        }
        log.flush().await;
        outcome
    }

    async fn work(&self) -> Result<RunOutcome, Problem> {
        let Self { shared, queue, slots, run, job } = *self;
        // An evaluation only waits for its questions, which need the slots.
        let _slot = match job {
            Job::Eval(_) => None,
            _ => Some(slots.acquire().await),
        };
        run.log.emit(Event::RunStarted { kind: job.kind(), input: run.summary.input.clone() });
        run.log.flush().await;
        // A quiz gives each of its tasks a nearer time.
        let format = if let Job::Ask(job) = job { job.format } else { Default::default() };
        let due = tokio::time::Instant::now() + configs::question_time(&shared.settings, format);
        sleuth_agent::due_at(due, execute(shared, queue, run, job)).await
    }
}

/// Waits for a run that has been handed over, and passes a cancellation on.
pub(crate) async fn watch_remote(
    cluster: &dyn Cluster,
    store: &Store,
    id: &str,
    stops: &StopSignals,
) -> Result<RunOutcome, Problem> {
    if stops.cancel.run_until_cancelled(cluster.ended(id)).await.is_none() {
        if stops.leaves_run_open() {
            return Ok(RunStatus::Cancelled.into());
        }
        cluster.cancel(id).await?;
    }
    logged_outcome(store, id).await
}
