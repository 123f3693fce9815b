//! The embedded model, in its smallest size. This shows that it runs, not how well it answers.

use crate::support::{Sleuth, assert_holds};

const SMALLEST: &str = "local:HuggingFaceTB/SmolLM2-135M-Instruct";

#[tokio::test]
async fn the_embedded_model_writes_python_that_is_run() {
    let sleuth =
        Sleuth::bare().await.env("SLEUTH_MODEL", SMALLEST).env("SLEUTH_AGENT__MAX_STEPS", "1");
    let ran = sleuth
        .write("a.csv", "City,Units\nOslo,2\nLima,3\n")
        .run(&["ask", "How many units were sold in Oslo?", "-f", "a.csv"])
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

/// This model's first program for either question counts the rows.
#[tokio::test]
async fn an_unsure_answer_is_outvoted_and_a_disagreement_is_told() {
    let sleuth = Sleuth::bare().await.env("SLEUTH_MODEL", SMALLEST);
    sleuth.write("a.csv", "City,Units\nOslo,2\nLima,3\nOslo,4\n");
    let ran = sleuth.run(&["ask", "What is the maximum of Units?", "-f", "a.csv"]).await;
    assert_eq!(ran.exits(0).stdout, "4\n");
    let log = sleuth.last_log().await;
    let last = log.iter().rfind(|record| record["type"] == "tool_started").unwrap();
    let code = last["call"]["arguments"].as_str().unwrap();
    assert!(code.contains("read_csv") && code.contains("SELECT MAX("), "{code}");

    let ran = sleuth.run(&["ask", "How many rows have the City 'Lima'?", "-f", "a.csv"]).await;
    let ran = ran.exits(0);
    assert_eq!(ran.stdout, "1\n");
    assert_holds(&ran.stderr, "programs disagree (3; 1)");
}
