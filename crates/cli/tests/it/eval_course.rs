//! `sleuth eval` against loopback stand-ins for the course API and the hub.

use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use parquet::data_type::{ByteArray, ByteArrayType};
use parquet::file::writer::SerializedFileWriter;
use serde_json::{Value, json};
use sleuth_engine::Engine;
use sleuth_engine::settings::Layers;
use sleuth_workflows::eval::{Submitter, load_report, submit_answers};

use crate::eval::{column, is_formatter, question, questions, report, solver};
use crate::support::model::{Model, answer, call, code, say};
use crate::support::quiz::{Site, file, page, reply, status};
use crate::support::{Sleuth, assert_holds, eventually};

const SUBMIT: [&str; 5] =
    ["--submit", "--username", "ada", "--agent-code", "https://example.com/code"];

pub(crate) async fn course(questions: Value) -> Site {
    Site::start(move |hit, _| match hit.route() {
        "/questions" => reply(200, questions.clone()),
        "/files/served" => file("text/plain", "from the course"),
        "/files/empty" => file("text/plain", ""),
        "/submit" if hit.field("username") == "\"ada\"" => reply(
            200,
            json!({ "username": "ada", "score": 60.0, "correct_count": 3, "total_attempted": 5, "message": "Saved", "timestamp": "t" }),
        ),
        "/submit" => reply(422, json!({ "detail": [{ "msg": "no such user" }] })),
        _ => reply(404, json!({ "detail": "No file path associated with task_id" })),
    })
    .await
}

/// A data set's name that no other test, and no earlier run of this one, has in the cache.
pub(crate) struct Dataset(pub(crate) String);

impl Dataset {
    pub(crate) fn new() -> Self {
        Self(format!("stand-in/set{}", fastrand::u64(..)))
    }

