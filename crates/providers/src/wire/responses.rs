//! OpenAI's Responses, the only protocol on which its models both reason and call tools.

use serde_json::{Value, json};
use sleuth_agent::{Assistant, Message, Part, Usage};

use super::{Decoded, Stop, Wire, call, declaration, native, of_type};
use crate::fault::Fault;
use crate::node::{Node, Raw, raw, set, with_field};
use crate::prepared::PreparedRequest;

pub(crate) struct Responses;

impl Wire for Responses {
    fn path(&self, _id: &str) -> String {
        "responses".to_owned()
    }

    fn encode(&self, id: &str, prepared: &PreparedRequest) -> Raw {
        let request = &prepared.request;
        // Nothing stays on OpenAI's side: reasoning comes back encrypted, and is sent again.
        let mut body = json!({ "model": id, "store": false });
        if !request.system.is_empty() {
            set(&mut body, "instructions", request.system.as_str());
        }
        if !request.tools.is_empty() {
            let tools = request.tools.iter().map(|tool| {
                let mut tool = declaration(tool, "parameters");
                set(&mut tool, "type", "function");
                // Strict is the default here, and would make every optional argument required.
                set(&mut tool, "strict", false);
                tool
            });
            set(&mut body, "tools", tools.collect::<Value>());
        }
        if prepared.is_forced() {
            set(&mut body, "tool_choice", "required");
        }
        if let Some(effort) = prepared.thinking.effort() {
            set(&mut body, "reasoning", json!({ "effort": effort }));
        }
        if let Some(limit) = prepared.output_limit {
            set(&mut body, "max_output_tokens", limit);
        }
        if let Some(temperature) = prepared.temperature {
            set(&mut body, "temperature", temperature);
        }
        with_field(body, "input", request.messages.iter().flat_map(items).collect::<Vec<_>>())
    }

    fn decode(&self, body: &str) -> Result<Decoded, Fault> {
        let reply = Node::parse(body);
        let (output, usage) = (reply.get("output"), reply.get("usage"));
        if !output.exists() {
            return Err(Fault::invalid_response(body));
        }
        let texts = |kind, field| -> String {
            let parts = of_type(output, "message").flat_map(|m| of_type(m.get("content"), kind));
            parts.map(|part| part.get(field).text()).collect()
        };
        let reason = reply.get("incomplete_details").get("reason").text();
        let refusal = texts("refusal", "refusal");
        let details = usage.get("input_tokens_details");
        Ok(Decoded {
            text: texts("output_text", "text"),
            calls: of_type(output, "function_call")
                .map(|item| call(item.get("call_id"), item.get("name"), item.get("arguments")))
                .collect(),
            native: output.json().to_owned(),
            stop: match reply.get("status").text().as_str() {
                _ if reason == "content_filter" || !refusal.is_empty() => Stop::Filter,
                "incomplete" => Stop::Length,
                "failed" | "cancelled" => Stop::Error,
                _ => Stop::Finished,
            },
            reason: format!("{reason} {refusal}"),
            usage: Usage {
                input_tokens: usage.get("input_tokens").count(),
                cached_tokens: details.get("cached_tokens").count(),
                output_tokens: usage.get("output_tokens").count(),
            },
            cache_writes: details.get("cache_write_tokens").count(),
            cost: None,
        })
    }
}

fn items(message: &Message) -> Vec<Raw> {
    match message {
        Message::User { parts } => {
            let content: Value = parts.iter().map(user_part).collect();
            vec![raw(&json!({ "role": "user", "content": content }))]
        }
        Message::Assistant(said) => assistant(said),
        Message::Tool { results } => (results.iter())
            .map(|r| json!({ "type": "function_call_output", "call_id": r.call_id, "output": r.text }))
            .map(|item| raw(&item))
            .collect(),
    }
}

fn user_part(part: &Part) -> Value {
    match part {
        Part::Media(media) => {
            json!({ "type": "input_image", "image_url": media.data_uri(), "detail": "auto" })
        }
        _ => json!({ "type": "input_text", "text": part.as_text() }),
    }
}

/// Replayed whole, unless its calls were repaired or its reasoning cannot be read without storage.
fn assistant(said: &Assistant) -> Vec<Raw> {
    let output = native(said);
    let sent_calls = of_type(output, "function_call")
        .map(|item| (item.get("call_id").text(), item.get("arguments").text()));
    let calls = said.calls.iter().map(|call| (call.id.clone(), call.arguments.clone()));
    let readable = of_type(output, "reasoning").all(|item| item.get("encrypted_content").exists());
    if output.first().exists() && readable && sent_calls.eq(calls) {
        return output.items().into_iter().map(Node::to_raw).collect();
    }
    let text =
        (!said.text.is_empty()).then(|| json!({ "role": "assistant", "content": said.text }));
    let calls = said.calls.iter().map(|call| {
        json!({ "type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments })
    });
    text.into_iter().chain(calls).map(|item| raw(&item)).collect()
}
