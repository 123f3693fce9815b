//! OpenAI's Responses protocol.

use serde_json::{Value, json};
use sleuth_agent::Usage;
use sleuth_providers::{Config, Thinking};

use crate::settings::with_keys;
use crate::stand_in::*;
use crate::wire::{EXACT, rich_request};

fn message(part: Value) -> Value {
    json!({ "type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [part] })
}

fn text(text: &str) -> Value {
    message(json!({ "type": "output_text", "text": text, "annotations": [] }))
}

fn completed(output: Value) -> Value {
    let usage = json!({ "input_tokens": 10, "input_tokens_details": { "cached_tokens": 4 }, "output_tokens": 5 });
    json!({ "status": "completed", "error": null, "output": output, "usage": usage })
}

pub(crate) fn reasoned_call() -> Value {
    completed(json!([
        { "type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "SIGNED" },
        text("Let me see."),
        { "type": "function_call", "id": "fc_1", "call_id": "c1", "name": "answer", "arguments": EXACT },
    ]))
}

fn config(server: &StandIn, model: &str) -> Config {
    Config { responses_api: Some(true), ..server.config(&[model]) }
}

#[test]
fn it_is_for_openai_itself_unless_the_setting_says_otherwise() {
    let at =
        |address: &str| Config { base_url: Some(address.into()), ..with_keys(&["OPENAI_API_KEY"]) };
    let other = at("https://compatible.test/v1");
    let configs = [
        with_keys(&["GOOGLE_API_KEY", "OPENAI_API_KEY"]),
        at("https://api.openai.com/v1/"),
        other.clone(),
        Config { responses_api: Some(true), ..other },
    ];
    assert_eq!(configs.map(|config| config.uses_responses_api()), [true, true, false, true]);
}

#[tokio::test]
async fn a_request_has_tools_beside_reasoning() {
    let server = StandIn::playing([status(200, completed(json!([text("ok")])))]).await;
    let models = models(Config {
        thinking: Thinking::High,
        max_output_tokens: Some(900),
        temperature: Some(0.5),
        ..config(&server, "openai:gpt-5.5")
    });
    assert_eq!(outcome(ask(&models, &rich_request()).await), "ok");
    let seen = server.seen().remove(0);
    assert_eq!(seen.path, "/v1/responses");
    assert!(seen.headers.contains(&format!("authorization: bearer {KEY}")));
    let expected = json!({
        "model": "gpt-5.5",
        "store": false,
        "instructions": "Solve it.",
        "tools": [{ "type": "function", "name": "run_code", "description": "Does it.",
            "parameters": schema(), "strict": false }],
        "tool_choice": "required",
        "reasoning": { "effort": "high" },
        "max_output_tokens": 900,
        "temperature": 0.5,
        "input": [
            { "role": "user", "content": [
                { "type": "input_text", "text": "Look." },
                { "type": "input_image", "image_url": "data:image/png;base64,AQID", "detail": "auto" },
                { "type": "input_text",
                  "text": "[b.ogg cannot be attached for you. Use `read` on it to get its text.]" },
                { "type": "input_text", "text": "[The video https://youtu.be/x cannot be attached for you.]" },
            ] },
            { "role": "assistant", "content": "Let me see." },
            { "type": "function_call", "call_id": "functions.run:0", "name": "run_code",
              "arguments": r#"{"code":"6*7"}"# },
            { "type": "function_call_output", "call_id": "functions.run:0", "output": "42" },
        ],
    });
    assert_eq!(seen.json(), expected);
}

#[tokio::test]
async fn reasoning_returns_whole_to_its_own_model_only() {
    let server = StandIn::playing([status(200, reasoned_call())]).await;
    let own = models(config(&server, "openai:own"));
    let reply = ask(&own, &request()).await.unwrap();
    assert_eq!(reply.message.calls, [call("c1", "answer", EXACT)]);
    assert_eq!(reply.usage, Usage { input_tokens: 10, cached_tokens: 4, output_tokens: 5 });
    let next = after(request(), reply.message);
    ask(&own, &next).await.unwrap();
    ask(&models(config(&server, "openai:other")), &next).await.unwrap();
    let [first, to_own, to_other] = &server.seen()[..] else { panic!() };
    assert_eq!(json!(to_own.json()["input"].as_array().unwrap()[1..4]), reasoned_call()["output"]);
    assert!(to_own.body.starts_with(first.body.trim_end_matches("]}")), "it only grows");
    assert!(!to_other.body.contains("SIGNED") && !to_other.body.contains("fc_1"));
}

#[tokio::test]
async fn a_reply_that_is_cut_off_refused_or_failed_is_told_apart() {
    let incomplete = |reason, output| json!({ "status": "incomplete", "incomplete_details": { "reason": reason }, "output": output });
    let failed = json!({ "status": "failed", "error": { "code": "server_error", "message": "Oops" }, "output": [] });
    let cases = [
        (incomplete("max_output_tokens", json!([text("The sta")])), ("The sta", true)),
        (incomplete("max_output_tokens", json!([])), ("again", false)),
        (incomplete("content_filter", json!([text("The sta")])), ("again", false)),
        (
            completed(json!([message(json!({ "type": "refusal", "refusal": "No." }))])),
            ("again", false),
        ),
        (failed, ("again", false)),
    ];
    for (body, expected) in cases {
        let again = status(200, completed(json!([text("again")])));
        let server = StandIn::playing([status(200, body), again]).await;
        let reply = ask(&models(config(&server, "openai:m")), &request()).await.unwrap();
        assert_eq!((&*reply.message.text, reply.cut_off), expected);
    }
}

#[tokio::test]
async fn a_model_that_cannot_stop_reasoning_reasons_little() {
    let message = "Unsupported value: 'none' is not supported with this model.";
    let refusal =
        status(400, json!({ "error": { "message": message, "param": "reasoning.effort" } }));
    let server = StandIn::playing([refusal, status(200, reasoned_call())]).await;
    let models = models(Config { thinking: Thinking::Off, ..config(&server, "openai:m") });
    for _ in 0..2 {
        ask(&models, &request()).await.unwrap();
    }
    let efforts: Value =
        server.seen().iter().map(|seen| seen.json()["reasoning"]["effort"].clone()).collect();
    assert_eq!(efforts, json!(["none", "low", "low"]));
}
