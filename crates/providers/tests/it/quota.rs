//! Limits that are learnt, shared through quota.json, and spent with care.

use std::path::Path;

use serde_json::json;
use sleuth_platform::FileLock;
use sleuth_providers::{Config, Models};

use crate::clock::{Clock, finish, until};
use crate::stand_in::*;

const FLASH: &str = "gemini-3.8-flash";
const HYDROGEN: &str = "gemini-4-hydrogen";
const LITE: &str = "gemini-3.5-flash-lite";

pub(crate) fn exceeded(quota: &str, value: u32) -> Play {
    let violation =
        json!({ "quotaId": format!("{quota}-FreeTier"), "quotaValue": value.to_string() });
    let details = json!([{ "violations": [violation] }, { "retryDelay": "5s" }]);
    status(429, json!({ "error": { "code": 429, "message": "Over quota.", "details": details } }))
}

fn per_minute(requests: u32) -> Play {
    exceeded("GenerateRequestsPerMinutePerProjectPerModel", requests)
}

fn gemini_models(server: &StandIn, ids: &[&str]) -> Config {
    let names: Vec<_> = ids.iter().map(|id| format!("gemini:{id}")).collect();
    server.config(&names.iter().map(String::as_str).collect::<Vec<_>>())
}

fn at_home(file: &Path, config: Config) -> Models {
    models(Config { state_file: Some(file.to_owned()), ..config })
}

async fn succeed(clock: &Clock, models: &Models, times: usize) {
    for _ in 0..times {
        assert_eq!(finish(clock.start(models, "?", 180)).await, "ok");
    }
}

#[tokio::test(start_paused = true)]
async fn a_paid_key_is_not_held_to_the_free_tier() {
    let (clock, server) = (Clock::held(), StandIn::playing([gemini_says("ok")]).await);
    let models = models(gemini_models(&server, &[FLASH, LITE]));
    succeed(&clock, &models, 3).await;
    assert_eq!(models.status()[0].calls_left_today, Some(17));
    succeed(&clock, &models, 27).await;
    assert_eq!(server.asked(), [FLASH; 30]);
    assert_eq!(models.status()[0].calls_left_today, None);
}

#[tokio::test(start_paused = true)]
async fn a_limit_from_a_429_holds_for_every_process_and_for_an_hour() {
    let in_words = "Rate limit reached for a on requests per min (RPM): Limit 3, Used 3, \
                    Requested 1. Please try again in 5s.";
    for limit in [per_minute(3), error(429, in_words)] {
        let (clock, ok) = (Clock::held(), || gemini_says("ok"));
        let server = StandIn::playing([ok(), ok(), ok(), limit, ok()]).await;
        let home = tempfile::tempdir().unwrap();
        let open = || at_home(&home.path().join("quota.json"), server.config(&["gemini:a"]));
        let (first, second) = (open(), open());
        succeed(&clock, &first, 3).await;
        assert!(finish(clock.start(&first, "?", 30)).await.starts_with("OutOfTime"));
        clock.pass(10).await;
        let said = finish(clock.start(&second, "?", 30)).await;
        assert!(said.contains("the pace of 3 a minute leaves no slot"), "{said}");
        assert_eq!(server.seen().len(), 4);
        clock.pass(3600).await;
        succeed(&clock, &second, 10).await;
    }
}

#[tokio::test(start_paused = true)]
async fn the_setting_overrides_a_limit_that_was_learnt() {
    let (clock, server) =
        (Clock::held(), StandIn::playing([per_minute(1), gemini_says("ok")]).await);
    let models = models(Config { requests_per_minute: Some(0), ..server.config(&["gemini:a"]) });
    finish(clock.start(&models, "?", 1)).await;
    clock.pass(5).await;
    succeed(&clock, &models, 5).await;
}

#[tokio::test(start_paused = true)]
async fn a_request_waits_until_its_tokens_fit_in_the_minute() {
    let reply = json!({ "candidates": [{ "content": { "parts": [{ "text": "ok" }] } }],
        "usageMetadata": { "promptTokenCount": 700 } });
    let limit = exceeded("GenerateContentInputTokensPerModelPerMinute", 1000);
    let (clock, server) = (Clock::held(), StandIn::playing([limit, status(200, reply)]).await);
    let models = server.models(&["gemini:a"]);
    finish(clock.start(&models, "?", 1)).await;
    clock.pass(5).await;
    succeed(&clock, &models, 1).await;
    let large = clock.start(&models, &"x".repeat(1500), 180);
    clock.until_notice("Waiting 61 s for gemini:a.").await;
    clock.pass(61).await;
    assert_eq!(finish(large).await, "ok");
    assert_eq!(finish(clock.start(&models, "small", 10)).await, "ok");
}

