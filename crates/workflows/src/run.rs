//! What a workflow is given, and what it gives back.

use std::sync::Arc;

use sleuth_agent::{Answer, Explanation, Mask, Problem, RunStatus};
use sleuth_platform::Folder;
use sleuth_store::{RunLog, RunSummary, Store};

pub struct Run {
    /// As it stood when this process took the run on.
    pub summary: RunSummary,
    pub log: RunLog,
    pub store: Store,
    pub mask: Arc<Mask>,
}

/// How a run ended.
#[derive(Debug, Clone)]
pub struct RunOutcome {
    pub status: RunStatus,
    pub problem: Option<Problem>,
    /// The answer to a question, and the folder of the task that gave it.
    pub answer: Option<(Answer, Folder)>,
    /// Of that answer.
    pub explanation: Box<Explanation>,
}

impl RunOutcome {
    /// The answer to a question, or why there is none.
    pub fn into_answer(mut self) -> Result<(Answer, Folder), Problem> {
        self.answer.take().ok_or_else(|| self.into_problem())
    }

    /// Why a run that fell short did so.
    pub fn into_problem(self) -> Problem {
        self.problem.unwrap_or_else(|| Problem::new(format!("the run ended as {}", self.status)))
    }
}

impl From<RunStatus> for RunOutcome {
    fn from(status: RunStatus) -> Self {
        Self { status, problem: None, answer: None, explanation: Box::default() }
    }
}

impl From<Problem> for RunOutcome {
    fn from(problem: Problem) -> Self {
        Self {
            status: RunStatus::Failed,
            problem: Some(problem),
            answer: None,
            explanation: Box::default(),
        }
    }
}
