//! Gemini's `generateContent`.

use serde_json::{Value, json};
use sleuth_agent::{Assistant, Message, Part, ToolResult, Usage};

use super::{Decoded, Stop, Wire, call, declaration, native};
use crate::Thinking;
use crate::fault::{Blank, Fault};
use crate::http::KeyHeader;
use crate::node::{Node, Raw, raw, set, with_field};
use crate::prepared::PreparedRequest;

/// Replaces the signature of a call that another model made.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

pub(crate) struct Gemini;

impl Wire for Gemini {
    fn path(&self, id: &str) -> String {
        format!("models/{}:generateContent", id.trim_start_matches("models/"))
    }

    fn key_header(&self) -> KeyHeader {
        ("x-goog-api-key", "")
    }

    fn encode(&self, _id: &str, prepared: &PreparedRequest) -> Raw {
        let request = &prepared.request;
        let mut body = json!({});
        if !request.system.is_empty() {
            set(&mut body, "systemInstruction", json!({ "parts": [{ "text": request.system }] }));
        }
        if !request.tools.is_empty() {
            let tools = request.tools.iter().map(|tool| declaration(tool, "parametersJsonSchema"));
            set(&mut body, "tools", json!([{ "functionDeclarations": tools.collect::<Value>() }]));
        }
        if prepared.is_forced() {
            set(&mut body, "toolConfig", json!({ "functionCallingConfig": { "mode": "ANY" } }));
        }
        set(&mut body, "generationConfig", generation_config(prepared));
        with_field(body, "contents", contents(&request.messages))
    }

    fn decode(&self, body: &str) -> Result<Decoded, Fault> {
        let mut decoded = Decoded::default();
        let (mut parts, mut ended) = (Vec::new(), false);
        // A proxy may stream although it was not asked to.
        let streamed = body.starts_with("data:");
        let events = body.lines().filter_map(|line| line.strip_prefix("data:"));
        let chunks = if streamed { events.collect() } else { vec![body] };
        for chunk in chunks.into_iter().map(Node::parse) {
            let (candidate, feedback) =
                (chunk.get("candidates").first(), chunk.get("promptFeedback"));
            let usage = chunk.get("usageMetadata");
            if !chunk.get("candidates").or(feedback).or(usage).exists() {
                return Err(Fault::invalid_response(body));
            }
            parts.extend(candidate.get("content").get("parts").items());
            let (finish, block) = (candidate.get("finishReason"), feedback.get("blockReason"));
            if finish.or(block).exists() {
                let detail = candidate.get("finishMessage").or(feedback.get("blockReasonMessage"));
                decoded.reason = format!("{} {}", finish.or(block).text(), detail.text());
                decoded.stop = if block.exists() { Stop::Filter } else { stop(&finish.text()) };
                ended = true;
            }
            decoded.usage = Usage {
                input_tokens: usage.get("promptTokenCount").count(),
                cached_tokens: usage.get("cachedContentTokenCount").count(),
                output_tokens: (usage.get("candidatesTokenCount").count())
                    .saturating_add(usage.get("thoughtsTokenCount").count()),
            };
        }
        if streamed && !ended {
            return Err(Fault::invalid_response(body));
        }
        for part in parts.iter().filter(|part| part.get("thought").json() != "true") {
            decoded.text += &part.get("text").text();
            let function = part.get("functionCall");
            if function.exists() {
                let arguments = function.get("args");
                decoded.calls.push(call(function.get("id"), function.get("name"), arguments));
            }
        }
        let parts: Vec<_> = parts.into_iter().map(Node::to_raw).collect();
        decoded.native = raw(&parts).get().to_owned();
        Ok(decoded)
    }
}

fn stop(reason: &str) -> Stop {
    match reason {
        "MAX_TOKENS" | "CONTINUATION" => Stop::Length,
        "SAFETY" | "BLOCKLIST" | "PROHIBITED_CONTENT" | "SPII" | "IMAGE_SAFETY" => Stop::Filter,
        "MALFORMED_FUNCTION_CALL" | "UNEXPECTED_TOOL_CALL" => Stop::Unusable(Blank::MalformedCall),
        "RECITATION" | "MALFORMED_RESPONSE" => Stop::Unusable(Blank::Empty),
        _ => Stop::Finished,
    }
}

fn generation_config(prepared: &PreparedRequest) -> Value {
    let mut config = json!({});
    // Current models cannot stop thinking, and LOW is the least that all of them take.
    let least = (prepared.thinking == Thinking::Off).then_some("low");
    if let Some(level) = prepared.thinking.level().or(least) {
        set(&mut config, "thinkingConfig", json!({ "thinkingLevel": level.to_uppercase() }));
    }
    if let Some(limit) = prepared.output_limit {
        set(&mut config, "maxOutputTokens", limit);
    }
    if let Some(temperature) = prepared.temperature {
        set(&mut config, "temperature", temperature);
    }
    if let Some(seed) = prepared.seed() {
        set(&mut config, "seed", seed);
    }
    config
}

fn contents(messages: &[Message]) -> Vec<Raw> {
    // The ids that Gemini gave its latest calls, if it gave any.
    let mut ids = Vec::new();
    let content = |message: &Message| {
        let (role, parts): (_, Vec<Raw>) = match message {
            Message::User { parts } => ("user", parts.iter().map(user_part).collect()),
            Message::Assistant(said) => {
                let parts = native(said).items();
                let calls = parts.iter().map(|part| part.get("functionCall"));
                ids =
                    calls.filter(|call| call.exists()).map(|call| call.get("id").text()).collect();
                if parts.is_empty() || ids.len() != said.calls.len() {
                    ids.clear();
                    ("model", rebuilt(said))
                } else {
                    ("model", parts.into_iter().map(Node::to_raw).collect())
                }
            }
            Message::Tool { results } => {
                let answer = |(at, result)| response(result, ids.get(at));
                ("user", results.iter().enumerate().map(answer).collect())
            }
        };
        with_field(json!({ "role": role }), "parts", parts)
    };
    messages.iter().map(content).collect()
}

fn user_part(part: &Part) -> Raw {
    raw(&match part {
        Part::Text { text } => json!({ "text": text }),
        Part::Media(media) => {
            json!({ "inlineData": { "mimeType": media.media_type, "data": media.base64() } })
        }
        Part::VideoLink { url } => {
            json!({ "fileData": { "fileUri": url, "mimeType": "video/mp4" } })
        }
    })
}

fn rebuilt(said: &Assistant) -> Vec<Raw> {
    let text = (!said.text.is_empty()).then(|| raw(&json!({ "text": said.text })));
    let calls = said.calls.iter().map(|call| {
        let arguments = Node::parse(&call.arguments).to_raw();
        let function = with_field(json!({ "name": call.name }), "args", arguments);
        with_field(json!({ "thoughtSignature": NO_SIGNATURE }), "functionCall", function)
    });
    text.into_iter().chain(calls).collect()
}

fn response(result: &ToolResult, id: Option<&String>) -> Raw {
    let key = if result.failed { "error" } else { "output" };
    let mut response = json!({ "name": result.name, "response": { key: result.text } });
    if let Some(id) = id.filter(|id| !id.is_empty()) {
        set(&mut response, "id", id.as_str());
    }
    raw(&json!({ "functionResponse": response }))
}
