//! Two evaluations, task by task.

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;

use super::{Report, Row, RowStatus, Scoring};

/// Below this, a difference is said to be more than chance.
const SIGNIFICANCE: f64 = 0.05;

/// Whatever comes in twos is the one before, then the one after.
pub struct Comparison<'a> {
    pub reports: [&'a Report; 2],
    /// The scorer of both, or else the official one.
    pub scoring: Scoring,
    /// Every task of either, in the order of `Change`.
    pub tasks: Vec<Pair<'a>>,
    pub settings: Vec<Difference<'a>>,
}

pub struct Pair<'a> {
    pub change: Change,
    /// Either row, for the id and the question.
    pub task: &'a Row,
    pub rows: [Option<&'a Row>; 2],
    /// By the comparison's scorer. `None` for a task that is unfinished, or has no true answer.
    pub right: [Option<bool>; 2],
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Worse,
    Better,
    /// Another answer, and no better or worse.
    Changed,
    Same,
    /// One of the two has not asked the task, was stopped in it, or has yet to mark it.
    Unfinished,
    /// Only one of the two has the task.
    Unpaired,
}

/// A setting that differs. `None` where it was not set.
#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Difference<'a> {
    pub name: &'a str,
    pub before: Option<&'a str>,
    pub after: Option<&'a str>,
}

impl Change {
    pub fn word(self) -> &'static str {
        match self {
            Self::Worse => "worse",
            Self::Better => "better",
            Self::Changed => "changed",
            Self::Same => "same",
            Self::Unfinished => "unfinished",
            Self::Unpaired => "unpaired",
        }
    }
}

impl<'a> Pair<'a> {
    fn new(task: &'a Row, rows: [Option<&'a Row>; 2], has_one_scorer: bool) -> Self {
        let is_finished = |row: &&Row| row.is_finished() && !(has_one_scorer && row.awaits_judge());
        let finished = rows.map(|row| row.filter(is_finished));
        let right = finished.map(|row| if has_one_scorer { row?.right } else { row?.correct });
        let change = match (finished, right) {
            _ if rows.iter().any(Option::is_none) => Change::Unpaired,
            (_, [Some(true), Some(false)]) => Change::Worse,
            (_, [Some(false), Some(true)]) => Change::Better,
            ([Some(before), Some(after)], _) if before.answer == after.answer => Change::Same,
            ([Some(_), Some(_)], _) => Change::Changed,
            _ => Change::Unfinished,
        };
        Self { change, task, rows, right }
    }
}

impl<'a> Comparison<'a> {
    /// Tasks are paired by id and question, since two sets may use one id for different questions.
    pub fn new(before: &'a Report, after: &'a Report) -> Self {
        let has_one_scorer = before.scoring == after.scoring;
        let key = |row: &'a Row| (&row.task_id, &row.question);
        let mut later: HashMap<_, _> = after.tasks.iter().map(|row| (key(row), row)).collect();
        let pair = |row| Pair::new(row, [Some(row), later.remove(&key(row))], has_one_scorer);
        let mut tasks: Vec<_> = before.tasks.iter().map(pair).collect();
        let added = after.tasks.iter().filter(|row| later.contains_key(&key(row)));
        tasks.extend(added.map(|row| Pair::new(row, [None, Some(row)], has_one_scorer)));
        tasks.sort_by_key(|pair| pair.change);
        let scoring = if has_one_scorer { before.scoring } else { Scoring::default() };
        Self { reports: [before, after], scoring, tasks, settings: differences([before, after]) }
    }

    pub fn count(&self, change: Change) -> usize {
        self.tasks.iter().filter(|pair| pair.change == change).count()
    }

    /// Every task is counted once.
    pub fn summary(&self) -> String {
        let [better, worse, changed, same] =
            [Change::Better, Change::Worse, Change::Changed, Change::Same].map(|c| self.count(c));
        let mut text =
            format!("{better} better, {worse} worse, {changed} otherwise changed, {same} the same");
        for change in
            [Change::Unfinished, Change::Unpaired].into_iter().filter(|c| self.count(*c) > 0)
        {
            text += &format!(", {} {}", self.count(change), change.word());
        }
        text
    }

