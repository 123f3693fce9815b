//! The messages of one conversation. They only grow at the end, so provider caches hit, until
//! old results are set aside.

use std::collections::BTreeMap;

use base64::Engine;
use serde::{Deserialize, Serialize};

use crate::{ActionMode, Event, Mask, Message, Native, Part, Problem, ToolSpec};

/// On the low side, since tables and code take more tokens than prose.
const BYTES_A_TOKEN: usize = 3;
const MEDIA_BYTES: usize = 1_000 * BYTES_A_TOKEN;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct History {
    pub(crate) mode: ActionMode,
    pub(crate) system: String,
    pub(crate) tools: Vec<ToolSpec>,
    pub(crate) messages: Vec<Message>,
    /// Each table's variable, and the code that loads it. That goes before the first code block
    /// to use the variable, so that no small model has to copy it.
    #[serde(skip)]
    pub(crate) unloaded: Vec<(String, String)>,
    /// How many messages the log already holds in their present form.
    #[serde(skip)]
    pub(crate) logged: usize,
    /// Each message that has been cut, as it first was, by its place.
    #[serde(skip)]
    pub(crate) originals: BTreeMap<usize, Message>,
}

/// A history with what the log's form of a message leaves out, in the order of the messages.
#[derive(Serialize, Deserialize)]
struct Stored {
    history: History,
    native_replies: Vec<Option<Native>>,
    media_base64: Vec<String>,
}

impl History {
    pub fn new(
        mode: ActionMode,
        system: &str,
        tools: Vec<ToolSpec>,
        messages: Vec<Message>,
    ) -> Self {
        let tools = if mode == ActionMode::ToolCalls { tools } else { Vec::new() };
        Self { mode, system: system.trim_end().to_owned(), tools, messages, ..Self::default() }
    }

    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    /// The messages with all that this process has set aside.
    pub fn unabridged(&self) -> Vec<&Message> {
        let messages = self.messages.iter().enumerate();
        messages.map(|(place, message)| self.originals.get(&place).unwrap_or(message)).collect()
    }

    pub fn mode(&self) -> ActionMode {
        self.mode
    }

    /// For a conversation that goes on in a process whose prompt or tools may differ.
    pub fn set_preamble(&mut self, system: &str, tools: Vec<ToolSpec>) {
        *self = Self::new(self.mode, system, tools, std::mem::take(&mut self.messages));
    }

    /// All of it, signed replies and media included, but for what `mask` hides.
    pub fn to_bytes(&self, mask: &Mask) -> Vec<u8> {
        let mut history = Self { originals: BTreeMap::new(), ..self.clone() };
        let (mut native_replies, mut media_base64) = (Vec::new(), Vec::new());
        for message in &mut history.messages {
            mask.message(message);
            match message {
                Message::Assistant(said) => {
                    mask.text(&mut said.text);
                    said.calls.iter_mut().for_each(|call| mask.text(&mut call.arguments));
                    // A signed reply cannot be masked, so one that holds a secret is not kept.
                    native_replies.push(said.native.take().filter(|native| {
                        let json = serde_json::json!(native).to_string();
                        mask.masked(&json) == json
                    }));
                }
                Message::User { parts } => {
                    media_base64.extend(
                        parts.iter_mut().filter_map(Part::media).map(|media| media.base64()),
                    );
                }
                Message::Tool { .. } => {}
            }
        }
        serde_json::to_vec(&Stored { history, native_replies, media_base64 }).unwrap_or_default()
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Problem> {
        let damaged =
            |error: &dyn std::error::Error| Problem::caused("the stored history is damaged", error);
        let Stored { mut history, native_replies, media_base64 } =
            serde_json::from_slice(bytes).map_err(|error| damaged(&error))?;
        let (mut native_replies, mut media_base64) =
            (native_replies.into_iter(), media_base64.iter());
        for message in &mut history.messages {
            match message {
                Message::Assistant(said) => said.native = native_replies.next().flatten(),
                Message::User { parts } => {
                    for (media, text) in
                        parts.iter_mut().filter_map(Part::media).zip(&mut media_base64)
                    {
                        let bytes = base64::engine::general_purpose::STANDARD.decode(text);
                        media.bytes = bytes.map_err(|error| damaged(&error))?.into();
                    }
                }
                Message::Tool { .. } => {}
            }
        }
        Ok(history)
    }

    pub fn offer_tables(&mut self, loads: Vec<(String, String)>) {
        self.unloaded = loads;
    }

    /// Empty unless the model spoke last.
    pub fn last_reply(&self) -> &str {
        match self.messages.last() {
            Some(Message::Assistant(said)) => &said.text,
            _ => "",
        }
    }

    /// Takes back the model's last reply, and returns its text.
    pub(crate) fn retract(&mut self) -> Option<String> {
        match self.messages.pop_if(|last| matches!(last, Message::Assistant(_)))? {
            Message::Assistant(said) => Some(said.text),
            _ => None,
        }
    }

    pub fn add_text(&mut self, text: &str) {
        self.add([Part::text(text.trim_end())]);
    }

    /// Adds to the user's message, starting one if need be.
    pub fn add(&mut self, parts: impl IntoIterator<Item = Part>) {
        let mut parts = parts.into_iter().peekable();
        if parts.peek().is_none() {
            return;
        }
        let unsent = self.messages.len() > self.logged;
        match self.messages.last_mut() {
            Some(Message::User { parts: open }) if unsent => open.extend(parts),
            _ => self.messages.push(Message::User { parts: parts.collect() }),
        }
    }

    /// Describes the next request by what it adds to the one before.
    pub(crate) fn request_event(&mut self) -> Event {
        let kept = std::mem::replace(&mut self.logged, self.messages.len());
        Event::ModelRequest {
            kept,
            system: (kept == 0).then(|| self.system.clone()),
            tools: if kept == 0 { self.tools.clone() } else { Vec::new() },
            messages: self.messages.iter().skip(kept).cloned().collect(),
        }
    }

    /// An estimate.
    pub fn tokens(&self) -> usize {
        let tools = self.tools.iter().map(|t| t.description.len() + t.parameters.to_string().len());
        let preamble = (self.system.len() + tools.sum::<usize>()) / BYTES_A_TOKEN;
        preamble + self.messages.iter().map(tokens).sum::<usize>()
    }
}

pub(crate) fn tokens(message: &Message) -> usize {
    let bytes: usize = match message {
        Message::User { parts } => parts
            .iter()
            .map(|part| if let Part::Text { text } = part { text.len() } else { MEDIA_BYTES })
            .sum(),
        Message::Assistant(said) => {
            said.text.len() + said.calls.iter().map(|call| call.arguments.len()).sum::<usize>()
        }
        Message::Tool { results } => results.iter().map(|result| result.text.len()).sum(),
    };
    bytes / BYTES_A_TOKEN
}
