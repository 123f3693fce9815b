//! The steps of a task, in the order in which they happened.

use maud::{Markup, html};
use sleuth_agent::{Event, Message, ToolCall, ToolSpec, text};
use sleuth_store::{Record, WholeRequest};

use super::answer::without_encoded_files;
use super::view::RunView;
use crate::html::highlight;
use crate::html::widgets::{badge, block, duration, number, shortened};
use crate::timeline::{TaskLog, millis_between};

impl RunView<'_> {
    pub(super) fn steps(&self, task: &TaskLog) -> Markup {
        html! { @for (index, record) in task.records.iter().enumerate() { (self.step(task, index, record)) } }
    }

    fn step(&self, task: &TaskLog, index: usize, record: &Record) -> Markup {
        let mut later = task.events().enumerate().skip(index + 1);
        match &record.event {
            Event::TaskStarted { .. }
                if let Some(before) = index.checked_sub(1).and_then(|it| task.records.get(it)) =>
            {
                let title = html! { b { "Interrupted" } ", then taken up again" };
                step("interrupted", title, Some(millis_between(before.at, record.at)), html! {})
            }
            Event::Evidence { source, format, text, millis, .. } => {
                let verb = if format == "unreadable" { "Could not read" } else { "Read" };
                let title = html! { b { (verb) } " " (text::one_line(source, 120)) " " span.muted { (format) } };
                folded("reading", title, Some(*millis), block(text))
            }
            Event::Screenshot { file } => step(
                "reading",
                html! { b { "Screenshot" } },
                None,
                html! { div.screenshot { (self.step_picture(task, index, file)) } },
            ),
            Event::ModelRequest { system, tools, messages, .. } => {
                self.request(task, record, system.as_deref(), tools, messages)
            }
            Event::SideRequest { system, tools, messages } => {
                self.request(task, record, Some(system), tools, messages)
            }
            Event::ModelReply { model, text, usage, millis, .. } => {
                let tokens = format!(
                    "{} tokens in, {} out",
                    number(usage.input_tokens),
                    number(usage.output_tokens)
                );
                let title = html! { b { "Reply" } " from " (model) " " span.muted { (tokens) } };
                step(
                    "model",
                    title,
                    Some(*millis),
                    html! { @if !text.trim().is_empty() { p.said { (shortened(text)) } } },
                )
            }
            Event::ToolStarted { call } => {
                let result = later.find(|(_, event)| matches!(event, Event::ToolFinished { call_id, .. } if *call_id == call.id));
                self.call(task, call, result)
            }
            Event::Submission { endpoint, answer } => {
                let (answer, files) = without_encoded_files(answer);
                let title = html! { b { "Submitted" } " " code { (text::one_line(answer.as_str(), 120)) } " " span.muted { "to " (text::one_line(endpoint, 120)) } };
                step("grader", title, None, files)
            }
            Event::Verdict { correct, reason, delay, millis, .. } => {
                let reason = text::clip(reason.as_deref().unwrap_or_default(), 2_000);
                step(
                    "grader",
                    html! { (badge(if *correct { "correct" } else { "wrong" })) " " (reason) " " (grader_delay(*delay)) },
                    Some(*millis),
                    html! {},
                )
            }
            Event::Notice { text } => {
                step("other", html! { i { (shortened(text)) } }, None, html! {})
            }
            _ => html! {},
        }
    }

    fn request(
        &self,
        task: &TaskLog,
        record: &Record,
        system: Option<&str>,
        tools: &[ToolSpec],
        messages: &[Message],
    ) -> Markup {
        if self.is_online() {
            let address =
                format!("/runs/{}/tasks/{}/requests/{}", self.run.id, task.number, record.seq);
            return step(
                "model",
                html! { b { "Asked the model" } " " a href=(address) { "See the exact request" } },
                None,
                html! {},
            );
        }
        // Each request repeats the one before, so whole ones would make a long task's export huge.
        let note = if system.is_some() {
            "the whole request"
        } else {
            "what was added to the request before"
        };
        let added = WholeRequest {
            seq: record.seq,
            system: system.unwrap_or_default().to_owned(),
            tools: tools.to_vec(),
            messages: messages.to_vec(),
        };
        folded(
            "model",
            html! { b { "Asked the model" } " " span.muted { (note) } },
            None,
            super::request::parts(&added),
        )
    }

    fn call(&self, task: &TaskLog, call: &ToolCall, result: Option<(usize, &Event)>) -> Markup {
        let (name, input) = match call.code() {
            Some(code) => ("Python", highlight::python(&code)),
            None => (call.name.as_str(), block(&call.arguments)),
        };
        let title = html! { b { "Ran " (text::one_line(name, 60)) } };
        let Some((index, Event::ToolFinished { output, failed, files, millis, .. })) = result
        else {
            return step("tools", title, None, input);
        };
        let content = html! {
            (input)
            div.output.failed[*failed] { (block(output)) }
            @for file in files { (self.step_picture(task, index, file)) }
        };
        step(
            "tools",
            html! { (title) @if *failed { " " (badge("failed")) } },
            Some(*millis),
            content,
        )
    }
}

pub(super) fn grader_delay(seconds: Option<f64>) -> Markup {
    html! { @if let Some(seconds) = seconds { span.delay.muted.small { "The grader counted " (duration((seconds * 1e3) as u64)) "." } } }
}

fn title_line(title: Markup, millis: Option<u64>) -> Markup {
    html! { span.what { (title) } @if let Some(millis) = millis { span.clock { (duration(millis)) } } }
}

fn step(phase: &str, title: Markup, millis: Option<u64>, content: Markup) -> Markup {
    html! { li data-phase=(phase) { div.title { (title_line(title, millis)) } (content) } }
}

fn folded(phase: &str, title: Markup, millis: Option<u64>, content: Markup) -> Markup {
    html! { li data-phase=(phase) { details { summary.title { (title_line(title, millis)) } (content) } } }
}
