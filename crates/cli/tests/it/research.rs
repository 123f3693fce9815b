//! Searching, reading and acting on the web, and the gate that all of it passes.

use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::response::IntoResponse;
use axum::routing::get;
use futures::StreamExt;
use serde_json::json;

use crate::support::model::{Model, answer, call, calls, code};
use crate::support::quiz::{Site, file, page, redirect, reply, status};
use crate::support::{Sleuth, assert_holds, host};

#[tokio::test]
async fn a_question_is_answered_by_search_read_and_compute() {
    let web = Site::start(|hit, _| match hit.route() {
        "/rainfall" => {
            page("<h1>Rainfall</h1><p>The figures are in <a href=mm.csv>this table</a>.</p>")
        }
        "/mm.csv" => file("text/csv", "month;mm\nMay;10,5\nJune;20,25\n"),
        _ => status(404),
    })
    .await;
    let found = web.url("/rainfall");
    let hits = json!({ "results": [{ "url": found, "title": "Rainfall by month", "content": "In millimetres" }] });
    let engine = Site::start(move |hit, _| {
        if hit.route() == "/search" && hit.method == "GET" {
            reply(200, hits.clone())
        } else {
            status(503)
        }
    })
    .await;
    let search = call("search", json!({ "query": "rain & \"snow\"" }));
    let model = Model::playing([
        search.clone(),
        call("read", json!({ "target": found })),
        call("read", json!({ "target": web.url("/mm.csv") })),
        search,
        code("answer(pd.read_csv('mm.csv', sep=';', decimal=',').mm.sum())"),
    ])
    .await;
    let sleuth = Sleuth::with(&model)
        .await
        .allowing(&web.origin)
        .env("SLEUTH_SOURCES__SEARXNG__BASE_URL", &engine.origin);
    assert_eq!(sleuth.run(&["ask", "How much rain fell?"]).await.exits(0).stdout, "30.75\n");

    let asked = model.asked();
    assert_holds(&asked[1].news(), "Rainfall by month");
    assert_holds(&asked[2].news(), &web.url("/mm.csv"));
    assert_holds(&asked[3].news(), "(saved as mm.csv)");
    assert_holds(&asked[4].news(), "You made this same call before");
    assert_eq!(engine.hits().len(), 1, "the repeated search is answered from memory");
    assert_holds(&engine.hits()[0].path, "rain+%26+%22snow%22");
}

#[tokio::test]
async fn long_research_is_asked_to_revise_its_plan() {
    let model = Model::start(|asked| {
        if asked.news().contains("Revise your plan") {
            answer(asked.turn())
        } else {
            call("calculator", json!({ "expression": asked.turn().to_string() }))
        }
    })
    .await;
    assert_eq!(Sleuth::with(&model).await.run(&["ask", "Go"]).await.exits(0).stdout, "5\n");
}

#[tokio::test]
async fn the_browser_logs_in_loads_more_and_shares_its_cookies() {
    let site = Site::start(|hit, _| {
        let signed_in = hit.headers.get("cookie").is_some_and(|cookie| cookie == "pass=granted");
        match (hit.route(), signed_in) {
            ("/login", _) if hit.body == "user=ada&word=s3same" => ([("set-cookie", "pass=granted")], axum::response::Redirect::to("/list")).into_response(),
            ("/login", _) => page("<form method=post><label>User <input name=user></label><label>Word <input name=word type=password></label><button>Sign in</button></form>"),
            ("/list", true) => page("<ul id=l><li>first</ul><button onclick=\"fetch('/more').then(r => r.text()).then(t => l.innerHTML += t)\">Load more</button>"),
            ("/more", true) => file("text/plain", "<li>second-42"),
            ("/private", true) => file("text/plain", "members only"),
            _ => status(401),
        }
    })
    .await;
    let step = |action: &str, target: &str, value: &str| json!({ "action": action, "target": target, "value": value });
    let private = site.url("/private");
    let model = Model::playing([
        call("browse", json!({ "url": site.url("/login"), "actions": [] })),
        call("browse", json!({ "actions": [step("type", "1", "ada"), step("type", "2", "s3same"), step("click", "Sign in", "")] })),
        call("browse", json!({ "actions": [step("click", "Load more", "")] })),
        calls(&[("read", json!({ "target": private })), ("request", json!({ "method": "GET", "url": private }))]),
        answer("done"),
    ])
    .await;
    Sleuth::with(&model).await.allowing(&site.origin).run(&["ask", "Go"]).await.exits(0);

    let asked = model.asked();
    assert_holds(asked[1].news().split("# Controls").nth(1).unwrap(), "Sign in");
    assert!(
        asked[2].news().contains("first") && !asked[2].news().contains("second-42"),
        "{}",
        asked[2].news()
    );
    assert_holds(&asked[3].news(), "second-42");
    assert_eq!(asked[4].news().matches("members only").count(), 2, "{}", asked[4].news());
}

