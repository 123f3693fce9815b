//! A question's place in its conversation: the turns before it, its own answer, and its follow-ups.

use maud::{Markup, html};
use sleuth_agent::{Problem, RunKind, text};
use sleuth_store::{RunFilter, RunSummary, Store};
use sleuth_workflows::ask::{Turn, turns};

use super::view::RunView;
use crate::html::widgets::{self, badge, block};
use crate::pages::run_list;
use crate::timeline::{TaskLog, Timeline};

const SHOWN_TURNS: usize = 20;

/// Empty for a run of another kind.
#[derive(Default)]
pub(super) struct Conversation {
    earlier: Vec<Turn>,
    /// `None` until the run has ended.
    current: Option<Turn>,
    follow_ups: Vec<RunSummary>,
}

impl Conversation {
    pub(super) async fn load(store: &Store, run: &RunSummary) -> Result<Self, Problem> {
        if run.kind != RunKind::Ask {
            return Ok(Self::default());
        }
        let mut earlier = turns(store, &run.id).await?;
        let current = earlier.pop().filter(|_| !run.status.is_open());
        let later = RunFilter {
            follows: Some(run.id.clone()),
            limit: Some(SHOWN_TURNS as u32),
            ..RunFilter::default()
        };
        Ok(Self { earlier, current, follow_ups: store.runs.list(later).await? })
    }
}

impl RunView<'_> {
    pub(super) fn earlier_turns(&self, Conversation { earlier, .. }: &Conversation) -> Markup {
        let left_out = if self.is_online() { earlier.len().saturating_sub(SHOWN_TURNS) } else { 0 };
        let first_follows = earlier.first().map_or(&self.run.follows, |turn| &turn.job.follows);
        html! {
            @if self.run.follows.is_some() {
                section #earlier aria-label="Earlier turns" {
                    @if let Some(turn) = left_out.checked_sub(1).and_then(|place| earlier.get(place)) {
                        p { a href={ "/runs/" (turn.run) } { "The turns before these" } }
                    } @else if first_follows.is_some() {
                        p.muted { "Earlier turns have been deleted." }
                    }
                    @for (turn, number) in earlier.iter().zip(1..).skip(left_out) { (self.earlier_turn(turn, number)) }
                }
            }
        }
    }

    fn earlier_turn(&self, turn: &Turn, number: u32) -> Markup {
        let unreadable = turn.explanation.iter().flat_map(|it| &it.unreadable);
        let unreadable: Vec<_> =
            unreadable.map(|file| (file.source.as_str(), file.reason.as_str())).collect();
        html! {
            details.turn open[!self.is_online()] {
                summary {
                    span.ordinal { (number) }
                    span.line.name { (text::one_line(&turn.job.question, 200)) }
                    span.line.preview {
                        @if turn.explanation.as_ref().is_some_and(|it| !it.warnings().is_empty()) { (badge("in doubt")) " " }
                        @match &turn.answer { Some(answer) => (answer.preview(120)), None => "No answer" }
                    }
                }
                div.body.result {
                    @if turn.job.question.chars().count() > 60 { p.said.muted { (widgets::shortened(&turn.job.question)) } }
                    @if let Some(problem) = &turn.problem { p.muted { (widgets::sentence(&problem.message)) } }
                    (self.result(turn, &unreadable))
                    @if self.is_online() { a.small href={ "/runs/" (turn.run) } { "Open this turn" } }
                }
            }
        }
    }

    pub(super) fn current_turn(&self, conversation: &Conversation, timeline: &Timeline) -> Markup {
        let (input, turn) = (&self.run.input, conversation.current.as_ref());
        let task = turn.and_then(|turn| timeline.tasks.get(&turn.task));
        let unreadable: Vec<_> = task.into_iter().flat_map(TaskLog::unreadable).collect();
        html! {
            div #result.stack {
                @if self.run.kind == RunKind::Ask && run_list::title(self.run) != *input {
                    div.question { h3 { "The whole question" } (block(input)) }
                }
                @if let Some(turn) = turn.filter(|turn| turn.answer.is_some() || !unreadable.is_empty()) {
                    section.card.stack.result aria-label="Answer" { (self.mark.draw()) (self.result(turn, &unreadable)) (self.export_links(conversation)) }
                }
                @if self.is_online() && !conversation.follow_ups.is_empty() {
                    div #follow-ups {
                        h3 { "Followed up by" }
                        @for run in conversation.follow_ups.iter().rev() {
                            p.line { (badge(run.status.as_str())) " " a href={ "/runs/" (run.id) } { (text::one_line(&run.input, 160)) } }
                        }
                    }
                }
            }
        }
    }

    fn export_links(&self, Conversation { earlier, current, .. }: &Conversation) -> Markup {
        let has_code =
            earlier.iter().chain(current).flat_map(|turn| &turn.cells).any(|cell| !cell.failed);
        let link = |format: &str, label: &str| html! { a href={ "/runs/" (self.run.id) "/export?as=" (format) } { (label) } };
        html! {
            @if self.is_online() {
                p.exports.small.muted {
                    "Export as "
                    @if has_code { (link("script", "Python script")) ", " (link("notebook", "notebook")) " or " }
                    (link("html", "web page"))
                }
            }
        }
    }
}
