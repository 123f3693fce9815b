use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{QuestionSet, Report, Scoring, Submitter, Totals};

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

    /// What to tell someone who submits the answers in `report`.
    pub fn submit_warnings(&self, report: &Report) -> Vec<String> {
        let Totals { total, answered, .. } = report.totals;
        let mut warnings = Vec::new();
        if !matches!(self.set, QuestionSet::Course(_)) {
            warnings.push(
                "these questions did not come from the course, which scores only its own".into(),
            );
        }
        if self.level.is_some() || self.limit.is_some_and(|limit| limit as usize <= total) {
            warnings.push(format!("a level or a limit chose {total} of the questions, and any others will count as wrong"));
        }
        if answered < total {
            let missing = total - answered;
            warnings.push(format!(
                "{missing} of {total} tasks failed or never ran, and will count as wrong"
            ));
        }
        warnings
    }
}
