//! Parses a model's reply into what it wants done.

use serde::{Deserialize, Serialize};

use crate::{Assistant, Json, ToolCall, text};

/// How a model acts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ActionMode {
    #[default]
    ToolCalls,
    /// It gets the short prompt and no tools, and writes a fenced Python block.
    Code,
    /// As `Code`, for the embedded model. That repeats code that it is shown, so a failed reply is
    /// taken back, and another is asked for.
    ResampledCode,
}

pub(crate) enum Action {
    Calls(Vec<ToolCall>),
    /// Python in a fenced block.
    CodeBlock(String),
    /// A number or a boolean, and nothing else.
    Value(Json),
    Prose(String),
    Nothing,
}

/// Half a program or half an answer is dropped.
pub(crate) fn parse(reply: &Assistant, cut_off: bool, mode: ActionMode) -> Action {
    let said = reply.text.trim();
    let is_value = said.starts_with(|c: char| c.is_ascii_digit() || "-tf".contains(c));
    if !reply.calls.is_empty() {
        Action::Calls(reply.calls.clone())
    } else if let Some(code) = python(&reply.text, cut_off, mode) {
        Action::CodeBlock(code)
    } else if cut_off || said.is_empty() {
        Action::Nothing
    } else {
        Json::parse(said).filter(|_| is_value).map_or(Action::Prose(said.into()), Action::Value)
    }
}

fn python(said: &str, cut_off: bool, mode: ActionMode) -> Option<String> {
    let blocks: Vec<_> = text::fences(said)
        .filter(|fence| match fence.language.to_ascii_lowercase().as_str() {
            "python" | "py" | "python3" | "tool_code" => true,
            other => other.is_empty() && mode != ActionMode::ToolCalls,
        })
        .filter(|fence| fence.closed || !cut_off)
        .map(|fence| fence.body)
        .collect();
    (!blocks.is_empty()).then(|| blocks.join("\n"))
}
