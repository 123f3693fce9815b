//! What a quiz task's first request holds.

use axum::Router;
use axum::routing::{get, post};

use crate::support::model::{Model, answer};
use crate::support::quiz::{SUBMIT_HERE, Site, file, page, right, status};
use crate::support::{Sleuth, assert_holds, host};

#[tokio::test]
async fn paths_in_the_text_are_fetched_and_the_rest_are_listed() {
    let site = Site::start(|hit, _| match hit.route() {
        "/1" => page(&format!(
            "<p>Call <code>GET /api/sales</code>, then visit /secret-page. Hash <code>**/package-lock.json</code> and \
             /logs/*.txt in /usr/bin.</p><p>POST the id to /api/lookup. Use /api/items/{{id}}. Do not open /trap.</p>{SUBMIT_HERE}"
        )),
        "/api/sales" => file("application/json", r#"{"sold": 4711}"#),
        "/secret-page" => page("<p>The word of the day is quokka, as ever.</p>"),
        "/submit" => right(None),
        _ => status(404),
    })
    .await;
    let model = Model::playing([answer(1)]).await;
    Sleuth::with(&model).await.run(&["quiz", &site.url("/1")]).await.exits(0);

    let mut paths: Vec<_> = site.hits().into_iter().map(|hit| hit.path).collect();
    paths.sort();
    assert_eq!(paths, ["/1", "/api/sales", "/secret-page", "/submit", "/usr/bin"]);
    let text = model.asked()[0].text();
    for evidence in ["4711", "quokka", "not fetched: /api/lookup, /api/items/{id}, /trap\n"] {
        assert_holds(&text, evidence);
    }
    assert!(!text.contains("404"), "{text}");
}

#[tokio::test]
async fn what_hangs_is_left_out_and_named_and_undeclared_utf_8_is_read() {
    let html = format!(
        "<p>Is it ≤ 3? See <a href=slow.csv>one</a> and <a href=quick.txt>two</a>.</p><img src=slow.png>{SUBMIT_HERE}"
    );
    let routes = Router::new()
        .route("/1", get(async move || file("text/html", html)))
        .route("/quick.txt", get("a quick file"))
        .route("/submit", post(async || right(None)))
        .route("/slow.csv", get(std::future::pending::<()>))
        .route("/slow.png", get(std::future::pending::<()>));
    let (origin, model) = (host(routes).await, Model::playing([answer(1)]).await);
    // Neither the clock nor the time for one fetch would end the wait before the test gives up.
    let sleuth = Sleuth::with(&model)
        .await
        .env("SLEUTH_QUIZ__DEADLINE_SECONDS", "9000")
        .env("SLEUTH_NETWORK__TIMEOUT_SECONDS", "9000");
    sleuth.run(&["quiz", &format!("{origin}/1")]).await.exits(0);

    for evidence in
        ["Is it ≤ 3?", "a quick file", "slow.csv\nThis could not be read: it has not arrived yet"]
    {
        assert_holds(&model.asked()[0].text(), evidence);
    }
}