#[tokio::test]
async fn a_server_that_is_not_allowed_gets_no_request_by_any_road() {
    for backend in ["bubblewrap", "landlock"] {
        let barred = Site::start(|_, _| page("reached")).await;
        let target = barred.url("/x");
        let lure = target.clone();
        let allowed = Site::start(move |hit, _| match hit.route() {
            "/away" => redirect(&lure),
            "/script" => page(&format!("<img src={lure}><iframe src={lure}></iframe><script>fetch('{lure}').catch(() => document.body.append('fetch failed'))</script>")),
            _ => file("text/plain", "welcome"),
        })
        .await;
        let port = barred.origin.rsplit(':').next().unwrap();
        let python = |code: String| ("run_code", json!({ "code": code }));
        let model = Model::playing([
            calls(&[
                python(format!("import requests; print(requests.get('{}').text)", allowed.url("/"))),
                ("read", json!({ "target": target })),
                ("request", json!({ "method": "PUT", "url": target })),
                ("read", json!({ "target": allowed.url("/away") })),
                ("browse", json!({ "url": target })),
                python(format!("print(requests.get('{target}').text)")),
                python(format!("print(requests.get('{}').text)", allowed.url("/away"))),
                ("read", json!({ "target": allowed.url("/script") })),
                python(format!("import socket; socket.create_connection(('127.0.0.1', {port}), 5).sendall(b'GET / HTTP/1.0\\r\\n\\r\\n')")),
            ]),
            answer("done"),
        ])
        .await;
        Sleuth::with(&model)
            .await
            .allowing(&allowed.origin)
            .env("SLEUTH_SANDBOX", backend)
            .run(&["ask", "Go"])
            .await
            .exits(0);

        let asked = model.asked();
        let results: Vec<_> = asked[1]
            .messages()
            .iter()
            .filter(|m| m["role"] == "tool")
            .map(|m| m["content"].as_str().unwrap())
            .collect();
        assert_eq!(results[0], "welcome");
        results[1..7].iter().for_each(|result| assert_holds(result, "SLEUTH_NETWORK__ALLOW"));
        assert_holds(results[7], "fetch failed");
        assert_holds(results[8], "Error");
        assert_eq!(barred.hits().len(), 0, "{backend}");
    }
}

#[tokio::test]
async fn offline_closes_the_gate_and_offers_no_tool_that_needs_it() {
    let site = Site::start(|_, _| page("reached")).await;
    let model = Model::playing([
        code(&format!("import requests; print(requests.get('{}').text)", site.origin)),
        answer(1),
    ])
    .await;
    let sleuth = Sleuth::with(&model).await.env("SLEUTH_NETWORK__OFFLINE", "true");
    sleuth.run(&["ask", &format!("What is at {}?", site.origin)]).await.exits(0);

    let asked = model.asked();
    assert_eq!(asked[0].tools(), ["run_code", "read", "calculator", "answer", "cannot_answer"]);
    asked.iter().for_each(|request| assert_holds(&request.news(), "SLEUTH_NETWORK__OFFLINE"));
    assert_eq!(site.hits().len(), 0);
}

#[tokio::test]
async fn an_endless_or_dripping_reply_ends_at_its_limit() {
    let stream = |bytes: usize, pause: u64| {
        let chunk = move |()| async move {
            tokio::time::sleep(Duration::from_millis(pause)).await;
            Ok::<_, std::io::Error>(vec![b'x'; bytes])
        };
        get(move || std::future::ready(Body::from_stream(futures::stream::repeat(()).then(chunk))))
    };
    let origin =
        host(Router::new().route("/endless", stream(100_000, 0)).route("/drip", stream(1, 200)))
            .await;

    let sleuth = Sleuth::bare().await.env("SLEUTH_NETWORK__MAX_DOWNLOAD_MB", "1");
    assert_holds(
        &sleuth.run(&["read", &format!("{origin}/endless")]).await.exits(2).error(),
        "1 MB",
    );
    let sleuth = sleuth.env("SLEUTH_NETWORK__TIMEOUT_SECONDS", "2");
    assert_holds(
        &sleuth.run(&["read", &format!("{origin}/drip")]).await.exits(2).error(),
        "did not finish its reply within 2.0 s",
    );
}

#[tokio::test]
async fn a_dead_link_and_a_date_are_looked_up_in_the_archive() {
    let site = Site::start(|hit, _| {
        if hit.route() == "/live" { page("<p>Today's words</p>") } else { status(404) }
    })
    .await;
    let archive = Site::start(|hit, _| match hit.route() {
        "/cdx/search/cdx" => {
            let asked = url::Url::parse(&format!("{}{}", hit.origin(), hit.path)).unwrap();
            let page = asked.query_pairs().find(|(name, _)| name == "url").unwrap().1.into_owned();
            reply(200, json!([["timestamp", "original"], ["20200301000000", page]]))
        }
        path => (
            [("memento-datetime", "Sun, 01 Mar 2020 00:00:00 GMT")],
            page(&format!("<p>Old words of {}</p>", path.rsplit('/').next().unwrap())),
        )
            .into_response(),
    })
    .await;
    let reads = calls(&[
        ("read", json!({ "target": site.url("/gone") })),
        ("read", json!({ "target": site.url("/live"), "as_of": "2020" })),
    ]);
    let model = Model::playing([reads, answer(1)]).await;
    let sleuth = Sleuth::with(&model)
        .await
        .allowing(&site.origin)
        .env("SLEUTH_SOURCES__WAYBACK__BASE_URL", &archive.origin);
    sleuth.run(&["ask", "Go"]).await.exits(0);

    for wanted in ["Old words of gone", "HTTP 404", "Old words of live"] {
        assert_holds(&model.asked()[1].news(), wanted);
    }
    assert!(archive.hits().iter().any(|hit| hit.path.contains("to=20201231")));
}
