//! The pages, in a real browser.

use axum::extract::Request;
use axum::response::IntoResponse;
use serde_json::json;

use crate::api::never;
use crate::api_client::{Exchange, header, page_of};
use crate::support::model::{Model, answer, code};
use crate::support::quiz::{SUBMIT_HERE, Site, page, right, wrong};
use crate::support::{ADMIN_TOKEN, Sleuth, assert_holds, host};
use crate::web_browser::Browser;

/// If any page took this for markup, it would have an `<x-mark>` element.
pub(crate) const MARKUP: &str = "<x-mark a='1'>&amp;";

pub(crate) async fn assert_all_is_text(browser: &mut Browser) {
    assert_eq!(browser.eval("document.querySelectorAll('x-mark').length").await, 0);
    assert_eq!(browser.complaints, [""; 0]);
}

#[tokio::test]
async fn a_user_signs_in_uploads_asks_and_exports() {
    let script = format!(
        "import glob, matplotlib.pyplot as plt  # {MARKUP}\nplt.plot([1, 2])\nplt.savefig('plot.png')\n\
         print(\"{MARKUP}\")\nanswer(open(glob.glob('*.txt')[0]).read())"
    );
    let model = Model::playing([code(&script)]).await;
    let sleuth = Sleuth::with(&model).await;
    let (file, question) = (format!("{MARKUP}.txt"), format!("What does {MARKUP} hold?"));
    let server = sleuth.write(&file, format!("{MARKUP} inside")).serve().await;
    let mut browser = Browser::signed_in(&server).await;
    browser.wait_for("#runs", "No runs here yet").await;

    browser.fill("[name=question]", &question).await;
    browser.choose_file("[name=files]", &sleuth.path().join(&file)).await;
    browser.press("Ask").await;
    browser.wait_for("#heading .badge", "done").await;
    let (run, shown) = (browser.path().await, "h1, .answer, .steps .python, .steps .comment");
    let expected = [
        question.clone(),
        format!("{MARKUP} inside"),
        script.replace('\n', " ").replace("  ", " "),
        format!("# {MARKUP}"),
    ];
    assert_eq!(browser.texts(shown).await, expected);
    assert_eq!(browser.texts(".files a").await, ["plot.png", &file]);
    browser.until("(document.images[0].scrollIntoView(), document.images[0].naturalWidth)").await;
    assert_all_is_text(&mut browser).await;

    browser.press("See the exact request").await;
    browser.wait_for("h1", "Request 1 of task 1").await;
    let parts = browser.eval("[...document.querySelectorAll('.request > div samp')].map(it => it.textContent).join('\\n')").await;
    assert_eq!(parts, model.asked()[0].text());
    assert_all_is_text(&mut browser).await;

    browser.press("Runs").await;
    browser.wait_for("#runs a", &question).await;
    server.post("/api/ask").json(&json!({ "question": "From a script" })).value(200).await;
    browser.wait_for("#runs a", "From a script").await;
    assert_all_is_text(&mut browser).await;
    browser.press("Sign out").await;
    browser.wait_for("h1", "Sign in").await;

    let export = server.get(&format!("{run}/export")).reply().await;
    assert_holds(header(&export, "content-disposition"), "attachment");
    sleuth.write("export.html", export.bytes().await.unwrap());
    drop(server);
    browser.open(&format!("file://{}/export.html", sleuth.path().display())).await;
    assert_eq!(browser.texts(shown).await, expected);
    let needs = "[document.querySelectorAll('script, link, form, [href^=\"/\"]').length, document.images[0].naturalWidth > 0]";
    assert_eq!(browser.eval(needs).await, json!([0, true]));
    assert_all_is_text(&mut browser).await;
}

