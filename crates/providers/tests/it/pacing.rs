//! Waiting, on a paused clock.

use std::time::Duration;

use serde_json::json;
use sleuth_agent::{Request, Usage};
use sleuth_providers::{Config, Models};
use tokio::time::Instant;

use crate::clock::{Clock, finish, until};
use crate::fallback::first_fails;
use crate::stand_in::*;

#[tokio::test(start_paused = true)]
async fn a_limit_of_nine_lets_nine_requests_go_in_any_minute_with_no_wait_before() {
    let (clock, server) = (Clock::held(), StandIn::playing([gemini_says("ok")]).await);
    let models = models(Config { requests_per_minute: Some(9), ..server.config(&["gemini:a"]) });
    assert_eq!(finish(clock.start(&models, "first", 180)).await, "ok");
    clock.pass(30).await;
    for _ in 0..8 {
        assert_eq!(finish(clock.start(&models, "next", 180)).await, "ok");
    }
    assert_eq!(models.status()[0].calls_left_this_minute, Some(0));

    let (tenth, eleventh) = (clock.start(&models, "10", 180), clock.start(&models, "11", 180));
    clock.until_notice("Waiting 31 s for gemini:a.").await;
    clock.pass(30).await;
    assert_eq!(server.seen().len(), 9);
    clock.pass(1).await;
    assert_eq!(finish(tenth).await, "ok");
    clock.pass(29).await;
    assert_eq!(server.seen().len(), 10, "the window slides, so only one slot came free");
    clock.pass(1).await;
    assert_eq!(finish(eleventh).await, "ok");
}

fn one_a_minute(server: &StandIn, names: &[&str]) -> Models {
    models(Config { requests_per_minute: Some(1), ..server.config(names) })
}

#[tokio::test(start_paused = true)]
async fn the_most_urgent_deadline_gets_the_next_slot_and_a_dropped_request_frees_its_place() {
    let echo = |_, seen: &Seen| says(seen.json()["messages"][0]["content"].as_str().unwrap());
    let (clock, server) = (Clock::held(), StandIn::with(echo).await);
    let models = one_a_minute(&server, &["openai:a"]);
    finish(clock.start(&models, "first", 180)).await;
    let relaxed = clock.start(&models, "relaxed", 900);
    clock.pass(1).await;
    let (urgent, dropped) = (clock.start(&models, "urgent", 170), clock.start(&models, "x", 100));
    clock.pass(1).await;
    dropped.abort();
    clock.pass(1).await;
    clock.pass(58).await;
    assert_eq!(finish(urgent).await, "urgent");
    assert!(!relaxed.is_finished());
    clock.pass(61).await;
    assert_eq!(finish(relaxed).await, "relaxed");
}

#[tokio::test(start_paused = true)]
async fn the_pace_never_outlasts_the_clock() {
    let (clock, server) = (Clock::held(), StandIn::playing([says("ok")]).await);
    let (models, started) = (one_a_minute(&server, &["openai:a", "openai:b"]), Instant::now());
    for _ in 0..2 {
        assert_eq!(finish(clock.start(&models, "?", 50)).await, "ok");
    }
    assert_eq!(server.asked(), ["a", "b"]);
    assert_eq!(
        finish(clock.start(&models, "?", 50)).await,
        "OutOfTime: no model could answer in the time left: openai:a, openai:b: the pace of 1 a \
         minute leaves no slot\nhint: raise SLEUTH_REQUESTS_PER_MINUTE, or add to SLEUTH_FALLBACK_MODELS"
    );
    assert_eq!(started.elapsed(), Duration::ZERO);
}

