//! A scripted model behind OpenAI's chat protocol. It shows plumbing, never accuracy.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Router;
use axum::http::StatusCode;
use axum::routing::post;
use serde_json::{Value, json};

use super::host;

/// A request as the model got it.
#[derive(Debug, Clone)]
pub(crate) struct Asked {
    pub(crate) raw: String,
    pub(crate) body: Value,
    pub(crate) at: std::time::Instant,
}

impl Asked {
    pub(crate) fn messages(&self) -> &[Value] {
        self.body["messages"].as_array().unwrap()
    }

    /// How many times the model has spoken in this conversation.
    pub(crate) fn turn(&self) -> usize {
        self.messages().iter().filter(|message| message["role"] == "assistant").count()
    }

    /// The text of all the messages.
    pub(crate) fn text(&self) -> String {
        text_of(self.messages())
    }

    /// The text of what came after the model last spoke.
    pub(crate) fn news(&self) -> String {
        text_of(self.messages().rsplit(|message| message["role"] == "assistant").next().unwrap())
    }

    pub(crate) fn tools(&self) -> Vec<&str> {
        let tools = self.body["tools"].as_array().into_iter().flatten();
        tools.map(|tool| tool["function"]["name"].as_str().unwrap()).collect()
    }
}

fn text_of(messages: &[Value]) -> String {
    let texts = messages.iter().flat_map(|message| match &message["content"] {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        other => Vec::from_iter(other.as_str()),
    });
    texts.collect::<Vec<_>>().join("\n")
}

#[derive(Debug, Clone)]
pub(crate) struct Reply {
    status: u16,
    body: Value,
    delay: Duration,
}

impl Reply {
    pub(crate) fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }
}

fn message(message: Value) -> Reply {
    let usage = json!({ "prompt_tokens": 100, "completion_tokens": 10 });
    fault(
        200,
        json!({ "choices": [{ "message": message, "finish_reason": "stop" }], "usage": usage }),
    )
}

pub(crate) fn fault(status: u16, body: Value) -> Reply {
    Reply { status, body, delay: Duration::ZERO }
}

pub(crate) fn say(text: &str) -> Reply {
    message(json!({ "role": "assistant", "content": text }))
}

/// Each call is a tool's name and its arguments. A string stands for raw JSON text.
pub(crate) fn calls(calls: &[(&str, Value)]) -> Reply {
    let calls = calls.iter().map(|(name, arguments)| {
        let arguments = arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned);
        let id = format!("call_{}", fastrand::u32(..));
        json!({ "id": id, "type": "function", "function": { "name": name, "arguments": arguments } })
    });
    message(
        json!({ "role": "assistant", "content": null, "tool_calls": calls.collect::<Vec<_>>() }),
    )
}

pub(crate) fn call(name: &str, arguments: Value) -> Reply {
    calls(&[(name, arguments)])
}

pub(crate) fn code(code: &str) -> Reply {
    call("run_code", json!({ "code": code }))
}

pub(crate) fn answer(value: impl Into<Value>) -> Reply {
    call("answer", json!({ "value": value.into() }))
}

pub(crate) struct Model {
    pub(crate) base_url: String,
    asked: Arc<Mutex<Vec<Asked>>>,
}

impl Model {
    pub(crate) async fn start(script: impl Fn(&Asked) -> Reply + Send + Sync + 'static) -> Self {
        let asked = Arc::new(Mutex::new(Vec::new()));
        let (seen, script) = (Arc::clone(&asked), Arc::new(script));
        let chat = move |raw: String| async move {
            let request = Asked {
                body: serde_json::from_str(&raw).unwrap(),
                raw,
                at: std::time::Instant::now(),
            };
            seen.lock().unwrap().push(request.clone());
            let unpaired = fault(
                400,
                json!({ "error": { "message": "a call has no result, or a result no call" } }),
            );
            let reply = if is_paired(&request) { script(&request) } else { unpaired };
            tokio::time::sleep(reply.delay).await;
            (StatusCode::from_u16(reply.status).unwrap(), axum::Json(reply.body))
        };
        let routes = Router::new()
            .route("/v1/chat/completions", post(chat))
            .layer(axum::extract::DefaultBodyLimit::disable());
        Self { base_url: format!("{}/v1", host(routes).await), asked }
    }

    /// Gives these replies in order, and then the last one for ever.
    pub(crate) async fn playing(replies: impl Into<Vec<Reply>>) -> Self {
        let replies = Mutex::new(replies.into());
        Self::start(move |_| {
            let mut replies = replies.lock().unwrap();
            if replies.len() > 1 { replies.remove(0) } else { replies[0].clone() }
        })
        .await
    }

    pub(crate) fn asked(&self) -> Vec<Asked> {
        self.asked.lock().unwrap().clone()
    }
}

/// Real providers insist on exactly one result for each call.
fn is_paired(request: &Asked) -> bool {
    let messages = request.messages().iter();
    let calls = messages.clone().filter_map(|message| message["tool_calls"].as_array()).flatten();
    calls.map(|call| &call["id"]).eq(messages.filter_map(|message| message.get("tool_call_id")))
}
