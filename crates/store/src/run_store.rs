//! What a database must do to hold runs and their logs.

use std::collections::HashSet;

use serde_json::Value;
use sleuth_agent::{Event, Problem, RunKind, RunStatus};
use tokio::sync::watch;

use crate::{Record, RunSummary};

/// An event on its way into a log.
pub struct NewRecord {
    pub at: i64,
    pub task: Option<u32>,
    pub event: Event,
    /// The event as masked JSON, which is what is stored.
    pub body: String,
}

impl NewRecord {
    /// For an event of the whole run that holds no secret.
    pub fn unmasked(at: i64, event: Event) -> Self {
        Self { at, task: None, body: serde_json::json!(event).to_string(), event }
    }
}

/// Which runs to list. The default is every run that is not part of another.
#[derive(Debug, Clone, Default)]
pub struct RunFilter {
    /// Also the questions of evaluations.
    pub with_parts: bool,
    pub kind: Option<RunKind>,
    pub status: Option<RunStatus>,
    pub only_open: bool,
    /// Words that must each occur, in any letter case, in the run's questions, answers or file names.
    pub search: String,
    /// Only the follow-ups to this run.
    pub follows: Option<String>,
    pub id_prefix: Option<String>,
    pub limit: Option<u32>,
    pub offset: u32,
}

impl RunFilter {
    /// A search also finds the questions of evaluations.
    pub fn searching(words: &str) -> Self {
        Self { with_parts: !words.trim().is_empty(), search: words.to_owned(), ..Self::default() }
    }
}

/// A finished run, for pruning.
pub struct RunSize {
    pub id: String,
    pub parent: Option<String>,
    pub finished: i64,
    /// What `set_size` was told since the run last finished.
    pub bytes: Option<u64>,
}

/// Every call ends within a time limit, and none blocks the async runtime.
#[async_trait::async_trait]
pub trait RunStore: Send + Sync {
    /// `job` is masked JSON.
    async fn create(&self, run: &RunSummary, job: &Value) -> Result<(), Problem>;

    /// Adds all of `records` to the log or none, and brings the run's totals up to date.
    async fn append(&self, id: &str, records: Vec<NewRecord>) -> Result<(), Problem>;

    /// Marks a finished run as queued again.
    async fn reopen(&self, id: &str) -> Result<(), Problem>;

    /// Deletes a run, its parts and their logs.
    async fn delete(&self, id: &str) -> Result<(), Problem>;

    async fn get(&self, id: &str) -> Result<Option<RunSummary>, Problem>;

    /// The newest first.
    async fn list(&self, filter: RunFilter) -> Result<Vec<RunSummary>, Problem>;

    /// The job's JSON.
    async fn job(&self, id: &str) -> Result<String, Problem>;

    /// Up to `limit` records that follow record `after`, in order.
    async fn records_after(&self, id: &str, after: u32, limit: u32)
    -> Result<Vec<Record>, Problem>;

    async fn task_records(&self, id: &str, task: u32) -> Result<Vec<Record>, Problem>;

    /// How many records the log holds, and their bytes.
    async fn log_size(&self, id: &str) -> Result<(u32, u64), Problem>;

    /// The last to finish comes first.
    async fn sizes(&self) -> Result<Vec<RunSize>, Problem>;

    async fn set_size(&self, id: &str, bytes: u64) -> Result<(), Problem>;

    /// Signals each write by this process.
    fn changes(&self) -> watch::Receiver<()>;

    /// The open runs that a cluster's queue or a live process has. On one machine, file locks say so.
    async fn held_runs(&self) -> Result<HashSet<String>, Problem> {
        Ok(HashSet::new())
    }

    /// Fails if this store was made for one run, and the run has gone to another process.
    async fn check_lease(&self) -> Result<(), Problem> {
        Ok(())
    }

    /// The same, as far as this process can tell without asking.
    fn has_lost_lease(&self) -> bool {
        false
    }
}
