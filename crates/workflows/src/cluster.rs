//! What the runner needs of many machines.

use futures::future::BoxFuture;
use serde_json::Value;
use sleuth_agent::Problem;
use sleuth_store::{RunSummary, Store};
use tokio_util::sync::CancellationToken;

/// The right to work on a run, until another process takes it over or the run is cancelled.
pub struct Lease {
    pub id: String,
    /// Refuses every write once the lease is lost.
    pub store: Store,
    pub lost: CancellationToken,
    /// Await it when the work has stopped. A run that is still open goes to another process.
    pub release: BoxFuture<'static, ()>,
}

/// A run that the queue has given to this worker. `None` if it has ended, or is another's by now.
pub type Offer = BoxFuture<'static, Result<Option<Lease>, Problem>>;

#[async_trait::async_trait]
pub trait Cluster: Send + Sync {
    /// Stores a run with its inputs. Returns its id, or that of an open run of the same chain.
    async fn create(&self, run: &RunSummary, job: &Value) -> Result<String, Problem>;

    /// Queues a run for the workers, once it has been created or reopened.
    async fn hand_over(&self, run: &RunSummary) -> Result<(), Problem>;

    /// In place of `hand_over`, for a run that only this process can work on.
    async fn keep(&self, id: &str) -> Result<Lease, Problem>;

    /// Waits about a minute at most.
    async fn next_offer(&self) -> Result<Option<Offer>, Problem>;

    /// Ends an open run, wherever it is.
    async fn cancel(&self, id: &str) -> Result<(), Problem>;

    /// Returns once the run has finished or been deleted.
    async fn ended(&self, id: &str);

    /// How many runs wait for a worker, not counting the questions of evaluations.
    async fn waiting(&self) -> Result<usize, Problem>;

    /// Deletes the runs that finished over `days` ago, unless that is zero, and old local copies of files.
    async fn prune(&self, days: u32) -> Result<(), Problem>;

    /// Tries each server, and gives its name with the result.
    async fn check(&self) -> Vec<(&'static str, Result<String, Problem>)>;

    /// How many workers have lately asked for a run.
    async fn workers(&self) -> Result<usize, Problem>;
}
