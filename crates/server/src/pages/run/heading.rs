//! The top of any run's page: what it is, and what can be done with it.

use maud::{Markup, html};
use sleuth_agent::{RunKind, RunStatus, text};
use sleuth_store::RunSummary;

use crate::pages::run_list;
use crate::pages::widgets::{self, action, badge, date, number, stat};
use crate::timeline::Timeline;

pub(in crate::pages) fn heading(run: &RunSummary, timeline: &Timeline, is_online: bool) -> Markup {
    html! {
        header.heading {
            div {
                p.eyebrow {
                    span role="status" { (badge(run.status.as_str())) }
                    span { (run_list::kind(run.kind)) " " code { (run.id) } }
                    span { (date(run.created)) }
                    @if let Some(parent) = run.parent.as_ref().filter(|_| is_online) {
                        a href={ "/runs/" (parent) } { "Part of an evaluation" }
                    }
                }
                h1 { (title(&run.input)) }
            }
            @if is_online { (actions(run)) }
        }
        @if let Some(problem) = &timeline.problem { (widgets::problem(problem)) }
        @for notice in &timeline.notices { p.note.warn { (notice) } }
    }
}

pub(super) fn title(input: &str) -> String {
    text::one_line(input, 160)
}

fn actions(run: &RunSummary) -> Markup {
    let has_work_left = match run.kind {
        RunKind::Ask => false,
        RunKind::Quiz => matches!(run.status, RunStatus::Failed | RunStatus::Cancelled),
        RunKind::Eval => run.status != RunStatus::Done,
    };
    let address = |verb| format!("/runs/{}/{verb}", run.id);
    html! {
        div.actions {
            @if run.status.is_open() {
                (action(&address("cancel"), "Cancel", "danger"))
            } @else {
                @if has_work_left { (action(&address("resume"), "Resume", "")) }
                (action(&address("again"), "Run again", ""))
            }
            a.button href=(address("export")) title="Download this run as one HTML file" { "Export" }
        }
    }
}

pub(in crate::pages) fn cost(calls: u64, input_tokens: u64, output_tokens: u64) -> Markup {
    html! {
        (stat("Model calls", number(calls)))
        (stat("Tokens in", number(input_tokens)))
        (stat("Tokens out", number(output_tokens)))
    }
}
