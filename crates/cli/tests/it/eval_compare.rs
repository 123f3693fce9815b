//! `sleuth compare`, and what an evaluation keeps through kills, resumes and submissions.

use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::{Value, json};

use crate::api::never;
use crate::api_client::Exchange;
use crate::eval::{column, lines, question, questions, report, solver};
use crate::release::{in_old_home, old_run};
use crate::support::model::{answer, fault};
use crate::support::quiz::{Site, reply};
use crate::support::{Sleuth, assert_holds, eventually};

fn set<'a>(ids: impl IntoIterator<Item = &'a str>) -> String {
    lines(ids.into_iter().map(|id| json!({ "id": id, "question": id, "answer": 1 })))
}

fn flag() -> (Arc<AtomicBool>, Arc<AtomicBool>) {
    let flag = Arc::new(AtomicBool::new(false));
    (Arc::clone(&flag), flag)
}

async fn compared(sleuth: &Sleuth, before: &str, after: &str) -> Value {
    sleuth.run(&["compare", before, after, "--json"]).await.exits(0).json_lines().remove(0)
}

#[tokio::test]
async fn a_comparison_accounts_for_every_task_and_names_the_settings_that_differ() {
    let model =
        solver(|asked| match (question(asked).as_str(), asked.body["temperature"] == 0.5) {
            ("gained", false) | ("lost", true) => answer(2),
            ("stuck", true) => never(),
            _ => answer(1),
        })
        .await;
    let sleuth = Sleuth::with(&model).await;
    sleuth.write("q.jsonl", set(["kept", "gained", "lost", "dropped", "stuck"]));
    sleuth.run(&["eval", "q.jsonl", "--out", "first"]).await.exits(0);
    sleuth.write("q.jsonl", set(["added", "kept", "gained", "lost", "stuck"]));
    let mut second =
        sleuth.command(&["eval", "q.jsonl", "--out", "out", "--set", "temperature=0.5"]);
    let mut second = second.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    eventually("four answers", async || (report(&sleuth)["answered"] == 4).then_some(())).await;
    second.kill().await.unwrap();

    let comparison = compared(&sleuth, "first", "out").await;
    assert_eq!(
        column(&comparison, "task_id"),
        json!(["lost", "gained", "kept", "stuck", "dropped", "added"])
    );
    assert_eq!(
        column(&comparison, "change"),
        json!(["worse", "better", "same", "unfinished", "unpaired", "unpaired"])
    );
    assert_eq!(
        comparison["settings"],
        json!([{ "name": "temperature", "before": null, "after": "0.5" }])
    );
    let text = sleuth.run(&["compare", "first/report.json", "out"]).await.exits(0).stdout;
    assert_holds(
        &text,
        "  temperature: unset -> 0.5\n\n1 worse:\n  lost  lost\n    1 -> 2; expected 1\n",
    );
    assert_holds(
        &text,
        "1 better, 1 worse, 0 otherwise changed, 1 the same, 1 unfinished, 2 unpaired.",
    );

    assert_holds(
        &sleuth.run(&["compare", "first", "."]).await.exits(2).error(),
        ". holds no evaluation",
    );
    assert_holds(
        &sleuth.run(&["compare", "first", "gone"]).await.exits(2).error(),
        "there is no folder gone",
    );
}

#[tokio::test]
async fn an_evaluation_of_the_first_release_is_compared() {
    let model =
        solver(|asked| answer(if question(asked).contains("Norway") { "Oslo" } else { "Lima" }))
            .await;
    let sleuth = in_old_home(&model).await.env("SLEUTH_RECALL__EXAMPLES", "0");
    sleuth.run(&["eval", "set.jsonl", "--out", "new", "--scorer", "tolerant"]).await.exits(0);

    for old in ["out", &old_run("eval")] {
        let text = sleuth.run(&["compare", old, "new"]).await.exits(0).stdout;
        assert_holds(
            &text,
            "1 better, 0 worse, 1 otherwise changed, 1 the same.\nThe difference could be chance",
        );
        assert_holds(
            &text,
            "tasks are compared by GAIA's scorer.\nThe first has no record of its settings.",
        );
    }
    sleuth.run(&["eval", "set.jsonl", "--out", "out"]).await.exits(0);
    assert_eq!(
        compared(&sleuth, "out", "new").await["caveats"][1],
        "Some answers of the first were given under earlier settings."
    );
}

