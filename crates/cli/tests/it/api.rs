//! The routes under `/api`.

use std::time::Duration;

use reqwest::Method;
use reqwest::multipart::{Form, Part};
use serde_json::{Value, json};

use crate::api_client::{Exchange, header, page_of};
use crate::support::model::{Model, Reply, answer, code};
use crate::support::quiz::Site;
use crate::support::{Server, Sleuth, assert_holds, eventually};

pub(crate) fn never() -> Reply {
    answer(0).after(Duration::from_secs(3_600))
}

fn with_file(name: &str, content: impl Into<Vec<u8>>) -> Form {
    Form::new()
        .text("question", "What is in it?")
        .part("files", Part::bytes(content.into()).file_name(name.to_owned()))
}

async fn ask(server: &Server, question: &str) -> Value {
    server.post("/api/ask").json(&json!({ "question": question })).value(200).await
}

/// The id and the record of each event.
fn events(stream: &str) -> Vec<(u64, Value)> {
    let field = |name| stream.lines().filter_map(move |line| line.strip_prefix(name));
    field("id: ")
        .zip(field("data: "))
        .map(|(id, data)| (id.parse().unwrap(), serde_json::from_str(data).unwrap()))
        .collect()
}

#[tokio::test]
async fn an_answer_comes_back_by_value_and_its_run_is_listed() {
    let model = Model::playing([code("answer({'n': 2**100, 'x': 5.0})")]).await;
    let sleuth = Sleuth::with(&model).await;
    let server = sleuth.serve().await;
    assert_eq!(server.get("/api/runs").value(200).await, json!([]));

    // As `curl -d` sends it, without saying that it is JSON.
    let text = server.post("/api/ask").body(r#"{"question": "How large?"}"#).text(200).await;
    assert_holds(&text, r#""answer":{"n":1267650600228229401496703205376,"x":5.0}"#);
    let run: Value = serde_json::from_str(&text).unwrap();
    assert_eq!(server.get(&format!("/api{}", page_of(&run))).text(200).await, text);
    assert_eq!(
        server.get("/api/runs").value(200).await,
        json!([{
            "id": run["id"], "kind": "ask", "status": "done", "input": "How large?", "parent": null,
            "created": run["created"], "finished": run["finished"],
            "tasks": 1, "correct": 0, "calls": 1, "input_tokens": 100, "output_tokens": 10,
            "follows": null, "files": [], "cost": null,
            "answer_preview": r#"{"n":1267650600228229401496703205376,"x":5.0}"#,
        }])
    );
    assert_eq!(server.get("/api/runs?offset=1").value(200).await, json!([]));
}

#[tokio::test]
async fn the_answer_of_a_vote_is_the_winners_and_not_the_last_samples() {
    let model = Model::playing([answer(1), answer(2)]).await;
    let sleuth = Sleuth::with(&model).await;
    let printed = sleuth.run(&["ask", "Which?", "--samples", "2"]).await.exits(0).stdout;
    let server = sleuth.serve().await;
    let listed = server.get("/api/runs").value(200).await;
    let run = server.get(&format!("/api{}", page_of(&listed[0]))).value(200).await;
    assert_eq!(json!([printed, run["answer"], run["results"][1]["answer"]]), json!(["1\n", 1, 2]));
}

#[tokio::test]
async fn files_arrive_whole_under_safe_names_and_come_along_when_run_again() {
    let model = Model::playing([code(
        "import os\nanswer({n: os.path.getsize(n) for n in os.listdir() if n.endswith('.bin')})",
    )])
    .await;
    let sleuth = Sleuth::with(&model).await.env("SLEUTH_SERVE__MAX_UPLOAD_MB", "3");
    let server = sleuth.serve().await;

    let form = with_file("../up.bin", vec![0; 2_999_999])
        .part("file", Part::bytes(vec![1]).file_name("up.bin"));
    let run = server.post("/api/ask").multipart(form).value(200).await;
    assert_eq!(run["answer"], json!({ "up.bin": 2_999_999, "up-2.bin": 1 }));
    let again = server.post(&format!("/api{}/again?wait=true", page_of(&run))).value(200).await;
    assert_eq!(again["answer"], run["answer"]);
    assert_ne!(again["id"], run["id"]);

    let form = with_file("a.bin", vec![0; 2_999_999])
        .part("file", Part::bytes(vec![1, 2]).file_name("b.bin"));
    let refused = server.post("/api/ask").multipart(form).value(413).await;
    assert_eq!(refused["detail"], "the upload is larger than 3 MB");
}

#[tokio::test]
async fn a_made_file_is_a_download_unless_its_bytes_are_a_raster_image() {
    let script = "import os, pathlib, PIL.Image\n\
        PIL.Image.new('RGB', (2, 2)).save('real.html', 'PNG')\n\
        open('fake.png', 'w').write('<svg xmlns=\"http://www.w3.org/2000/svg\"/>')\n\
        os.symlink('fake.png', 'link.txt')\n\
        open('é \"1\".html', 'w').write('<b>made</b>')\n\
        answer(pathlib.Path('é \"1\".html'))";
    let model = Model::playing([code(script)]).await;
    let sleuth = Sleuth::with(&model).await;
    let server = sleuth.serve().await;
    let run = ask(&server, "Make files").await;
    let task = format!("/api{}/tasks/1", page_of(&run));

    assert_eq!(server.get(run["file"].as_str().unwrap()).text(200).await, "<b>made</b>");
    for (name, kind, how) in [
        ("%C3%A9%20%221%22.html", "application/octet-stream", "attachment"),
        ("fake.png", "application/octet-stream", "attachment"),
        ("real.html", "image/png", "inline"),
    ] {
        let reply = server.get(&format!("{task}/files/{name}")).reply().await;
        let disposition = format!("{how}; filename=\"{name}\"; filename*=UTF-8''{name}");
        let headers = ["content-type", "content-disposition", "x-content-type-options"]
            .map(|name| header(&reply, name));
        assert_eq!(headers, [kind, &disposition, "nosniff"]);
        assert_holds(header(&reply, "content-security-policy"), "sandbox");
    }
    for path in ["/files/link.txt", "/files/..%2Flock", "/files/absent", "0/files/fake.png"] {
        server.get(&format!("{task}{path}")).value(404).await;
    }
}

#[tokio::test]
async fn the_event_stream_is_live_resumes_and_ends_with_the_run() {
    let model = Model::playing([never(), answer(7)]).await;
    let sleuth = Sleuth::with(&model)
        .await
        .env("SLEUTH_RUNS__CONCURRENT", "1")
        .env("SLEUTH_RUNS__QUEUE", "0");
    let server = sleuth.serve().await;
    let start = || server.post("/api/ask?wait=false").json(&json!({ "question": "Slow?" })).reply();
    let begun = start().await;
    assert_eq!(begun.status(), 202);
    let run = header(&begun, "location");
    let busy = start().await;
    assert_eq!((busy.status().as_u16(), header(&busy, "retry-after")), (429, "5"));

    let mut stream = server.get(&format!("{run}/events")).reply().await;
    assert_eq!(header(&stream, "content-type"), "text/event-stream");
    let mut seen = Vec::new();
    while !String::from_utf8_lossy(&seen).contains("model_request") {
        seen.extend(stream.chunk().await.unwrap().unwrap());
    }
    eventually("the model to be asked", async || model.asked().pop()).await;
    assert_eq!(server.post(&format!("{run}/cancel")).value(200).await["status"], "cancelled");
    seen.extend(stream.bytes().await.unwrap());
    let all = events(str::from_utf8(&seen).unwrap());
    let kinds: Vec<_> =
        all.iter().map(|(id, record)| (*id, record["type"].as_str().unwrap())).collect();
    assert_eq!(
        kinds,
        [(1, "run_started"), (2, "task_started"), (3, "model_request"), (4, "run_finished")]
    );

    let after = |id: &str| server.get(&format!("{run}/events?after=1")).header("last-event-id", id);
    assert_eq!(events(&after("2").text(200).await), all[2..]);
    assert_eq!(events(&after("").text(200).await), all[1..]);
    after("4").text(204).await;
    after("soon").value(400).await;

    let resumed = server.post(&format!("{run}/resume?wait=true")).value(200).await;
    assert_eq!((&resumed["status"], &resumed["answer"]), (&json!("done"), &json!(7)));
    server.post(&format!("{run}/resume")).value(409).await;
}

#[tokio::test]
async fn only_a_local_user_may_name_a_private_host() {
    let (site, model) = (Site::chain(&[("Say 4.", "4")]).await, Model::playing([answer(4)]).await);
    let sleuth = Sleuth::with(&model).await;
    let server = sleuth.serve().await;
    let quiz = || server.post("/api/quiz?wait=true").json(&json!({ "url": site.url("/1") }));
    let question =
        || server.post("/api/ask").json(&json!({ "question": format!("See {}", site.url("/1")) }));

    assert_eq!(
        quiz().header("x-forwarded-for", "203.0.113.9").value(200).await["status"],
        "failed"
    );
    question().header("forwarded", "for=203.0.113.9").value(200).await;
    assert!(site.hits().is_empty());

    question().value(200).await;
    assert_holds(&model.asked().pop().unwrap().text(), "Say 4.");
    let results = &quiz().value(200).await["results"];
    let expected = json!([{
        "task": 1, "input": site.url("/1"), "status": "correct", "answer": 4,
        "file": null, "problem": null, "reason": null, "millis": results[0]["millis"],
    }]);
    assert_eq!(results, &expected);
}

#[tokio::test]
async fn every_mistake_is_told_as_a_detail() {
    let model = Model::playing([answer(1)]).await;
    let sleuth = Sleuth::with(&model).await;
    let server = sleuth.serve().await;
    let ask = || server.post("/api/ask");
    for (request, status, detail) in [
        (ask().body("{"), 400, "EOF while parsing"),
        (ask().json(&json!({ "question": " " })), 400, "the question is empty"),
        (ask().json(&json!({ "query": "Why?" })), 400, "unknown field `query`"),
        (
            ask().multipart(Form::new().text("files", "a.csv")),
            400,
            "the field `files` is not known",
        ),
        (
            ask().header("content-type", "multipart/form-data; boundary=b").body("--b\r\n"),
            400,
            "cannot read the form",
        ),
        (server.post("/api/quiz").json(&json!({ "url": "quiz" })), 400, "not a web address"),
        (server.get("/api/runs?limit=many"), 400, "limit"),
        (server.get("/api/runs/nothing"), 404, "there is no such run"),
        (server.get("/api/runs/nothing/events"), 404, "there is no such run"),
        (server.get("/api/nothing"), 404, "there is nothing at this address"),
        (server.get("/api/ask"), 405, "method not allowed"),
    ] {
        assert_holds(request.value(status).await["detail"].as_str().unwrap(), detail);
    }
    assert_eq!(server.get("/api/runs").value(200).await, json!([]));
}

#[tokio::test]
async fn the_openapi_document_is_open_and_names_routes_that_exist() {
    let model = Model::playing([answer(1)]).await;
    let sleuth = Sleuth::with(&model).await;
    let server = sleuth.serve().await;
    let text = server.stranger(Method::GET, "/openapi.json").text(200).await;
    let document: Value = serde_json::from_str(&text).unwrap();

    for reference in
        text.split(r##""$ref":"#"##).skip(1).map(|rest| rest.split('"').next().unwrap())
    {
        assert!(document.pointer(reference).is_some(), "{reference} leads nowhere");
    }
    let paths = document["paths"].as_object().unwrap();
    for path in
        ["/solve", "/healthz", "/api/ask", "/api/runs", "/api/runs/{id}", "/api/runs/{id}/events"]
    {
        assert!(paths.contains_key(path), "{path} is missing");
    }
    for (path, operations) in paths {
        // A route says which methods it takes when it is sent another.
        let reply = server
            .stranger(Method::PATCH, path)
            .bearer_auth(crate::support::ADMIN_TOKEN)
            .reply()
            .await;
        for method in operations.as_object().unwrap().keys() {
            assert_holds(header(&reply, "allow"), &method.to_uppercase());
        }
    }
}

#[tokio::test]
async fn a_follow_up_has_the_earlier_variables_and_may_add_a_file() {
    let program =
        "answer(n * int(open('b.txt').read()), sources=[{'source': 'b.txt', 'quote': '7'}])";
    let model = Model::playing([code("n = 6; answer(n)"), code(program), never()]).await;
    let sleuth = Sleuth::with(&model).await;
    let server = sleuth.serve().await;
    let follow_up = |run: &Value| server.post(&format!("/api{}/ask", page_of(run)));

    let first = ask(&server, "How many?").await;
    let form = with_file("b.txt", "7").text("explain", "true");
    let second = follow_up(&first).multipart(form).value(200).await;
    assert_eq!([&second["answer"], &second["computed"]], [&json!(42), &json!(true)]);
    let source = json!({ "source": "b.txt", "quote": "7", "page": null, "found": true });
    assert_eq!(second["sources"], json!([source]));

    let more = json!({ "question": "And then?", "wait": false });
    let running = follow_up(&second).json(&more).value(202).await;
    assert_holds(&follow_up(&running).json(&more).text(409).await, "is still running");
    follow_up(&json!({ "id": "none" })).json(&more).text(404).await;
}
