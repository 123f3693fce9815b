//! One task of an evaluation, wherever it is shown.

use maud::{Markup, html};
use sleuth_agent::{Explanation, text};
use sleuth_store::RunSummary;
use sleuth_workflows::eval::{Row, RowStatus};

use crate::html::widgets::sentence;

/// `right` is by the scorer that the page goes by.
pub(super) fn state(evaluation: &RunSummary, row: &Row, right: Option<bool>) -> &'static str {
    match (row.status, right) {
        (RowStatus::Running, _) if !evaluation.status.is_open() => "stopped",
        (RowStatus::Waiting, _) if !evaluation.status.is_open() => "not asked",
        (RowStatus::Answered, Some(true)) => "correct",
        (RowStatus::Answered, Some(false)) => "wrong",
        (RowStatus::Answered, None) if row.expected.is_some() => "not marked",
        (status, _) => status.as_str(),
    }
}

/// A link to the run behind a row.
pub(super) fn linked(row: &Row, content: Markup) -> Markup {
    html! { @match &row.run { Some(run) => a href={ "/runs/" (run) } { (content) }, None => (content) } }
}

pub(super) fn question(row: &Row) -> Markup {
    html! {
        (text::one_line(&row.question, 220))
        @if let Some(name) = &row.file_name { " " code.muted { (text::one_line(name, 50)) } }
    }
}

pub(super) fn answer(row: &Row) -> Markup {
    let (forced, verification) = (row.forced.clone(), row.verification.clone());
    let warnings = Explanation { forced, verification, ..Explanation::default() }.warnings();
    html! {
        @if let Some(answer) = &row.answer {
            code.name { (text::one_line(answer, 200)) }
            @for warning in warnings { p.caution.small { (text::one_line(&warning, 200)) } }
        }
        @if let Some(problem) = &row.problem { p.muted.small { (sentence(&text::one_line(&problem.message, 200))) } }
        @if row.missing_file.is_some() { p.caution.small { "Its file could not be fetched." } }
    }
}

pub(super) fn expected(row: &Row) -> Markup {
    html! { @if let Some(truth) = &row.expected { p.muted.small { "Expected " code { (text::one_line(truth, 200)) } } } }
}
