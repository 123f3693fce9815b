//! The embedded model, in its smallest size. This shows that it runs, not how well it answers.

use serde_json::json;

use crate::support::{Sleuth, assert_holds};

const SMALLEST: &str = "local:HuggingFaceTB/SmolLM2-135M-Instruct";

/// A query would not see the note, so none is asked for.
#[tokio::test]
async fn the_embedded_model_writes_python_that_is_run() {
    let sleuth =
        Sleuth::bare().await.env("SLEUTH_MODEL", SMALLEST).env("SLEUTH_AGENT__MAX_STEPS", "1");
    let ran = sleuth
        .write("a.csv", "City,Units\nOslo,2\nLima,3\n")
        .write("note.txt", "Units are crates.")
        .run(&["ask", "How many units were sold in Oslo?", "-f", "a.csv", "-f", "note.txt"])
        .await;
    assert_holds(&ran.stderr, "a real quiz wants a hosted one");

    let log = sleuth.last_log().await;
    let first = |kind: &str| {
        log.iter()
            .find(|record| record["type"] == kind)
            .unwrap_or_else(|| panic!("no {kind}: {ran:?}"))
    };
    assert_eq!(first("model_reply")["model"], SMALLEST);
    assert!(first("model_reply")["usage"]["input_tokens"].as_u64().unwrap() < 400);
    assert_holds(first("tool_started")["call"]["arguments"].as_str().unwrap(), "read_csv");
}

async fn with_years() -> Sleuth {
    let sleuth = Sleuth::bare().await.env("SLEUTH_MODEL", SMALLEST);
    sleuth.write("a.csv", "City,Year\nOslo,2002\nLima,2003\nOslo,2004\n");
    sleuth
}

/// The model's replies and the code that ran, in the latest run.
async fn steps(sleuth: &Sleuth) -> (Vec<String>, Vec<String>) {
    let log = sleuth.last_log().await;
    let texts = |kind: &str, field: &str| {
        let records = log.iter().filter(|record| record["type"] == kind);
        records.map(|it| it.pointer(field).unwrap().as_str().unwrap().to_owned()).collect()
    };
    (texts("model_reply", "/text"), texts("tool_started", "/call/arguments"))
}

#[tokio::test]
async fn a_sure_query_is_the_answer_and_can_be_followed_up() {
    let sleuth = with_years().await;
    let ran = sleuth.run(&["ask", "what is the total number of rows?", "-f", "a.csv"]).await;
    assert_eq!(ran.exits(0).stdout, "3\n");
    let (replies, code) = steps(&sleuth).await;
    assert_eq!((replies.len(), code.len()), (1, 1), "{replies:?}");
    assert!(code[0].contains("read_csv") && code[0].contains("SELECT COUNT(*)"), "{code:?}");

    let run = sleuth.last_run().await;
    let follow_up = async || {
        sleuth.run(&["ask", &format!("--continue={run}"), "Are you sure?"]).await;
        assert!(steps(&sleuth).await.0[0].starts_with("```python"));
        assert_holds(&json!(sleuth.last_log().await).to_string(), "total number of rows");
    };
    follow_up().await;
    // A run that was stopped has only its log, in which the query is the only request.
    std::fs::remove_file(sleuth.home().join("runs").join(&run).join("session-1.json")).unwrap();
    follow_up().await;
}

/// This model's program counts the rows.
#[tokio::test]
async fn an_unsure_query_is_checked_by_a_program_and_a_disagreement_is_told() {
    let sleuth = with_years().await;
    let ran = sleuth.run(&["ask", "What year is the maximum of Year?", "-f", "a.csv"]).await;
    let ran = ran.exits(0);
    assert_eq!(ran.stdout, "2004\n");
    assert_holds(&ran.stderr, "query gave 2004 and its program 3, so check the answer");
    let code = steps(&sleuth).await.1.pop().unwrap();
    assert!(code.contains("read_csv") && code.contains("SELECT MAX("), "{code}");

    let run = sleuth.last_run().await;
    let script = sleuth.run(&["runs", "export", &run, "--as", "script"]).await.exits(0).stdout;
    assert_eq!(script.matches("\nanswer(").count(), 1, "{script}");
}

/// This model's query counts the rows.
#[tokio::test]
async fn how_many_counts_the_different_values_of_the_first_column() {
    let sleuth = with_years().await;
    let ran = sleuth.run(&["ask", "what is the total number of cities?", "-f", "a.csv"]).await;
    let ran = ran.exits(0);
    assert_eq!(ran.stdout, "2\n");
    assert_holds(&ran.stderr, "The count of rows is 3, and of different City values 2");
}
