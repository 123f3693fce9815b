//! The parts of a run's page, put together.

use maud::{Markup, html};
use sleuth_agent::{RunKind, RunStatus};

use super::conversation::Conversation;
use super::time_bar;
use super::view::RunView;
use crate::html::widgets::{self, stat};
use crate::outcomes::quiz_score;
use crate::pages::{heading, run_list};
use crate::timeline::{TaskLog, Timeline};

/// Failed tasks that are open from the start. The rest load when asked for, so long runs stay quick.
const OPEN_FAILURES: usize = 3;

impl RunView<'_> {
    /// `next` stands between the answer and the steps.
    pub(super) fn whole(
        &self,
        timeline: &Timeline,
        conversation: &Conversation,
        next: Markup,
        focus: Option<u32>,
    ) -> Markup {
        let notable = timeline.tasks.values().filter(|task| self.stands_out(task));
        let notable: Vec<_> = notable.map(|task| task.number).collect();
        let open: Vec<_> =
            notable.iter().take(OPEN_FAILURES).chain(notable.last()).chain(&focus).collect();
        html! {
            (self.earlier_turns(conversation))
            (self.heading(timeline))
            (self.current_turn(conversation, timeline))
            (next)
            (self.overview(timeline))
            section #tasks aria-label="Tasks" {
                @for task in timeline.tasks.values() {
                    @let is_open = open.contains(&&task.number);
                    (self.task(task, is_open, is_open || !self.is_online()))
                }
            }
        }
    }

    pub(super) fn heading(&self, timeline: &Timeline) -> Markup {
        html! { div #heading.stack { (heading::heading(self.run, timeline, self.mark.state(), self.is_online())) } }
    }

    /// The totals, a square for each task, and where the run's time went.
    pub(super) fn overview(&self, timeline: &Timeline) -> Markup {
        html! {
            div #overview.stack {
                dl.stats {
                    @if let Some(score) = quiz_score(self.run) { (stat("Right", score)) }
                    (stat("Time", run_list::time(self.run)))
                    (heading::spent(self.run.calls.into(), self.run.input_tokens, self.run.output_tokens, self.run.cost))
                }
                @if self.run.status == RunStatus::Queued {
                    (widgets::empty("Waiting for its turn", html! { "It starts when one of the runs at work has finished." }))
                }
                @if self.run.kind == RunKind::Quiz && timeline.tasks.len() > 1 {
                    nav.squares aria-label="Go to a task" {
                        @for task in timeline.tasks.values() {
                            @let (number, state) = (task.number, self.state(task));
                            a href={ "#task-" (number) } data-state=(state) aria-label={ "Task " (number) ": " (state) } { (number) }
                        }
                    }
                }
                @if timeline.tasks.len() > 1 { (time_bar::draw(timeline.tasks.values().flat_map(TaskLog::spent))) }
            }
        }
    }
}
