use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{QuestionSet, Scoring, Submitter};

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
    #[serde(flatten)]
    pub scoring: Scoring,
    /// Scores the answers in `out`, and asks for no others.
    #[serde(default)]
    pub score_only: bool,
    /// The fields to group the results by.
    #[serde(default)]
    pub by: Vec<String>,
    /// A fresh conversation checks each answer.
    #[serde(default)]
    pub verify: bool,
}

impl EvalJob {
    pub fn new(set: QuestionSet) -> Self {
        Self {
            set,
            split: None,
            level: None,
            limit: None,
            samples: 1,
            out: None,
            submit: None,
            scoring: Scoring::default(),
            score_only: false,
            by: Vec::new(),
            verify: false,
        }
    }

    /// A job that is repeated has no `out`, so it has only new answers to score.
    pub(super) fn asks(&self) -> bool {
        !self.score_only || self.out.is_none()
    }
}
