//! What the store gives back.

use serde::Serialize;
use sleuth_agent::{Event, RunKind, RunStatus};

pub fn now_millis() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

/// A run and its totals so far. Times are milliseconds since 1970.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct RunSummary {
    pub id: String,
    pub kind: RunKind,
    pub status: RunStatus,
    /// The question or the address.
    pub input: String,
    pub parent: Option<String>,
    #[serde(skip)]
    pub served: bool,
    pub created: i64,
    pub finished: Option<i64>,
    pub tasks: u32,
    pub correct: u32,
    pub calls: u32,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// The run whose conversation this question continues.
    pub follows: Option<String>,
    /// One line of a question's answer.
    pub answer_preview: Option<String>,
    /// The first few of the files that came with a question.
    pub files: Vec<String>,
    /// In US dollars. `None` if the cost of some reply is unknown.
    pub cost: Option<f64>,
}

impl RunSummary {
    /// A run that is asked for now.
    pub fn queued(id: &str, kind: RunKind, input: String) -> Self {
        Self {
            id: id.to_owned(),
            kind,
            status: RunStatus::Queued,
            input,
            parent: None,
            served: false,
            created: now_millis(),
            finished: None,
            tasks: 0,
            correct: 0,
            calls: 0,
            input_tokens: 0,
            output_tokens: 0,
            follows: None,
            answer_preview: None,
            files: Vec::new(),
            cost: Some(0.0),
        }
    }

    /// From when it was asked for until it finished, or until now.
    pub fn millis(&self) -> u64 {
        u64::try_from(self.finished.unwrap_or_else(now_millis) - self.created).unwrap_or(0)
    }
}

/// One line of a run's log.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Record {
    /// Counts from 1 within the run.
    pub seq: u32,
    /// Milliseconds since 1970.
    pub at: i64,
    /// Counts from 1; absent for an event of the whole run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<u32>,
    #[serde(flatten)]
    pub event: Event,
}

impl Record {
    pub fn stored(seq: u32, at: i64, task: Option<u32>, body: &str) -> Self {
        let event = serde_json::from_str(body).unwrap_or_else(|error| Event::Notice {
            text: format!("This version of Sleuth cannot read this event: {error}"),
        });
        Self { seq, at, task, event }
    }
}
