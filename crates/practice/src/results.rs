//! The site's only state: the latest verdicts, and the clock behind each address's `id`.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde::Serialize;
use tokio::time::Instant;

use crate::kinds::KindInfo;

/// Beyond this many, the verdicts of the oldest chains are forgotten. Grading needs none of them.
const MAX_RESULTS: usize = 10_000;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct TaskResult {
    pub email: String,
    pub kind: &'static str,
    pub family: &'static str,
    /// The verdict on the last answer, which alone counts.
    pub correct: bool,
    pub attempts: u32,
}

/// The `id` of a task's address: whose chain it is on, and when its clock started.
#[derive(Clone, Copy)]
pub(crate) struct TaskId {
    pub chain: u64,
    /// Microseconds after the site started; no two ids share one.
    issued: u64,
}

impl TaskId {
    pub(crate) fn parse(id: &str) -> Option<Self> {
        let (chain, issued) = id.split_once('-')?;
        Some(Self { chain: chain.parse().ok()?, issued: issued.parse().ok()? })
    }
}

impl std::fmt::Display for TaskId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}-{}", self.chain, self.issued)
    }
}

pub(crate) struct ResultLog {
    started: Instant,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// By chain and position.
    rows: BTreeMap<(u64, usize), Row>,
    chains: u64,
    last_issued: u64,
}

struct Row {
    /// A hash of the email and the address that was answered.
    visitor: u64,
    result: TaskResult,
}

/// One graded submission.
pub(crate) struct Entry<'a> {
    pub chain: Option<u64>,
    pub position: usize,
    pub kind: KindInfo,
    pub email: &'a str,
    pub url: &'a str,
    pub correct: bool,
}

impl ResultLog {
    pub(crate) fn new() -> Self {
        Self { started: Instant::now(), state: Mutex::default() }
    }

    pub(crate) fn age(&self, task_id: TaskId) -> Duration {
        self.started.elapsed().saturating_sub(Duration::from_micros(task_id.issued))
    }

    /// Notes a verdict, and starts the clock of the task after it.
    pub(crate) fn record(&self, entry: &Entry) -> TaskId {
        let mut hasher = DefaultHasher::new();
        (entry.email, entry.url).hash(&mut hasher);
        let visitor = hasher.finish();

        let mut state = self.state();
        let chain = entry.chain.or_else(|| state.chain_stuck_at(visitor)).unwrap_or_else(|| {
            state.chains += 1;
            state.chains
        });
        let key = (chain, entry.position);
        let earlier = state.rows.get(&key).map_or(0, |row| row.result.attempts);
        let result = TaskResult {
            email: entry.email.to_owned(),
            kind: entry.kind.name,
            family: entry.kind.family,
            correct: entry.correct,
            attempts: earlier.saturating_add(1),
        };
        state.rows.insert(key, Row { visitor, result });
        if state.rows.len() > MAX_RESULTS {
            state.rows.pop_first();
        }
        let now = u64::try_from(self.started.elapsed().as_micros()).unwrap_or(u64::MAX);
        state.last_issued = now.max(state.last_issued + 1);
        TaskId { chain, issued: state.last_issued }
    }

    pub(crate) fn all(&self) -> Vec<TaskResult> {
        self.state().rows.values().map(|row| row.result.clone()).collect()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    /// The entry page has no `id`. An answer to it is a retry if the same visitor's last answer
    /// there was wrong and that chain has gone no further; otherwise it starts a new chain.
    fn chain_stuck_at(&self, visitor: u64) -> Option<u64> {
        let (&(chain, position), row) =
            self.rows.iter().rev().find(|(_, row)| row.visitor == visitor)?;
        let moved_on = self.rows.contains_key(&(chain, position + 1));
        (!row.result.correct && !moved_on).then_some(chain)
    }
}