#[tokio::test]
async fn a_daily_limit_from_a_429_replaces_the_assumed_one() {
    let limit = exceeded("GenerateRequestsPerDayPerProjectPerModel", 50);
    let server = StandIn::playing([limit, gemini_says("ready")]).await;
    let models = models(gemini_models(&server, &[FLASH]));
    let left = || models.calls_left_today().unwrap().text;
    ask(&models, &request()).await.unwrap_err();
    assert_eq!(left(), "Calls left today: 0 on gemini:gemini-3.8-flash");
    models.check(within(60)).await;
    assert_eq!(left(), "Calls left today: 49 on gemini:gemini-3.8-flash");
}

#[tokio::test(start_paused = true)]
async fn a_full_minute_is_left_for_an_equal_model_and_waited_out_before_a_weaker_one() {
    let (clock, server) = (Clock::held(), StandIn::playing([gemini_says("ok")]).await);
    let config = gemini_models(&server, &[FLASH, HYDROGEN, LITE]);
    let models = models(Config { requests_per_minute: Some(1), ..config });
    succeed(&clock, &models, 1).await;
    clock.pass(30).await;
    succeed(&clock, &models, 1).await;
    let patient = clock.start(&models, "?", 180);
    clock.until_notice("Waiting 31 s for gemini:gemini-3.8-flash.").await;
    assert_eq!(finish(clock.start(&models, "hurried", 60)).await, "ok");
    clock.pass(31).await;
    assert_eq!(finish(patient).await, "ok");
    assert_eq!(server.asked(), [FLASH, HYDROGEN, LITE, FLASH]);
}

#[tokio::test(start_paused = true)]
async fn an_overloaded_model_with_no_fallback_is_tried_three_times_in_twenty_seconds() {
    let (clock, server) = (Clock::held(), StandIn::playing([error(503, "overloaded")]).await);
    let _task = clock.start(&models(gemini_models(&server, &[FLASH])), "?", 180);
    let failures = || clock.notices.lock().unwrap().iter().filter(|n| n.contains("503")).count();
    for (tries, too_early, enough) in [(1, 2, 2), (2, 5, 3), (3, 8, 0)] {
        until(|| failures() == tries).await;
        clock.pass(too_early).await;
        assert_eq!(server.seen().len(), tries);
        clock.pass(enough).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_hedge_goes_only_where_quota_is_plentiful() {
    for (ids, asked) in
        [(&[FLASH, HYDROGEN][..], &[FLASH][..]), (&[FLASH, HYDROGEN, LITE], &[FLASH, LITE])]
    {
        let (clock, server) = (Clock::held(), StandIn::playing([Play::Hang]).await);
        let _task = clock.start(&models(gemini_models(&server, ids)), "?", 90);
        until(|| server.seen().len() == 1).await;
        clock.pass(30).await;
        clock.until_notice("gemini:gemini-3.8-flash is slow to reply.").await;
        until(|| server.seen().len() >= asked.len()).await;
        clock.pass(1).await;
        assert_eq!(server.asked(), asked);
    }
}

#[tokio::test]
async fn a_home_that_cannot_be_written_or_locked_stops_no_request_and_keeps_the_limit() {
    let home = tempfile::tempdir().unwrap();
    std::fs::write(home.path().join("file"), "").unwrap();
    let _held = FileLock::try_acquire(&home.path().join("quota.lock")).unwrap().unwrap();
    for file in ["file/quota.json", "quota.json"] {
        let server = StandIn::playing([says("ok")]).await;
        let config = Config { requests_per_minute: Some(1), ..server.config(&["openai:a"]) };
        let models = at_home(&home.path().join(file), config);
        let hurried = || sleuth_agent::Request { deadline: within(30), ..request() };
        assert_eq!(outcome(ask(&models, &hurried()).await), "ok");
        assert!(outcome(ask(&models, &hurried()).await).contains("leaves no slot"));
    }
}

#[tokio::test]
async fn a_file_written_by_the_first_release_opens_whole_and_survives_a_write() {
    let home = tempfile::tempdir().unwrap();
    let file = home.path().join("quota.json");
    // Its day is moved to the future, or it would be over.
    std::fs::write(&file, include_str!("../data/quota-2c17e12.json").replace("2026-", "2226-"))
        .unwrap();
    let server = StandIn::playing([says("ok")]).await;
    ask(&at_home(&file, server.config(&["openai:a"])), &request()).await.unwrap();

    // The address is part of a record's key. Nothing is sent to it.
    let base_url = Some("http://127.0.0.1:43239/v1".into());
    let old = at_home(&file, Config { base_url, ..gemini_models(&server, &[FLASH, HYDROGEN]) });
    let [flash, hydrogen] = &old.status()[..] else { panic!() };
    assert_eq!((flash.calls_today, flash.calls_left_today), (1, Some(0)));
    assert_eq!(flash.resting_until.unwrap().to_string(), "2226-12-26T08:00:00Z");
    assert!(flash.resting_because.as_ref().unwrap().ends_with("You exceeded your current quota"));
    assert_eq!((hydrogen.calls_today, hydrogen.calls_left_today), (1, Some(19)));
}