#[tokio::test]
async fn a_large_evaluation_loses_no_answer_to_a_kill() {
    let (freed, is_freed) = flag();
    let model =
        solver(
            move |asked| {
                if question(asked) == "5" && !is_freed.load(Relaxed) { never() } else { answer(1) }
            },
        )
        .await;
    let sleuth = Sleuth::with(&model).await.env("SLEUTH_EVAL__CONCURRENT", "1");
    let ids: Vec<_> = (0..60).map(|id| id.to_string()).collect();
    let eval = ["eval", "q.jsonl", "--out", "out"];
    sleuth.write("q.jsonl", set(ids.iter().map(String::as_str)));
    let mut first =
        sleuth.command(&eval).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    eventually("the sixth question", async || (questions(&model).len() == 6).then_some(())).await;
    first.kill().await.unwrap();

    let answers = || {
        std::fs::read_to_string(sleuth.path().join("out/answers.jsonl")).unwrap().lines().count()
    };
    assert_eq!((answers(), &compared(&sleuth, "out", "out").await["same"]), (5, &json!(5)));
    freed.store(true, Relaxed);
    sleuth.run(&[&eval[..], &["--set", "eval.concurrent=4"]].concat()).await.exits(0);
    assert_eq!(
        (questions(&model).len(), answers(), &report(&sleuth)["correct"]),
        (61, 60, &json!(60))
    );
    assert!(!sleuth.path().join("out/report.journal").exists());
}

#[tokio::test]
async fn a_submission_is_recorded_only_with_a_score_and_is_never_erased() {
    let ((open, is_open), (mended, is_mended)) = (flag(), flag());
    let course = Site::start(move |hit, _| match hit.route() {
        "/questions" => reply(
            200,
            json!([{ "task_id": "a", "question": "Easy" }, { "task_id": "b", "question": "Hard" }]),
        ),
        _ if is_open.load(Relaxed) => {
            reply(200, json!({ "score": 50.0, "correct_count": 1, "total_attempted": 1 }))
        }
        _ => reply(200, json!({ "error": "the leaderboard is closed" })),
    })
    .await;
    let model = solver(move |asked| match question(asked).as_str() {
        "Hard" if !is_mended.load(Relaxed) => {
            fault(400, json!({ "error": { "message": "not today" } }))
        }
        _ => answer(1),
    })
    .await;
    let sleuth = Sleuth::with(&model).await.env("SPACE_ID", "ada/agent");
    let eval = ["eval", &course.origin, "--out", "out"];

    let refused =
        sleuth.run(&[&eval[..], &["--submit", "--username", "ada"]].concat()).await.exits(1);
    assert_holds(&refused.error(), "gave the answers no score: the leaderboard is closed");
    assert_eq!(report(&sleuth)["submission"], Value::Null);

    open.store(true, Relaxed);
    let (server, id) = (sleuth.serve().await, report(&sleuth)["run"].as_str().unwrap().to_owned());
    server.post(&format!("/runs/{id}/submit")).form(&[("username", "ada")]).reply().await;
    let run = server.get(&format!("/api/runs/{id}")).value(200).await;
    assert_eq!(run["status"], "partial");
    assert_holds(run["problem"]["message"].as_str().unwrap(), "1 of 2 tasks failed");

    let resumed = sleuth.run(&["runs", "resume", &id]).await.exits(1);
    assert_holds(&resumed.stdout, "Submitted: score 50%; 1 of 1 correct\n");
    assert_eq!(course.posts().len(), 2);

    mended.store(true, Relaxed);
    let kept = "score 50%; 1 of 1 correct; some answers have changed since\n";
    assert_holds(&sleuth.run(&eval).await.exits(0).stdout, &format!("Submitted earlier: {kept}"));
    assert_holds(
        &sleuth.run(&["compare", &id, "out"]).await.exits(0).stdout,
        &format!("The course: {kept}"),
    );
}
