//! A double click on each button that changes something, in a real browser.

use std::time::Duration;

use serde_json::{Value, json};

use crate::api::never;
use crate::api_client::{Exchange, page_of};
use crate::support::model::{Model, answer};
use crate::support::quiz::{SUBMIT_HERE, Site, page, reply};
use crate::support::{Server, Sleuth};
use crate::web_browser::Browser;
use crate::web_eval::fill_submitter;

/// The second click comes with the first one's request under way. The form is then
/// sent once more, as a browser does when it has lost the reply.
async fn press_twice(browser: &mut Browser, server: &Server, label: &str, then: (&str, &str)) {
    let at = browser.place_of(label).await;
    let form = format!(
        "(it => [it.getAttribute('action'), it.enctype, [...new FormData(it)].filter(field => typeof field[1] == 'string')])
         (document.elementFromPoint({}, {}).form)",
        at[0], at[1]
    );
    let form = browser.eval(&form).await;
    let (action, kind, fields): (String, String, Vec<(String, String)>) =
        serde_json::from_value(form).unwrap();
    browser.click(&at, 1).await;
    browser.click(&at, 2).await;
    browser.wait_for(then.0, then.1).await;

    let again = if kind.starts_with("multipart") {
        let form = fields
            .into_iter()
            .fold(reqwest::multipart::Form::new(), |form, (name, value)| form.text(name, value));
        server.post(&action).multipart(form)
    } else {
        server.post(&action).form(&fields)
    };
    again.text(303).await;
}

async fn statuses(server: &Server) -> Vec<String> {
    let runs = server.get("/api/runs").value(200).await;
    runs.as_array().unwrap().iter().map(|run| run["status"].as_str().unwrap().to_owned()).collect()
}

#[tokio::test]
async fn the_buttons_of_questions_and_quizzes_act_once() {
    for scripts in [true, false] {
        let site = Site::start(|_, _| page(SUBMIT_HERE)).await;
        let sleuth = Sleuth::with(&Model::playing([never()]).await).await;
        let server = sleuth.serve().await;
        let mut browser = Browser::signed_in(&server).await;
        browser.allow_scripts(scripts).await;
        browser.open(&server.origin).await;
        let (at_work, cancelled) =
            (("#heading button", "Cancel"), ("#heading .badge", "cancelled"));

        browser.fill("[name=question]", "Slow?").await;
        press_twice(&mut browser, &server, "Ask", at_work).await;
        for label in ["Resume", "Run again", "Ask"] {
            // A second click that comes late must not find another button in the first one's place.
            let at = browser.place_of("Cancel").await;
            press_twice(&mut browser, &server, "Cancel", cancelled).await;
            assert_eq!(
                browser
                    .eval(&format!(
                        "document.elementFromPoint({}, {}).closest('button, a')",
                        at[0], at[1]
                    ))
                    .await,
                Value::Null
            );
            browser
                .open(&format!(
                    "{}{}",
                    server.origin,
                    page_of(&server.get("/api/runs").value(200).await[0])
                ))
                .await;
            browser.fill("[name=question]", "And then?").await;
            press_twice(&mut browser, &server, label, at_work).await;
        }
        press_twice(&mut browser, &server, "Cancel", cancelled).await;
        assert_eq!(statuses(&server).await, ["cancelled"; 3]);

        browser.press("Delete").await;
        press_twice(&mut browser, &server, "Delete for good", ("h2", "Runs")).await;
        browser.fill("[name=url]", &site.url("/1")).await;
        press_twice(&mut browser, &server, "Start the quiz", at_work).await;
        assert_eq!(statuses(&server).await.len(), 3);
        press_twice(&mut browser, &server, "Sign out", ("h1", "Sign in")).await;
    }
}

#[tokio::test]
async fn the_buttons_of_evaluations_and_of_the_status_page_act_once() {
    for scripts in [true, false] {
        let course = Site::start(|hit, _| match hit.route() {
            "/questions" => reply(200, json!([{ "task_id": "a", "question": "One?" }])),
            _ => reply(200, json!({ "username": "ada", "score": 100.0, "correct_count": 1, "total_attempted": 1 })),
        })
        .await;
        let model = Model::playing([answer(1).after(Duration::from_millis(300))]).await;
        let sleuth = Sleuth::with(&model)
            .await
            .env("SLEUTH_EVAL__COURSE_URL", &course.origin)
            .env("SLEUTH_RECALL__EXAMPLES", "0");
        let server = sleuth.serve().await;
        let mut browser = Browser::signed_in(&server).await;
        browser.allow_scripts(scripts).await;

        browser.open(&format!("{}/status", server.origin)).await;
        press_twice(&mut browser, &server, "Try the models", ("#tried", "answers")).await;
        assert_eq!(model.asked().len(), 1);

        for (label, posts) in [("Run Evaluation & Submit", 1), ("Run the set", 1)] {
            browser.open(&format!("{}/evaluations", server.origin)).await;
            fill_submitter(&mut browser).await;
            press_twice(&mut browser, &server, label, ("#heading", "Evaluation")).await;
            let run = browser.path().await;
            sleuth.finished(run.rsplit('/').next().unwrap()).await;
            browser.open(&format!("{}{run}", server.origin)).await;
            assert_eq!(course.posts().len(), posts);
        }
        fill_submitter(&mut browser).await;
        press_twice(&mut browser, &server, "Submit the answers", (".note", "Submitted as ada"))
            .await;
        assert_eq!(
            (statuses(&server).await, course.posts().len()),
            (vec!["done".to_owned(); 2], 2)
        );
    }
}

#[tokio::test]
async fn a_script_repeats_a_request_safely_with_an_idempotency_key() {
    let sleuth = Sleuth::with(&Model::playing([answer(1)]).await).await;
    let server = sleuth.serve().await;
    let ask = async |key, question| {
        server
            .post("/api/ask")
            .header("idempotency-key", key)
            .json(&json!({ "question": question }))
            .value(200)
            .await
    };
    let (first, second) = tokio::join!(ask("a", "One?"), ask("a", "One?"));
    assert_eq!((&first["id"], &first["answer"]), (&second["id"], &second["answer"]));
    ask("b", "One?").await;
    ask("a", "Two?").await;
    assert_eq!(statuses(&server).await, ["done"; 3]);

    sleuth.write("set.jsonl", r#"{"task_id": "a", "Question": "One?"}"#);
    let body = json!({ "set": "set.jsonl", "wait": true });
    let evaluate =
        || server.post("/api/eval").header("idempotency-key", "a").json(&body).value(200);
    let (first, second) = tokio::join!(evaluate(), evaluate());
    assert_eq!(first["id"], second["id"]);
    assert_eq!(statuses(&server).await, ["done"; 4]);
}
