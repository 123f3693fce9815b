//! Quotas through the real binary. bench/free_tier.py runs the whole 30-task chain.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::Uri;
use axum::response::Response;
use serde_json::json;

use crate::support::model::{Model, call};
use crate::support::quiz::{Site, reply};
use crate::support::{Sleuth, assert_holds, host};

/// Gemini with part of its quota used elsewhere: two calls are left today on the first model, and
/// two this minute on the second. Every fifth request within quota gets a 503, and counts.
#[derive(Default)]
struct FreeTier {
    counted: HashMap<String, u32>,
    log: Vec<String>,
}

impl FreeTier {
    fn respond(&mut self, uri: &Uri) -> Response {
        let model = uri.path().rsplit("/gemini-").next().unwrap().replace(":generateContent", "");
        let before: u32 = self.counted.values().sum();
        let counted = self.counted.entry(model.clone()).or_default();
        let response = match model.as_str() {
            "3.8-flash" if *counted >= 2 => over_quota("PerDay", "20"),
            "4-hydrogen" if *counted >= 2 => over_quota("PerMinute", "5"),
            _ => {
                *counted += 1;
                let parts =
                    json!([{ "functionCall": { "name": "answer", "args": { "value": 42 } } }]);
                match before % 5 {
                    4 => reply(503, json!({ "error": { "message": "The model is overloaded." } })),
                    _ => reply(200, json!({ "candidates": [{ "content": { "parts": parts } }] })),
                }
            }
        };
        self.log.push(format!("{model} {}", response.status().as_u16()));
        response
    }
}

fn over_quota(period: &str, value: &str) -> Response {
    let id = format!("GenerateRequests{period}PerProjectPerModel-FreeTier");
    let details = json!([{ "violations": [{ "quotaId": id, "quotaValue": value }] }, { "retryDelay": "59s" }]);
    reply(429, json!({ "error": { "message": "You exceeded your quota.", "details": details } }))
}

#[tokio::test]
async fn a_chain_gets_through_limits_and_overloads_with_only_a_key() {
    let tier = Arc::new(Mutex::new(FreeTier::default()));
    let shared = Arc::clone(&tier);
    let gemini = move |uri: Uri, _body: String| async move { shared.lock().unwrap().respond(&uri) };
    let sleuth = (Sleuth::bare().await.env("GOOGLE_API_KEY", "free-key"))
        .env("SLEUTH_BASE_URL", &host(Router::new().fallback(gemini)).await);
    let site = Site::chain(&[("<p>What is six times seven, please?</p>", "42"); 5]).await;

    let ran = sleuth.run(&["quiz", &site.url("/1")]).await.exits(0);
    assert_holds(
        &ran.stderr,
        "Calls left today, if the key is on the free tier: 20 on gemini:gemini-3.8-flash",
    );
    let expected = [
        "3.8-flash 200",
        "3.8-flash 200",
        "3.8-flash 429",
        "4-hydrogen 200",
        "4-hydrogen 200",
        "4-hydrogen 429",
        "3.6-flash 503",
        "3.5-flash-lite 200",
    ];
    assert_eq!(tier.lock().unwrap().log, expected);

    assert_holds(
        &sleuth.run(&["doctor"]).await.stdout,
        "0 on gemini:gemini-3.8-flash, 18 on gemini:gemini-4-hydrogen, 19 on gemini:gemini-3.6-flash, \
         499 on gemini:gemini-3.5-flash-lite, 500 on gemini:gemini-3.1-flash-lite",
    );
}

#[tokio::test]
async fn three_processes_of_one_home_keep_to_one_limit() {
    let never_answers = |asked: &crate::support::model::Asked| {
        call("calculator", json!({ "expression": format!("{} + 1", asked.turn()) }))
    };
    let model = Model::start(never_answers).await;
    // No slot comes free within the deadline.
    let sleuth = (Sleuth::with(&model).await.env("SLEUTH_REQUESTS_PER_MINUTE", "9"))
        .env("SLEUTH_ASK__DEADLINE_SECONDS", "30");
    let ask = || sleuth.run(&["ask", "What is the last number?"]);
    for ran in futures::future::join_all([ask(), ask(), ask()]).await {
        assert_holds(&ran.stderr, "the pace of 9 a minute leaves no slot");
    }
    assert_eq!(model.asked().len(), 9);
}
