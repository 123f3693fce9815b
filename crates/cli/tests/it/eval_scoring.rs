//! Scorers, sets with several files, groups, cost and the page cache in `sleuth eval`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::json;

use crate::api_client::Exchange;
use crate::cost::PRICES;
use crate::eval::{column, lines, question, questions, report, solver};
use crate::support::model::{answer, call, code, fault, say};
use crate::support::quiz::{Site, page};
use crate::support::{API_KEY, Sleuth, assert_holds};

const EVAL: [&str; 4] = ["eval", "q.jsonl", "--out", "out"];

/// Each question is its own answer.
fn set(pairs: &[(&str, &str)]) -> String {
    lines(
        pairs
            .iter()
            .zip(1..)
            .map(|((answer, truth), id)| json!({ "id": id, "question": answer, "answer": truth })),
    )
}

#[tokio::test]
async fn answers_are_scored_again_without_the_solver() {
    let model = solver(|asked| match question(asked).as_str() {
        "fails" => fault(400, json!({ "error": { "message": "not today" } })),
        given => answer(given),
    })
    .await;
    let sleuth = Sleuth::with(&model).await;
    sleuth.write(
        "q.jsonl",
        set(&[("7.0", "7"), ("2.349", "2.35"), ("b, a", "a, b"), ("101", "100"), ("fails", "1")]),
    );
    sleuth.run(&EVAL).await.exits(1);
    let (calls, settings) = (model.asked().len(), report(&sleuth)["settings"].clone());

    for (flags, score) in [("--scorer=course", 0), ("--tolerance=1%", 4), ("--scorer=tolerant", 3)]
    {
        let ran = sleuth
            .run(&[&EVAL[..], &["--score-only", "--set=temperature=1", flags]].concat())
            .await
            .exits(1);
        assert_holds(&ran.stdout, &format!("{score} of 5 correct"));
        assert_holds(&ran.stdout, "; 1 correct by GAIA's scorer");
        assert_holds(&ran.error(), "1 of 5 tasks have no answer");
        assert_eq!([&report(&sleuth)["score"], &report(&sleuth)["correct"]], [score, 1]);
    }
    assert_eq!(column(&report(&sleuth), "right"), json!([true, true, true, false, false]));
    assert_eq!((model.asked().len(), &report(&sleuth)["settings"]), (calls, &settings));

    for (flags, error) in [
        ("--tolerance 5", "the tolerance cannot be `5`"),
        ("--tolerance 1% --scorer gaia", "only the tolerant scorer takes a tolerance"),
        ("--by topic", "there is no field `topic` to group by"),
        ("--score-only --out new", "holds no answers to score"),
    ] {
        let arguments: Vec<_> = ["eval", "q.jsonl"].into_iter().chain(flags.split(' ')).collect();
        assert_holds(&sleuth.run(&arguments).await.exits(2).error(), error);
    }
}

#[tokio::test]
async fn a_judges_marks_are_labelled_kept_and_retried_where_it_gave_none() {
    let unsure = Arc::new(AtomicBool::new(true));
    let is_unsure = Arc::clone(&unsure);
    let model = solver(move |asked| match asked.text() {
        text if !text.contains("\"true_answer\"") => answer(question(asked)),
        text if text.contains("twelve") => say("The same number.\nVERDICT: right"),
        _ if is_unsure.load(Relaxed) => say("Hard to say."),
        _ => say("Another city.\nVERDICT: wrong"),
    })
    .await;
    let sleuth = Sleuth::with(&model).await.env("SLEUTH_PRICES", PRICES);
    sleuth.write("q.jsonl", set(&[("oslo", "Oslo"), ("twelve", "12"), ("Lima", "Quito")]));
    let judged = [&EVAL[..], &["--scorer", "judge"]].concat();

    let first = sleuth.run(&judged).await.exits(1);
    assert_holds(&first.stdout, "; 1 not marked yet; marked by a judge (model-labelled)");
    assert_holds(
        &first.error(),
        "1 of 3 answers were not marked, the first because the judge gave no verdict",
    );
    assert_eq!(column(&report(&sleuth), "right"), json!([true, true, null]));

    unsure.store(false, Relaxed);
    let calls = model.asked().len();
    sleuth.run(&EVAL).await.exits(0);
    assert_eq!(report(&sleuth)["model_labelled"], false);
    sleuth.run(&judged).await.exits(0);
    assert_eq!(model.asked().len(), calls + 1);
    let report = report(&sleuth);
    assert_eq!(
        json!([
            report["score"],
            report["correct"],
            report["model_labelled"],
            report["cost"],
            report["judge_cost"]["cost"]
        ]),
        json!([2, 1, true, 0.06, 0.04])
    );
    assert_eq!(report["tasks"][2]["judgement"]["reason"], "Another city.");
}

#[tokio::test]
async fn a_table_of_questions_with_several_files_is_grouped_and_written_as_csv() {
    let model = solver(|asked| match question(asked).as_str() {
        "=Formula?" => answer("=SUM(A1)"),
        _ => code("import glob\nanswer(sorted(open(n).read() for n in glob.glob('**/*.txt', recursive=True)))"),
    })
    .await;
    let sleuth = Sleuth::with(&model).await;
    let set = "id,question,answer,files,Answer type\n\
        two,Both?,\"['a', 'b']\",a.txt; b.txt,list\n\
        one,Comma?,c,\"c, d.txt\",list\n\
        none,=Formula?,1,,sum\n";
    sleuth
        .write("questions.csv", set)
        .write("a.txt", "a")
        .write("b.txt", "b")
        .write("c, d.txt", "c");

    let ran = sleuth.run(&["eval", ".", "--out", "out", "--by", "answer_type"]).await.exits(0);
    assert_holds(&ran.stdout, "\nanswer_type list: 2 of 2 correct");
    let report = report(&sleuth);
    assert_eq!(column(&report, "answer"), json!(["a, b", "c", "=SUM(A1)"]));
    assert_eq!(report["by_field"]["answer_type"]["sum"]["score"], 0);
    let table = std::fs::read_to_string(sleuth.path().join("out/report.csv")).unwrap();
    assert_holds(
        &table,
        ",cost,millis,run,Answer type\ntwo,Both?,,\"a.txt, b.txt\",answered,\"a, b\",\"a, b\",true,true,",
    );
    assert_holds(&table, "\nnone,'=Formula?,,,answered,'=SUM(A1),1,false,false,");
}

