//! The commands of the guides in docs/, run by a shell as they are written.

use std::path::Path;
use std::process::Stdio;

use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::eval::{lines, solver};
use crate::eval_course::{Dataset, course};
use crate::support::model::{Asked, Model, Reply, answer, call, code};
use crate::support::quiz::Site;
use crate::support::{Ran, SECRET, Sleuth, assert_holds};

/// Each block of commands, so that a new one fails its test until it has a step there.
fn blocks<const N: usize>(guide: &str) -> [&str; N] {
    let blocks = guide.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    blocks.collect::<Vec<_>>().try_into().unwrap()
}

async fn shell(sleuth: &Sleuth, script: &str) -> Ran {
    let programs = Path::new(env!("CARGO_BIN_EXE_sleuth")).parent().unwrap();
    let script = format!("PATH='{}':$PATH\n{script}", programs.display());
    sleuth.run_program("sh", &["-ec", &script]).await.exits(0)
}

/// The arguments of a command that listens.
fn on_a_free_port(command: &str) -> Vec<&str> {
    command.split_whitespace().skip(1).chain(["--port", "0"]).collect()
}

/// Does as a guide says with `sleuth init`: fills in a line of the new `.env`.
fn fill_in(sleuth: &Sleuth, name: &str, value: &str) {
    let file = std::fs::read_to_string(sleuth.path().join(".env")).unwrap();
    let blank = format!("\n{name}=\n");
    assert_holds(&file, &blank);
    sleuth.write(".env", file.replace(&blank, &format!("\n{name}={value}\n")));
}

fn practised(asked: &Asked) -> Reply {
    match asked.text() {
        text if text.contains("the maximum") => code("answer(pd.read_csv('data.csv').value.max())"),
        text if text.contains("the sum of") => code("answer(pd.read_csv('data.csv').value.sum())"),
        _ => answer(8),
    }
}

