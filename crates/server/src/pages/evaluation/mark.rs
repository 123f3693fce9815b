//! What an evaluation made of the answer to one of its questions, for that question's own page.

use maud::{Markup, html};
use sleuth_agent::{Problem, text};
use sleuth_store::{RunSummary, Store};
use sleuth_workflows::eval::{Row, RowStatus, Scoring, load_report};

use crate::html::widgets::shortened;

/// Empty for a run that is no part of an evaluation, or has not ended.
#[derive(Default)]
pub(in crate::pages) struct Mark {
    marked: Option<(Row, Scoring)>,
    /// The evaluation has yet to take the answer, or its judge to mark it.
    pub(in crate::pages) is_pending: bool,
}

impl Mark {
    pub(in crate::pages) async fn load(store: &Store, run: &RunSummary) -> Result<Self, Problem> {
        let Some(parent) = run.parent.as_deref().filter(|_| !run.status.is_open()) else {
            return Ok(Self::default());
        };
        let Some(evaluation) = store.runs.get(parent).await? else { return Ok(Self::default()) };
        let found = load_report(store, parent).await?.and_then(|report| {
            let row = report.tasks.into_iter().find(|row| row.run.as_ref() == Some(&run.id))?;
            Some((row, report.scoring))
        });
        let is_unmarked = |row: &Row| row.status == RowStatus::Running || row.awaits_judge();
        Ok(Self {
            is_pending: evaluation.status.is_open()
                && found.as_ref().is_some_and(|(row, _)| is_unmarked(row)),
            marked: found.filter(|(row, _)| row.status == RowStatus::Answered),
        })
    }

    pub(in crate::pages) fn state(&self) -> Option<&'static str> {
        self.marked.as_ref()?.0.right.map(|right| if right { "correct" } else { "wrong" })
    }

    pub(in crate::pages) fn draw(&self) -> Markup {
        let (Some(state), Some((row, scoring))) = (self.state(), &self.marked) else {
            return html! {};
        };
        html! {
            div #mark.verdict data-state=(state) {
                p.reason { "Marked " (state) " by " (scoring) "." }
                @if let Some(truth) = &row.expected { p { "Expected " code { (text::one_line(truth, 2_000)) } } }
                @if let Some(judgement) = &row.judgement { p.muted { (shortened(&judgement.reason)) } }
            }
        }
    }
}
