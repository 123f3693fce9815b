//! An evaluation's results, finished or not. This is what `report.json` holds.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use sleuth_agent::Problem;

use super::questions::Question;
use crate::score;

/// Raise this when an older Sleuth would misread the file.
pub(super) const FORMAT: u32 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub format: u32,
    /// The evaluation's latest run.
    pub run: String,
    pub set: String,
    /// Every model that replied.
    pub models: Vec<String>,
    #[serde(flatten)]
    pub totals: Totals,
    pub by_level: BTreeMap<String, Totals>,
    /// By extension, or `none`.
    pub by_file_type: BTreeMap<String, Totals>,
    /// Whether any task was shown worked examples.
    pub examples_used: bool,
    /// The course's reply, if these answers were submitted.
    pub submission: Option<Submission>,
    pub tasks: Vec<Row>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Totals {
    pub total: usize,
    pub answered: usize,
    pub failed: usize,
    /// Tasks whose true answer is known. Those without an answer count as wrong.
    pub graded: usize,
    /// By the official scorer.
    pub correct: usize,
    pub correct_by_course: usize,
    /// `correct` over `graded`.
    pub accuracy: Option<f64>,
    /// Wilson's 95% interval for the accuracy.
    pub interval: Option<[f64; 2]>,
    #[serde(flatten)]
    pub cost: Cost,
}

/// What was spent, on tries that failed too. Tasks overlap, so `millis` exceeds the clock's time.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cost {
    pub calls: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub millis: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub task_id: String,
    pub question: String,
    pub level: Option<String>,
    pub file_name: Option<String>,
    pub status: RowStatus,
    pub answer: Option<String>,
    pub expected: Option<String>,
    /// By the official scorer; `None` where the true answer is not known.
    pub correct: Option<bool>,
    /// Why the task failed.
    pub problem: Option<Problem>,
    /// Why the question was asked without its file.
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

/// The course's verdict on a submission.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Submission {
    pub username: Option<String>,
    /// In percent.
    pub score: Option<f64>,
    pub correct_count: Option<u32>,
    pub total_attempted: Option<u32>,
    pub message: Option<String>,
    pub timestamp: Option<String>,
}

impl Report {
    pub(super) fn new(run: &str, set: &str, mut tasks: Vec<Row>) -> Self {
        tasks.iter_mut().for_each(Row::grade);
        let mut models: Vec<_> = tasks.iter().flat_map(|row| row.models.clone()).collect();
        models.sort();
        models.dedup();
        Self {
            format: FORMAT,
            run: run.to_owned(),
            set: set.to_owned(),
            models,
            totals: Totals::of(&tasks),
            by_level: totals_by(&tasks, |row| row.level.clone()),
            by_file_type: totals_by(&tasks, Row::file_type),
            examples_used: tasks.iter().any(|row| !row.examples.is_empty()),
            submission: None,
            tasks,
        }
    }

    /// What to tell someone who submits these answers.
    pub fn submit_warning(&self) -> Option<String> {
        let Totals { total, answered, .. } = self.totals;
        (answered < total).then(|| {
            let missing = total - answered;
            format!("{missing} of {total} tasks failed or never ran, and will count as wrong")
        })
    }
}

fn totals_by(rows: &[Row], key: impl Fn(&Row) -> Option<String>) -> BTreeMap<String, Totals> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for row in rows {
        groups.entry(key(row).unwrap_or_else(|| "none".into())).or_default().push(row);
    }
    groups.into_iter().map(|(key, rows)| (key, Totals::of(rows))).collect()
}

impl Totals {
    fn of<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Self {
        let mut totals = Self::default();
        for row in rows {
            totals.total += 1;
            totals.answered += usize::from(row.status == RowStatus::Answered);
            totals.failed += usize::from(row.status == RowStatus::Failed);
            totals.graded += usize::from(row.correct.is_some());
            totals.correct += usize::from(row.correct == Some(true));
            totals.correct_by_course += usize::from(row.is_right(score::course) == Some(true));
            totals.cost.add(row.cost);
        }
        totals.accuracy = (totals.graded > 0).then(|| totals.correct as f64 / totals.graded as f64);
        totals.interval = totals.accuracy.map(|share| wilson(share, totals.graded as f64));
        totals
    }
}

fn wilson(share: f64, count: f64) -> [f64; 2] {
    const Z: f64 = 1.959_964;
    let pull = Z * Z / count;
    let spread = Z * ((share * (1.0 - share) + pull / 4.0) / count).sqrt();
    [-spread, spread].map(|side| ((share + pull / 2.0 + side) / (1.0 + pull)).clamp(0.0, 1.0))
}

impl Cost {
    pub(super) fn add(&mut self, more: Self) {
        self.calls = self.calls.saturating_add(more.calls);
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
        self.millis = self.millis.saturating_add(more.millis);
    }
}

impl Row {
    /// The row for `question`, with what an `earlier` row for the very same question had found.
    pub(super) fn new(question: &Question, earlier: Option<Self>) -> Self {
        let same = |row: &Self| row.question == question.text && row.file_name == question.file;
        Self {
            task_id: question.id.clone(),
            question: question.text.clone(),
            level: question.level.clone(),
            file_name: question.file.clone(),
            expected: question.answer.clone(),
            ..earlier.filter(same).unwrap_or_default()
        }
    }

    pub(super) fn grade(&mut self) {
        self.correct = self.is_right(score::official);
    }

    fn is_right(&self, scorer: fn(&str, &str) -> bool) -> Option<bool> {
        let truth = self.expected.as_deref()?;
        Some(self.answer.as_deref().is_some_and(|answer| scorer(answer, truth)))
    }

    fn file_type(&self) -> Option<String> {
        let extension = Path::new(self.file_name.as_deref()?).extension();
        Some(extension.map_or("other".into(), |name| name.to_string_lossy().to_lowercase()))
    }
}