#[tokio::test]
async fn the_report_records_its_setup_and_marks_forced_answers() {
    let model = solver(|asked| match (question(asked).as_str(), asked.turn()) {
        ("Hard", 0) => call("calculator", json!({ "expression": "1+1" })),
        _ => answer(1),
    })
    .await;
    let sleuth = Sleuth::with(&model)
        .await
        .env("SLEUTH_AGENT__MAX_STEPS", "1")
        .env("SLEUTH_TEMPERATURE", "0.2");
    let sleuth = sleuth.env("SLEUTH_BASE_URL", &model.base_url.replace("//", "//ada:hunter2@"));
    let ran =
        sleuth.write("q.jsonl", set(&[("Easy", "1"), ("Hard", "1")])).run(&EVAL).await.exits(0);

    assert_holds(&ran.stdout, "; 1 answer forced by a limit");
    let report = report(&sleuth);
    assert_eq!(column(&report, "forced"), json!([null, "the step limit of 1"]));
    let settings = &report["settings"];
    assert_eq!(
        json!([
            report["version"],
            report["model"],
            report["cost"],
            settings["temperature"],
            settings["base_url"]
        ]),
        json!([env!("CARGO_PKG_VERSION"), "openai:scripted", null, "0.2", model.base_url])
    );
    for private in [API_KEY, crate::support::SECRET, crate::support::EMAIL] {
        assert!(!report.to_string().contains(private), "{private}");
    }
}

#[tokio::test]
async fn tasks_and_samples_fetch_a_page_once_unless_they_have_posted() {
    let site = Site::start(|_, _| page("<p>The shared page</p>")).await;
    let url = site.url("/page");
    let model = solver(move |asked| match (question(asked) == "Posts", asked.turn()) {
        (true, 0) => call("request", json!({ "url": url, "method": "POST" })),
        (true, 1) | (false, 0) => call("read", json!({ "target": url })),
        _ => answer(if asked.news().contains("The shared page") { "seen" } else { "unseen" }),
    })
    .await;
    let sleuth = Sleuth::with(&model).await.allowing(&site.origin);
    let fetches = || site.hits().len() - site.posts().len();
    sleuth.write("q.jsonl", set(&["A", "B", "C", "D", "E", "F"].map(|text| (text, "seen"))));

    let ran = sleuth.run(&["eval", "q.jsonl", "--samples", "2"]).await.exits(0);
    assert_holds(&ran.stdout, "6 of 6 correct");
    assert_eq!(fetches(), 1);
    sleuth.write("q.jsonl", set(&[("A", "seen"), ("Posts", "seen"), ("B", "seen")]));
    sleuth.run(&["eval", "q.jsonl", "--set", "eval.concurrent=1"]).await.exits(0);
    assert_eq!(fetches(), 1 + 2);
    sleuth.run(&["ask", "A", "--samples", "2"]).await.exits(0);
    assert_eq!(fetches(), 1 + 2 + 1);
}

#[tokio::test]
async fn the_api_starts_an_evaluation() {
    let model = solver(|asked| answer(question(asked))).await;
    let sleuth = Sleuth::with(&model).await.env("SLEUTH_PRICES", PRICES);
    let server =
        sleuth.write("q.jsonl", set(&[("2.349", "2.35"), ("1", "2"), ("3", "3")])).serve().await;

    let body = json!({ "set": "q.jsonl", "limit": 2, "tolerance": 0.01, "by": ["status"] });
    let run = server.post("/api/eval?wait=true").json(&body).value(200).await;
    assert_eq!(
        json!([run["kind"], run["status"], run["correct"], run["cost"]]),
        json!(["eval", "done", 1, 0.04])
    );
    let results = format!("/api/runs/{}/results", run["id"].as_str().unwrap());
    let report = server.get(&format!("{results}/report.json")).value(200).await;
    assert_eq!([&report["correct"], &report["by_field"]["status"]["answered"]["score"]], [0, 1]);
    assert_eq!(server.get(&format!("{results}/report.csv")).text(200).await.lines().count(), 3);

    for (body, error) in [
        (json!({ "set": "q.jsonl", "scorer": "kind" }), "there is no scorer `kind`"),
        (json!({ "set": "q.jsonl", "samples": 0 }), "`samples` must be from 1 to 100"),
        (json!({ "set": "q.jsonl", "out": "x" }), "unknown field `out`"),
        (json!({ "set": "none.csv" }), "there is no file or folder none.csv"),
    ] {
        assert_holds(&server.post("/api/eval").json(&body).text(400).await, error);
    }
    let from_afar = server.post("/api/eval").header("x-forwarded-for", "203.0.113.9").json(&body);
    assert_holds(&from_afar.text(400).await, "only a user at this machine may name a path");
    assert_eq!(questions(&model), ["1", "2.349"]);
}
