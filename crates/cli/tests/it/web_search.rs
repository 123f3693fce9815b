//! Finding and deleting runs: on the page, through the API and on the command line.

use reqwest::Method;
use serde_json::{Value, json};

use crate::api::never;
use crate::api_client::{Exchange, page_of};
use crate::support::model::{Model, answer, call};
use crate::support::{ADMIN_TOKEN, SECRET, Sleuth, assert_holds};
use crate::web_browser::Browser;

async fn with_runs() -> Sleuth {
    let model = Model::start(|asked| match asked.text() {
        text if text.contains("Which city") => answer("ÉVORA"),
        text if text.contains("Hopeless") => call("cannot_answer", json!({ "reason": "no" })),
        text if text.contains("Slow") => never(),
        _ => answer(format!("50% {SECRET}")),
    })
    .await;
    let sleuth = Sleuth::with(&model).await;
    sleuth.write("Sales_March.csv", "only,here\n1,2\n").write("both.txt", "shared");
    sleuth.run(&["ask", "Which city?", "-f", "Sales_March.csv", "-f", "both.txt"]).await.exits(0);
    sleuth.run(&["ask", "What share?", "-f", "both.txt"]).await.exits(0);
    sleuth.run(&["ask", "Hopeless?"]).await.exits(1);
    sleuth
}

fn inputs(runs: &[Value]) -> Vec<&str> {
    runs.iter().map(|run| run["input"].as_str().unwrap()).collect()
}

fn is_kept(sleuth: &Sleuth, content: &str) -> bool {
    sleuth_platform::files::walk(&sleuth.home())
        .iter()
        .any(|file| std::fs::read(&file.path).is_ok_and(|it| it == content.as_bytes()))
}

#[tokio::test]
async fn the_command_line_and_the_api_find_the_same_runs() {
    let sleuth = with_runs().await;
    let server = sleuth.serve().await;
    let cases: [(&str, &str, &[&str]); 11] = [
        ("q", "évora", &["Which city?"]),
        ("q", "march  WHICH", &["Which city?"]),
        ("q", "both.txt", &["What share?", "Which city?"]),
        ("q", "%", &["What share?"]),
        ("q", "which share", &[]),
        ("q", "' OR \"*", &[]),
        ("q", SECRET, &[]),
        ("q", " ", &["Hopeless?", "What share?", "Which city?"]),
        ("status", "failed", &["Hopeless?"]),
        ("kind", "quiz", &[]),
        ("kind", "ask", &["Hopeless?", "What share?", "Which city?"]),
    ];
    for (name, value, expected) in cases {
        let flag = format!("--{}={value}", name.replace('q', "search"));
        assert_eq!(
            inputs(&sleuth.run(&["runs", "list", "--json", &flag]).await.exits(0).json_lines()),
            expected,
            "{flag}"
        );
        let listed = server.get("/api/runs").query(&[(name, value)]).value(200).await;
        assert_eq!(inputs(listed.as_array().unwrap()), expected, "{flag}");
    }
    assert_holds(
        server.get("/api/runs?kind=chat").value(400).await["hint"].as_str().unwrap(),
        "ask, quiz or eval",
    );
    assert_holds(
        &sleuth.run(&["runs", "list"]).await.stdout,
        "Which city?  [Sales_March.csv, both.txt]  → ÉVORA",
    );
}

#[tokio::test]
async fn deleting_takes_the_uploads_that_no_other_run_has_and_refuses_a_run_at_work() {
    let sleuth = with_runs().await;
    let server = sleuth.serve().await;
    let delete = |run: &Value| {
        server.stranger(Method::DELETE, &format!("/api{}", page_of(run))).bearer_auth(ADMIN_TOKEN)
    };
    let runs = server.get("/api/runs").value(200).await;
    ["Sales_March.csv", "both.txt"]
        .iter()
        .for_each(|name| std::fs::remove_file(sleuth.path().join(name)).unwrap());

    delete(&runs[2]).text(204).await;
    delete(&runs[2]).text(404).await;
    assert_eq!((is_kept(&sleuth, "only,here\n1,2\n"), is_kept(&sleuth, "shared")), (false, true));
    sleuth.run(&["runs", "delete", runs[1]["id"].as_str().unwrap()]).await.exits(0);
    assert!(!is_kept(&sleuth, "shared"));
    assert_holds(&sleuth.run(&["runs", "delete", ""]).await.error(), "empty");

    let slow =
        server.post("/api/ask?wait=false").json(&json!({ "question": "Slow?" })).value(202).await;
    assert_holds(&delete(&slow).text(409).await, "cancel it first");
    assert_eq!(
        inputs(server.get("/api/runs").value(200).await.as_array().unwrap()),
        ["Slow?", "Hopeless?"]
    );
}

#[tokio::test]
async fn a_run_is_found_on_the_page_and_deleted() {
    let sleuth = with_runs().await;
    let server = sleuth.serve().await;
    let mut browser = Browser::signed_in(&server).await;

    browser.fill("[name=q]", "évora").await;
    browser.press("Search").await;
    browser.until("location.search").await;
    assert_eq!(
        browser.texts("#runs .lead").await,
        ["Question Which city? ÉVORA Sales_March.csv, both.txt"]
    );
    for label in ["Question", "Delete", "Delete for good"] {
        browser.press(label).await;
    }
    browser.wait_for("#runs", "What share?").await;
    assert_eq!(
        browser.texts("#runs .lead a").await,
        ["Question Hopeless?", "Question What share?"]
    );

    browser.eval("document.forms.search.status.value = 'cancelled'").await;
    browser.press("Search").await;
    browser.wait_for("#runs", "No run matches").await;
}