#[tokio::test(start_paused = true)]
async fn a_delay_that_the_server_names_is_kept_by_every_request() {
    let limits = [
        quota("PerMinute", "16s"),
        Play::Send(429, "retry-after: 16\r\n".into(), String::new()),
        Play::Send(503, "retry-after: 16\r\n".into(), String::new()),
        error(429, "Quota exceeded, limit: 10. Please retry in 16.0s."),
        error(429, "Please try again in 0m16000ms"),
    ];
    for limit in limits {
        let (clock, server) = (Clock::held(), StandIn::playing([limit, gemini_says("ok")]).await);
        let models = server.models(&["gemini:a"]);
        let first = clock.start(&models, "?", 180);
        clock.until_notice("Waiting 16 s for gemini:a.").await;
        let second = clock.start(&models, "?", 180);
        assert!(finish(clock.start(&models, "?", 10)).await.starts_with("OutOfTime"));
        clock.pass(15).await;
        assert_eq!(server.seen().len(), 1);
        clock.pass(1).await;
        assert_eq!([finish(first).await, finish(second).await], ["ok", "ok"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_hung_request_costs_a_third_of_the_time_and_only_once() {
    let (clock, server) = (Clock::held(), first_fails(Play::Hang).await);
    let models = server.models(&["gemini:a", "gemini:b"]);
    let task = clock.start(&models, "?", 90);
    until(|| server.seen().len() == 1).await;
    clock.pass(30).await;
    assert_eq!(finish(task).await, "ok");
    assert_eq!(finish(clock.start(&models, "?", 90)).await, "ok");
    assert_eq!(server.asked(), ["a", "b", "b"]);
}

#[tokio::test(start_paused = true)]
async fn a_server_that_is_given_a_long_timeout_is_not_asked_twice() {
    let slow = Play::After(Duration::from_secs(200), Box::new(says("slow")));
    let (clock, server) = (Clock::held(), StandIn::playing([slow, says("hedged")]).await);
    let request_timeout = Duration::from_secs(600);
    let task =
        clock.start(&models(Config { request_timeout, ..server.config(&["openai:a"]) }), "?", 600);
    until(|| server.seen().len() == 1).await;
    for seconds in [0, 100, 100] {
        clock.pass(seconds).await;
    }
    assert_eq!((&*finish(task).await, server.seen().len()), ("slow", 1));
}

#[tokio::test(start_paused = true)]
async fn a_slow_reply_still_counts_after_a_second_request_went_out() {
    let slow = Play::After(Duration::from_secs(40), Box::new(says("slow")));
    let (clock, server) = (Clock::held(), StandIn::playing([slow, Play::Hang]).await);
    let task = clock.start(&server.models(&["openai:a"]), "?", 90);
    until(|| server.seen().len() == 1).await;
    clock.pass(0).await;
    clock.pass(30).await;
    until(|| server.seen().len() == 2).await;
    clock.pass(10).await;
    assert_eq!(finish(task).await, "slow");
}

#[tokio::test(start_paused = true)]
async fn the_unanswered_one_of_a_hedged_pair_counts_the_winners_prompt() {
    let reply = json!({ "choices": [{ "message": { "content": "ok" } }],
        "usage": { "prompt_tokens": 70, "completion_tokens": 5 } });
    for (names, dropped) in
        [(&["openai:a"][..], "openai:a"), (&["openai:b", "openai:a"], "openai:b")]
    {
        let clock = Clock::held();
        let server = StandIn::playing([Play::Hang, status(200, &reply)]).await;
        let (models, request) =
            (server.models(names), Request { deadline: within(90), ..request() });
        let task = tokio::spawn(async move { discarded(&models, &request).await });
        until(|| server.seen().len() == 1).await;
        clock.pass(30).await;
        let usage = Usage { input_tokens: 70, ..Usage::default() };
        assert_eq!(task.await.unwrap(), [(dropped.to_owned(), usage)]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_server_that_only_hangs_ends_at_the_deadline() {
    let (clock, server) = (Clock::held(), StandIn::playing([Play::Hang]).await);
    let task = clock.start(&server.models(&["openai:a"]), "?", 90);
    until(|| server.seen().len() == 1).await;
    clock.pass(90).await;
    let said = finish(task).await;
    assert!(said.starts_with("OutOfTime") && said.contains("a: no reply came in time"), "{said}");
}

#[tokio::test(start_paused = true)]
async fn a_web_page_in_place_of_the_api_is_given_up_on() {
    let (clock, server) = (Clock::held(), StandIn::playing([status(200, "<html>")]).await);
    let task = clock.start(&server.models(&["openai:a"]), "?", 180);
    for failures in 1..7 {
        let failed = || clock.notices.lock().unwrap().iter().filter(|n| n.contains("html")).count();
        until(|| failed() == failures).await;
        clock.pass(7).await;
    }
    let said = finish(task).await;
    assert!(said.starts_with("Unavailable") && said.contains("with its /v1"), "{said}");
}

#[tokio::test(start_paused = true)]
async fn a_request_that_times_out_is_sent_again() {
    let (clock, server) = (Clock::held(), StandIn::playing([Play::Hang, says("ok")]).await);
    let request_timeout = Duration::from_secs(5);
    let task =
        clock.start(&models(Config { request_timeout, ..server.config(&["openai:a"]) }), "?", 90);
    until(|| server.seen().len() == 1).await;
    clock.pass(5).await;
    clock.until_notice("openai:a: no reply in 5s. Trying again.").await;
    clock.pass(1).await;
    assert_eq!(finish(task).await, "ok");
}
