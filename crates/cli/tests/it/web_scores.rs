//! Scores, comparisons, doubts and costs on the pages, in a real browser.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::json;

use crate::api::never;
use crate::api_client::{Exchange, page_of};
use crate::cost::PRICES;
use crate::eval::{lines, question, solver};
use crate::support::model::{Model, answer, call};
use crate::support::{Sleuth, assert_holds};
use crate::web_browser::Browser;

fn set(tasks: &[(&str, &str)]) -> String {
    let task = |(text, truth): &(&str, &str)| json!({ "task_id": text, "Question": text, "Final answer": truth });
    lines(tasks.iter().map(task))
}

#[tokio::test]
async fn the_list_gives_an_evaluations_own_score_and_a_wrong_answers_run_says_so() {
    let sleuth = Sleuth::with(&solver(|_| answer(1)).await).await.env("SLEUTH_PRICES", PRICES);
    sleuth.write("half.jsonl", set(&[("A", "1"), ("B", "1"), ("Missed", "7"), ("D", "?")]));
    sleuth.write("none.jsonl", set(&[("A", "2"), ("B", "2")]));
    sleuth.write("private.jsonl", set(&[("A", "?")]));
    for name in ["private.jsonl", "none.jsonl", "half.jsonl"] {
        sleuth.run(&["eval", name]).await.exits(0);
    }
    let listed = sleuth.run(&["runs", "list"]).await.stdout;
    [" 2/3 ", " 0/2 "].iter().for_each(|score| assert_holds(&listed, score));
    let server = sleuth.serve().await;
    let mut browser = Browser::signed_in(&server).await;

    assert_eq!(browser.texts("#runs .score").await, ["2 / 3", "0 / 2", ""]);
    assert_eq!(browser.texts("#runs .cost").await, ["$0.0800", "$0.0400", "$0.0200"]);
    browser.press("Evaluation ").await;
    browser.wait_for(".stats", "Right 2 / 3").await;
    browser.wait_for(".stats", "Cost $0.0800").await;
    browser.wait_for(".scoring", "The score leaves out the 1 with no true answer.").await;
    browser.press("Missed").await;
    browser.wait_for("#mark", "Marked wrong by GAIA's scorer. Expected 7").await;
    assert_eq!(browser.texts(".badge").await, ["wrong", "wrong"]);
    browser.wait_for(".stats", "Cost $0.0200").await;
}

#[tokio::test]
async fn a_comparison_keeps_unfinished_and_unpaired_tasks_apart_from_worse_ones() {
    let later = Arc::new(AtomicBool::new(false));
    let is_later = Arc::clone(&later);
    let model = solver(move |asked| match (question(asked).as_str(), is_later.load(Relaxed)) {
        ("Gained", false) | ("Lost", true) => answer(2),
        ("Cut short", true) => never(),
        _ => answer(1),
    })
    .await;
    let sleuth = Sleuth::with(&model).await;
    let tasks = ["Kept", "Gained", "Lost", "Cut short", "Added"].map(|text| (text, "1"));
    let server = sleuth.write("set.jsonl", set(&tasks)).serve().await;
    let from_afar = server.post("/evaluations").header("x-forwarded-for", "203.0.113.9");
    let refused = from_afar.form(&[("other", "set.jsonl")]).text(400).await;
    assert_holds(&refused, "Only a user at this machine may name a path");
    let mut browser = Browser::signed_in(&server).await;

    for (limit, samples, end) in [("4", "1", "Answered 4 / 4"), ("5", "2", "Answered 4 / 5")] {
        browser.press("Evaluation").await;
        for (name, value) in [("other", "set.jsonl"), ("limit", limit), ("samples", samples)] {
            browser.fill(&format!("[name={name}]"), value).await;
        }
        browser.press("Run the set").await;
        browser.wait_for(".stats", end).await;
        later.store(true, Relaxed);
    }
    browser.wait_for("#row-3", "wrong Lost 2 Expected 1").await;
    browser.press("Cancel").await;
    browser.wait_for("#heading .badge", "cancelled").await;
    browser.press("Evaluation").await;
    browser.press("Compare").await;
    let summary = "1 better, 1 worse, 0 otherwise changed, 1 the same, 1 unfinished, 1 unpaired";
    browser.wait_for("#changes", summary).await;
    assert_eq!(browser.texts("#settings tbody tr").await, ["samples 1 2"]);
    assert_eq!(
        browser.texts("#pairs tbody tr").await,
        [
            "worse Lost Expected 1 correct 1 wrong 2",
            "better Gained Expected 1 wrong 2 correct 1",
            "same Kept correct 1 correct 1",
            "unfinished Cut short correct 1 stopped",
            "unpaired Added correct 1",
        ]
    );
}

#[tokio::test]
async fn a_forced_guess_and_an_objection_are_marked_wherever_the_answer_is() {
    let model = Model::start(|asked| match asked.turn() {
        _ if asked.tools().contains(&"verdict") => {
            call("verdict", json!({ "holds": false, "objection": "Lima is left out." }))
        }
        _ if asked.text().contains("Hard") && asked.turn() < 2 => {
            call("calculator", json!({ "expression": format!("1+{}", asked.turn()) }))
        }
        _ => answer(3),
    })
    .await;
    let sleuth = Sleuth::with(&model).await.env("SLEUTH_AGENT__MAX_STEPS", "2");
    let server = sleuth.write("set.jsonl", set(&[("Hard", "3")])).serve().await;
    let mut browser = Browser::signed_in(&server).await;
    let (forced, objected) =
        ("The answer is a best guess, forced by", "objects: Lima is left out.");

    for (route, body, place, warning) in [
        ("ask", json!({ "question": "Easy?", "verify": true }), "#result .note", objected),
        ("eval", json!({ "set": "set.jsonl", "wait": true }), "#row-1", forced),
        ("ask", json!({ "question": "Hard?" }), "#result .note", forced),
    ] {
        let run = server.post(&format!("/api/{route}")).json(&body).value(200).await;
        browser.open(&format!("{}{}", server.origin, page_of(&run))).await;
        browser.wait_for(place, warning).await;
        browser.wait_for(".stats", "Cost unknown").await;
    }
    browser.ask("And then?", None).await;
    browser.wait_for(".turn > summary", "in doubt 3").await;
    browser.press("Runs").await;
    browser.wait_for("#runs tr", &format!("Hard? 3 {forced}")).await;
    browser.wait_for("#runs tr", objected).await;
}
