//! What each protocol is sent, and what is made of its replies.

use serde_json::{Value, json};
use sleuth_agent::{Assistant, Message, Part, Request, ToolChoice, Usage};
use sleuth_providers::{Config, Thinking};

use crate::stand_in::*;

pub(crate) const EXACT: &str =
    r#"{"big":123456789012345678901234567890,"whole":30064,"real":30064.0}"#;

pub(crate) fn rich_request() -> Request {
    let parts = vec![
        Part::text("Look."),
        media("a.png", "image/png"),
        media("b.ogg", "audio/ogg"),
        Part::VideoLink { url: "https://youtu.be/x".into() },
    ];
    let first = Request {
        messages: vec![Message::User { parts }],
        tools: vec![tool("run_code")],
        tool_choice: ToolChoice::Required,
        seed: 7,
        ..request()
    };
    let calls = vec![call("functions.run:0", "run_code", r#"{"code":"6*7"}"#)];
    after(first, Assistant { text: "Let me see.".into(), calls, native: None })
}

async fn sent(model: &str, reply: Play) -> Seen {
    let server = StandIn::playing([reply]).await;
    let config = Config {
        thinking: Thinking::High,
        max_output_tokens: Some(900),
        ..server.config(&[model])
    };
    assert_eq!(ask(&models(config), &rich_request()).await.unwrap().message.text, "ok");
    server.seen().remove(0)
}

fn not_attached() -> [Value; 2] {
    let audio = "[b.ogg cannot be attached for you. Use `read` on it to get its text.]";
    let video = "[The video https://youtu.be/x cannot be attached for you.]";
    [audio, video].map(|text| json!({ "type": "text", "text": text }))
}

#[tokio::test]
async fn gemini_gets_its_own_protocol_and_the_skip_signature_for_foreign_calls() {
    let seen = sent("gemini:g", gemini_says("ok")).await;
    assert_eq!(seen.path, "/v1/models/g:generateContent");
    assert!(seen.headers.contains(&format!("x-goog-api-key: {KEY}")));
    let expected = json!({
        "systemInstruction": { "parts": [{ "text": "Solve it." }] },
        "tools": [{ "functionDeclarations": [
            { "name": "run_code", "description": "Does it.", "parametersJsonSchema": schema() },
        ] }],
        "toolConfig": { "functionCallingConfig": { "mode": "ANY" } },
        "generationConfig":
            { "thinkingConfig": { "thinkingLevel": "HIGH" }, "maxOutputTokens": 900, "seed": 7 },
        "contents": [
            { "role": "user", "parts": [
                { "text": "Look." },
                { "inlineData": { "mimeType": "image/png", "data": "AQID" } },
                { "inlineData": { "mimeType": "audio/ogg", "data": "AQID" } },
                { "fileData": { "fileUri": "https://youtu.be/x", "mimeType": "video/mp4" } },
            ] },
            { "role": "model", "parts": [
                { "text": "Let me see." },
                { "functionCall": { "name": "run_code", "args": { "code": "6*7" } },
                  "thoughtSignature": "skip_thought_signature_validator" },
            ] },
            { "role": "user", "parts": [
                { "functionResponse": { "name": "run_code", "response": { "output": "42" } } },
            ] },
        ],
    });
    assert_eq!(seen.json(), expected);
}

#[tokio::test]
async fn openai_gets_its_own_protocol() {
    let seen = sent("openai:gpt-5.5", says("ok")).await;
    assert_eq!(seen.path, "/v1/chat/completions");
    assert!(seen.headers.contains(&format!("authorization: bearer {KEY}")));
    let [audio, video] = not_attached();
    let expected = json!({
        "model": "gpt-5.5",
        "tools": [{ "type": "function",
            "function": { "name": "run_code", "description": "Does it.", "parameters": schema() } }],
        "tool_choice": "required",
        "reasoning_effort": "high",
        "max_completion_tokens": 900,
        "seed": 7,
        "messages": [
            { "role": "system", "content": "Solve it." },
            { "role": "user", "content": [
                { "type": "text", "text": "Look." },
                { "type": "image_url", "image_url": { "url": "data:image/png;base64,AQID" } },
                audio, video,
            ] },
            { "role": "assistant", "content": "Let me see.", "tool_calls": [
                { "id": "functions.run:0", "type": "function",
                  "function": { "name": "run_code", "arguments": r#"{"code":"6*7"}"# } },
            ] },
            { "role": "tool", "tool_call_id": "functions.run:0", "content": "42" },
        ],
    });
    assert_eq!(seen.json(), expected);
}

#[tokio::test]
async fn anthropic_gets_its_own_protocol() {
    let reply = status(200, json!({ "content": [{ "type": "text", "text": "ok" }] }));
    let seen = sent("anthropic:claude-x", reply).await;
    assert_eq!(seen.path, "/v1/messages");
    assert!(seen.headers.contains(&format!("x-api-key: {KEY}")));
    assert!(seen.headers.contains("anthropic-version: 2023-06-01"));
    let [audio, video] = not_attached();
    let expected = json!({
        "model": "claude-x",
        "max_tokens": 900,
        "system": "Solve it.",
        "tools": [{ "name": "run_code", "description": "Does it.", "input_schema": schema() }],
        "tool_choice": { "type": "any" },
        "thinking": { "type": "adaptive" },
        "output_config": { "effort": "high" },
        "messages": [
            { "role": "user", "content": [
                { "type": "text", "text": "Look." },
                { "type": "image",
                  "source": { "type": "base64", "media_type": "image/png", "data": "AQID" } },
                audio, video,
            ] },
            { "role": "assistant", "content": [
                { "type": "text", "text": "Let me see." },
                { "type": "tool_use", "id": "functions_run_0", "name": "run_code",
                  "input": { "code": "6*7" } },
            ] },
            { "role": "user", "content": [
                { "type": "tool_result", "tool_use_id": "functions_run_0", "content": "42",
                  "is_error": false },
            ] },
        ],
    });
    assert_eq!(seen.json(), expected);
}

/// For each protocol, a signed call whose arguments are the object `EXACT`.
pub(crate) fn signed_calls() -> [(&'static str, String); 3] {
    let gemini = r#"{"candidates":[{"content":{"parts":[{"text":"Hm.","thought":true},
        {"functionCall":{"id":"c1","name":"answer","args":ARGS},"thoughtSignature":"SIGNED"}]}}],
        "usageMetadata":{"promptTokenCount":10,"cachedContentTokenCount":4,
        "candidatesTokenCount":2,"thoughtsTokenCount":3}}"#;
    let openai = r#"{"choices":[{"message":{"content":null,"reasoning_details":["SIGNED"],
        "tool_calls":[{"id":"c1","function":{"name":"answer","arguments":ARGS}}]}}],
        "usage":{"prompt_tokens":10.0,"prompt_tokens_details":{"cached_tokens":"4"},
        "completion_tokens":5}}"#;
    let anthropic = r#"{"content":[{"type":"thinking","thinking":"Hm.","signature":"SIGNED"},
        {"type":"tool_use","id":"c1","name":"answer","input":ARGS}],"usage":{"input_tokens":1,
        "cache_creation_input_tokens":5,"cache_read_input_tokens":4,"output_tokens":5}}"#;
    [("gemini", gemini), ("openai", openai), ("anthropic", anthropic)]
        .map(|(provider, body)| (provider, body.replace("ARGS", EXACT)))
}

