//! One task: a row that opens on what came of it, and then on every step.

use std::sync::LazyLock;

use maud::{Markup, html};
use regex::Regex;
use sleuth_agent::{Answer, Event, RunKind, TaskStatus, text};
use sleuth_store::now_millis;

use super::{View, heading, time_bar};
use crate::pages::highlight;
use crate::pages::widgets::{self, badge, block, duration, outside_link, whole_seconds};
use crate::timeline::{Judged, Phase, TaskLog, millis_between};

impl View<'_> {
    pub(super) fn is_at_work(&self, task: &TaskLog) -> bool {
        self.run.status.is_open() && task.number >= self.run.tasks && task.ending().is_none()
    }

    pub(super) fn state(&self, task: &TaskLog) -> &'static str {
        match task.ending() {
            Some(ending) => ending.status.as_str(),
            None if self.is_at_work(task) => "running",
            None => "stopped",
        }
    }

    /// Whether it deserves to be open: all but the right answers of a longer chain do.
    pub(super) fn stands_out(&self, task: &TaskLog) -> bool {
        let is_alone = self.run.tasks == 1 && !self.run.status.is_open();
        is_alone || !task.ending().is_some_and(|ending| ending.status == TaskStatus::Correct)
    }

    /// Unless it is `in_full`, only the row is drawn, and the rest is fetched when wanted.
    pub(super) fn task(&self, task: &TaskLog, is_open: bool, in_full: bool) -> Markup {
        let (number, state, run) = (task.number, self.state(task), &self.run.id);
        let answer = task.ending().and_then(|ending| ending.answer);
        let gist = self.page_text(task).map_or_else(
            || task.input().to_owned(),
            |text| text::head(&text, 1_000).replace('\n', " · "),
        );
        let rest = (!in_full).then(|| format!("/runs/{run}/tasks/{number}"));
        html! {
            details.task id={ "task-" (number) } data-into="tasks" data-state=(state) data-rest=[rest] open[is_open] {
                summary {
                    span.ordinal { (number) }
                    (badge(state))
                    span.line.gist { (text::one_line(&gist, 140)) }
                    code.line.given { @if let Some(answer) = answer { (text::one_line(&answer.plain(), 40)) } }
                    (self.clock(task))
                }
                div.body {
                    @if in_full {
                        (self.outcome(task))
                        ol.steps { (self.steps(task)) }
                        (time_bar::draw(task.spent()))
                        (self.file_list(number))
                    } @else {
                        a href={ "/runs/" (run) "?task=" (number) "#task-" (number) } { "Show this task" }
                    }
                }
            }
        }
    }

    /// The countdown while the task is at work, and then the time that it took.
    pub(super) fn clock(&self, task: &TaskLog) -> Markup {
        let (now, deadline) = (now_millis(), task.deadline().filter(|_| self.is_at_work(task)));
        let activity = match task.phase() {
            Phase::Reading => "reading",
            Phase::Model => "asking the model",
            Phase::Tools => "running a tool",
            Phase::Grader => "submitting",
            Phase::Other => "working",
        };
        html! {
            span.clock id={ "clock-" (task.number) } {
                @match deadline {
                    Some(end) if end >= now => { span.activity { (activity) " · " } b { (whole_seconds(millis_between(now, end))) " left" } }
                    Some(end) => { span.activity { (activity) " · " } b.late { (whole_seconds(millis_between(end, now))) " over" } }
                    None => (duration(task.millis())),
                }
            }
        }
    }

    /// The question, the answer, the grader's reason and the code, side by side.
    fn outcome(&self, task: &TaskLog) -> Markup {
        let (ending, mut judged) = (task.ending(), task.judged());
        let answer = ending.as_ref().and_then(|ending| ending.answer);
        // The answer that counts is not always the last one sent, which may only ask to move on.
        let counted = judged.iter().rposition(
            |judged| matches!(answer, Some(Answer::Json(json)) if json == judged.answer),
        );
        let judged = counted.map(|index| judged.swap_remove(index)).or_else(|| judged.pop());
        let last_code = || {
            task.events().rev().find_map(|event| {
                if let Event::ToolStarted { call } = event { call.code() } else { None }
            })
        };
        let code = match &judged {
            Some(judged) => judged.code.clone(),
            None => ending.as_ref().and_then(|_| last_code()),
        };
        html! {
            div.outcome {
                div.stack {
                    (self.question(task))
                    @if let Some(judged) = &judged {
                        (verdict(judged))
                    } @else if let Some(answer) = answer {
                        div.verdict data-state="answered" {
                            h3 { "Answer" }
                            @match answer {
                                Answer::Json(json) => div.answer { (widgets::shortened(&json.plain())) },
                                Answer::File(name) => div.answer { (self.picture(task.number, name)) },
                            }
                        }
                    }
                    // A question's problem is the run's, which stands at the top of the page.
                    @if let Some(problem) = ending.and_then(|ending| ending.problem).filter(|_| self.run.kind != RunKind::Ask) {
                        (widgets::problem(problem))
                    }
                }
                @if let Some(code) = code {
                    div { h3 { @if judged.is_some() || answer.is_some() { "The code behind it" } @else { "The last code" } } (highlight::python(&code)) }
                }
            }
        }
    }

    fn page_text(&self, task: &TaskLog) -> Option<String> {
        task.page_text().filter(|_| self.run.kind == RunKind::Quiz).map(as_prose)
    }

    fn question(&self, task: &TaskLog) -> Markup {
        let input = task.input();
        html! {
            @if self.run.kind == RunKind::Quiz {
                div.question {
                    h3 { "Task at " (outside_link(input)) }
                    @if let Some(text) = self.page_text(task) { (block(&text)) }
                }
            } @else if heading::title(input) != input {
                div.question { h3 { "The whole question" } (block(input)) }
            }
        }
    }
}

/// A page without Markdown's link targets, heading marks and blank lines. Its step has it all.
fn as_prose(markdown: &str) -> String {
    static MARKS: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"(?m)^#+ |^\s*\n|!?\[([^\]\n]*)\]\(https?:[^)\n]*\)").ok());
    MARKS.as_ref().map_or_else(|| markdown.into(), |marks| marks.replace_all(markdown, "$1").into())
}

fn verdict(judged: &Judged<'_>) -> Markup {
    let reason = judged.reason.unwrap_or(if judged.correct {
        "Right."
    } else {
        "Wrong, with no reason given."
    });
    html! {
        div.verdict data-state=(if judged.correct { "correct" } else { "wrong" }) {
            h3 { "Answer sent" }
            // As JSON, since a wrong type is a common cause.
            div.answer { (text::clip(judged.answer.as_str(), 600)) }
            h3 { "The grader said" }
            p.reason { (text::clip(reason, 2_000)) }
        }
    }
}
