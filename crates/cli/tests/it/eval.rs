//! `sleuth eval` on local sets, and what the other tests of evaluation share.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::{Value, json};

use crate::support::model::{Asked, Model, Reply, answer, call, code, fault};
use crate::support::{Sleuth, assert_holds};

pub(crate) fn is_formatter(asked: &Asked) -> bool {
    asked.tools() == ["emit_final_answer"]
}

/// `solve` plays the solver. The formatter passes on the solver's answer.
pub(crate) async fn solver(solve: impl Fn(&Asked) -> Reply + Send + Sync + 'static) -> Model {
    Model::start(move |asked| {
        if !is_formatter(asked) {
            return solve(asked);
        }
        let text = asked.text();
        call("emit_final_answer", json!({ "answer": text.split("# The solver's answer\n").nth(1) }))
    })
    .await
}

/// The first line of the question that the solver was asked.
pub(crate) fn question(asked: &Asked) -> String {
    asked.text().split("# Question\n").nth(1).unwrap().lines().next().unwrap().to_owned()
}

/// The questions of the solver's first requests, sorted.
pub(crate) fn questions(model: &Model) -> Vec<String> {
    let first = model.asked().into_iter().filter(|asked| !is_formatter(asked) && asked.turn() == 0);
    let mut questions: Vec<_> = first.map(|asked| question(&asked)).collect();
    questions.sort();
    questions
}

pub(crate) fn lines(items: impl IntoIterator<Item = Value>) -> String {
    items.into_iter().map(|item| format!("{item}\n")).collect()
}

/// What is in `out/report.json`, or null before there is one.
pub(crate) fn report(sleuth: &Sleuth) -> Value {
    let bytes = std::fs::read(sleuth.path().join("out/report.json"));
    bytes.map_or(Value::Null, |bytes| serde_json::from_slice(&bytes).unwrap())
}

/// One field of each task in the report.
pub(crate) fn column(report: &Value, field: &str) -> Value {
    report["tasks"].as_array().into_iter().flatten().map(|task| task[field].clone()).collect()
}

