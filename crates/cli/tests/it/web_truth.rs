//! The pages show what happened, in a real browser.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::json;

use crate::api::never;
use crate::support::model::{Model, answer, code, fault};
use crate::support::quiz::{SUBMIT_HERE, Site, page, reply, right, wrong};
use crate::support::{Sleuth, assert_holds, eventually};
use crate::web::assert_all_is_text;
use crate::web_browser::Browser;
use crate::web_restart::RestartableServer;

#[tokio::test]
async fn status_shows_the_last_outcome_and_trying_sends_one_request() {
    let error = |status, message| fault(status, json!({ "error": { "message": message } }));
    let daily = error(429, "Rate limit reached on requests per day (RPD): Limit 50");
    let model = Model::playing([
        error(401, "Incorrect API key"),
        daily,
        error(503, "Overloaded"),
        answer(1),
    ])
    .await;
    let sleuth = Sleuth::with(&model).await.without("SECRET");
    let server = sleuth.serve().await;
    let mut browser = Browser::signed_in(&server).await;
    let status = format!("{}/status", server.origin);

    browser.open(&status).await;
    browser.wait_for("#models tr", "not tried openai:scripted").await;
    browser.wait_for("tr", "warning identity").await;
    sleuth.run(&["ask", "In another process"]).await.exits(1);
    browser.open(&status).await;
    browser.wait_for("#models tr", "failed openai:scripted The last request failed").await;
    browser.wait_for("#models tr", "Incorrect API key").await;

    for (shown, requests) in [
        (["cooldown", "per day"], 2),
        (["cooldown", "Overloaded"], 3),
        (["answered", "It last answered"], 4),
    ] {
        browser.press("Try the models").await;
        browser.wait_for("#models tr", shown[1]).await;
        assert_eq!(
            (browser.texts("#models .badge").await, model.asked().len()),
            (vec![shown[0].to_owned()], requests)
        );
        assert!(!browser.texts("main").await[0].contains("sleuth doctor --online"));
    }
}

#[tokio::test]
async fn each_step_keeps_its_picture_through_a_restart_whose_outage_is_shown() {
    let site = Site::start(|hit, earlier| match hit.route() {
        "/submit" if earlier.iter().filter(|hit| hit.route() == "/submit").count() < 2 => {
            wrong("Another colour", None)
        }
        "/submit" => reply(200, json!({ "correct": true, "delay": 41.5 })),
        _ => page(&format!("<p>Draw it</p>{SUBMIT_HERE}")),
    })
    .await;
    let draw = |colour| {
        code(&format!(
            "from PIL import Image\nImage.new('RGB', (9, 9), '{colour}').save('chart.png')\n\
             Path('{colour}.txt').write_text('{colour}')\nanswer(Path('chart.png'))"
        ))
    };
    let model = Model::playing([draw("red"), draw("lime"), never(), draw("blue")]).await;
    let sleuth = Sleuth::with(&model).await.env("SLEUTH_BROWSER__SCREENSHOTS", "false");
    let mut server = RestartableServer::start(&sleuth).await;
    let mut browser = Browser::signed_in_at(&server.origin).await;

    browser.fill("[name=url]", &site.url("/1")).await;
    browser.press("Start the quiz").await;
    browser.until("document.querySelectorAll('.steps .badge[data-state=wrong]').length == 2").await;
    eventually("the third request", async || (model.asked().len() == 3).then_some(())).await;
    server.restart(&sleuth).await;
    browser.wait_for("#heading .badge", "done").await;

    let colours = json!([[255, 0, 0], [0, 255, 0], [0, 0, 255]]);
    assert_eq!(browser.colours(".steps [data-phase=tools] img").await, colours);
    assert_eq!(browser.colours(".steps [data-phase=grader] img").await, colours);
    assert_eq!(browser.colours(".verdict img").await, json!([[0, 0, 255]]));
    assert_eq!(
        browser.texts(".verdict :is(.answer, a, .delay)").await,
        ["\"<answer-1.png, as a data URI>\"", "answer-1.png", "The grader counted 41 s."]
    );
    browser.wait_for(".outage", "This task was interrupted for").await;
    assert_eq!(browser.download("red.txt").await, b"red");
    assert_all_is_text(&mut browser).await;
}

#[tokio::test]
async fn code_that_crashed_is_not_behind_a_guess() {
    let site = Site::start(
        |hit, _| if hit.route() == "/submit" { right(None) } else { page(SUBMIT_HERE) },
    )
    .await;
    let model =
        Model::start(|asked| if asked.turn() == 0 { code("answer(1 / 0)") } else { answer(7) })
            .await;
    let sleuth = Sleuth::with(&model).await;
    let server = sleuth.serve().await;
    let mut browser = Browser::signed_in(&server).await;

    browser.ask("How many?", None).await;
    assert_eq!(
        browser.texts("#result :is(.answer, .origin, .code)").await,
        ["7", "Stated by the model, not computed."]
    );
    browser.press("Runs").await;
    browser.fill("[name=url]", &site.url("/1")).await;
    browser.press("Start the quiz").await;
    browser.wait_for("#heading .badge", "done").await;
    assert_eq!(
        browser.texts(".outcome :is(.answer, .origin, .python)").await,
        ["7", "No code gave this answer."]
    );
}

#[tokio::test]
async fn a_killed_command_ends_on_its_open_page_and_is_resumed_there() {
    let stuck = Arc::new(AtomicBool::new(true));
    let is_stuck = Arc::clone(&stuck);
    let model =
        Model::start(move |_| if is_stuck.load(Relaxed) { never() } else { answer(5) }).await;
    let sleuth = Sleuth::with(&model).await;
    let server = sleuth.serve().await;
    let mut browser = Browser::signed_in(&server).await;
    let mut command = sleuth.command(&["ask", "Slow?", "--quiet"]).spawn().unwrap();

    browser.press("Question").await;
    browser.wait_for("#clock-1", "asking the model").await;
    browser.press("Cancel").await;
    browser.wait_for("#refusal", "Another Sleuth process is working on this run").await;
    command.kill().await.unwrap();
    browser.wait_for("#heading .badge", "failed").await;
    assert_holds(&browser.texts("#heading .note").await[0], "Go on with the Resume button.");
    stuck.store(false, Relaxed);
    browser.press("Resume").await;
    browser.wait_for("#result .answer", "5").await;
}
