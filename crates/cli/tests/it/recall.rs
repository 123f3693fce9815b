use serde_json::{Value, json};

use crate::eval::{column, is_formatter, lines, question, report, solver};
use crate::support::model::answer;
use crate::support::quiz::{Site, reply};
use crate::support::{Sleuth, assert_holds};

const QUESTIONS: [&str; 4] = [
    "Which river flows through the capital of Hungary?",
    "What is the capital of France?",
    "How long is the longest river in Spain?",
    "Who designed the oldest bridge over a river in the capital of Portugal?",
];

/// Question `n` has the answer `truth-n`, and the steps `method-n`.
fn set(ids: &str, reword: impl Fn(&str) -> String) -> String {
    lines(QUESTIONS.iter().zip(0..).map(|(text, n)| {
        let notes = json!({ "Steps": format!("method-{n}") });
        json!({ "task_id": format!("{ids}{n}"), "Question": reword(text), "Final answer": format!("truth-{n}"), "Annotator Metadata": notes })
    }))
}

#[tokio::test]
async fn a_set_that_was_indexed_shows_no_task_its_own_answer() {
    let model = solver(|_| answer("unknown")).await;
    let sleuth = (Sleuth::with(&model).await)
        .env("SLEUTH_RECALL__EMBEDDING_MODEL", "sentence-transformers/all-MiniLM-L6-v2")
        .env("SLEUTH_RECALL__RERANKER_MODEL", "cross-encoder/ms-marco-MiniLM-L6-v2");
    sleuth.write("q.jsonl", set("q", str::to_owned));
    sleuth.write("copy.jsonl", set("copy", |text| format!("Tell me: {}", text.to_uppercase())));
    for (file, counts) in [("q.jsonl", [4, 0]), ("q.jsonl", [0, 4]), ("copy.jsonl", [4, 0])] {
        let indexed = sleuth.run(&["recall", "index", file, "--json"]).await.exits(0).json_lines();
        assert_eq!([&indexed[0]["added"], &indexed[0]["unchanged"]], counts);
    }
    let found =
        sleuth.run(&["recall", "search", "Danube in Budapest", "--limit", "1"]).await.exits(0);
    assert!(
        found.stdout.ends_with("\ttruth-0\n") && found.stdout.lines().count() == 1,
        "{found:?}"
    );

    sleuth.run(&["eval", "q.jsonl", "--out", "out"]).await.exits(0);
    sleuth.run(&["ask", QUESTIONS[1]]).await.exits(0);
    let asked = model.asked();
    assert_eq!(asked.len(), 5);
    for asked in asked {
        let own = QUESTIONS.iter().position(|text| *text == question(&asked)).unwrap();
        let text = asked.text();
        assert!(
            !text.contains(&format!("truth-{own}")) && !text.contains(&format!("method-{own}")),
            "{text}"
        );
        let shown =
            [text.matches("Answer: truth-").count(), text.matches("Steps: method-").count()];
        assert_eq!(shown, if is_formatter(&asked) { [0; 2] } else { [3; 2] }, "{text}");
    }
    let report = report(&sleuth);
    assert_eq!(report["examples_used"], true);
    assert_eq!(column(&report, "examples")[0].as_array().map(Vec::len), Some(3));

    sleuth.run(&["ask", QUESTIONS[1], "--set", "recall.examples=0"]).await.exits(0);
    assert!(!model.asked().pop().unwrap().text().contains("truth-"));
}

#[tokio::test]
async fn with_no_index_no_model_is_fetched() {
    let hub = Site::start(|_, _| reply(404, Value::Null)).await;
    let model = solver(|_| answer(1)).await;
    let sleuth = Sleuth::with(&model)
        .await
        .env("HF_ENDPOINT", &hub.origin)
        .env("SLEUTH_RECALL__EMBEDDING_MODEL", "not/cached");
    let ran = sleuth.run(&["recall", "search", "rivers"]).await.exits(0);
    assert_holds(&ran.stderr, "Add some with `sleuth recall index FILE`");
    sleuth.run(&["ask", "Why?"]).await.exits(0);
    assert_eq!(hub.hits().len(), 0);
}

#[tokio::test]
async fn a_question_is_answered_though_supabase_refuses() {
    let supabase = Site::start(|hit, _| {
        reply(401, json!({ "message": format!("Invalid API key {}", hit.headers["apikey"].to_str().unwrap()) }))
    })
    .await;
    let model = solver(|_| answer(1)).await;
    let sleuth = Sleuth::with(&model).await.env("SUPABASE_URL", &supabase.origin);
    assert_holds(
        &sleuth.run(&["recall", "search", "x"]).await.exits(2).error(),
        "SUPABASE_SERVICE_KEY is not",
    );

    let ran =
        sleuth.env("SUPABASE_SERVICE_KEY", "sb_secret_1234").run(&["ask", "Why?"]).await.exits(0);
    assert_holds(
        &ran.stderr,
        "No worked examples are shown: Supabase answered 401 Unauthorized: Invalid API key [key]",
    );
    assert_eq!(supabase.hits()[0].route(), "/rest/v1/gaia_documents");
}