fn answers(sleuth: &Sleuth) -> Vec<Value> {
    let text = std::fs::read_to_string(sleuth.path().join("out/answers.jsonl")).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[rustfmt::skip]
const RIGHT: [(&str, &str); 16] = [
    ("$1,234.50", "1234.5"), ("12%", "12"), ("12.0", "12"), ("1e3", "1000"), ("1_000", "1000"),
    (" +7 ", "7"), ("7.", "7"), ("007", "7"), ("٧", "7"), ("1,2", "12"), ("a;b", "a, b"),
    ("$3, 4.0", "3,4"), ("Sea-Gull.", "seagull"), ("Oslo, Norway", "Oslo Norway"), ("C", "C++"),
    ("12", "1/2"),
];
#[rustfmt::skip]
const WRONG: [(&str, &str); 15] = [
    ("12 km", "12"), ("€12", "12"), ("twelve", "12"), ("\u{2212}5", "-5"), ("0.30000001", "0.3"),
    ("nan", "nan"), ("1000", "1,000"), ("b, a", "a, b"), ("a, b,", "a, b"), ("a, b.", "a, b"),
    ("St Ives, x", "St. Ives, x"), ("the moon", "moon"), ("cafe", "café"), ("it’s", "it's"),
    ("STRASSE", "straße"),
];

#[tokio::test]
async fn answers_are_scored_as_the_official_scorer_does() {
    let pairs = || RIGHT.into_iter().chain(WRONG);
    let model =
        solver(move |asked| answer(pairs().nth(question(asked).parse().unwrap()).unwrap().0)).await;
    let sleuth = Sleuth::with(&model).await;
    let set = pairs()
        .zip(0..)
        .map(|((_, truth), n)| json!({ "task_id": n, "Question": n, "Final answer": truth }));
    let ran = sleuth
        .write("q.jsonl", lines(set))
        .run(&["eval", "q.jsonl", "--out", "out"])
        .await
        .exits(0);

    assert_eq!(ran.stdout, "16 of 31 correct: 51.6% (95% interval 34.8% to 68.0%)\n");
    let report = report(&sleuth);
    assert_eq!(column(&report, "correct"), json!([vec![true; 16], vec![false; 15]].concat()));
    // The course takes only `nan`, which is the same text on both sides.
    let totals =
        ["total", "correct", "correct_by_course", "calls", "input_tokens", "examples_used"];
    assert_eq!(json!(totals.map(|field| &report[field])), json!([31, 16, 1, 46, 4600, false]));
}

#[tokio::test]
async fn a_failed_task_counts_as_wrong_until_a_second_run_answers_it() {
    let spent = Arc::new(AtomicBool::new(true));
    let is_spent = Arc::clone(&spent);
    let model = solver(move |asked| match question(asked).as_str() {
        "Sum?" => code("answer(sum(map(int, open('n.txt'))))"),
        _ if is_spent.load(Relaxed) => fault(400, json!({ "error": { "message": "not today" } })),
        _ => answer("Oslo"),
    })
    .await;
    let sleuth = Sleuth::with(&model).await;
    let set = lines([
        json!({ "task_id": "a", "Question": "Sum?", "Level": 1, "Final answer": "5", "file_name": "n.txt" }),
        json!({ "task_id": "b", "Question": "Where?", "Level": 2, "Final answer": "Oslo" }),
    ]);
    sleuth
        .write("n.txt", "2\n3\n")
        .write("metadata.jsonl", format!("\u{feff}{}", set.replace('\n', "\r\n\r\n")));

    let first = sleuth.run(&["eval", ".", "--out", "out"]).await.exits(1);
    assert_eq!(first.stdout, "1 of 2 correct: 50.0% (95% interval 9.5% to 90.5%)\n");
    assert_holds(&first.error(), "error: 1 of 2 tasks failed, the first because ");
    assert_eq!(
        answers(&sleuth)[1],
        json!({ "task_id": "b", "model_answer": "", "reasoning_trace": "" })
    );
    let before = report(&sleuth);
    assert_eq!(column(&before, "status"), json!(["answered", "failed"]));
    assert_eq!(
        [&before["by_level"]["2"]["correct"], &before["by_file_type"]["txt"]["correct"]],
        [0, 1]
    );
    let log = sleuth.run(&["runs", "show", before["tasks"][0]["run"].as_str().unwrap()]).await;
    assert_holds(&log.stdout, "answer(sum(");

    spent.store(false, Relaxed);
    let asked_before = model.asked().len();
    let second = sleuth.run(&["eval", ".", "--out", "out", "--json"]).await.exits(0).json_lines();
    assert_eq!(model.asked().len(), asked_before + 1);
    assert_eq!(second.last().unwrap()["correct"], 2);
    let ended = second.iter().filter(|line| line["type"] == "task_finished");
    assert_eq!(
        json!(ended.map(|line| &line["status"]).collect::<Vec<_>>()),
        json!(["correct", "correct"])
    );
    let trace = "answer {\"value\":\"Oslo\"}";
    assert_eq!(
        answers(&sleuth)[1],
        json!({ "task_id": "b", "model_answer": "Oslo", "reasoning_trace": trace })
    );

    let narrower = sleuth.run(&["eval", ".", "--out", "out", "--level", "1"]).await.exits(2);
    assert_holds(&narrower.error(), "holds answers to other questions, such as `b`");
    assert_eq!(report(&sleuth)["total"], 2);
}

#[tokio::test]
async fn bad_input_is_named_before_any_model_is_asked() {
    let model = solver(|_| answer(1)).await;
    let sleuth = Sleuth::with(&model).await.without("SPACE_ID");
    let good = lines([json!({ "task_id": "a", "Question": "Why?" })]);
    sleuth.write("bad.jsonl", format!("{good}\n{{\"task_id\": b}}\n")).write("good.jsonl", good);
    for (arguments, error) in [
        ("eval bad.jsonl", "bad.jsonl, line 3: not valid JSON (expected value at column 13)"),
        ("recall index bad.jsonl", "bad.jsonl, line 3: not valid JSON"),
        ("eval sets/none.jsonl", "there is no file or folder sets/none.jsonl"),
        ("eval .", "holds neither metadata.parquet nor metadata.jsonl"),
        ("eval good.jsonl --level 4", "none of the set's 1 questions was chosen"),
        ("eval good.jsonl --out bad.jsonl", "cannot write to "),
        ("eval good.jsonl --submit", "there is no user name to submit under"),
        ("eval good.jsonl --submit --username ada", "there is no address of the agent's code"),
    ] {
        let arguments: Vec<_> = arguments.split(' ').collect();
        assert_holds(&sleuth.run(&arguments).await.exits(2).error(), error);
    }
    assert_eq!(model.asked().len(), 0);
}
