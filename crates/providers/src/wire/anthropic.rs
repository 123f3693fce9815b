//! Anthropic's Messages.

use serde_json::{Value, json};
use sleuth_agent::{Assistant, Message, Part, ToolResult, Usage};

use super::{Decoded, Stop, Wire, call, declaration, native, of_type};
use crate::Thinking;
use crate::fault::Fault;
use crate::http::KeyHeader;
use crate::node::{Node, Raw, raw, set, with_field};
use crate::prepared::PreparedRequest;

/// The API requires a limit.
const OUTPUT_LIMIT: u32 = 16_000;

pub(crate) struct Anthropic;

impl Wire for Anthropic {
    fn path(&self, _id: &str) -> String {
        "messages".to_owned()
    }

    fn key_header(&self) -> KeyHeader {
        ("x-api-key", "")
    }

    fn headers(&self) -> &'static [(&'static str, &'static str)] {
        &[("anthropic-version", "2023-06-01")]
    }

    fn encode(&self, id: &str, prepared: &PreparedRequest) -> Raw {
        let request = &prepared.request;
        let limit = prepared.output_limit.unwrap_or(OUTPUT_LIMIT);
        let mut body = json!({ "model": id, "max_tokens": limit });
        if !request.system.is_empty() {
            set(&mut body, "system", request.system.as_str());
        }
        if !request.tools.is_empty() {
            let tools = request.tools.iter().map(|tool| declaration(tool, "input_schema"));
            set(&mut body, "tools", tools.collect::<Value>());
            // Writing to the cache costs extra, and pays only where another step may follow.
            if prepared.tuning && !prepared.is_forced() {
                set(&mut body, "cache_control", json!({ "type": "ephemeral" }));
            }
        }
        if prepared.is_forced() {
            set(&mut body, "tool_choice", json!({ "type": "any" }));
        }
        if let Some(level) = prepared.thinking.level() {
            set(&mut body, "thinking", json!({ "type": "adaptive" }));
            set(&mut body, "output_config", json!({ "effort": level }));
        } else if prepared.thinking == Thinking::Off {
            set(&mut body, "thinking", json!({ "type": "disabled" }));
        }
        with_field(body, "messages", request.messages.iter().map(message).collect::<Vec<_>>())
    }

    fn decode(&self, body: &str) -> Result<Decoded, Fault> {
        let reply = Node::parse(body);
        let (content, usage) = (reply.get("content"), reply.get("usage"));
        if !content.or(reply.get("stop_reason")).exists() {
            return Err(Fault::invalid_response(body));
        }
        let reason = reply.get("stop_reason").text();
        let cached_tokens = usage.get("cache_read_input_tokens").count();
        let cache_writes = usage.get("cache_creation_input_tokens").count();
        Ok(Decoded {
            cache_writes,
            cost: None,
            text: of_type(content, "text").map(|block| block.get("text").text()).collect(),
            calls: of_type(content, "tool_use")
                .map(|block| call(block.get("id"), block.get("name"), block.get("input")))
                .collect(),
            native: content.json().to_owned(),
            stop: match reason.as_str() {
                "max_tokens" | "model_context_window_exceeded" => Stop::Length,
                "refusal" => Stop::Filter,
                _ => Stop::Finished,
            },
            reason,
            usage: Usage {
                input_tokens: (usage.get("input_tokens").count())
                    .saturating_add(cache_writes)
                    .saturating_add(cached_tokens),
                cached_tokens,
                output_tokens: usage.get("output_tokens").count(),
            },
        })
    }
}

fn message(message: &Message) -> Raw {
    let (role, content) = match message {
        Message::User { parts } => ("user", raw(&parts.iter().map(user_block).collect::<Value>())),
        Message::Assistant(said) => ("assistant", assistant_content(said)),
        Message::Tool { results } => ("user", raw(&results.iter().map(result).collect::<Value>())),
    };
    with_field(json!({ "role": role }), "content", content)
}

fn user_block(part: &Part) -> Value {
    match part {
        Part::Media(media) => json!({
            "type": "image",
            "source": { "type": "base64", "media_type": media.media_type, "data": media.base64() },
        }),
        _ => json!({ "type": "text", "text": part.as_text() }),
    }
}

fn assistant_content(said: &Assistant) -> Raw {
    let content = native(said);
    let native_ids = of_type(content, "tool_use").map(|block| block.get("id").text());
    if content.exists() && native_ids.eq(said.calls.iter().map(|call| safe_id(&call.id))) {
        return content.to_raw();
    }
    let text = (!said.text.is_empty()).then(|| raw(&json!({ "type": "text", "text": said.text })));
    let calls = said.calls.iter().map(|call| {
        let block = json!({ "type": "tool_use", "id": safe_id(&call.id), "name": call.name });
        with_field(block, "input", Node::parse(&call.arguments).to_raw())
    });
    raw(&text.into_iter().chain(calls).collect::<Vec<_>>())
}

fn result(result: &ToolResult) -> Value {
    json!({
        "type": "tool_result",
        "tool_use_id": safe_id(&result.call_id),
        "content": result.text,
        "is_error": result.failed,
    })
}

/// Other providers' ids may hold characters that this API refuses.
fn safe_id(id: &str) -> String {
    id.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}
