//! The evaluation pages, in a real browser.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::{Value, json};

use crate::api::never;
use crate::api_client::{Exchange, page_of};
use crate::eval::{lines, question, solver};
use crate::oauth::{in_a_space, provider};
use crate::support::model::{answer, call};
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

pub(crate) async fn fill_submitter(browser: &mut Browser) {
    browser.fill("[name=username]", "ada").await;
    browser.fill("[name=agent_code]", "https://example.com/code").await;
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
    fill_submitter(&mut browser).await;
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
async fn a_refusal_is_no_submission_and_the_record_of_one_outlasts_a_resume() {
    let course = Site::start(|hit, earlier| match hit.route() {
        "/questions" => reply(
            200,
            json!([{ "task_id": "a", "question": "A" }, { "task_id": "b", "question": "Hard" }]),
        ),
        _ if earlier.iter().all(|hit| hit.route() != "/submit") => {
            reply(200, json!({ "error": "Closed today" }))
        }
        _ => reply(
            200,
            json!({ "username": "ada", "score": 50.0, "correct_count": 1, "total_attempted": 2 }),
        ),
    })
    .await;
    let stuck = Arc::new(AtomicBool::new(true));
    let is_stuck = Arc::clone(&stuck);
    let model = solver(move |asked| match question(asked).as_str() {
        "Hard" if is_stuck.load(Relaxed) => call("cannot_answer", json!({ "reason": "no" })),
        _ => answer(1),
    })
    .await;
    let sleuth = Sleuth::with(&model).await.env("SLEUTH_EVAL__COURSE_URL", &course.origin);
    let server = sleuth.serve().await;
    let mut browser = Browser::signed_in(&server).await;

    browser.press("Evaluation").await;
    fill_submitter(&mut browser).await;
    browser.press("Run Evaluation & Submit").await;
    browser.wait_for(".note.bad", "gave the answers no score: Closed today").await;
    assert_eq!(browser.texts(".submitted").await, [""; 0]);
    fill_submitter(&mut browser).await;
    browser.press("Submit the answers").await;
    browser.wait_for(".submitted", "Submitted as ada: 50%").await;
    assert!(!browser.texts("main").await[0].contains("Closed today"));

    browser.press("Resume").await;
    browser.wait_for(".note", "have been submitted, and are not sent again").await;
    browser.wait_for("#heading .badge", "partial").await;
    assert_eq!(browser.texts(".submitted").await, ["Submitted as ada: 50%, 1 of 2 right"]);
    assert_eq!(course.posts().len(), 2);
    browser.press("Evaluation").await;
    browser.wait_for("#runs", "Submitted: 50%").await;

    let other =
        server.post("/api/eval?wait=true").json(&json!({ "set": "course" })).value(200).await;
    browser.open(&format!("{}{}", server.origin, page_of(&other))).await;
    fill_submitter(&mut browser).await;
    browser.press("Submit the answers").await;
    browser.wait_for(".submitted", "Submitted as ada: 50%").await;
    stuck.store(false, Relaxed);
    browser.press("Resume").await;
    browser.wait_for(".submitted", "Some answers have changed since").await;
    browser.press("Evaluation").await;
    browser.press("Compare").await;
    browser.wait_for("h1", "Comparison").await;
    assert_eq!(
        browser.texts(".submitted strong").await,
        ["Submitted as ada: 50%, 1 of 2 right"; 2]
    );
}

#[tokio::test]
async fn a_local_or_partial_set_is_submitted_only_past_a_warning() {
    let (course, model) = (course().await, solver(|_| answer(1)).await);
    let sleuth = Sleuth::with(&model).await.env("SLEUTH_EVAL__COURSE_URL", &course.origin);
    let set = lines([json!({ "task_id": "x", "Question": "Mine" })]);
    let server = sleuth.write("set.jsonl", set).serve().await;
    let mut browser = Browser::signed_in(&server).await;

    let local = "Before you submit These questions did not come from the course, which scores only its own.";
    let partial = "Before you submit A level or a limit chose 1 of the questions, and any others will count as wrong.";
    for (body, warnings) in [
        (json!({ "set": "set.jsonl" }), &[local][..]),
        (json!({ "set": "course", "limit": 1 }), &[partial]),
        (json!({ "set": "course", "limit": 3 }), &[]),
    ] {
        let run = server.post("/api/eval?wait=true").json(&body).value(200).await;
        browser.open(&format!("{}{}", server.origin, page_of(&run))).await;
        assert_eq!(browser.texts("#submit .note").await, warnings);
    }
}
