//! A conversation, in a form that belongs to no provider.

use std::sync::Arc;

use base64::Engine;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub enum Message {
    User {
        parts: Vec<Part>,
    },
    Assistant(Assistant),
    /// One result for each call of the assistant message before it, in the same order.
    Tool {
        results: Vec<ToolResult>,
    },
}

impl Message {
    pub fn user(text: impl Into<String>) -> Self {
        Self::User { parts: vec![Part::text(text)] }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Part {
    Text {
        text: String,
    },
    Media(Media),
    /// A public video that the provider fetches itself.
    VideoLink {
        url: String,
    },
}

impl Part {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into() }
    }

    pub(crate) fn media(&mut self) -> Option<&mut Media> {
        if let Self::Media(media) = self { Some(media) } else { None }
    }

    /// The text, or what a model that cannot take this part is told in its place.
    pub fn as_text(&self) -> String {
        match self {
            Self::Text { text } => text.clone(),
            Self::Media(Media { file, .. }) => {
                format!("[{file} cannot be attached for you. Use `read` on it to get its text.]")
            }
            Self::VideoLink { url } => format!("[The video {url} cannot be attached for you.]"),
        }
    }
}

/// An image or a sound clip. The log keeps its name only; the bytes stay in the task's folder.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Media {
    pub file: String,
    pub media_type: String,
    #[serde(skip)]
    pub bytes: Arc<[u8]>,
}

impl Media {
    pub fn is_audio(&self) -> bool {
        self.media_type.starts_with("audio/")
    }

    pub fn base64(&self) -> String {
        base64::engine::general_purpose::STANDARD.encode(&self.bytes)
    }

    pub fn data_uri(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.base64())
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Assistant {
    /// What the model said, without its thinking.
    pub text: String,
    pub calls: Vec<ToolCall>,
    #[serde(skip)]
    pub native: Option<Native>,
}

/// A reply as its provider sent it. It is replayed untouched to that model, so signatures survive.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Native {
    pub model: String,
    pub content: serde_json::Value,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    /// Never empty, and unique within a conversation.
    pub id: String,
    pub name: String,
    /// JSON text as the model wrote it, so big integers stay exact. It may be malformed.
    pub arguments: String,
}

impl ToolCall {
    /// The Python of a `run_code` call.
    pub fn code(&self) -> Option<String> {
        let arguments: serde_json::Value = serde_json::from_str(&self.arguments).ok()?;
        arguments.get("code").filter(|_| self.name == "run_code")?.as_str().map(str::to_owned)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolResult {
    pub call_id: String,
    pub name: String,
    pub text: String,
    pub failed: bool,
}
