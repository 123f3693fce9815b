//! The top of any run's page: what it is, and what can be done with it.

use maud::{Markup, html};
use sleuth_agent::{RunKind, RunStatus, text};
use sleuth_store::RunSummary;

use crate::html::widgets::{self, action, badge, date, number, sentence, stat};
use crate::pages::run_list;
use crate::timeline::Timeline;

/// `mark` is what an evaluation made of the answer.
pub(super) fn heading(
    run: &RunSummary,
    timeline: &Timeline,
    mark: Option<&str>,
    is_online: bool,
) -> Markup {
    html! {
        header.heading {
            div {
                p.eyebrow {
                    span role="status" { (badge(mark.unwrap_or(run.status.as_str()))) }
                    // Apart from the other buttons, so that a second click never meets its opposite.
                    @if is_online && run.status.is_open() {
                        form method="post" action={ "/runs/" (run.id) "/cancel" } { button.danger.slim { "Cancel" } }
                    }
                    span { (run_list::kind(run)) " " code { (run.id) } }
                    span { (date(run.created)) }
                    @if let Some(parent) = run.parent.as_ref().filter(|_| is_online) {
                        a href={ "/runs/" (parent) } { "Part of an evaluation" }
                    }
                }
                h1 title=[(run.kind == RunKind::Eval).then_some(&run.input)] { (run_list::title(run)) }
            }
            @if is_online { (actions(run, timeline)) }
        }
        @if let Some(problem) = &timeline.problem { (widgets::problem(problem)) }
        @for notice in &timeline.notices { p.note.warn { (sentence(notice.trim_start_matches("warning: "))) } }
    }
}

fn actions(run: &RunSummary, timeline: &Timeline) -> Markup {
    let was_stopped = matches!(run.status, RunStatus::Failed | RunStatus::Cancelled);
    let has_work_left = match run.kind {
        RunKind::Ask => was_stopped && timeline.latest().is_none_or(|task| task.ending().is_none()),
        RunKind::Quiz => was_stopped,
        RunKind::Eval => run.status != RunStatus::Done,
    };
    let address = |verb| format!("/runs/{}/{verb}", run.id);
    html! {
        div.actions {
            a.button href=(address("export")) title="Download this run as one HTML file" { "Export" }
            @if !run.status.is_open() {
                @if run.parent.is_none() { a.button.danger href=(address("delete")) { "Delete" } }
                (action(&address("again"), "Run again"))
                @if has_work_left { (action(&address("resume"), "Resume")) }
            }
        }
    }
}

pub(super) fn spent(
    calls: u64,
    input_tokens: u64,
    output_tokens: u64,
    dollars: Option<f64>,
) -> Markup {
    html! {
        (stat("Model calls", number(calls)))
        (stat("Tokens in", number(input_tokens)))
        (stat("Tokens out", number(output_tokens)))
        (stat("Cost", text::dollars(dollars)))
    }
}
