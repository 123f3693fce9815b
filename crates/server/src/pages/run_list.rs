//! A table of runs.

use maud::{Markup, html};
use sleuth_agent::{RunKind, text};
use sleuth_store::RunSummary;

use crate::html::widgets::{ago, badge, duration, number, whole_seconds};

pub(super) fn table(runs: &[RunSummary]) -> Markup {
    html! {
        table.rows {
            thead { tr { th { "Status" } th.wide { "Run" } th.figure { "Score" } th.figure { "Time" } th.figure { "Tokens" } th.figure { "Started" } } }
            tbody {
                @for run in runs {
                    tr {
                        td { (badge(run.status.as_str())) }
                        td.wide.lead {
                            a.line href={ "/runs/" (run.id) } { span.kind { (kind(run)) } " " (text::one_line(&run.input, 160)) }
                            @if run.answer_preview.is_some() || !run.files.is_empty() {
                                div.beneath {
                                    @if let Some(answer) = &run.answer_preview { span.line.preview { (answer) } }
                                    @if !run.files.is_empty() { span.line.muted.uploads { (run.files.join(", ")) } }
                                }
                            }
                        }
                        td.figure { @if let Some(score) = score(run) { (score) } }
                        td.figure { (time(run)) }
                        td.figure data-label="Tokens" { (number(run.input_tokens + run.output_tokens)) }
                        td.figure.muted { (ago(run.created)) }
                    }
                }
            }
        }
    }
}

pub(super) fn kind(run: &RunSummary) -> &'static str {
    match run.kind {
        RunKind::Ask if run.follows.is_some() => "Follow-up",
        RunKind::Ask => "Question",
        RunKind::Quiz => "Quiz",
        RunKind::Eval => "Evaluation",
    }
}

pub(super) fn score(run: &RunSummary) -> Option<String> {
    // An evaluation with nothing right may simply have no true answers to go by.
    let is_graded = (run.kind == RunKind::Quiz && run.tasks > 0) || run.correct > 0;
    is_graded.then(|| format!("{} / {}", run.correct, run.tasks))
}

pub(super) fn time(run: &RunSummary) -> String {
    if run.status.is_open() { whole_seconds(run.millis()) } else { duration(run.millis()) }
}
