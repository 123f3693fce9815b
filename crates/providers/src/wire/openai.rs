//! OpenAI's chat completions, and the dialects of those who copied it.

use serde_json::{Value, json};
use sleuth_agent::{Assistant, Message, Part, Usage};

use super::{Decoded, Stop, Wire, call, native};
use crate::Thinking;
use crate::fault::{Blank, Fault};
use crate::node::{Node, Raw, raw, set};
use crate::prepared::PreparedRequest;

/// Signed or hidden reasoning, which a model needs back with its message or its call.
const REPLAYED: &[&str] =
    &["reasoning_details", "reasoning_content", "extra_content", "thought_signature"];

pub(crate) struct OpenAi {
    /// The field that sets an effort, given the effort. `none` turns thinking off.
    effort: fn(&str) -> Option<(&'static str, Value)>,
}

impl OpenAi {
    pub(crate) const PLAIN: Self =
        Self { effort: |effort| Some(("reasoning_effort", json!(effort))) };
    pub(crate) const OPEN_ROUTER: Self =
        Self { effort: |effort| Some(("reasoning", json!({ "effort": effort }))) };
    /// The router's providers share no field for "off", which leaves Qwen's `/no_think`.
    pub(crate) const HUGGING_FACE: Self =
        Self { effort: |effort| (effort != "none").then(|| ("reasoning_effort", json!(effort))) };
}

impl Wire for OpenAi {
    fn path(&self, _id: &str) -> String {
        "chat/completions".to_owned()
    }

    fn encode(&self, id: &str, prepared: &PreparedRequest) -> Raw {
        let request = &prepared.request;
        let off = prepared.thinking == Thinking::Off;
        let mut body = json!({ "model": id });
        if !request.tools.is_empty() {
            let tools = request.tools.iter().map(|t| json!({ "type": "function", "function": t }));
            set(&mut body, "tools", tools.collect::<Value>());
        }
        if prepared.is_forced() {
            set(&mut body, "tool_choice", "required");
        }
        if let Some((field, value)) = prepared.thinking.effort().and_then(self.effort) {
            set(&mut body, field, value);
        }
        // OpenAI's own reasoning models renamed the limit, and take no temperature.
        let reasons = ["gpt-5", "gpt-6", "o1", "o3", "o4"].iter().any(|name| id.starts_with(name));
        if let Some(limit) = prepared.output_limit {
            set(&mut body, if reasons { "max_completion_tokens" } else { "max_tokens" }, limit);
        }
        if let Some(seed) = prepared.seed() {
            set(&mut body, "seed", seed);
        }
        let greedy = prepared.tuning && prepared.seed().is_none() && !reasons;
        if let Some(temperature) = prepared.temperature {
            set(&mut body, "temperature", temperature);
        } else if greedy && (off || request.tools.is_empty() && !may_think(id)) {
            set(&mut body, "temperature", 0);
        }

        let qwen_switch =
            if off && id.to_lowercase().contains("qwen3") { "\n/no_think" } else { "" };
        let system = format!("{}{qwen_switch}", request.system);
        let system = (!system.is_empty()).then(|| json!({ "role": "system", "content": system }));
        let turns = request.messages.iter().flat_map(messages);
        set(&mut body, "messages", system.into_iter().chain(turns).collect::<Value>());
        raw(&body)
    }

    fn decode(&self, body: &str) -> Result<Decoded, Fault> {
        let reply = Node::parse(body);
        let (choices, usage) = (reply.get("choices"), reply.get("usage"));
        if !choices.exists() {
            return Err(Fault::invalid_response(body));
        }
        let message = choices.first().get("message");
        let reason = choices.first().get("finish_reason").text();
        let refusal = message.get("refusal").text();
        let stop = match reason.to_lowercase().as_str() {
            "error" => Stop::Error,
            "length" => Stop::Length,
            reason if reason.contains("malformed") => Stop::Unusable(Blank::MalformedCall),
            reason if reason.contains("content_filter") || !refusal.is_empty() => Stop::Filter,
            _ => Stop::Finished,
        };
        let content = message.get("content");
        let pieces = content.items().into_iter().map(|piece| piece.get("text").text());
        let calls = message.get("tool_calls").items().into_iter();
        let calls = calls.map(|entry| (entry.get("id"), entry.get("function")));
        let old_style = Some(message.get("function_call")).filter(|function| function.exists());
        Ok(Decoded {
            text: std::iter::once(content.text()).chain(pieces).collect(),
            calls: (calls.chain(old_style.map(|function| (Node::default(), function))))
                .map(|(id, function)| call(id, function.get("name"), function.get("arguments")))
                .collect(),
            native: message.json().to_owned(),
            stop,
            cache_writes: 0,
            cost: usage.get("cost").read().filter(|cost| *cost >= 0.0),
            reason: format!("{reason} {refusal}"),
            usage: Usage {
                input_tokens: usage.get("prompt_tokens").count(),
                cached_tokens: usage.get("prompt_tokens_details").get("cached_tokens").count(),
                output_tokens: usage.get("completion_tokens").count(),
            },
        })
    }
}

/// At temperature 0, a model that thinks tends to repeat itself.
fn may_think(id: &str) -> bool {
    let id = id.to_lowercase();
    ["qwen3", "think", "r1", "gpt-", "gemini", "claude"].iter().any(|family| id.contains(family))
}

fn messages(message: &Message) -> Vec<Value> {
    match message {
        Message::User { parts } => vec![json!({ "role": "user", "content": user_content(parts) })],
        Message::Assistant(said) => vec![assistant(said)],
        Message::Tool { results } => (results.iter())
            .map(|r| json!({ "role": "tool", "tool_call_id": r.call_id, "content": r.text }))
            .collect(),
    }
}

/// Text alone goes as one string, since some servers take nothing else.
fn user_content(parts: &[Part]) -> Value {
    if !parts.iter().any(|part| matches!(part, Part::Media(_))) {
        return parts.iter().map(Part::as_text).collect::<Vec<_>>().join("\n\n").into();
    }
    let piece = |part: &Part| match part {
        Part::Media(media) => {
            json!({ "type": "image_url", "image_url": { "url": media.data_uri() } })
        }
        _ => json!({ "type": "text", "text": part.as_text() }),
    };
    parts.iter().map(piece).collect()
}

/// Rebuilt rather than replayed, since its ids and arguments may have been repaired.
fn assistant(said: &Assistant) -> Value {
    let sent = native(said);
    let sent_calls = sent.get("tool_calls").items();
    // A server leaves a call as text when its chat template knows no `tool_calls`. It would drop
    // them from the prompt too, and the model would see a result without its call.
    let written = sent.get("content").text();
    let is_unparsed =
        sent_calls.is_empty() && !said.calls.is_empty() && written.contains("<tool_call>");
    let content = if is_unparsed { &written } else { &said.text };
    let mut message = json!({ "role": "assistant", "content": content });
    if !said.calls.is_empty() {
        let calls = said.calls.iter().enumerate().map(|(at, call)| {
            let function = json!({ "name": call.name, "arguments": call.arguments });
            let entry = json!({ "id": call.id, "type": "function", "function": function });
            with_reasoning(entry, sent_calls.get(at).copied().unwrap_or_default())
        });
        set(&mut message, "tool_calls", calls.collect::<Value>());
    }
    with_reasoning(message, sent)
}

fn with_reasoning(mut object: Value, sent: Node<'_>) -> Value {
    for field in REPLAYED {
        if let Some(value) = sent.get(field).read::<Value>() {
            set(&mut object, field, value);
        }
    }
    object
}
