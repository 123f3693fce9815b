//! The figures of an evaluation, or of a group of its tasks.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Cost, Row, RowStatus};
use crate::score;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Totals {
    pub total: usize,
    pub answered: usize,
    pub failed: usize,
    /// Answers that are a best guess, forced by a limit.
    pub forced: usize,
    /// Tasks whose true answer is known. Those without an answer count as wrong.
    pub graded: usize,
    /// By the official scorer.
    pub correct: usize,
    pub correct_by_course: usize,
    /// `correct` over `graded`.
    pub accuracy: Option<f64>,
    /// Wilson's 95% interval for the accuracy.
    pub interval: Option<[f64; 2]>,
    /// The number right by the evaluation's scorer.
    pub score: usize,
    /// Wilson's 95% interval for `score` over `graded`.
    pub score_interval: Option<[f64; 2]>,
    /// Answers that the judge has yet to mark. They are not in `score`.
    pub unjudged: usize,
    #[serde(flatten)]
    pub cost: Cost,
}

impl Totals {
    pub(super) fn of<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Self {
        let mut totals = Self::default();
        for row in rows {
            totals.total += 1;
            totals.answered += usize::from(row.status == RowStatus::Answered);
            totals.failed += usize::from(row.status == RowStatus::Failed);
            totals.forced += usize::from(row.forced.is_some());
            totals.graded += usize::from(row.correct.is_some());
            totals.correct += usize::from(row.correct == Some(true));
            totals.correct_by_course += usize::from(row.is_right(score::course) == Some(true));
            totals.score += usize::from(row.right == Some(true));
            totals.unjudged += usize::from(row.awaits_judge());
            totals.cost.add(row.cost);
        }
        let graded = totals.graded as f64;
        let share = |right: usize| (graded > 0.0).then(|| right as f64 / graded);
        totals.accuracy = share(totals.correct);
        totals.interval = totals.accuracy.map(|share| wilson(share, graded));
        totals.score_interval = share(totals.score).map(|share| wilson(share, graded));
        totals
    }

    /// The score, as in `2 / 3`. `None` where no true answer is known.
    pub fn fraction(&self) -> Option<String> {
        (self.graded > 0).then(|| format!("{} / {}", self.score, self.graded))
    }

    /// Tasks without a key are the group `none`.
    pub(super) fn by(rows: &[Row], key: impl Fn(&Row) -> Option<String>) -> BTreeMap<String, Self> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for row in rows {
            groups.entry(key(row).unwrap_or_else(|| "none".into())).or_default().push(row);
        }
        groups.into_iter().map(|(key, rows)| (key, Self::of(rows))).collect()
    }
}

fn wilson(share: f64, count: f64) -> [f64; 2] {
    const Z: f64 = 1.959_964;
    let pull = Z * Z / count;
    let spread = Z * ((share * (1.0 - share) + pull / 4.0) / count).sqrt();
    [-spread, spread].map(|side| ((share + pull / 2.0 + side) / (1.0 + pull)).clamp(0.0, 1.0))
}
