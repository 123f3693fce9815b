//! Each fault gets its remedy: wait, change the request, shrink it, or stop with the cause.

use std::collections::HashSet;

use serde_json::json;
use sleuth_agent::{Assistant, Event, Message, Part, Request, ToolChoice};
use sleuth_providers::{Config, Thinking};

use crate::stand_in::*;

#[tokio::test]
async fn a_transient_fault_is_retried() {
    let faults = [
        error(500, "internal"),
        error(503, "The model is overloaded"),
        error(529, "Overloaded"),
        error(429, "slow down"),
        status(502, "<html>Bad gateway</html>"),
        status(200, "<html>Sign in to the Wi-Fi</html>"),
        status(200, ""),
        status(200, r#"{"choices":[{"mess"#),
        status(200, json!({ "error": { "code": 502, "message": "upstream failed" } })),
        status(200, json!({ "error": "busy" })),
        status(
            200,
            json!({ "choices": [{ "finish_reason": "error", "message": { "content": "ha" } }] }),
        ),
        says(&"x".repeat(8_000_001)),
        Play::Reset,
    ];
    let retry = async |fault: Play| {
        let server = StandIn::playing([fault.clone(), fault, says("ok")]).await;
        assert_eq!(outcome(ask(&server.models(&["openai:m"]), &request()).await), "ok");
        let bodies: Vec<_> = server.seen().into_iter().map(|seen| seen.body).collect();
        assert_eq!(bodies, vec![bodies[0].clone(); 3]);
    };
    futures::future::join_all(faults.map(retry)).await;
}

#[tokio::test]
async fn one_faulty_reply_in_five_loses_no_request() {
    let faults = [error(500, "oops"), Play::Reset, status(200, "{"), says(""), error(503, "busy")];
    let server = StandIn::with(move |count, _| {
        let mut random = fastrand::Rng::with_seed(count as u64);
        if random.u8(..5) == 0 { faults[random.usize(..5)].clone() } else { says("ok") }
    })
    .await;
    let (models, request) = (server.models(&["openai:m"]), request());
    let replies = futures::future::join_all((0..100).map(|_| ask(&models, &request))).await;
    assert_eq!(replies.into_iter().map(outcome).collect::<Vec<_>>(), ["ok"; 100]);
    assert!(server.seen().len() > 110);
}

#[tokio::test]
async fn a_fault_that_only_the_user_can_mend_costs_one_request_and_names_its_remedy() {
    let bad_key = json!({ "error": { "code": 400, "message": "API key not valid.",
        "details": [{ "reason": "API_KEY_INVALID" }] } });
    let no_quota = json!({ "error": { "message": "Pay.", "code": "insufficient_quota" } });
    let unserved = json!({ "error": { "message": "No.", "code": "model_not_supported" } });
    let cases = [
        (
            status(400, bad_key),
            "the key was refused, HTTP 400: API key not valid\nhint: set SLEUTH_API_KEY",
        ),
        (
            error(401, &format!("Incorrect key {KEY}")),
            "Incorrect key [key]\nhint: set SLEUTH_API_KEY",
        ),
        (
            status(402, json!({ "error": "Out of credit" })),
            "HTTP 402: Out of credit\nhint: add credit",
        ),
        (status(429, no_quota), "the credit is spent"),
        (status(429, json!({ "message": "Usage $1.02 / $1 in 7 days" })), "the credit is spent"),
        (error(429, "Your prepayment credits are depleted."), "the credit is spent"),
        (error(400, "Your credit balance is too low"), "the credit is spent"),
        (status(200, json!({ "error": { "code": 402, "message": "No" } })), "the credit is spent"),
        (error(404, "models/m is not found"), "the model is not served"),
        (status(400, unserved), "the model is not served"),
        (error(429, "Quota exceeded, limit: 0, model: m. Please retry in 3s"), "rests until"),
        (
            error(429, "Rate limit exceeded: free-models-per-day"),
            "00:00 UTC: the daily quota is spent",
        ),
    ];
    for (fault, expected) in cases {
        let server = StandIn::playing([fault]).await;
        let models = server.models(&["openai:m"]);
        for _ in 0..2 {
            let said = outcome(ask(&models, &request()).await);
            assert!(said.starts_with("Unavailable: no model is available: openai:m: "), "{said}");
            assert!(said.contains(expected) && !said.contains(KEY), "{said}");
        }
        assert_eq!(server.seen().len(), 1);
    }
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = StandIn::playing([says("got the key")]).await;
    let location = format!("location: {}/chat/completions\r\n", elsewhere.url);
    let server = StandIn::playing([Play::Send(307, location, String::new())]).await;
    let said = outcome(ask(&server.models(&["openai:m"]), &request()).await);
    assert!(said.starts_with("Unavailable") && said.contains("redirected"), "{said}");
    assert_eq!(elsewhere.seen().len(), 0);
}

#[tokio::test]
async fn a_server_that_never_was_there_gives_one_message_for_all_its_models() {
    // Bound, so that nobody else gets the port, but not listening.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = socket.local_addr().unwrap();
    let models = models(Config {
        model: Some(id("gemini:a")),
        fallbacks: Some(vec![id("gemini:b")]),
        base_url: Some(format!("http://me:password@{address}/v1")),
        api_key: Some(KEY.into()),
        requests_per_minute: Some(9),
        ..Config::default()
    });
    let said = outcome(ask(&models, &request()).await);
    let start = "Unavailable: no model is available: gemini:a, gemini:b: cannot reach";
    assert!(said.starts_with(&format!("{start} http://{address}: Connection refused")), "{said}");
    assert!(said.ends_with("that the server is running, and SLEUTH_BASE_URL"), "{said}");
    assert_eq!(models.status()[0].calls_left_this_minute, Some(9));
}

#[tokio::test]
async fn an_overflow_asks_for_less_and_the_size_is_remembered() {
    let overflows = [
        (status(400, r#"{"error":{"type":"exceed_context_size_error","n_ctx":512}}"#), 512),
        (error(400, "This model's maximum context length is 8192 tokens. Set max_tokens"), 8192),
        (error(400, "prompt is too long: 210000 tokens > 200000 maximum"), 32_768),
        (error(400, "The input token count (5) exceeds the maximum number allowed"), 32_768),
        (status(413, "Request Entity Too Large"), 32_768),
    ];
    for (overflow, tokens) in overflows {
        let server = StandIn::playing([overflow]).await;
        let models = server.models(&["openai:m"]);
        assert_eq!(outcome(ask(&models, &request()).await), "ContextTooLong");
        assert_eq!(models.solver().profile().context_tokens, tokens);
    }
}

fn with_history() -> Request {
    let calls = vec![call("c1", "run_code", r#"{"code":"print(6*7)"}"#)];
    after(request(), Assistant { calls, ..Assistant::default() })
}

fn finishing(reason: &str) -> Play {
    status(
        200,
        json!({ "candidates": [{ "content": { "role": "model" }, "finishReason": reason }] }),
    )
}

#[tokio::test]
async fn an_empty_or_malformed_reply_never_gets_the_same_request_again() {
    for reason in ["STOP", "MAX_TOKENS", "MALFORMED_FUNCTION_CALL", "RECITATION", "SOMETHING_NEW"] {
        let server = StandIn::playing([finishing(reason)]).await;
        let said = outcome(ask(&server.models(&["gemini:g"]), &with_history()).await);
        assert!(said.starts_with("Refused") && said.contains(reason), "{said}");
        let bodies: HashSet<_> = server.seen().into_iter().map(|seen| seen.body).collect();
        assert_eq!((bodies.len(), server.seen().len()), (6, 6));
    }
}

#[tokio::test]
async fn a_history_that_always_draws_nothing_is_retold_as_text() {
    let server = StandIn::with(|_, seen| {
        if seen.body.contains("functionResponse") { finishing("STOP") } else { gemini_says("ok") }
    })
    .await;
    assert_eq!(outcome(ask(&server.models(&["gemini:g"]), &with_history()).await), "ok");
    let contents = server.seen()[3].json()["contents"].clone();
    assert_eq!(contents[1]["parts"], json!([{ "text": "```python\nprint(6*7)\n```" }]));
    assert_eq!(contents[2]["parts"][0], json!({ "text": "`run_code` gave:\n42" }));
}

#[tokio::test]
async fn thinking_that_used_up_the_limit_is_turned_down() {
    let server = StandIn::playing([finishing("MAX_TOKENS"), gemini_says("ok")]).await;
    let config = Config { max_output_tokens: Some(100), ..server.config(&["gemini:g"]) };
    assert_eq!(outcome(ask(&models(config), &request()).await), "ok");
    let expected = json!({ "thinkingConfig": { "thinkingLevel": "LOW" }, "maxOutputTokens": 200 });
    assert_eq!(server.seen()[1].json()["generationConfig"], expected);
}

fn with_image() -> Request {
    let parts = vec![Part::text("Look."), media("a.png", "image/png")];
    Request { messages: vec![Message::User { parts }], ..request() }
}

#[tokio::test]
async fn a_refused_feature_is_dropped_and_stays_dropped() {
    let refusals = [
        ("tool_choice", 400, "tool_choice: type \"any\" is not supported for this model"),
        ("tool_choice", 400, "Thinking may not be enabled when tool_choice forces tool use"),
        ("reasoning_effort", 400, "Unrecognized request argument supplied: reasoning_effort"),
        ("\"high\"", 400, "To use function tools, set reasoning_effort to 'none'."),
        ("max_tokens", 400, "Unsupported parameter: 'max_tokens'"),
        ("seed", 422, "Extra inputs are not permitted: seed"),
        ("image_url", 500, "image input is not supported - you may need to provide the mmproj"),
        ("image_url", 404, "No endpoints found that support image input"),
        ("\"tools\"", 500, "tools param requires --jinja flag"),
        ("\"tools\"", 400, "registry.ollama.ai/library/llava does not support tools"),
    ];
    for (field, code, message) in refusals {
        let refuse = move |_, seen: &Seen| {
            if seen.body.contains(field) { error(code, message) } else { says("ok") }
        };
        let server = StandIn::with(refuse).await;
        let models = models(Config {
            thinking: Thinking::High,
            max_output_tokens: Some(100),
            ..server.config(&["openai:llava"])
        });
        let request = Request { tool_choice: ToolChoice::Required, seed: 1, ..with_image() };
        for _ in 0..2 {
            assert_eq!(outcome(ask(&models, &request).await), "ok");
        }
        assert_eq!(server.seen().len(), 3, "{message}");
        let profile = models.solver().profile();
        assert_eq!((profile.small, profile.sees), (field == "\"tools\"", field != "image_url"));
        assert_eq!(server.seen()[2].body.contains("fenced ```python block"), profile.small);
    }
}

#[tokio::test]
async fn one_bad_image_is_left_out_and_images_stay_on() {
    let complaints = [
        "Unable to process input image",
        "Unsupported MIME type: image/bmp",
        "You uploaded an unsupported image.",
    ];
    for complaint in complaints {
        let server = StandIn::with(move |_, seen| {
            if seen.body.contains("inlineData") { error(400, complaint) } else { gemini_says("ok") }
        })
        .await;
        let models = server.models(&["gemini:g"]);
        assert_eq!(outcome(ask(&models, &with_image()).await), "ok");
        assert!(models.solver().profile().sees);

        let seen = models.vision().unwrap().complete(&with_image(), &|_: Event| {}).await;
        assert!(outcome(seen).starts_with("Refused"), "the vision model must not answer blind");
    }
}

#[tokio::test]
async fn a_server_error_that_mentions_a_feature_does_not_switch_it_off() {
    let fault = error(500, "Unknown error in the tool and image parser. Contact support.");
    let server = StandIn::playing([fault, gemini_says("ok")]).await;
    assert_eq!(outcome(ask(&server.models(&["gemini:g"]), &with_image()).await), "ok");
    assert_eq!(server.seen()[0].body, server.seen()[1].body);
}

#[tokio::test]
async fn demands_that_contradict_each_other_end_in_a_refusal() {
    let server = StandIn::playing([error(400, "Set reasoning_effort to 'none'")]).await;
    assert!(outcome(ask(&server.models(&["openai:m"]), &request()).await).starts_with("Refused"));
    assert_eq!(server.seen().len(), 4);
}

#[tokio::test]
async fn a_request_that_is_always_rejected_or_blocked_is_refused_and_the_next_is_tried() {
    for fault in [error(400, "Request contains an invalid argument"), finishing("SAFETY")] {
        let server = StandIn::playing([fault.clone(), fault, gemini_says("ok")]).await;
        let models = server.models(&["gemini:g"]);
        assert!(outcome(ask(&models, &request()).await).starts_with("Refused"));
        assert_eq!(outcome(ask(&models, &request()).await), "ok");
    }
}
