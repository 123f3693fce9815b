//! Changing model, and remembering which one is in a cooldown.

use serde_json::json;
use sleuth_providers::Config;

use crate::stand_in::*;

/// Model `a` meets `fault`, and any other answers.
pub(crate) async fn first_fails(fault: Play) -> StandIn {
    StandIn::with(
        move |_, seen| if seen.model() == "a" { fault.clone() } else { gemini_says("ok") },
    )
    .await
}

#[tokio::test]
async fn a_daily_quota_starts_a_cooldown_whatever_delay_it_claims_also_across_restarts() {
    let server = first_fails(quota("PerDay", "0s")).await;
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("new/models.json");
    let config =
        || Config { state_file: Some(file.clone()), ..server.config(&["gemini:a", "gemini:b"]) };
    for _restart in 0..2 {
        let models = models(config());
        assert_eq!(ask(&models, &request()).await.unwrap().model, "gemini:b");
        assert_eq!(models.solver().profile().name, "gemini:b");
    }
    assert_eq!(server.asked(), ["a", "b", "b"]);

    let status = models(config()).status();
    assert_eq!((status[0].calls_today, status[1].calls_today), (1, 2));
    let reset = status[0].resting_until.unwrap().strftime("%T").to_string();
    assert!(["07:00:00", "08:00:00"].contains(&&*reset), "midnight Pacific, not {reset} UTC");
    assert!(status[0].resting_because.as_ref().unwrap().contains("the daily quota is spent"));
    assert!(!std::fs::read_to_string(&file).unwrap().contains(KEY));

    let other_account = models(Config { api_key: Some("another-key".into()), ..config() });
    assert_eq!(other_account.status()[0].resting_until, None);
    std::fs::write(&file, "{\"cut").unwrap();
    assert_eq!(models(config()).status()[0].resting_until, None);
}

#[tokio::test]
async fn a_model_that_is_retired_down_or_blank_gives_way() {
    let cases = [
        (error(404, "gone"), vec!["a", "b", "b"]),
        (quota("PerMinute", "500s"), vec!["a", "b", "b"]),
        (error(503, "overloaded"), vec!["a", "b", "b"]),
        (error(500, "internal"), vec!["a", "a", "a", "b", "b"]),
        (gemini(json!([])), vec!["a", "a", "a", "b", "a", "a", "a", "b"]),
    ];
    for (fault, asked) in cases {
        let server = first_fails(fault).await;
        let models = server.models(&["gemini:a", "gemini:b"]);
        for _ in 0..2 {
            assert_eq!(outcome(ask(&models, &request()).await), "ok");
        }
        assert_eq!(server.asked(), asked);
    }
}

#[tokio::test]
async fn history_carries_over_in_mid_task() {
    let function = json!({ "name": "run_code", "args": { "code": "6*7" } });
    let signed = gemini(json!([{ "functionCall": function, "thoughtSignature": "of a" }]));
    let server = StandIn::playing([signed, quota("PerDay", "39s"), gemini_says("42")]).await;
    let models = server.models(&["gemini:a", "gemini:b"]);
    let step = ask(&models, &request()).await.unwrap().message;
    assert_eq!(outcome(ask(&models, &after(request(), step)).await), "42");
    let replayed = |at: usize| server.seen()[at].json()["contents"][1]["parts"].clone();
    let with = |signature| json!([{ "functionCall": function, "thoughtSignature": signature }]);
    assert_eq!([replayed(1), replayed(2)], ["of a", "skip_thought_signature_validator"].map(with));
}

#[tokio::test]
async fn the_error_names_the_cause_of_each_model() {
    let server = StandIn::playing([error(404, "Gone."), error(402, "Pay.")]).await;
    assert_eq!(
        outcome(ask(&server.models(&["gemini:a", "gemini:b"]), &request()).await),
        "Unavailable: no model is available: gemini:a: the model is not served, HTTP 404: Gone; \
         gemini:b: the credit is spent, HTTP 402: Pay\n\
         hint: name a model that is served in SLEUTH_MODEL, and check SLEUTH_BASE_URL if set; \
         add credit to the account of SLEUTH_API_KEY, or set another key"
    );
}

#[tokio::test]
async fn a_bad_key_is_not_tried_on_each_model_and_the_embedded_one_can_take_over() {
    let server = StandIn::playing([error(401, "no")]).await;
    let reply = ask(&server.models(&["gemini:a", "gemini:b", "local"]), &request()).await.unwrap();
    assert_eq!(reply.model, "local:default");
    assert!(reply.message.text.starts_with("0 tools. Solve it.\n\nTools cannot be called here"));
    assert_eq!(server.asked(), ["a"]);
}

#[tokio::test]
async fn a_check_asks_every_model_and_ends_a_cooldown_that_no_longer_holds() {
    let server = StandIn::with(|count, seen| match (count, &*seen.model()) {
        (0, _) => quota("PerDay", "1s"),
        (_, "a") => gemini_says("ready"),
        _ => error(404, "gone"),
    })
    .await;
    let models = server.models(&["gemini:a", "gemini:b"]);
    ask(&models, &request()).await.unwrap_err();
    let checks = models.check(within(60)).await;
    let works: Vec<_> = checks.iter().map(|(name, result)| (&**name, result.is_ok())).collect();
    assert_eq!(works, [("gemini:a", true), ("gemini:b", false)]);
    assert_eq!(models.status()[0].resting_until, None);
}
