//! A refusal costs only the thing that it is about.

use serde_json::{Value, json};
use sleuth_agent::{Assistant, Message, Part, Request, ToolSpec};

use crate::quota::exceeded;
use crate::stand_in::*;
use crate::wire::signed_calls;

/// Refuses each request that holds `text`.
async fn refusing(text: &'static str, refusal: Play, reply: Play) -> StandIn {
    StandIn::with(move |_, seen| if seen.body.contains(text) { &refusal } else { &reply }.clone())
        .await
}

#[tokio::test]
async fn a_video_that_cannot_be_opened_is_left_out_and_the_key_stays_good() {
    let denied = error(403, "The caller does not have permission");
    let server = refusing(r#""fileUri":"private""#, denied.clone(), gemini_says("ok")).await;
    let models = server.models(&["gemini:a", "gemini:b"]);
    let parts = ["public", "private"].map(|url| Part::VideoLink { url: url.into() }).to_vec();
    let request = Request { messages: vec![Message::User { parts }], ..request() };
    for _ in 0..2 {
        assert_eq!(outcome(ask(&models, &request).await), "ok");
    }
    assert_eq!(server.asked(), ["a"; 3]);
    let sent = &server.seen()[2].json()["contents"][0]["parts"];
    assert_eq!(sent[0]["fileData"]["fileUri"], "public");
    assert_eq!(sent[1]["text"], "[The video private cannot be attached for you.]");

    let server = StandIn::playing([denied]).await;
    let said = outcome(ask(&server.models(&["gemini:a"]), &request).await);
    assert!(
        said.contains("the key was refused"),
        "a 403 with no video left is about the key: {said}"
    );
}

#[tokio::test]
async fn a_union_at_the_top_of_a_schema_is_flattened() {
    let by_name = json!({ "properties": { "kind": { "const": "name" }, "name": { "type": "string" } },
        "required": ["kind", "name"] });
    let parameters = json!({
        "$defs": { "ByName": by_name },
        "allOf": [{ "properties": { "page": { "type": "integer" } }, "required": ["page"] }],
        "oneOf": [
            { "properties": { "kind": { "const": "id" }, "id": { "type": "integer" } },
              "required": ["kind", "id"] },
            { "$ref": "#/$defs/ByName" },
        ],
    });
    let circular = ToolSpec { parameters: json!({ "anyOf": [{ "$ref": "#" }] }), ..tool("b") };
    let server = StandIn::playing([says("ok")]).await;
    let request =
        Request { tools: vec![ToolSpec { parameters, ..tool("a") }, circular], ..request() };
    ask(&server.models(&["openai:m"]), &request).await.unwrap();
    let sent = |at: usize| server.seen()[0].json()["tools"][at]["function"]["parameters"].clone();
    let expected = json!({
        "type": "object",
        "$defs": { "ByName": by_name },
        "properties": {
            "page": { "type": "integer" },
            "kind": { "anyOf": [{ "const": "id" }, { "const": "name" }] },
            "id": { "type": "integer" },
            "name": { "type": "string" },
        },
        "required": ["page", "kind"],
    });
    assert_eq!(sent(0), expected);
    assert_eq!(sent(1), json!({ "type": "object", "properties": {}, "required": [] }));
}

fn tools_sent(seen: &Seen) -> Value {
    let body = seen.json();
    body["tools"].as_array().into_iter().flatten().map(|t| t["function"]["name"].clone()).collect()
}

#[tokio::test]
async fn a_refused_schema_costs_that_tool_alone() {
    let with_odd =
        || Request { tools: vec![tool("run_code"), tool("odd"), tool("answer")], ..request() };
    let complaints = [
        "tools.1.custom.input_schema: input_schema does not support patternProperties",
        "Invalid schema for function 'odd': array schema missing items.",
        "* GenerateContentRequest.tools[0].function_declarations[1].parameters.items: missing field",
    ];
    for complaint in complaints {
        let server = refusing("odd", error(400, complaint), says("ok")).await;
        let models = server.models(&["openai:m"]);
        for _ in 0..2 {
            assert_eq!(outcome(ask(&models, &with_odd()).await), "ok");
        }
        let later: Vec<_> = server.seen()[1..].iter().map(tools_sent).collect();
        assert_eq!(later, vec![json!(["run_code", "answer"]); 2], "{complaint}");
    }

    let server = refusing("odd", error(400, "Unsupported tool schema"), says("ok")).await;
    let models = server.models(&["openai:m"]);
    for request in [with_odd(), request()] {
        assert_eq!(outcome(ask(&models, &request).await), "ok");
    }
    let later: Vec<_> = server.seen()[1..].iter().map(tools_sent).collect();
    assert_eq!(later, [json!([]), json!(["run_code", "answer"])]);
}

#[tokio::test]
async fn a_spend_cap_is_spent_credit() {
    let details = json!({ "error_code": "enforced_spend_limit_reached" });
    let caps = [
        status(
            429,
            json!({ "error": { "type": "rate_limit_error", "message": "No.", "details": details } }),
        ),
        error(400, "You have reached your specified API usage limits."),
        error(402, "You requested up to 65536 tokens, but can only afford 3"),
    ];
    for cap in caps {
        let server = StandIn::playing([cap]).await;
        let said = outcome(ask(&server.models(&["anthropic:m"]), &request()).await);
        assert!(said.starts_with("Unavailable") && said.contains("hint: add credit"), "{said}");
        assert_eq!(server.seen().len(), 1);
    }
}

#[tokio::test]
async fn a_request_over_the_tokens_of_a_minute_is_shrunk() {
    let too_large = "Request too large for m in organization o on tokens per min (TPM): \
                     Limit 6000, Requested 9000. The input or output tokens must be reduced.";
    let by_quota = exceeded("GenerateContentInputTokensPerModelPerMinute", 6000);
    for refusal in [error(429, too_large), error(413, too_large), by_quota] {
        let server = StandIn::playing([refusal, says("ok")]).await;
        let models = server.models(&["openai:m"]);
        let large = Request::single("", Message::user("word ".repeat(9000)), within(4));
        assert_eq!(outcome(ask(&models, &large).await), "ContextTooLong");
        assert_eq!(models.solver().profile().context_tokens, 6000);
        assert_eq!(models.status()[0].resting_until, None);
        assert_eq!(outcome(ask(&models, &request()).await), "ok");
    }
}

#[tokio::test]
async fn a_low_balance_is_asked_for_what_it_can_afford() {
    let low =
        error(402, "You requested up to 65536 tokens, but can only afford 1200. Add credits.");
    let server = StandIn::playing([low.clone(), says("ok"), low]).await;
    let models = server.models(&["openrouter:m"]);
    assert_eq!(outcome(ask(&models, &request()).await), "ok");
    assert!(outcome(ask(&models, &request()).await).contains("the credit is spent"));
    let limits: Value =
        server.seen().iter().map(|seen| seen.json()["max_tokens"].clone()).collect();
    assert_eq!(limits, json!([null, 1200, null, 1200]));
}

#[tokio::test]
async fn a_broken_signature_is_dropped_once_and_later_thinking_is_kept() {
    let complaints = [
        "Corrupted thought signature.",
        "The encrypted content for item rs_1 could not be verified.",
        "messages.1.content.0: Invalid `signature` in `thinking` block",
    ];
    for ((provider, body), complaint) in signed_calls().into_iter().zip(complaints) {
        let server = StandIn::with(move |count, seen| match count {
            _ if seen.body.contains("SIGNED0") => error(400, complaint),
            _ => status(
                200,
                body.replace("SIGNED", &format!("SIGNED{count}"))
                    .replace("c1", &format!("c{count}")),
            ),
        })
        .await;
        let (models, mut request) = (server.models(&[&format!("{provider}:m")]), request());
        for _ in 0..3 {
            let said: Assistant = ask(&models, &request).await.unwrap().message;
            request = after(request, said);
        }
        let seen = server.seen();
        assert_eq!(seen.len(), 4, "{provider}");
        assert!(
            seen[3].body.contains("SIGNED2") && seen[3].body.contains("\"tools\""),
            "{provider}"
        );
    }
}
