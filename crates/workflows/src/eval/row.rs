//! One task of an evaluation: its question, what came of it, and its marks.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use sleuth_agent::{Problem, Verification};

use super::fields::bare;
use super::questions::Question;
use super::{Cost, Scorer, Scoring, tolerant};
use crate::score;

/// Why a task failed whose run was cut short.
pub(super) const STOPPED: &str = "the task was stopped";
/// What every task can be grouped by, besides its set's own fields.
pub(super) const BUILT_IN_FIELDS: [&str; 5] =
    ["level", "file_name", "file_type", "status", "models"];

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub task_id: String,
    pub question: String,
    pub level: Option<String>,
    /// The names of its files, with commas between them.
    pub file_name: Option<String>,
    /// The question's other fields.
    #[serde(default)]
    pub fields: BTreeMap<String, String>,
    pub status: RowStatus,
    pub answer: Option<String>,
    pub expected: Option<String>,
    /// By the official scorer; `None` where the true answer is not known.
    pub correct: Option<bool>,
    /// By the evaluation's scorer; `None` also until a judge has marked the answer.
    pub right: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub judgement: Option<Judgement>,
    /// The limit that made the answer a best guess.
    pub forced: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verification: Option<Verification>,
    /// Why the task failed.
    pub problem: Option<Problem>,
    /// Why the question was asked without a file of its own.
    pub missing_file: Option<Problem>,
    /// The run behind the answer.
    pub run: Option<String>,
    pub models: Vec<String>,
    /// The ids of the worked examples that the solver was shown.
    pub examples: Vec<String>,
    pub reasoning_trace: String,
    #[serde(flatten)]
    pub cost: Cost,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RowStatus {
    #[default]
    Waiting,
    /// Or it was, when the evaluation was stopped.
    Running,
    Answered,
    Failed,
}

/// A model's mark for an answer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Judgement {
    pub right: bool,
    pub reason: String,
    /// The model that was asked, and the one that replied, which may be its fallback.
    pub judge: String,
    pub model: String,
    #[serde(flatten)]
    pub cost: Cost,
}

impl RowStatus {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Waiting => "waiting",
            Self::Running => "running",
            Self::Answered => "answered",
            Self::Failed => "failed",
        }
    }

    pub fn has_ended(self) -> bool {
        matches!(self, Self::Answered | Self::Failed)
    }
}

impl Row {
    /// The row for `question`, with what an `earlier` row for the very same question had found.
    pub(super) fn new(question: &Question, earlier: Option<Self>) -> Self {
        let file_name = (!question.files.is_empty()).then(|| question.files.join(", "));
        let same = |row: &Self| row.question == question.text && row.file_name == file_name;
        let earlier = earlier.filter(same).unwrap_or_default();
        Self {
            task_id: question.id.clone(),
            question: question.text.clone(),
            level: question.level.clone(),
            file_name,
            fields: question.fields.clone(),
            judgement: earlier.judgement.filter(|_| earlier.expected == question.answer),
            expected: question.answer.clone(),
            ..earlier
        }
    }

    pub(super) fn grade(&mut self, scoring: Scoring) {
        self.correct = self.is_right(score::official);
        self.right = match scoring.scorer {
            Scorer::Gaia => self.correct,
            Scorer::Course => self.is_right(score::course),
            Scorer::Tolerant => {
                self.is_right(|answer, truth| tolerant::is_right(answer, truth, scoring.tolerance))
            }
            // No model is needed for a missing answer, or for the true answer's very words.
            Scorer::Judge => match self.is_right(score::course) {
                Some(false) if self.answer.is_some() => {
                    self.judgement.as_ref().map(|mark| mark.right)
                }
                plain => plain,
            },
        };
    }

    pub(super) fn is_right(&self, scorer: impl Fn(&str, &str) -> bool) -> Option<bool> {
        let truth = self.expected.as_deref()?;
        Some(self.answer.as_deref().is_some_and(|answer| scorer(answer, truth)))
    }

    pub fn awaits_judge(&self) -> bool {
        self.expected.is_some() && self.right.is_none()
    }

    /// Whether the solver has had its full chance at the task.
    pub(super) fn is_finished(&self) -> bool {
        self.status.has_ended() && self.problem.as_ref().is_none_or(|why| why.message != STOPPED)
    }

    /// The value of a field of the set, or of one of `BUILT_IN_FIELDS`.
    pub(super) fn field(&self, name: &str) -> Option<String> {
        let name = bare(name);
        let own = self.fields.iter().find(|(key, _)| bare(key) == name);
        own.map(|(_, value)| value.clone()).or_else(|| match name.as_str() {
            "level" => self.level.clone(),
            "filename" => self.file_name.clone(),
            "filetype" => self.file_type(),
            "status" => Some(self.status.as_str().into()),
            "models" => Some(self.models.join(", ")).filter(|models| !models.is_empty()),
            _ => None,
        })
    }

    /// For files of several types, all of them, as in `csv+txt`.
    pub(super) fn file_type(&self) -> Option<String> {
        let extension = |name| Some(Path::new(name).extension()?.to_string_lossy().to_lowercase());
        let mut types: Vec<_> =
            self.file_name.as_deref()?.split(", ").filter_map(extension).collect();
        types.sort();
        types.dedup();
        Some(if types.is_empty() { "other".into() } else { types.join("+") })
    }
}
