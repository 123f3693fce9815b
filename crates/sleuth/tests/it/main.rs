//! The library against a scripted model and a grader on loopback, with real Python.
#![cfg(test)]

#[allow(dead_code)]
#[path = "../../../cli/tests/it/postgres/server.rs"]
mod postgres;

use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};
use sleuth::{Builder, Sleuth};
use tempfile::TempDir;

/// `script` gets the last message, and gives a tool's name and arguments. Returns the origin too.
async fn scripted(home: &TempDir, script: fn(&Value) -> (&str, Value)) -> (Builder, String) {
    let chat = async move |Json(request): Json<Value>| {
        let (name, arguments) = script(request["messages"].as_array().unwrap().last().unwrap());
        let function = json!({ "name": name, "arguments": arguments.to_string() });
        let calls = json!([{ "id": "call", "type": "function", "function": function }]);
        Json(json!({ "choices": [{ "message": { "role": "assistant", "tool_calls": calls } }] }))
    };
    let page = axum::response::Html("<p>What is 6 times 7? Post your answer to /submit.</p>");
    let grade = async |Json(body): Json<Value>| Json(json!({ "correct": body["answer"] == 42 }));
    let routes = Router::new()
        .route("/v1/chat/completions", post(chat))
        .route("/quiz", get(page))
        .route("/submit", post(grade));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(axum::serve(listener, routes).into_future());
    let builder = Sleuth::builder()
        .allow_parsing_in_process()
        .set("home", home.path().display())
        .set("model", "openai:scripted")
        .set("base_url", format!("http://{address}/v1"))
        .set("api_key", "model-key-93ab51")
        .set("fallback_models", "none")
        .set("recall.examples", 0)
        .set("network.allow", address);
    (builder, format!("http://{address}"))
}

fn object() -> Value {
    json!({ "type": "object", "properties": { "item": { "type": "string" } } })
}

#[tokio::test]
async fn a_custom_tool_gets_its_arguments_and_its_errors_go_to_the_model() {
    let home = TempDir::new().unwrap();
    let (builder, _) = scripted(&home, |last| match last["content"].as_str() {
        _ if last["role"] == "user" => ("stock", json!({ "item": "screw" })),
        Some(text) if text.contains("only bolts") => ("stock", json!({ "item": "bolt" })),
        text => ("answer", json!({ "value": [text] })),
    })
    .await;
    let stock = async |arguments: Value| match arguments["item"].as_str() {
        Some("bolt") => Ok("1200 bolts".into()),
        _ => Err("we have only bolts".into()),
    };
    let sleuth = builder.tool("stock", "Counts an item.", object(), stock).build().unwrap();

    // Spawning also shows that the future is `Send`.
    let answer = tokio::spawn(async move { sleuth.ask("How many?").await }).await.unwrap().unwrap();
    assert_eq!(answer.value::<Vec<String>>().unwrap(), ["1200 bolts"]);
    assert!(answer.value::<u32>().is_err());
}

#[tokio::test]
async fn answers_about_files_come_by_value() {
    let home = TempDir::new().unwrap();
    let (builder, _) = scripted(&home, |last| {
        let code = match last.to_string().contains("Raise") {
            true => "answer(int(open('n.txt').read()) ** 100)",
            false => "import pathlib; p = pathlib.Path('a.txt'); p.write_text('made'); answer(p)",
        };
        ("run_code", json!({ "code": code }))
    })
    .await;
    let (sleuth, file) = (builder.build().unwrap(), home.path().join("n.txt"));
    std::fs::write(&file, "2").unwrap();

    let answer = sleuth.ask_about("Raise it to the 100th power.", [&file]).await.unwrap();
    assert_eq!(answer.json(), "1267650600228229401496703205376");
    assert_eq!((answer.value::<u128>().unwrap(), answer.file()), (1 << 100, None));

    let answer = sleuth.ask("Make a file.").await.unwrap();
    assert_eq!(std::fs::read_to_string(answer.file().unwrap()).unwrap(), "made");

    let error = sleuth.ask_about("And this?", ["missing.csv"]).await.unwrap_err();
    assert!(error.to_string().starts_with("cannot read missing.csv"), "{error}");
    sleuth.close().await;
}

#[tokio::test]
async fn a_quiz_is_solved_and_scored() {
    let home = TempDir::new().unwrap();
    let (builder, origin) = scripted(&home, |_| ("answer", json!({ "value": 42 }))).await;
    let sleuth = builder.set("email", "a@example.com").set("secret", "quiz-7c1e").build().unwrap();
    let score = sleuth.quiz(&format!("{origin}/quiz")).await.unwrap();
    assert_eq!((score.tasks, score.correct), (1, 1));
    sleuth.close().await;
}

#[test]
fn mistakes_are_refused_with_their_remedy() {
    let hint = |builder: Builder| {
        builder.build().unwrap_err().to_string().split_once("hint: ").unwrap().1.to_owned()
    };
    let allowed = || Sleuth::builder().allow_parsing_in_process();
    let tool = |name, schema| allowed().tool(name, "", schema, async |_| Ok(String::new()));

    assert!(hint(Sleuth::builder()).starts_with("call sleuth::run_worker_if_asked()"));
    assert_eq!(hint(allowed().set("modle", "x")), "did you mean model?");
    assert!(hint(tool("my tool", object())).starts_with("name it with a letter"));
    assert_eq!(hint(tool("read", object())), "give it a name that no other tool has");
    assert!(hint(tool("stock", json!({}))).starts_with("give its parameters as"));
}

#[tokio::test]
async fn a_follow_up_has_the_earlier_variables_and_is_explained() {
    let home = TempDir::new().unwrap();
    let (builder, _) = scripted(&home, |last| {
        let is_follow_up = last.to_string().contains("Double it");
        let code =
            if is_follow_up { "answer(n * 2, 'Took it twice.')" } else { "n = 3 * 7; answer(n)" };
        ("run_code", json!({ "code": code }))
    })
    .await;
    let sleuth = builder.explain().build().unwrap();
    let first = sleuth.ask("Three sevens?").await.unwrap();
    let second = sleuth.follow_up(first.run_id(), "Double it", [""; 0]).await.unwrap();
    assert_eq!(second.json(), "42");
    assert_eq!(second.explanation(), "Method: Took it twice.\n\nThe answer was computed by code.");
}

#[tokio::test]
async fn a_database_stays_attached_for_a_follow_up() {
    let (home, postgres) = (TempDir::new().unwrap(), postgres::Postgres::start());
    const COUNT: &str = "answer(len(sql('table orders')))";
    let (builder, _) = scripted(&home, |_| ("run_code", json!({ "code": COUNT }))).await;
    let sleuth = builder.build().unwrap();
    let first = sleuth.ask_about("How many?", [postgres.url()]).await.unwrap();
    postgres.sql("delete from orders where id = 1");
    let second = sleuth.follow_up(first.run_id(), "And now?", [""; 0]).await.unwrap();
    assert_eq!([first.to_string(), second.to_string()], ["3", "2"]);
}