    /// McNemar's exact test, two-sided. `None` where no task was marked in both.
    pub fn p_value(&self) -> Option<f64> {
        let is_marked = self.tasks.iter().any(|pair| pair.right.iter().all(Option::is_some));
        is_marked.then(|| sign_test(self.count(Change::Better), self.count(Change::Worse)))
    }

    /// Whether the difference could be chance, in a sentence.
    pub fn verdict(&self) -> String {
        let Some(p) = self.p_value() else {
            return "No task was marked in both, so neither can be called better.".into();
        };
        let test = if p < 0.001 { "p < 0.001".into() } else { format!("p = {p:.3}") };
        let finding = match self.count(Change::Better).cmp(&self.count(Change::Worse)) {
            std::cmp::Ordering::Equal => {
                return "Both have as many right of the tasks that both finished.".into();
            }
            _ if p >= SIGNIFICANCE => "The difference could be chance",
            std::cmp::Ordering::Greater => "The gain is unlikely to be chance",
            std::cmp::Ordering::Less => "The loss is unlikely to be chance",
        };
        format!("{finding} (McNemar's exact test, {test}).")
    }

    /// What a reader must know before trusting the figures, a sentence each.
    pub fn caveats(&self) -> Vec<String> {
        let mut caveats = Vec::new();
        let [before, after] = self.reports;
        if before.scoring != after.scoring {
            caveats
                .push(format!("Their scorers differ, so tasks are compared by {}.", self.scoring));
        }
        for (report, side) in self.reports.into_iter().zip(["first", "second"]) {
            if report.setup.version.is_none() {
                caveats.push(format!("The {side} has no record of its settings."));
            } else if !report.earlier_setups.is_empty() {
                caveats
                    .push(format!("Some answers of the {side} were given under earlier settings."));
            }
        }
        let moved = self.tasks.iter().filter(|pair| pair.change <= Change::Better);
        let moved: Vec<_> = moved.filter_map(|pair| pair.rows[0].zip(pair.rows[1])).collect();
        let failed =
            moved.iter().filter(|(a, b)| [a.status, b.status].contains(&RowStatus::Failed));
        let redefined = moved.iter().filter(|(a, b)| a.expected != b.expected);
        for (count, why) in [
            (failed.count(), "failed on one side, which counts as wrong"),
            (redefined.count(), "had another true answer on each side"),
        ] {
            caveats.extend(
                (count > 0)
                    .then(|| format!("Of the tasks that got better or worse, {count} {why}.")),
            );
        }
        caveats
    }
}

fn differences(reports: [&Report; 2]) -> Vec<Difference<'_>> {
    let [before, after] = reports.map(|report| &report.setup);
    if before.version.is_none() || after.version.is_none() {
        return Vec::new();
    }
    let names: BTreeSet<_> = before.settings.keys().chain(after.settings.keys()).collect();
    let settings = names.into_iter().map(|name| Difference {
        name,
        before: before.settings.get(name).map(String::as_str),
        after: after.settings.get(name).map(String::as_str),
    });
    let version = Difference {
        name: "version",
        before: before.version.as_deref(),
        after: after.version.as_deref(),
    };
    [version]
        .into_iter()
        .chain(settings)
        .filter(|setting| setting.before != setting.after)
        .collect()
}

/// The chance that a fair coin splits at least this unevenly. In logarithms, for large sets.
pub(super) fn sign_test(heads: usize, tails: usize) -> f64 {
    let throws = (heads + tails) as f64;
    let (mut log_chance, mut tail) = (-throws * std::f64::consts::LN_2, 0.0);
    for fewer in (0..=heads.min(tails)).map(|count| count as f64) {
        tail += log_chance.exp();
        log_chance += ((throws - fewer) / (fewer + 1.0)).ln();
    }
    f64::min(1.0, 2.0 * tail)
}
