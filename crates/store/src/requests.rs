//! Model requests in full, rebuilt from a log.

use serde::Serialize;
use sleuth_agent::{Event, Message, ToolSpec};

use crate::Record;

/// A model request in full.
#[derive(Debug, Clone, Default, Serialize)]
pub struct WholeRequest {
    /// The record that it was rebuilt for.
    pub seq: u32,
    pub system: String,
    pub tools: Vec<ToolSpec>,
    pub messages: Vec<Message>,
}

/// Rebuilds each model request of a run, since the log holds only what each one added.
pub fn requests(records: &[Record]) -> impl Iterator<Item = WholeRequest> {
    let mut latest = std::collections::HashMap::<Option<u32>, WholeRequest>::new();
    records.iter().filter_map(move |record| {
        if let Event::SideRequest { system, tools, messages } = record.event.clone() {
            return Some(WholeRequest { seq: record.seq, system, tools, messages });
        }
        let Event::ModelRequest { kept, system, tools, messages } = &record.event else {
            return None;
        };
        let request = latest.entry(record.task).or_default();
        if let Some(system) = system {
            (request.system, request.tools) = (system.clone(), tools.clone());
        }
        request.seq = record.seq;
        request.messages.truncate(*kept);
        request.messages.extend_from_slice(messages);
        Some(request.clone())
    })
}

impl std::fmt::Display for WholeRequest {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        writeln!(f, "[system]\n{}", self.system)?;
        for tool in &self.tools {
            writeln!(f, "[tool {}] {} {}", tool.name, tool.description, tool.parameters)?;
        }
        self.messages.iter().try_for_each(|message| match message {
            Message::User { parts } => parts.iter().try_for_each(|part| match part {
                sleuth_agent::Part::Text { text } => writeln!(f, "[user]\n{text}"),
                sleuth_agent::Part::Media(media) => {
                    writeln!(f, "[user attaches {} as {}]", media.file, media.media_type)
                }
                sleuth_agent::Part::VideoLink { url } => writeln!(f, "[user attaches {url}]"),
            }),
            Message::Assistant(said) => {
                writeln!(f, "[assistant]\n{}", said.text)?;
                said.calls
                    .iter()
                    .try_for_each(|call| writeln!(f, "[calls {}] {}", call.name, call.arguments))
            }
            Message::Tool { results } => results
                .iter()
                .try_for_each(|result| writeln!(f, "[result of {}]\n{}", result.name, result.text)),
        })
    }
}
