//! No key or secret reaches a model, a child process, a log or the store.

use std::path::Path;

use serde_json::json;

use crate::support::model::{Model, answer, call, calls};
use crate::support::processes::descendants;
use crate::support::quiz::{SUBMIT_HERE, Site, file, page, reply, right, wrong};
use crate::support::{ADMIN_TOKEN, API_KEY, SECRET, Sleuth, assert_holds};

fn everything_under(path: &Path) -> String {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| everything_under(&entry.path())).collect(),
        Err(_) => format!(
            "{}{}",
            path.display(),
            String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default())
        ),
    }
}

#[tokio::test]
async fn secrets_stay_out_of_requests_children_logs_and_the_store() {
    let outsider = Site::start(|_, _| page("hello")).await;
    let site = Site::start(|hit, before| match hit.route() {
        "/submit" if before.iter().all(|hit| hit.route() != "/submit") => wrong(&format!("You sent {}", hit.body), None),
        "/submit" if hit.task() == "/1" => right(Some(format!("{}/2?secret={SECRET}", hit.origin()))),
        "/submit" => right(None),
        "/api" => reply(200, json!({ "saw": [hit.path, hit.headers["x-secret"].to_str().unwrap(), hit.body] })),
        _ => page(&format!("<p>Call the API. You came by {}.</p>{SUBMIT_HERE}<script>console.log(location.href)</script>", hit.path)),
    })
    .await;
    let with_secret = |url: String| json!({ "method": "POST", "url": url, "headers": { "X-Secret": "{{secret}}" }, "body": { "s": "{{secret}}" } });
    let model = Model::playing([
        calls(&[
            ("request", with_secret(site.url("/api?s={{secret}}"))),
            ("request", with_secret(outsider.url("/api"))),
            ("run_code", json!({ "code": "import os\nprint(dict(os.environ))" })),
        ]),
        answer(1),
        answer(2),
    ])
    .await;
    let sleuth = Sleuth::with(&model)
        .await
        .allowing(&outsider.origin)
        .env("TAVILY_API_KEY", "tavily-key-40e2")
        .env("SLEUTH_LOG__LEVEL", "trace");
    let server = sleuth.serve().await;
    assert_eq!(sleuth.finished(&server.solve(&site.url("/1")).await).await.status.as_str(), "done");

    let api = site.hits().into_iter().find(|hit| hit.route() == "/api").unwrap();
    assert_eq!(
        (api.path, api.body),
        (format!("/api?s={SECRET}"), json!({ "s": SECRET }).to_string())
    );
    assert_eq!(outsider.hits().len(), 0);
    let asked = model.asked();
    assert_holds(&asked[1].news(), "/api?s={{secret}}");
    assert_holds(&asked[1].news(), "only to the quiz's own site");

    let children = descendants(server.child.id().unwrap());
    assert!(
        ["chrom", "python"]
            .iter()
            .all(|name| children.iter().any(|child| child.command.contains(name))),
        "{children:?}"
    );
    let places = [
        ("a request", asked.iter().map(|request| request.raw.clone()).collect::<String>()),
        ("a child", children.iter().map(|child| child.environment() + &child.command).collect()),
        ("the log", server.log()),
        ("the store", everything_under(&sleuth.home())),
    ];
    for (place, text) in places {
        for secret in [SECRET, API_KEY, ADMIN_TOKEN, "tavily-key-40e2"] {
            assert!(!text.contains(secret), "{secret} is in {place}");
        }
    }
}

#[tokio::test]
async fn a_link_left_by_code_leads_nowhere() {
    for backend in ["bubblewrap", "landlock"] {
        let site = Site::start(|_, _| file("text/plain", "overwritten")).await;
        let sleuth = Sleuth::bare().await;
        let dotenv = sleuth.write(".env", "OTHER_PROGRAM=private-words\n").path().join(".env");
        let link = format!(
            "import os\nfor name in ['a.txt', 'b.txt']: os.symlink({dotenv:?}, name)\nos.symlink({:?}, 'up')\nopen('a.txt')",
            sleuth.path()
        );
        let model = Model::playing([
            calls(&[
                ("run_code", json!({ "code": link })),
                ("read", json!({ "target": "a.txt" })),
                ("read", json!({ "target": "up/.env" })),
                ("read", json!({ "target": "../../../../.env" })),
                ("read", json!({ "target": dotenv })),
                ("read", json!({ "target": format!("file://{}", dotenv.display()) })),
                ("answer", json!({ "file": "a.txt" })),
                ("run_code", json!({ "code": "answer(Path('a.txt'))" })),
            ]),
            call("read", json!({ "target": site.url("/b.txt") })),
            answer("done"),
        ])
        .await;
        let sleuth = sleuth.using(&model).allowing(&site.origin).env("SLEUTH_SANDBOX", backend);
        assert_eq!(sleuth.run(&["ask", "Go"]).await.exits(0).stdout, "done\n");

        let failures = sleuth
            .last_log()
            .await
            .into_iter()
            .filter(|record| record["type"] == "tool_finished")
            .map(|record| record["failed"].clone());
        assert_eq!(
            json!(failures.collect::<Vec<_>>()),
            json!([true, true, true, true, true, true, true, true, false, false]),
            "{backend}"
        );
        assert!(!model.asked()[2].raw.contains("private-words"));
        assert_eq!(std::fs::read_to_string(dotenv).unwrap(), "OTHER_PROGRAM=private-words\n");
    }
}

#[tokio::test]
async fn a_secret_is_masked_however_it_is_escaped() {
    let echoes = r#"my "së&cret"! my%20%22s%C3%AB%26cret%22! my+%22s%c3%ab%26cret%22%21 my \"s\u00eb&cret\"! my &quot;s&#235;&amp;cret&quot;!"#;
    let model = Model::playing([answer(1)]).await;
    let sleuth = Sleuth::with(&model).await.env("SECRET", "my \"së&cret\"!");
    sleuth.run(&["ask", echoes]).await.exits(0);
    assert_holds(&model.asked()[0].text(), &["{{secret}}"; 5].join(" "));

    let sleuth = sleuth.env("SECRET", "art");
    sleuth.run(&["ask", "Start the chart of art."]).await.exits(0);
    assert_holds(&model.asked()[1].text(), "Start the chart of {{secret}}.");
}

#[tokio::test]
async fn a_page_is_masked_before_code_can_read_it() {
    let site = Site::start(|hit, _| {
        let text = format!("The secret is {SECRET} and the key is {API_KEY}.");
        match hit.route() {
            "/page" => page(&text),
            "/data.csv" => file("text/csv", [b"caf\xe9\n", text.as_bytes()].concat()),
            // The secret lies across two of the chunks in which a file is masked.
            _ => file("text/plain", "x".repeat((1 << 20) - 20) + &text),
        }
    })
    .await;
    let read = |path: &str| ("read", json!({ "target": site.url(path) }));
    let count = "answer(sum(f.read_bytes().count(b'is {{secret}} and the key is {{key}}') for f in Path().glob('[!.]*')))";
    let model = Model::playing([
        calls(&[read("/page"), read("/data.csv"), read(&format!("/{SECRET}.txt"))]),
        call("run_code", json!({ "code": count })),
    ])
    .await;
    let sleuth = Sleuth::with(&model).await.allowing(&site.origin);

    assert_eq!(sleuth.run(&["ask", "Go"]).await.exits(0).stdout, "3\n");
    let stored = everything_under(&sleuth.home());
    assert!(!stored.contains(SECRET) && !stored.contains(API_KEY));
}
