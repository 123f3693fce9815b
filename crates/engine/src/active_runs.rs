//! The runs that this process works on or waits for, each in a task of its own.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use sleuth_agent::lock;
use sleuth_platform::FileLock;
use sleuth_store::{Retention, RunLog, RunSummary, Store};
use sleuth_workflows::{Job, JobQueue, Lease, Run, RunHandle, RunOutcome};
use tokio::sync::{Semaphore, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::Instrument;

use crate::Shared;
use crate::local_run::{LocalRun, StopSignals, watch_remote};

#[derive(Clone)]
pub(crate) struct ActiveRuns {
    shared: Arc<Shared>,
    store: Store,
    slots: Arc<Semaphore>,
    handles: Arc<Mutex<HashMap<String, (Job, RunHandle)>>>,
    stopping: CancellationToken,
    tasks: TaskTracker,
}

impl ActiveRuns {
    pub(crate) fn new(shared: Arc<Shared>, store: Store, slots: usize) -> Self {
        let (handles, stopping, tasks) = Default::default();
        Self { shared, store, slots: Arc::new(Semaphore::new(slots)), handles, stopping, tasks }
    }

    pub(crate) async fn stop(&self) {
        self.stopping.cancel();
        self.tasks.close();
        let _ = tokio::time::timeout(Duration::from_secs(5), self.tasks.wait()).await;
    }

    /// A worker has a lease and no lock.
    pub(crate) fn start(
        &self,
        queue: impl JobQueue + 'static,
        summary: RunSummary,
        job: Job,
        lock: Option<FileLock>,
        lease: Option<Lease>,
        earlier_records: u32,
    ) -> RunHandle {
        let (id, mask) = (summary.id.clone(), Arc::clone(&self.shared.mask));
        let (handle, stops, report) =
            self.register(&id, &job, summary.served || lock.is_none(), earlier_records);
        let span = tracing::info_span!("run", id, kind = summary.kind.as_str());
        let (store, lost, release) = match lease {
            Some(Lease { store, lost, release, .. }) => (store, lost, Some(release)),
            None => (self.store.clone(), CancellationToken::new(), None),
        };
        let log = RunLog::new(&store, Arc::clone(&mask), &id);
        let (active, run) = (self.clone(), Run { summary, log, store, mask });
        let life = async move {
            let (shared, slots) = (active.shared.as_ref(), active.slots.as_ref());
            let outcome = LocalRun { shared, queue: &queue, slots, run: &run, job: &job }
                .run_to_end(&stops, &lost)
                .await;
            if let Some(release) = release {
                release.await;
            }
            active.handles().remove(&id);
            drop(lock);
            report.send_replace(Some(outcome));
            if run.summary.parent.is_none() && active.shared.cluster.is_none() {
                active.prune().await;
            }
        };
        self.tasks.spawn(life.instrument(span));
        handle
    }

    /// For a run that the workers have.
    pub(crate) fn watch(
        &self,
        id: &str,
        job: Job,
        outlives_process: bool,
        earlier_records: u32,
    ) -> RunHandle {
        let (handle, stops, report) = self.register(id, &job, outlives_process, earlier_records);
        let (active, id) = (self.clone(), id.to_owned());
        self.tasks.spawn(async move {
            let Some(cluster) = active.shared.cluster.as_deref() else { return };
            let outcome = watch_remote(cluster, &active.store, &id, &stops).await;
            active.handles().remove(&id);
            report.send_replace(Some(outcome.unwrap_or_else(RunOutcome::from)));
        });
        handle
    }

    fn register(
        &self,
        id: &str,
        job: &Job,
        outlives_process: bool,
        earlier_records: u32,
    ) -> (RunHandle, StopSignals, watch::Sender<Option<RunOutcome>>) {
        let ((report, finished), cancel) = (watch::channel(None), self.stopping.child_token());
        let handle =
            RunHandle { id: id.to_owned(), earlier_records, cancel: cancel.clone(), finished };
        self.handles().insert(id.to_owned(), (job.clone(), handle.clone()));
        (handle, StopSignals { cancel, stopping: self.stopping.clone(), outlives_process }, report)
    }

    async fn prune(&self) {
        let settings = &self.shared.settings;
        let keep = Retention { days: settings.keep_days, megabytes: settings.keep_mb };
        if let Err(problem) = sleuth_store::prune(&self.store, keep).await {
            tracing::warn!("old runs were not pruned: {problem}");
        }
    }

    pub(crate) fn handles(&self) -> MutexGuard<'_, HashMap<String, (Job, RunHandle)>> {
        lock(&self.handles)
    }
}
