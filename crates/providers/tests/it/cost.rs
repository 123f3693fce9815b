//! A reply's cost: the provider's figure, else a price from the settings or the table, else none.

use std::sync::OnceLock;

use serde_json::{Value, json};
use sleuth_agent::Event;
use sleuth_providers::{Config, ModelPrice};

use crate::stand_in::*;

fn chat(content: &str, cost: Value) -> Value {
    json!({ "choices": [{ "message": { "content": content } }], "usage": { "prompt_tokens": 1000,
        "prompt_tokens_details": { "cached_tokens": 400 }, "completion_tokens": 100, "cost": cost } })
}

fn claude(fresh: u64) -> Value {
    json!({ "content": [{ "type": "text", "text": "ok" }], "usage": { "input_tokens": fresh,
        "cache_creation_input_tokens": 800, "cache_read_input_tokens": 1000, "output_tokens": 100 } })
}

#[tokio::test]
async fn a_cost_is_given_only_where_it_is_known() {
    let gemini = |usage| json!({ "candidates": [{ "content": { "parts": [{ "text": "ok" }] } }], "usageMetadata": usage });
    let thought =
        json!({ "promptTokenCount": 1000, "candidatesTokenCount": 40, "thoughtsTokenCount": 160 });
    // In millionths of a dollar.
    let cases = [
        ("openrouter:m", "openrouter:m=9/9", chat("ok", json!(0.0125)), Some(12_500)),
        ("openai:m", "openai:m=2/10/0.5", chat("ok", Value::Null), Some(1200 + 200 + 1000)),
        ("openai:m", " openai:m = $2 / $10 ", chat("ok", Value::Null), Some(2000 + 1000)),
        ("openai:gpt-5.5", "openai:other=1/1", chat("ok", Value::Null), None),
        ("gemini:gemini-3.8-flash", "", gemini(thought.clone()), Some(750 + 750)),
        ("gemini:gemini-3.8-flash", "gemini=0/0", gemini(thought), Some(0)),
        ("gemini:gemini-3.8-flash", "", gemini(Value::Null), None),
        ("anthropic:claude-haiku-5-5", "", claude(1000), Some(100 + 100 + 10 + 50)),
        ("anthropic:claude-haiku-5-5", "", claude(100_000), Some(50_000 + 500 + 50 + 250)),
        ("anthropic:unlisted", "", claude(1000), None),
    ];
    for (model, price, reply, expected) in cases {
        let server = StandIn::playing([status(200, reply)]).await;
        let config = Config { prices: Vec::from_iter(price.parse()), ..server.config(&[model]) };
        let cost = ask(&models(config), &request()).await.unwrap().cost;
        assert_eq!(cost.map(|cost| (cost * 1e6).round() as u64), expected, "{model} {price}");
    }
}

#[tokio::test]
async fn a_discarded_reply_has_its_cost() {
    let server = StandIn::playing([status(200, chat("", json!(0.5))), says("ok")]).await;
    let reported = OnceLock::new();
    let events = |event| {
        if let Event::ReplyDiscarded { cost, .. } = event {
            reported.set(cost).unwrap();
        }
    };
    server.models(&["openrouter:m"]).solver().complete(&request(), &events).await.unwrap();
    assert_eq!(reported.get(), Some(&Some(0.5)));
}

#[test]
fn a_bad_price_is_shown_its_form() {
    for written in
        ["openai:m", "openai:m=1", "openai:m=1/x", "openai:m=-1/2", "openai:m=1/inf", "m=1/2"]
    {
        let hint = written.parse::<ModelPrice>().unwrap_err().hint.unwrap();
        assert!(hint.starts_with("write provider:id"), "{written}: {hint}");
    }
}
