//! How runs are started and awaited.

use sleuth_agent::{Problem, RunStatus};
use sleuth_store::Upload;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::{Job, RunOutcome};

/// Where a workflow starts other runs.
#[async_trait::async_trait]
pub trait JobQueue: Send + Sync {
    /// Readies what runs need, before any clock is running.
    async fn prepare(&self) -> Result<(), Problem>;

    async fn enqueue(&self, request: RunRequest) -> Result<RunHandle, Problem>;
}

/// A job with what comes along with it.
#[derive(Debug, Clone)]
pub struct RunRequest {
    pub job: Job,
    pub files: Vec<Upload>,
    /// The run that this one is a part of.
    pub parent: Option<String>,
    /// A server took this run on, so the next server resumes it if that one stops.
    pub served: bool,
}

impl From<Job> for RunRequest {
    fn from(job: Job) -> Self {
        Self { job, files: Vec::new(), parent: None, served: false }
    }
}

/// A run that this process started. Dropping the handle leaves it running.
#[derive(Debug, Clone)]
pub struct RunHandle {
    pub id: String,
    /// How long its log was when this process took it on.
    pub earlier_records: u32,
    pub cancel: CancellationToken,
    pub finished: watch::Receiver<Option<RunOutcome>>,
}

impl RunHandle {
    pub fn cancel(&self) {
        self.cancel.cancel();
    }

    /// As `wait`, but dropping the future cancels the run.
    pub async fn wait_or_cancel(&self) -> RunOutcome {
        let _cancel_on_drop = self.cancel.clone().drop_guard();
        self.wait().await
    }

    pub async fn wait(&self) -> RunOutcome {
        let mut finished = self.finished.clone();
        let finished = finished.wait_for(Option::is_some).await.ok().and_then(|f| f.clone());
        finished.unwrap_or_else(|| RunStatus::Cancelled.into())
    }
}