#[tokio::test]
async fn the_quiz_guide_leads_from_set_up_to_a_solved_chain() {
    let [init, doctor, rehearse, serve, grade, recover, by_hand] =
        blocks(include_str!("../../../../docs/quiz.md"));
    let site = Site::chain(&[("Legs of a spider?", "8"), ("Arms of an octopus?", "8")]).await;
    let model = Model::start(practised).await;
    let sleuth = Sleuth::with(&model).await.without("SECRET");
    let sleuth = sleuth.env("SLEUTH_QUIZ__STUCK_ATTEMPTS", "1");
    let on_site = |block: &str| block.replace("https://quiz.example", &site.origin);

    shell(&sleuth, init).await;
    fill_in(&sleuth, "SECRET", SECRET);
    assert_holds(&shell(&sleuth, doctor).await.stdout, "answers");
    assert_holds(&shell(&sleuth, rehearse).await.stdout, "2 of 2");

    // The first model is wrong, so that the chain stops.
    let mistaken = Model::playing([answer(5)]).await;
    let sleuth = sleuth.using(&mistaken);
    let server = sleuth.serve_with(&on_a_free_port(serve)).await;
    let grade = on_site(grade).replace("http://127.0.0.1:7860", &server.origin);
    let graded = shell(&sleuth, &grade.replace("your-secret", SECRET)).await;
    assert_eq!(graded.stdout, r#"{"status":"ok"}"#);
    let listed = sleuth.run(&["runs", "list"]).await.stdout;
    let id = listed.split_whitespace().next().unwrap();
    sleuth.finished(id).await;
    assert_eq!(site.answers(), ["5"]);

    let sleuth = sleuth.using(&model);
    shell(&sleuth, &recover.replace("RUN", id)).await;
    assert_eq!(site.answers(), ["5", "8", "8"]);
    shell(&sleuth, &on_site(by_hand)).await;
    assert_eq!(site.answers(), ["5", "8", "8", "8", "8", "8"]);
}

#[tokio::test]
async fn the_data_guide_leads_from_a_question_to_a_replay() {
    let [ask, explain, follow_up, again] = blocks(include_str!("../../../../docs/data.md"));
    let model = Model::start(|asked| match asked.news() {
        news if news.contains("each region") => {
            code("answer(df.groupby('region').units.sum().to_dict())")
        }
        news => {
            let load = news.split('`').find(|span| span.starts_with("pd.")).unwrap_or("None");
            code(&format!("df = {load}\nanswer(df.units.sum())"))
        }
    });
    let sleuth = Sleuth::with(&model.await).await;
    sleuth.write("sales/july.csv", "region,units\nNorth,1\nSouth,2\n");
    sleuth.write("sales/august.csv", "region,units\nNorth,10\nSouth,20\n");

    assert_eq!(shell(&sleuth, ask).await.stdout, "33\n3\n");
    assert_holds(&shell(&sleuth, explain).await.stdout, "omputed");
    assert_holds(&shell(&sleuth, follow_up).await.stdout, r#""South":2"#);
    let listed = sleuth.run(&["runs", "list"]).await.stdout;
    let again = again.replace("RUN", listed.split_whitespace().next().unwrap());
    assert_holds(&shell(&sleuth, &again).await.stdout, r#""South":20"#);
    assert_holds(&std::fs::read_to_string(sleuth.path().join("work.py")).unwrap(), "groupby");
}

#[tokio::test]
async fn the_course_guide_leads_to_a_submission_a_comparison_and_a_leaderboard_file() {
    let [init, answering, submit, measure, enter] =
        blocks(include_str!("../../../../docs/course.md"));
    let task = |id, file| json!({ "task_id": id, "question": format!("{id}?"), "file_name": file });
    let course = course(json!([task("a", "a.txt"), task("b", ""), task("c", ""), task("d", "")]));
    let (course, dataset) = (course.await, Dataset::new());
    let set = |truth| {
        let row = json!({ "task_id": "a", "Question": "a?", "Level": 1, "Final answer": truth });
        lines([row]).into_bytes()
    };
    let files = vec![
        ("validation/a.txt", b"from the hub".into()),
        ("validation/metadata.jsonl", set("8")),
        ("test/metadata.jsonl", set("?")),
    ];
    let hub = dataset.serve(files).await;
    let model = solver(|asked| match asked.text() {
        _ if asked.tools().contains(&"verdict") => call("verdict", json!({ "holds": true })),
        text if text.contains("from the hub") => answer("attached"),
        _ => answer(8),
    })
    .await;
    let sleuth = Sleuth::with(&model).await.env("HF_ENDPOINT", &hub.origin);
    let sleuth = sleuth
        .env("SLEUTH_EVAL__DATASET", &dataset.0)
        .env("SLEUTH_EVAL__COURSE_URL", &course.origin);
    let read = |name| std::fs::read_to_string(sleuth.path().join(name)).unwrap();

    shell(&sleuth, init).await;
    fill_in(&sleuth, "HF_TOKEN", "hub-token-31");
    assert_holds(&shell(&sleuth, answering).await.stdout, "4 of 4 answered");
    assert!(read("unit-4/report.csv").lines().next().unwrap().split(',').any(|name| name == "run"));
    assert_eq!((model.asked().len(), course.posts().len()), (4, 0));

    assert_holds(&shell(&sleuth, submit).await.stdout, "Submitted: score 60%");
    assert_holds(&course.posts()[0].body, r#"{"task_id":"a","submitted_answer":"attached"}"#);

    let measured = shell(&sleuth, measure).await.stdout;
    assert_holds(&measured, "1 of 1 correct");
    assert_holds(&measured, "samples");
    shell(&sleuth, enter).await;
    assert_holds(&read("test/answers.jsonl"), r#""model_answer":"8""#);
}

#[tokio::test]
async fn the_guide_to_serving_many_users_solves_each_one_s_chain() {
    let guide = include_str!("../../../../docs/deploy.md");
    let [set_up, serve, practice, post] = blocks(guide.split("## A laptop").next().unwrap());
    let model = Model::start(practised).await;
    let mut sleuth = Sleuth::with(&model).await;

    let exported =
        shell(&sleuth, &format!("{set_up}echo $SECRET $SLEUTH_ADMIN_TOKEN")).await.stdout;
    let (secret, token) = exported.lines().last().unwrap().split_once(' ').unwrap();
    sleuth = sleuth.env("SECRET", secret).env("SLEUTH_ADMIN_TOKEN", token);
    let server = sleuth.serve_with(&on_a_free_port(serve)).await;
    let mut site = sleuth.command(&on_a_free_port(practice));
    let mut site = site.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let entry = BufReader::new(site.stdout.take().unwrap()).lines().next_line().await;
    let entry = entry.unwrap().unwrap();
    let origin = entry.strip_suffix("/quiz").unwrap();

    let post = post.replace("http://127.0.0.1:7860", &server.origin);
    shell(&sleuth, &post.replace("http://127.0.0.1:7861", origin)).await;
    let runs = sleuth.run(&["runs", "list", "--json"]).await.json_lines();
    assert_eq!(runs.len(), 5);
    for run in runs {
        assert_eq!(sleuth.finished(run["id"].as_str().unwrap()).await.correct, 2);
    }
}
