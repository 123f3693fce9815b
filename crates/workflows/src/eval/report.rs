//! An evaluation's results, finished or not. This is what `report.json` holds.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Cost, Row, Scorer, Scoring, Totals};

/// Raise this when an older Sleuth would misread the file.
pub(super) const FORMAT: u32 = 1;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub format: u32,
    /// Names this writing of the file, so that only the journal that follows it is applied to it.
    #[serde(default)]
    pub revision: i64,
    /// The evaluation's latest run.
    pub run: String,
    pub set: String,
    /// Of the latest run that asked a question.
    #[serde(flatten)]
    pub setup: Setup,
    /// Others, under which some of the answers were given.
    #[serde(default)]
    pub earlier_setups: Vec<Setup>,
    /// Every model that replied.
    pub models: Vec<String>,
    #[serde(flatten)]
    pub scoring: Scoring,
    /// Whether `score` rests on a model's marks.
    #[serde(default)]
    pub model_labelled: bool,
    /// What those marks cost, which the totals leave out.
    pub judge_cost: Option<Cost>,
    #[serde(flatten)]
    pub totals: Totals,
    pub by_level: BTreeMap<String, Totals>,
    /// By extension, or `none`.
    pub by_file_type: BTreeMap<String, Totals>,
    /// For each field that was asked for, by its value.
    #[serde(default)]
    pub by_field: BTreeMap<String, BTreeMap<String, Totals>>,
    /// Whether any task was shown worked examples.
    pub examples_used: bool,
    /// The course's reply to the latest submission that it accepted.
    pub submission: Option<Submission>,
    pub tasks: Vec<Row>,
}

/// What questions were asked with. The first release recorded none of it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Setup {
    /// Sleuth's.
    pub version: Option<String>,
    pub model: Option<String>,
    pub settings: BTreeMap<String, String>,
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
    /// The run that sent it.
    pub run: Option<String>,
    /// Some answer has changed since.
    pub outdated: bool,
}

impl Report {
    /// Works out all that follows from the rows.
    pub(super) fn refresh(&mut self) {
        let tasks = &mut self.tasks;
        tasks.iter_mut().for_each(|row| row.grade(self.scoring));
        self.models = tasks.iter().flat_map(|row| row.models.clone()).collect();
        self.models.sort();
        self.models.dedup();
        self.model_labelled = self.scoring.scorer == Scorer::Judge;
        self.judge_cost = None;
        for mark in tasks.iter().filter_map(|row| row.judgement.as_ref()) {
            self.judge_cost.get_or_insert_default().add(mark.cost);
        }
        self.totals = Totals::of(&*tasks);
        self.by_level = Totals::by(tasks, |row| row.level.clone());
        self.by_file_type = Totals::by(tasks, Row::file_type);
        for (name, groups) in &mut self.by_field {
            *groups = Totals::by(tasks, |row| row.field(name));
        }
        self.examples_used = tasks.iter().any(|row| !row.examples.is_empty());
    }

    /// Replaces a row. The totals are out of date until `refresh`.
    pub(super) fn put(&mut self, place: usize, row: Row) {
        let Some(old) = self.tasks.get_mut(place) else { return };
        if let Some(submission) = &mut self.submission {
            submission.outdated |= old.answer != row.answer;
        }
        *old = row;
    }

    /// Notes that questions are now asked with `setup`.
    pub(super) fn adopt(&mut self, setup: Setup) {
        self.earlier_setups.push(std::mem::replace(&mut self.setup, setup));
        let has_answers = self.tasks.iter().any(|row| row.answer.is_some());
        self.earlier_setups.retain(|earlier| has_answers && *earlier != self.setup);
    }
}

impl Submission {
    /// The verdict in one line.
    pub fn to_text(&self) -> String {
        let score = self.score.map(|score| format!("score {score}%"));
        let counts = self.correct_count.zip(self.total_attempted);
        let counts = counts.map(|(correct, sent)| format!("{correct} of {sent} correct"));
        let message = self.message.as_deref().map(|text| sleuth_agent::text::one_line(text, 300));
        let outdated = self.outdated.then(|| "some answers have changed since".to_owned());
        [score, counts, message, outdated].into_iter().flatten().collect::<Vec<_>>().join("; ")
    }
}
