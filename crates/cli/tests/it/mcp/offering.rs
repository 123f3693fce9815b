use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

use super::{script, sdk_python};
use crate::support::model::{Model, answer, code};
use crate::support::quiz::{Site, reply};
use crate::support::{SECRET, Sleuth, assert_holds, eventually};

#[tokio::test]
async fn the_official_client_lists_and_calls_the_tools() {
    let model =
        Model::playing([code("import pandas; answer(pandas.read_csv('a.csv').n.sum())")]).await;
    let hit = json!({ "title": "Wombat", "url": "https://example.com/w", "content": "A digger" });
    let engine = Site::start(move |_, _| reply(200, json!({ "results": [hit] }))).await;
    let sleuth = Sleuth::with(&model).await.env("SLEUTH_LOG__LEVEL", "trace");
    let sleuth = sleuth.env("SLEUTH_SOURCES__SEARXNG__BASE_URL", &engine.origin);
    sleuth.write("a.csv", "n\n20\n22\n").write("note.txt", format!("It is {SECRET}."));
    let (table, note) = (sleuth.path().join("a.csv"), sleuth.path().join("note.txt"));
    let last_line = json!({ "code": "print(open('a.csv').read().split()[-1])", "files": [table] });
    let calls = json!([
        ["ask", { "question": "What is the sum?", "files": [table] }],
        ["read", { "target": note }],
        ["search", { "query": "wombat" }],
        ["run_code", last_line],
        ["overwrite", { "path": table, "text": "n\n7\n" }],
        ["run_code", last_line],
        ["run_code", { "code": "import matplotlib.pyplot as p; p.plot([1]); p.show(); x = 6" }],
        ["run_code", { "code": "x * 7" }],
        ["run_code", { "code": "1 / 0" }],
        ["ask", { "question": "And this?", "files": [sleuth.path()] }],
    ]);

    let client = [&script("client.py"), env!("CARGO_BIN_EXE_sleuth"), &calls.to_string()];
    let lines = sleuth.run_program(&sdk_python(), &client).await.exits(0).json_lines();
    let [tools, ask, read, search, before, after, plot, state, error, folder] = &lines[..] else {
        panic!("{lines:?}")
    };
    let text = |result: &Value| result["content"][0].as_str().unwrap().to_owned();
    let names: Vec<_> = tools.as_object().unwrap().keys().collect();
    assert_eq!(names, ["ask", "run_code", "read", "search"]);
    assert_eq!(tools["run_code"], json!(["code", "files"]));
    assert_eq!(*ask, json!({ "failed": false, "content": ["42"], "progress": true }));
    assert_eq!(text(read).trim_end(), "# note.txt\nIt is {{secret}}.");
    assert_holds(&text(search), "https://example.com/w");
    assert_eq!([text(before), text(after), text(state)], ["22", "7", "42"]);
    assert_eq!(plot["content"][1], "image/png");
    assert_eq!([&error["failed"], &folder["failed"]], [true, true]);
    assert_holds(&text(error), "ZeroDivisionError");
    assert_holds(&text(folder), "is not a regular file");
}

#[tokio::test]
async fn a_question_is_followed_up_and_explained() {
    let model = Model::playing([
        code("n = 6; answer(n)"),
        code("answer(n * 7, explanation='Times seven.')"),
    ])
    .await;
    let sleuth = Sleuth::with(&model).await;
    let calls = json!([
        ["ask", { "question": "And then?", "follow_up": "last" }],
        ["ask", { "question": "How many?" }],
        ["ask", { "question": "And in a week?", "follow_up": "last", "explain": true }],
    ]);
    let client = [&script("client.py"), env!("CARGO_BIN_EXE_sleuth"), &calls.to_string()];
    let lines = sleuth.run_program(&sdk_python(), &client).await.exits(0).json_lines();
    assert_holds(&lines[1].to_string(), "there is no earlier question to follow up");
    assert_eq!(lines[2]["content"], json!(["6"]));
    let explained = "Method: Times seven.\n\nThe answer was computed by code.";
    assert_eq!(lines[3]["content"], json!(["42", explained]));
}

#[tokio::test]
async fn a_cancelled_question_ends_its_run_and_only_the_protocol_is_printed() {
    let model = Model::playing([answer(1).after(Duration::from_secs(3600))]).await;
    let sleuth = Sleuth::with(&model).await.env("SLEUTH_LOG__LEVEL", "trace");
    let mut command = sleuth.command(&["mcp"]);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut server = command.spawn().unwrap();
    let mut input = server.stdin.take().unwrap();
    let mut send = async |mut message: Value| {
        message["jsonrpc"] = "2.0".into();
        input.write_all(format!("{message}\n").as_bytes()).await.unwrap();
    };
    let client = json!({ "name": "test", "version": "1" });
    let hello =
        json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client });
    let ask = json!({ "name": "ask", "arguments": { "question": "Well?" } });
    send(json!({ "id": 1, "method": "initialize", "params": hello })).await;
    send(json!({ "method": "notifications/initialized" })).await;
    send(json!({ "id": 2, "method": "tools/call", "params": ask })).await;
    eventually("the model to be asked", async || model.asked().pop()).await;
    send(json!({ "method": "notifications/cancelled", "params": { "requestId": 2 } })).await;

    let runs = sleuth.run(&["runs", "list", "--json"]).await.json_lines();
    assert_eq!(sleuth.finished(runs[0]["id"].as_str().unwrap()).await.status.as_str(), "cancelled");
    drop(input);
    let ended = server.wait_with_output().await.unwrap();
    assert_eq!(ended.status.code(), Some(0));
    let printed = String::from_utf8(ended.stdout).unwrap();
    assert_holds(&printed, r#""name":"sleuth""#);
    for line in printed.lines() {
        assert_eq!(serde_json::from_str::<Value>(line).unwrap()["jsonrpc"], "2.0");
    }
}
