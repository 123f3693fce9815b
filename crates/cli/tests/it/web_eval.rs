//! The evaluation pages, in a real browser.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::{Value, json};

use crate::api::never;
use crate::api_client::Exchange;
use crate::eval::{lines, question, solver};
use crate::oauth::{in_a_space, provider};
use crate::support::model::answer;
use crate::support::quiz::{Site, reply};
use crate::support::{Sleuth, assert_holds};
use crate::web::{MARKUP, assert_all_is_text};
use crate::web_browser::Browser;

async fn course() -> Site {
    Site::start(|hit, _| match hit.route() {
        "/questions" => reply(200, json!([{ "task_id": "a", "question": MARKUP }, { "task_id": "b", "question": "Slow" }])),
        _ => {
            let sent: Value = serde_json::from_str(&hit.body).unwrap();
            reply(200, json!({ "username": sent["username"], "score": 50.0, "correct_count": 1, "total_attempted": 2, "message": MARKUP }))
        }
    })
    .await
}

fn submissions(course: &Site) -> Vec<Value> {
    course.posts().iter().map(|post| serde_json::from_str(&post.body).unwrap()).collect()
}

#[tokio::test]
async fn an_evaluation_is_watched_stopped_resumed_and_submitted() {
    let (course, stuck) = (course().await, Arc::new(AtomicBool::new(true)));
    let is_stuck = Arc::clone(&stuck);
    let model = solver(move |asked| match question(asked).as_str() {
        "Slow" if is_stuck.load(Relaxed) => never(),
        "Slow" => answer(2),
        _ => answer("<x-mark>"),
    })
    .await;
    let sleuth = Sleuth::with(&model).await.env("SLEUTH_EVAL__COURSE_URL", &course.origin);
    let server = sleuth.serve().await;
    let mut browser = Browser::signed_in(&server).await;

    browser.press("Evaluation").await;
    browser.press("Run the set").await;
    browser.wait_for("#row-1", &format!("answered {MARKUP} <x-mark>")).await;
    browser.wait_for("#row-2", "running Slow").await;
    assert_eq!(browser.texts("#submit").await, [""; 0]);
    browser.press("Cancel").await;
    browser.wait_for("#heading .badge", "cancelled").await;
    browser.wait_for("#submit", "1 of 2 tasks failed or never ran").await;

    stuck.store(false, Relaxed);
    browser.press("Resume").await;
    browser.wait_for("#heading .badge", "done").await;
    assert_eq!(submissions(&course), [json!(null); 0]);
    browser.fill("[name=username]", "ada").await;
    browser.fill("[name=agent_code]", "https://example.com/code").await;
    browser.press("Submit the answers").await;
    browser.wait_for(".note", &format!("Submitted as ada: 50%, 1 of 2 right {MARKUP}")).await;
    let answers = json!([{ "task_id": "a", "submitted_answer": "<x-mark>" }, { "task_id": "b", "submitted_answer": "2" }]);
    assert_eq!(
        submissions(&course),
        [
            json!({ "username": "ada", "agent_code": "https://example.com/code", "answers": answers })
        ]
    );
    assert_all_is_text(&mut browser).await;

    let run = browser.path().await;
    let report = server.get(&format!("/api{run}/results/report.json")).value(200).await;
    assert_eq!(report["submission"]["score"], 50.0);
    assert_eq!(
        server.get(&format!("/api{run}")).value(200).await["input_tokens"],
        report["input_tokens"]
    );
    assert_holds(&server.get(&format!("{run}/export")).text(200).await, "Submitted as ada");
    browser.press("Slow").await;
    browser.wait_for("#result .answer", "2").await;
    browser.press("Part of an evaluation").await;
    browser.wait_for("#row-2", "answered Slow 2").await;
}

#[tokio::test]
async fn one_click_submits_under_the_signed_in_name_and_running_again_does_not() {
    let (course, provider, model) = (course().await, provider().await, solver(|_| answer(1)).await);
    let sleuth = in_a_space(Sleuth::with(&model).await, &provider)
        .env("SLEUTH_EVAL__COURSE_URL", &course.origin);
    let server = sleuth.serve().await;
    let mut browser = Browser::start().await;

    browser.open(&format!("{}/evaluations", server.origin)).await;
    for label in ["Sign in with Hugging Face", "Authorize", "Run Evaluation & Submit All Answers"] {
        browser.press(label).await;
    }
    browser.wait_for(".note", "Submitted as Owner: 50%").await;
    assert_eq!(
        submissions(&course)[0]["agent_code"],
        "https://huggingface.co/spaces/owner/sleuth/tree/main"
    );

    let again =
        server.post(&format!("/api{}/again?wait=true", browser.path().await)).value(200).await;
    assert_eq!((&again["status"], submissions(&course).len()), (&json!("done"), 1));
}

#[tokio::test]
async fn two_evaluations_are_compared_with_the_changes_first() {
    let later = Arc::new(AtomicBool::new(false));
    let is_later = Arc::clone(&later);
    let model = solver(move |asked| match (question(asked).as_str(), is_later.load(Relaxed)) {
        ("Gained", false) | ("Lost", true) => answer(2),
        _ => answer(1),
    })
    .await;
    let sleuth = Sleuth::with(&model).await;
    let set = ["Kept", "Gained", "Lost", "Added"]
        .map(|text| json!({ "task_id": text, "Question": text, "Final answer": "1" }));
    let server = sleuth.write("set.jsonl", lines(set)).serve().await;
    let from_afar = server
        .post("/evaluations")
        .header("x-forwarded-for", "203.0.113.9")
        .form(&[("other", "set.jsonl")]);
    assert_holds(&from_afar.text(400).await, "Only a user at this machine may name a path");
    let mut browser = Browser::signed_in(&server).await;

    for limit in ["3", "4"] {
        browser.press("Evaluation").await;
        browser.fill("[name=other]", "set.jsonl").await;
        browser.fill("[name=limit]", limit).await;
        browser.press("Run the set").await;
        browser.wait_for("#heading .badge", "done").await;
        later.store(true, Relaxed);
    }
    browser.wait_for("#row-3", "wrong Lost 2 Expected 1").await;
    browser.press("Evaluation").await;
    browser.press("Compare").await;
    browser.wait_for("#changes", "1 better, 1 worse, 0 otherwise changed, 1 the same").await;
    assert_eq!(
        browser.texts("tbody tr").await,
        [
            "worse Lost Expected 1 correct 1 wrong 2",
            "better Gained Expected 1 wrong 2 correct 1",
            "same Kept correct 1 correct 1",
            "unpaired Added correct 1",
        ]
    );
}