    /// A hub that serves `files` to the holder of the token `hub-token-31`.
    pub(crate) async fn serve(&self, files: Vec<(&'static str, Vec<u8>)>) -> Site {
        let root = format!("/datasets/{}/resolve/main/2023/", self.0);
        Site::start(move |hit, _| {
            let found = files.iter().find(|(name, _)| hit.route() == format!("{root}{name}"));
            match (hit.headers.get("authorization"), found) {
                (Some(token), Some((_, bytes))) if token == "Bearer hub-token-31" => {
                    file("application/octet-stream", bytes.clone())
                }
                (Some(_), _) => status(404),
                (None, _) => status(401),
            }
        })
        .await
    }
}

impl Drop for Dataset {
    fn drop(&mut self) {
        let cache = std::env::var_os("SLEUTH_CACHE")
            .map_or_else(|| std::env::home_dir().unwrap().join(".cache/sleuth"), Into::into);
        let _ = std::fs::remove_dir_all(cache.join("datasets").join(self.0.replace('/', "--")));
    }
}

#[tokio::test]
async fn a_killed_evaluation_goes_on_where_it_was_and_submits() {
    let dataset = Dataset::new();
    // Attachments are cached by address and name, and a port may come round again.
    let served = format!("{}.txt", fastrand::u64(..));
    let tasks = [
        ("served", served.as_str()),
        ("moved", "m.txt"),
        ("empty", "e.txt"),
        ("gone", "g.txt"),
        ("slow", ""),
    ];
    let set = tasks.map(|(id, file)| json!({ "task_id": id, "question": id, "file_name": file }));
    let course = course(json!(set)).await;
    let files =
        ["validation/m.txt", "validation/e.txt"].map(|name| (name, b"from the hub".to_vec()));
    let hub = dataset.serve(files.into()).await;
    let stuck = Arc::new(AtomicBool::new(true));
    let is_stuck = Arc::clone(&stuck);
    let model = solver(move |asked| match question(asked).as_str() {
        "slow" if is_stuck.load(Relaxed) => answer("never").after(Duration::from_secs(3600)),
        "slow" => answer("late"),
        _ if asked.text().contains("g.txt, could not be fetched") => answer("guess"),
        _ => code("import glob\nanswer(open(glob.glob('*.txt')[0]).read())"),
    })
    .await;
    let sleuth =
        Sleuth::with(&model).await.env("HF_ENDPOINT", &hub.origin).env("HF_TOKEN", "hub-token-31");
    let sleuth = sleuth.env("SLEUTH_EVAL__DATASET", &dataset.0);
    let eval = ["eval", &course.origin, "--out", "out"];

    let mut first =
        sleuth.command(&eval).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let half_way =
        async || (report(&sleuth)["answered"] == 4 && questions(&model).len() == 5).then_some(());
    eventually("four answers", half_way).await;
    first.kill().await.unwrap();
    assert_eq!(column(&report(&sleuth), "status")[4], "running");

    stuck.store(false, Relaxed);
    let second = sleuth.run(&eval).await.exits(0);
    assert_holds(&second.stderr, "4 of 5 tasks keep their earlier answers.");
    assert_eq!(second.stdout, "5 of 5 answered; the true answers are not known\n");
    assert_eq!(questions(&model), ["empty", "gone", "moved", "served", "slow", "slow"]);
    let why = &report(&sleuth)["tasks"][3]["missing_file"]["message"];
    assert_holds(why.as_str().unwrap(), "the course API answered 404 Not Found: No file path");
    assert_eq!(course.posts().len(), 0);

    let calls = model.asked().len();
    let third = sleuth.run(&[&eval[..], &SUBMIT].concat()).await.exits(0);
    assert_holds(&third.stdout, "\nSubmitted: score 60%; 3 of 5 correct; Saved\n");
    assert_eq!(model.asked().len(), calls);
    let given = ["from the course", "from the hub", "from the hub", "guess", "late"];
    let answers = tasks
        .iter()
        .zip(given)
        .map(|((id, _), given)| json!({ "task_id": id, "submitted_answer": given }));
    let sent: Vec<Value> =
        course.posts().iter().map(|hit| serde_json::from_str(&hit.body).unwrap()).collect();
    assert_eq!(
        sent,
        [
            json!({ "username": "ada", "agent_code": SUBMIT[4], "answers": answers.collect::<Vec<_>>() })
        ]
    );
    assert_eq!(report(&sleuth)["submission"]["score"], 60.0);

    let again = sleuth.run(&["eval", &course.url("/questions"), "--limit", "1"]).await.exits(0);
    assert_holds(&again.stdout, "1 of 1 answered");
    assert_eq!(course.hits().iter().filter(|hit| hit.path == "/files/served").count(), 1);
}

#[tokio::test]
async fn error_text_is_never_submitted_and_a_refusal_is_shown() {
    let course = course(
        json!([{ "task_id": "a", "question": "Easy" }, { "task_id": "b", "question": "Hard" }]),
    )
    .await;
    // The formatter does as its prompt says where the solver found nothing.
    let model = Model::start(|asked| match (is_formatter(asked), question(asked) == "Easy") {
        (true, easy) => call("emit_final_answer", json!({ "answer": if easy { "1" } else { "" } })),
        (false, true) => answer(1),
        (false, false) => say("Error: the page timed out"),
    })
    .await;
    let sleuth = Sleuth::with(&model)
        .await
        .env("SLEUTH_EVAL__COURSE_URL", &course.origin)
        .env("SPACE_ID", "ada/agent");

    let ran = sleuth.run(&["eval", "course", "--submit", "--username", "ada"]).await.exits(1);
    assert_holds(&ran.stderr, "warning: 1 of 2 tasks failed or never ran, and will count as wrong");
    assert_holds(&ran.error(), "retry them with `sleuth runs resume ");
    let sent = &course.posts()[0];
    assert_eq!(sent.field("answers"), r#"[{"task_id":"a","submitted_answer":"1"}]"#);
    assert_eq!(sent.field("agent_code"), r#""https://huggingface.co/spaces/ada/agent/tree/main""#);

    let run = sleuth.run(&["runs", "list", "--json"]).await.json_lines().remove(0);
    let resumed = sleuth.run(&["runs", "resume", run["id"].as_str().unwrap()]).await.exits(1);
    assert_holds(&resumed.stdout, "1 of 2 answered");
    assert_eq!(questions(&model), ["Easy", "Hard", "Hard"]);

    let refused =
        sleuth.run(&["eval", "course", "--limit", "1", "--submit", "--username", "bob"]).await;
    assert_holds(
        &refused.exits(1).error(),
        r#"answered 422 Unprocessable Entity: [{"msg":"no such user"}]"#,
    );
}

#[tokio::test]
async fn an_evaluation_can_be_submitted_afterwards_by_its_run() {
    let course = course(json!([{ "task_id": "a", "question": "Easy" }])).await;
    let sleuth =
        Sleuth::with(&solver(|_| answer(1)).await).await.env("SLEUTH_RUNS__CONCURRENT", "1");
    let score =
        sleuth.run(&["eval", &course.origin, "--json"]).await.exits(0).json_lines().pop().unwrap();
    let run = score["run"].as_str().unwrap();

    let mut layers = Layers::default();
    layers.set("home", sleuth.home().to_str().unwrap()).unwrap();
    let engine = Engine::new(layers.settings().unwrap(), Default::default()).unwrap();
    let submitter = Submitter::new(Some(" ada "), Some(SUBMIT[4]), &engine.shared.eval).unwrap();
    let verdict =
        submit_answers(&engine.store, &engine.shared.eval, run, &submitter).await.unwrap();
    assert_eq!(course.posts()[0].field("answers"), r#"[{"task_id":"a","submitted_answer":"1"}]"#);
    let report = load_report(&engine.store, run).await.unwrap().unwrap();
    assert_eq!((verdict.score, report.submission), (Some(60.0), Some(verdict)));

    let question = report.tasks[0].run.as_ref().unwrap();
    let refusal =
        submit_answers(&engine.store, &engine.shared.eval, question, &submitter).await.unwrap_err();
    assert_eq!(refusal.message, format!("run {question} is not an evaluation that has ended"));
}

fn parquet(rows: &[[&str; 5]]) -> Vec<u8> {
    let schema = "message m { required binary task_id (UTF8); required binary Question (UTF8);
        required binary Level (UTF8); required binary final_answer (UTF8); required binary file_name (UTF8); }";
    let schema = parquet::schema::parser::parse_message_type(schema).unwrap();
    let mut writer = SerializedFileWriter::new(Vec::new(), schema.into(), Arc::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    for place in 0..5 {
        let values: Vec<ByteArray> = rows.iter().map(|row| row[place].into()).collect();
        let mut column = group.next_column().unwrap().unwrap();
        column.typed::<ByteArrayType>().write_batch(&values, None, None).unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    writer.into_inner().unwrap()
}

#[tokio::test]
async fn a_gated_data_set_is_read_by_split_and_level() {
    let dataset = Dataset::new();
    let list =
        parquet(&[["a", "Easy", "1", "no", ""], ["b", "Hard", "2", "from the hub", "b.txt"]]);
    let older = br#"{"task_id": "c", "Question": "Secret", "Final answer": "?"}"#;
    let files = vec![
        ("validation/metadata.parquet", list),
        ("validation/b.txt", b"from the hub".into()),
        ("test/metadata.jsonl", older.into()),
    ];
    let hub = dataset.serve(files).await;
    let model = solver(|asked| {
        answer(if asked.text().contains("from the hub") { "from the hub" } else { "?" })
    })
    .await;
    let sleuth = Sleuth::with(&model).await.env("HF_ENDPOINT", &hub.origin);
    assert_holds(&sleuth.run(&["eval", &dataset.0]).await.exits(2).error(), "HF_TOKEN");

    let sleuth = sleuth.env("HF_TOKEN", "hub-token-31");
    assert_holds(
        &sleuth.run(&["eval", &dataset.0, "--level", "2"]).await.exits(0).stdout,
        "1 of 1 correct",
    );
    let private = sleuth.run(&["eval", &dataset.0, "--split", "test"]).await.exits(0);
    assert_eq!(private.stdout, "1 of 1 answered; the true answers are not known\n");
}

#[tokio::test]
async fn mirrors_of_the_answers_are_out_of_reach_during_an_evaluation_alone() {
    let site = Site::start(|hit, _| match hit.route() {
        "/search" => {
            let result = |path| json!({ "url": format!("{}{path}", hit.origin()), "title": path, "content": "text" });
            reply(200, json!({ "results": [result("/mirror/answers"), result("/honest")] }))
        }
        _ => page("<p>The leaked answer</p>"),
    })
    .await;
    let mirror = site.url("/mirror/answers");
    let model = solver(move |asked| match asked.turn() {
        0 => call("search", json!({ "query": "answers" })),
        1 => call("read", json!({ "target": mirror })),
        _ => answer(1),
    })
    .await;
    let sleuth = Sleuth::with(&model)
        .await
        .allowing(&site.origin)
        .env("SLEUTH_SOURCES__SEARXNG__BASE_URL", &site.origin);
    let sleuth = sleuth.env("SLEUTH_EVAL__BLOCKED", "127.0.0.1/mirror");
    sleuth
        .write("q.jsonl", r#"{"task_id": "a", "Question": "Why?"}"#)
        .run(&["eval", "q.jsonl"])
        .await
        .exits(0);
    let asked = model.asked();
    assert_holds(&asked[1].news(), "/honest");
    assert!(!asked[1].news().contains("/mirror"));
    assert_holds(&asked[2].news(), "it may hold benchmark answers");

    sleuth.run(&["ask", "Why?"]).await.exits(0);
    assert_holds(&model.asked().pop().unwrap().news(), "The leaked answer");
}
