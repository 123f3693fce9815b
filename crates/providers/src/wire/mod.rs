//! The protocols. Each turns a request into a body, and a successful body into a reply.

pub(crate) mod anthropic;
pub(crate) mod gemini;
pub(crate) mod openai;
pub(crate) mod responses;

use serde_json::{Value, json};
use sleuth_agent::{Assistant, ToolCall, ToolSpec, Usage};

use crate::fault::{Blank, Fault};
use crate::http::{BEARER, KeyHeader};
use crate::node::{Node, Raw};
use crate::prepared::PreparedRequest;

pub(crate) trait Wire: Send + Sync {
    /// Relative to the base address.
    fn path(&self, id: &str) -> String;

    fn key_header(&self) -> KeyHeader {
        BEARER
    }

    fn headers(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    fn encode(&self, id: &str, prepared: &PreparedRequest) -> Raw;

    fn decode(&self, body: &str) -> Result<Decoded, Fault>;
}

#[derive(Default)]
pub(crate) struct Decoded {
    pub(crate) text: String,
    /// An id may still be empty or repeated.
    pub(crate) calls: Vec<ToolCall>,
    /// JSON text to replay to this model.
    pub(crate) native: String,
    pub(crate) stop: Stop,
    /// The provider's own words for `stop`.
    pub(crate) reason: String,
    pub(crate) usage: Usage,
    /// The part of the input that was written to a cache.
    pub(crate) cache_writes: u64,
    /// The provider's own figure, in US dollars.
    pub(crate) cost: Option<f64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Stop {
    #[default]
    Finished,
    Length,
    Filter,
    Error,
    /// Whatever came with it is not to be used.
    Unusable(Blank),
}

/// A call whose arguments came as an object, as JSON inside a string, or not at all.
pub(crate) fn call(id: Node<'_>, name: Node<'_>, arguments: Node<'_>) -> ToolCall {
    let mut arguments = arguments.json().to_owned();
    while let Some(inside) = Node::parse(&arguments).read::<String>() {
        arguments = inside;
    }
    if matches!(arguments.trim(), "" | "null") {
        arguments = "{}".to_owned();
    }
    ToolCall { id: id.text(), name: name.text(), arguments }
}

/// A tool, under the name that the protocol gives its schema.
fn declaration(tool: &ToolSpec, schema: &str) -> Value {
    json!({ "name": tool.name, "description": tool.description, schema: tool.parameters })
}

fn of_type<'a>(list: Node<'a>, kind: &str) -> impl Iterator<Item = Node<'a>> {
    list.items().into_iter().filter(move |item| item.get("type").text() == kind)
}

/// What was kept of a reply by [`Decoded::native`].
fn native(said: &Assistant) -> Node<'_> {
    Node::parse(said.native.as_ref().and_then(|native| native.content.as_str()).unwrap_or_default())
}
