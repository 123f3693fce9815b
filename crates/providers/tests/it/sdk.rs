//! The bytes of each protocol's requests, checked by the request types of its maker's SDK.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use sleuth_agent::{Message, Request, ToolSpec};
use sleuth_providers::{Config, Thinking};

use crate::responses::reasoned_call;
use crate::stand_in::*;
use crate::wire::rich_request;

/// For each protocol, a model and a signed call in the form that the maker's server gives it.
fn protocols() -> [(&'static str, &'static str, Value); 5] {
    let gemini = json!({ "candidates": [{ "content": { "parts": [
        { "functionCall": { "id": "c1", "name": "answer", "args": {} }, "thoughtSignature": "c2lnbmVk" },
    ] } }] });
    let anthropic = json!({ "content": [
        { "type": "thinking", "thinking": "Hm.", "signature": "c2lnbmVk" },
        { "type": "tool_use", "id": "c1", "name": "answer", "input": {} },
    ] });
    let calls = json!([{ "id": "c1", "function": { "name": "answer", "arguments": "{}" } }]);
    let chat = json!({ "choices": [{ "message": { "tool_calls": calls } }] });
    let mut routed = chat.clone();
    routed["choices"][0]["message"]["reasoning_details"] =
        json!([{ "type": "reasoning.encrypted", "data": "c2lnbmVk" }]);
    [
        ("gemini", "gemini:gemini-3.8-flash", gemini),
        ("anthropic", "anthropic:claude-haiku-5-5", anthropic),
        ("chat", "openai:gpt-5.5", chat),
        ("responses", "openai:gpt-5.5", reasoned_call()),
        ("openrouter", "openrouter:google/gemini-3.8-flash", routed),
    ]
}

/// What is sent for a plain question, and for media with a foreign call and then a signed one.
async fn bodies(protocol: &str, model: &str, reply: Value) -> Vec<String> {
    let server = StandIn::playing([status(200, reply)]).await;
    let usual = Config { responses_api: Some(protocol == "responses"), ..server.config(&[model]) };
    let tuned = |thinking| Config {
        thinking,
        max_output_tokens: Some(900),
        temperature: Some(0.5),
        ..usual.clone()
    };
    let union = json!({ "oneOf": [schema(), { "properties": { "id": { "type": "integer" } } }] });
    let tools = vec![tool("answer"), ToolSpec { parameters: union, ..tool("find") }];
    for config in [tuned(Thinking::High), tuned(Thinking::Off), usual.clone()] {
        let models = models(config);
        ask(&models, &Request::single("", Message::user("Hello"), within(60))).await.unwrap();
        for request in [rich_request(), Request { tools: tools.clone(), ..request() }] {
            let said = ask(&models, &request).await.unwrap().message;
            ask(&models, &after(request, said)).await.unwrap();
        }
    }
    server.seen().into_iter().map(|seen| seen.body).collect()
}

/// For each protocol and body, what the SDK has against it.
fn complaints(requests: &[(&str, String)]) -> Vec<String> {
    let beside_build = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("python-tools");
    let tools = std::env::var_os("PYTHON_TOOLS").map_or(beside_build, Into::into);
    let file = tempfile::NamedTempFile::new().unwrap();
    serde_json::to_writer(&file, requests).unwrap();
    let output = Command::new(tools.join("bin/python"))
        .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/check_requests.py"))
        .arg(file.path())
        .output()
        .expect("run `make python-tools`, or `make test`");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

#[tokio::test]
async fn the_makers_types_take_every_request_and_refuse_a_damaged_one() {
    let (mut sound, mut damaged) = (Vec::new(), Vec::new());
    for (protocol, model, reply) in protocols() {
        let bodies = bodies(protocol, model, reply).await;
        let damage = [
            (r#""role":"user""#, r#""role":"user","unknown":1"#),
            (r#""name":"run_code""#, r#""name":["run_code"]"#),
            ("{", r#"{"unknown":1,"#),
        ];
        damaged.extend(damage.map(|(from, to)| (protocol, bodies[2].replacen(from, to, 1))));
        sound.extend(bodies.into_iter().map(|body| (protocol, body)));
    }
    let all = [sound.clone(), damaged].concat();
    let complaints = complaints(&all);
    assert_eq!(complaints.len(), all.len());
    for (at, ((protocol, body), complaint)) in all.iter().zip(complaints).enumerate() {
        assert_eq!(complaint.is_empty(), at < sound.len(), "{protocol}: {complaint}\n{body}");
    }
}
