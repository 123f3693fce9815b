//! One task: a row that opens on what came of it, and then on every step.

use std::sync::LazyLock;

use maud::{Markup, html};
use regex::Regex;
use sleuth_agent::{Answer, Event, RunKind, TaskStatus, text};
use sleuth_store::now_millis;

use super::answer::without_encoded_files;
use super::files::LISTED_FILES;
use super::steps::grader_delay;
use super::time_bar;
use super::view::RunView;
use crate::html::highlight;
use crate::html::widgets::{self, badge, block, duration, outside_link, whole_seconds};
use crate::timeline::{Judged, Phase, TaskLog, millis_between};

impl RunView<'_> {
    pub(super) fn is_at_work(&self, task: &TaskLog) -> bool {
        // A question's samples and verifiers overlap. A chain has one task at a time.
        let is_current = self.run.kind == RunKind::Ask || task.number >= self.run.tasks;
        self.run.status.is_open() && is_current && task.ending().is_none()
    }

    pub(super) fn state(&self, task: &TaskLog) -> &'static str {
        match task.ending() {
            Some(ending) if self.run.tasks == 1 => {
                self.mark.state().unwrap_or(ending.status.as_str())
            }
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
                    code.line.given { @if let Some(answer) = answer { (answer.preview(40)) } }
                    (self.clock(task))
                }
                div.body {
                    @if in_full {
                        @if self.run.kind == RunKind::Quiz { (self.outcome(task)) }
                        ol.steps { (self.steps(task)) }
                        (time_bar::draw(task.spent()))
                        (self.file_lists(task, LISTED_FILES))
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
            Phase::Other | Phase::Stopped => "working",
        };
        html! {
            span.clock id={ "clock-" (task.number) } {
                @match deadline {
                    Some(end) if end >= now => { span.activity { (activity) " · " } b { (whole_seconds(millis_between(now, end))) " left" } }
                    Some(end) => { span.activity { (activity) " · " } b.late { (whole_seconds(millis_between(end, now))) " over" } }
                    None => (duration(task.millis() + task.outage_millis())),
                }
            }
        }
    }

    /// Of a quiz task: the question, the answer, the grader's reason and the code, side by side.
    fn outcome(&self, task: &TaskLog) -> Markup {
        let (ending, mut judged) = (task.ending(), task.judged());
        let answer = ending.as_ref().and_then(|ending| ending.answer);
        // The answer that counts is not always the last one sent, which may only ask to move on.
        let counted = judged.iter().rposition(
            |judged| matches!(answer, Some(Answer::Json(json)) if json == judged.answer),
        );
        let judged = counted.map(|index| judged.swap_remove(index)).or_else(|| judged.pop());
        let last_code = task.events().rev().find_map(|event| match event {
            Event::ToolStarted { call } => call.code(),
            _ => None,
        });
        let code = match &judged {
            Some(judged) => judged.code.clone().map(|code| ("The code behind it", code)),
            None => last_code
                .filter(|_| ending.is_some())
                .map(|code| ("The last code, which gave no answer", code)),
        };
        html! {
            div.outcome {
                div.stack {
                    div.question {
                        h3 { "Task at " (outside_link(task.input())) }
                        @if let Some(text) = self.page_text(task) { (block(&text)) }
                    }
                    @if let outage @ 1.. = task.outage_millis() {
                        p.note.warn.outage { "This task was interrupted for " (duration(outage)) ", while the grader's clock ran on." }
                    }
                    @if let Some(judged) = &judged { (verdict(judged)) }
                    @if let Some(problem) = ending.and_then(|ending| ending.problem) { (widgets::problem(problem)) }
                }
                @if let Some((title, code)) = code { div { h3 { (title) } (highlight::python(&code)) } }
            }
        }
    }

    fn page_text(&self, task: &TaskLog) -> Option<String> {
        task.page_text().filter(|_| self.run.kind == RunKind::Quiz).map(as_prose)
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
    let (answer, files) = without_encoded_files(judged.answer);
    html! {
        div.verdict data-state=(if judged.correct { "correct" } else { "wrong" }) {
            h3 { "Answer sent" }
            // As JSON, since a wrong type is a common cause.
            div.answer.value.long[answer.as_str().len() > 200] { (widgets::shortened(answer.as_str())) }
            (files)
            @if judged.code.is_none() { p.origin.muted.small { "No code gave this answer." } }
            h3 { "The grader said" }
            p.reason { (text::clip(reason, 2_000)) }
            (grader_delay(judged.delay))
        }
    }
}