#[tokio::test]
async fn a_chain_is_watched_live_shows_why_an_answer_is_wrong_and_is_cancelled() {
    let site = Site::start(|hit, _| match hit.route() {
        "/submit" if hit.task() == "/1" => right(Some(format!("{}/2", hit.origin()))),
        "/submit" => wrong(&format!("Too low {MARKUP}"), Some(format!("{}/3", hit.origin()))),
        route => page(&format!("<p>Question{route} &lt;x-mark&gt;</p>{SUBMIT_HERE}")),
    })
    .await;
    let model = Model::start(|asked| {
        match ["Question/3", "Question/2"].map(|task| asked.text().contains(task)) {
            [true, _] => never(),
            [_, true] => code("answer(20 + 1)"),
            _ => answer("first"),
        }
    })
    .await;
    let sleuth = Sleuth::with(&model).await.env("SLEUTH_QUIZ__ATTEMPTS", "1");
    let sleuth = sleuth.env("SLEUTH_BROWSER__SCREENSHOTS", "true");
    let server = sleuth.serve().await;
    let mut browser = Browser::signed_in(&server).await;

    browser.fill("[name=url]", &site.url("/1")).await;
    browser.press("Start the quiz").await;
    browser.wait_for("#heading .badge", "running").await;
    browser.eval("window.sameLoad = true").await;
    browser.wait_for("#clock-3", "asking the model").await;
    let countdown = browser.texts("#clock-3 b").await.remove(0);
    assert_holds(&countdown, " left");
    browser
        .until(&format!("document.querySelector('#clock-3 b').innerText != '{countdown}'"))
        .await;
    assert_eq!(browser.eval("window.sameLoad").await, true);

    // The right task is folded away, and the wrong one is open on the reason.
    let why = ".answer, .reason, .outcome .python";
    let expected = ["21", &format!("Too low {MARKUP}"), "answer(20 + 1)"];
    assert_eq!(browser.texts(why).await, expected);
    assert_eq!(browser.texts(".task > summary .badge").await, ["correct", "wrong", "running"]);
    assert_all_is_text(&mut browser).await;

    browser.press("Cancel").await;
    browser.wait_for("#heading .badge", "cancelled").await;
    assert_eq!(browser.texts(".task > summary .badge").await, ["correct", "wrong", "stopped"]);
    assert_eq!(browser.texts(why).await, expected);

    // A folded task is not in the page until it is opened.
    assert_eq!(browser.eval("document.querySelector('#task-1 .steps')").await, json!(null));
    browser.press("1").await;
    browser.wait_for("#task-1 .answer", "\"first\"").await;
    browser.until("(document.images[0].scrollIntoView(), document.images[0].naturalWidth)").await;
    assert_eq!(
        browser.texts("#task-1 .question samp").await,
        ["Question/1 <x-mark> Post your answer to /submit."]
    );
    assert_all_is_text(&mut browser).await;

    let first = browser.path().await;
    browser.press("Run again").await;
    browser.wait_for("#heading .badge", "running").await;
    assert_ne!(browser.path().await, first);
}

#[tokio::test]
async fn pages_work_without_scripts_and_keep_what_was_typed() {
    let model = Model::playing([answer(42)]).await;
    let sleuth = Sleuth::with(&model).await.env("SLEUTH_REQUESTS_PER_MINUTE", "9");
    let server = sleuth.serve().await;
    let mut browser = Browser::start().await;
    browser.allow_scripts(false).await;
    browser.open(&server.origin).await;
    browser.fill("[name=token]", ADMIN_TOKEN).await;
    browser.press("Sign in").await;

    browser.fill("[name=url]", "ftp://quiz.test/\"1").await;
    browser.press("Start the quiz").await;
    browser.wait_for("#quiz [role=alert]", "is not a web address").await;
    assert_eq!(browser.eval("document.forms.quiz.url.value").await, "ftp://quiz.test/\"1");

    browser.fill("[name=question]", "Line one\nline two").await;
    browser.press("Ask").await;
    browser.wait_for("h1", "Line one line two").await;
    let run = browser.path().await;
    sleuth.finished(run.rsplit('/').next().unwrap()).await;
    browser.open(&format!("{}{run}", server.origin)).await;
    assert_eq!(browser.texts(".answer").await, ["42"]);
    assert_holds(&model.asked()[0].text(), "Line one\nline two");

    browser.press("Status").await;
    browser.wait_for("tr", "ok identity student@example.com").await;
    browser.wait_for("tr", "answered openai:scripted").await;
    assert_eq!(browser.texts("[data-label='Calls today']").await, ["1"]);
    browser.press("Try the models").await;
    browser.wait_for("tr", "ok openai:scripted answers").await;
}

#[tokio::test]
async fn a_page_stays_live_behind_a_tunnel_that_holds_streams_back() {
    let sleuth = Sleuth::with(&Model::playing([never()]).await).await;
    let server = sleuth.serve().await;
    let (client, origin) = (server.client.clone(), server.origin.clone());
    let relay = async move |request: Request| {
        let reply =
            client.get(format!("{origin}{}", request.uri())).bearer_auth(ADMIN_TOKEN).reply().await;
        let kind = header(&reply, "content-type").to_owned();
        ([("content-type", kind)], reply.bytes().await.unwrap_or_default()).into_response()
    };
    let tunnel = host(axum::Router::new().fallback(relay)).await;
    let mut browser = Browser::start().await;
    browser.open(&tunnel).await;

    let run =
        server.post("/api/ask?wait=false").json(&json!({ "question": "Slow?" })).value(202).await;
    browser.wait_for("#runs .badge", "running").await;
    server.post(&format!("/api{}/cancel", page_of(&run))).value(200).await;
    browser.wait_for("#runs .badge", "cancelled").await;
    assert_eq!(browser.texts("#offline").await, [""; 0]);
}
