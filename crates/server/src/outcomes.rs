//! What a list says of a run beyond its summary: an evaluation's score, or a doubt about an answer.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard};

use sleuth_agent::lock;
use sleuth_agent::{Problem, RunKind, RunStatus};
use sleuth_store::{RunSummary, Store};
use sleuth_workflows::eval::load_report;

use crate::timeline::{TaskLog, Timeline};

const REMEMBERED: usize = 2_000;

#[derive(Clone, Default)]
pub(crate) struct ListedOutcome {
    pub(crate) score: Option<String>,
    /// What the course gave the answers as they now stand, in percent.
    pub(crate) course_score: Option<f64>,
    pub(crate) warnings: Vec<String>,
}

/// A live list asks several times a second, so those of finished runs are kept, with their finish.
#[derive(Default)]
pub(crate) struct OutcomeCache(Mutex<HashMap<String, (i64, ListedOutcome)>>);

impl OutcomeCache {
    /// A run whose results cannot be read is still listed. Its own page says why.
    pub(crate) async fn get(&self, store: &Store, run: &RunSummary) -> ListedOutcome {
        let known = self.kept().get(&run.id).filter(|(at, _)| Some(*at) == run.finished).cloned();
        if let Some((_, outcome)) = known {
            return outcome;
        }
        let Ok(outcome) = load(store, run).await else { return ListedOutcome::default() };
        if let Some(at) = run.finished {
            let mut kept = self.kept();
            if kept.len() >= REMEMBERED {
                kept.clear();
            }
            kept.insert(run.id.clone(), (at, outcome.clone()));
        }
        outcome
    }

    pub(crate) fn forget(&self, id: &str) {
        self.kept().remove(id);
    }

    fn kept(&self) -> MutexGuard<'_, HashMap<String, (i64, ListedOutcome)>> {
        lock(&self.0)
    }
}

pub(crate) fn quiz_score(run: &RunSummary) -> Option<String> {
    (run.kind == RunKind::Quiz && run.tasks > 0).then(|| format!("{} / {}", run.correct, run.tasks))
}

async fn load(store: &Store, run: &RunSummary) -> Result<ListedOutcome, Problem> {
    let mut outcome = ListedOutcome { score: quiz_score(run), ..ListedOutcome::default() };
    if run.kind == RunKind::Eval
        && let Some(report) = load_report(store, &run.id).await?
    {
        outcome.score = report.totals.fraction();
        outcome.course_score = report.submission.filter(|it| !it.outdated).and_then(|it| it.score);
    } else if run.kind == RunKind::Ask && run.status == RunStatus::Done {
        let timeline = Timeline::load(store, &run.id).await?;
        let explanation = timeline.latest().and_then(TaskLog::explanation);
        outcome.warnings = explanation.map(|it| it.warnings()).unwrap_or_default();
    }
    Ok(outcome)
}