#[tokio::test]
async fn numbers_stay_exact_and_signatures_return_only_to_their_own_model() {
    for (provider, body) in signed_calls() {
        let server = StandIn::playing([status(200, body)]).await;
        let own = server.models(&[&format!("{provider}:own")]);
        let reply = ask(&own, &request()).await.unwrap();
        assert_eq!(reply.message.text, "");
        assert_eq!(reply.message.calls, [call("c1", "answer", EXACT)]);
        assert_eq!(reply.usage, Usage { input_tokens: 10, cached_tokens: 4, output_tokens: 5 });

        let next = after(request(), reply.message);
        ask(&own, &next).await.unwrap();
        ask(&server.models(&[&format!("{provider}:other")]), &next).await.unwrap();
        let [first, to_own, to_other] = &server.seen()[..] else { panic!() };
        for (seen, signed) in [(to_own, true), (to_other, false)] {
            assert!(seen.body.replace('\\', "").contains(EXACT), "{}", seen.body);
            assert_eq!(seen.body.contains("SIGNED"), signed, "{}", seen.body);
        }
        assert_eq!(to_own.body.matches("\"c1\"").count(), 2, "the call and its result");
        assert!(to_own.body.starts_with(first.body.trim_end_matches("]}")), "it only grows");
    }
}

#[tokio::test]
async fn a_temperature_goes_to_each_protocol_that_has_one_until_it_is_refused() {
    let places = ["/generationConfig/temperature", "/temperature", "/temperature"];
    for ((provider, reply), place) in signed_calls().into_iter().zip(places) {
        let refusal = error(400, "Unsupported value: 'temperature' does not support 0.7");
        let server = StandIn::with(move |_, seen| {
            if seen.body.contains("temperature") { refusal.clone() } else { status(200, &reply) }
        })
        .await;
        let models =
            models(Config { temperature: Some(0.7), ..server.config(&[&format!("{provider}:m")]) });
        for _ in 0..2 {
            ask(&models, &Request { seed: 7, ..request() }).await.unwrap();
        }
        let seen = server.seen();
        let sent: Value = seen.iter().map(|seen| json!(seen.json().pointer(place))).collect();
        let is_anthropic = provider == "anthropic";
        assert_eq!(sent, if is_anthropic { json!([null, null]) } else { json!([0.7, null, null]) });
        assert_eq!(seen[1].body.contains("\"seed\":7"), !is_anthropic);
    }
}

#[tokio::test]
async fn qwen_on_hugging_face_does_not_think_unless_asked() {
    let server = StandIn::playing([says("ok")]).await;
    for thinking in [Thinking::Default, Thinking::Low] {
        ask(&models(Config { thinking, ..server.config(&["hf"]) }), &request()).await.unwrap();
    }
    let shape = |seen: &Seen| {
        let body = seen.json();
        json!([body["messages"][0]["content"], body["reasoning_effort"], body["temperature"]])
    };
    assert_eq!(
        server.seen().iter().map(shape).collect::<Value>(),
        json!([["Solve it.\n/no_think", null, 0], ["Solve it.", "low", null]])
    );
}
