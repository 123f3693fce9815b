//! A table of runs.

use std::path::Path;

use maud::{Markup, html};
use sleuth_agent::{RunKind, text};
use sleuth_store::RunSummary;

use crate::app::App;
use crate::html::widgets::{ago, badge, duration, number, percent, whole_seconds};
use crate::outcomes::ListedOutcome;

pub(super) async fn table(app: &App, runs: &[RunSummary]) -> Markup {
    let mut rows = Vec::new();
    for run in runs {
        rows.push(row(run, &app.outcomes.get(&app.engine.store, run).await));
    }
    html! {
        table.rows {
            thead { tr { th { "Status" } th.wide { "Run" } @for name in ["Score", "Time", "Tokens", "Cost", "Started"] { th.figure { (name) } } } }
            tbody { @for row in rows { (row) } }
        }
    }
}

fn row(run: &RunSummary, outcome: &ListedOutcome) -> Markup {
    html! {
        tr {
            td { (badge(run.status.as_str())) }
            td.wide.lead {
                a.line href={ "/runs/" (run.id) } { span.kind { (kind(run)) } " " (title(run)) }
                @if run.answer_preview.is_some() || !run.files.is_empty() {
                    div.beneath {
                        @if let Some(answer) = &run.answer_preview { span.line.preview { (answer) } }
                        @if !run.files.is_empty() { span.line.muted.uploads { (run.files.join(", ")) } }
                    }
                }
                @for warning in &outcome.warnings { div.beneath { span.line.caution { (text::one_line(warning, 200)) } } }
                @if let Some(score) = outcome.course_score { div.beneath { span.preview { "Submitted: " (percent(score)) } } }
            }
            td.figure.score { @if let Some(score) = &outcome.score { (score) } }
            td.figure { (time(run)) }
            td.figure data-label="Tokens" { (number(run.input_tokens + run.output_tokens)) }
            td.figure.cost { @if run.cost.is_some() { (text::dollars(run.cost)) } }
            td.figure.muted { (ago(run.created)) }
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

/// One line. A question set's path is told by its end, which a narrow page would cut off.
pub(super) fn title(run: &RunSummary) -> String {
    let path =
        Some(Path::new(&run.input)).filter(|it| run.kind == RunKind::Eval && it.is_absolute());
    let end = path.and_then(|path| path.strip_prefix(path.ancestors().nth(2)?).ok()?.to_str());
    text::one_line(end.unwrap_or(&run.input), 160)
}

pub(super) fn time(run: &RunSummary) -> String {
    if run.status.is_open() { whole_seconds(run.millis()) } else { duration(run.millis()) }
}
