//! Sessions, and forms that are refused, in a real browser.

use reqwest::Method;
use serde_json::json;

use crate::api::never;
use crate::api_client::{Exchange, cookie, page_of};
use crate::support::model::{Model, answer};
use crate::support::{ADMIN_TOKEN, PATIENCE, Sleuth, assert_holds};
use crate::web_browser::Browser;
use crate::web_restart::RestartableServer;

const FILLED_IN: &str =
    "[document.forms.ask.question.value, document.querySelector('[name=files]').files.length]";

#[tokio::test]
async fn signing_out_ends_the_other_window_which_keeps_its_question_and_file() {
    let model = Model::playing([answer(1)]).await;
    let sleuth = Sleuth::with(&model).await;
    let server = sleuth.write("big.txt", "word\n".repeat(2_000_000)).serve().await;
    let mut browser = Browser::signed_in(&server).await;
    browser.fill("[name=question]", "Typed before").await;
    browser.choose_file("[name=files]", &sleuth.path().join("big.txt")).await;

    let first = browser.new_window().await;
    browser.open(&server.origin).await;
    browser.press("Sign out").await;
    browser.wait_for("h1", "Sign in").await;
    server.post("/api/ask").json(&json!({ "question": "Private" })).value(200).await;
    let second = browser.switch_to(first);
    browser.wait_for("#signed-out", "You are signed out").await;
    browser.wait_for("#runs", "No runs here yet").await;
    browser.press("Ask").await;
    browser.wait_for("#ask .refusal", "You are signed out").await;
    assert_eq!(browser.eval(FILLED_IN).await, json!(["Typed before", 1]));

    let first = browser.switch_to(second);
    browser.fill("[name=token]", ADMIN_TOKEN).await;
    browser.press("Sign in").await;
    browser.wait_for("#runs", "Private").await;
    browser.switch_to(first);
    browser.wait_for("#runs", "Private").await;
    browser.press("Ask").await;
    browser.wait_for(".files", "big.txt 10 MB").await;
}

#[tokio::test]
async fn a_stream_of_the_api_ends_with_its_session_and_a_new_token_ends_every_session() {
    let sleuth = Sleuth::with(&Model::playing([never()]).await).await;
    let server = sleuth.serve().await;
    let sign_in = async || {
        cookie(
            &server.stranger(Method::POST, "/login").form(&[("token", ADMIN_TOKEN)]).reply().await,
        )
    };
    let (leaving, staying) = (sign_in().await, sign_in().await);
    let run =
        server.post("/api/ask?wait=false").json(&json!({ "question": "Slow?" })).value(202).await;

    let stream = server
        .stranger(Method::GET, &format!("/api{}/events", page_of(&run)))
        .header("cookie", &leaving)
        .reply()
        .await;
    assert_eq!(stream.status(), 200);
    server.stranger(Method::POST, "/logout").header("cookie", &leaving).text(303).await;
    tokio::time::timeout(PATIENCE, stream.text()).await.unwrap().unwrap();

    server.stranger(Method::GET, "/api/runs").header("cookie", &staying).text(200).await;
    drop(server);
    let sleuth = sleuth.env("SLEUTH_ADMIN_TOKEN", "another-token");
    sleuth
        .serve()
        .await
        .stranger(Method::GET, "/api/runs")
        .header("cookie", &staying)
        .text(401)
        .await;
}

#[tokio::test]
async fn an_open_page_outlasts_a_restart_though_the_token_is_made_up() {
    let sleuth =
        Sleuth::with(&Model::playing([answer(1)]).await).await.without("SLEUTH_ADMIN_TOKEN");
    let mut site = RestartableServer::start(&sleuth).await;
    let token =
        site.server.log().lines().find_map(|line| line.split_once("/login#")).unwrap().1.to_owned();
    let (home, link) = (format!("{}/", site.origin), format!("{}/login#{token}", site.origin));
    let mut browser = Browser::start().await;

    // First in a tab that is at the sign-in already, and then when signed in.
    browser.open(&home).await;
    for _ in 0..2 {
        browser.open(&link).await;
        browser.wait_for("#ask", "Ask a question").await;
        assert_eq!(browser.eval("location.href").await, home);
    }

    site.kill().await;
    browser.wait_for("#offline", "connection to Sleuth is lost").await;
    browser.fill("[name=question]", "Typed meanwhile").await;
    browser.press("Ask").await;
    browser.wait_for("#ask .refusal", "could not be reached").await;
    site.restart(&sleuth).await;
    sleuth.run(&["ask", "From the terminal"]).await.exits(0);
    browser.wait_for("#runs", "From the terminal").await;
    assert_eq!(browser.texts("#offline, #signed-out").await, [""; 0]);
    browser.press("Ask").await;
    browser.wait_for("h1", "Typed meanwhile").await;
}

#[tokio::test]
async fn a_refused_form_keeps_its_file_and_without_scripts_gets_a_page() {
    let sleuth = Sleuth::with(&Model::playing([answer(1)]).await)
        .await
        .env("SLEUTH_SERVE__MAX_UPLOAD_MB", "1");
    let server =
        sleuth.write("small.txt", "a").write("big.txt", vec![b'a'; 30_000_000]).serve().await;
    let mut browser = Browser::signed_in(&server).await;

    browser.fill("[name=question]", " ").await;
    browser.choose_file("[name=files]", &sleuth.path().join("small.txt")).await;
    browser.press("Ask").await;
    browser.wait_for("#ask .refusal", "The question is empty").await;
    assert_eq!(browser.eval(FILLED_IN).await, json!([" ", 1]));

    browser.allow_scripts(false).await;
    browser.open(&server.origin).await;
    browser.fill("[name=question]", "Kept?").await;
    browser.choose_file("[name=files]", &sleuth.path().join("big.txt")).await;
    browser.press("Ask").await;
    browser.wait_for("#ask .refusal", "larger than 1 MB").await;
    assert_eq!(browser.eval(FILLED_IN).await[0], "Kept?");

    browser.choose_file("[name=files]", &sleuth.path().join("big.txt")).await;
    browser.call("Network.clearBrowserCookies", json!({})).await;
    browser.press("Ask").await;
    browser.until("location.pathname == '/login'").await;
    assert_holds(&browser.texts("h1").await[0], "Sign in");
}
