use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{QuestionSet, Submitter};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct EvalJob {
    pub set: QuestionSet,
    /// `None` is `validation`.
    pub split: Option<String>,
    pub level: Option<String>,
    /// Asks only this many, from the start of the set.
    pub limit: Option<u32>,
    /// Independent solutions of each question, which then vote.
    pub samples: u32,
    /// A folder for the results, besides the run's own. Answers already there are kept.
    pub out: Option<PathBuf>,
    /// Submits the answers at the end.
    pub submit: Option<Submitter>,
}

impl EvalJob {
    pub fn new(set: QuestionSet) -> Self {
        Self { set, split: None, level: None, limit: None, samples: 1, out: None, submit: None }
    }
}
