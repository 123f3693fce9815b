//! `sleuth quiz`: the ways in which solvers are known to fail, and the clock.

use std::time::Duration;

use serde_json::json;

use crate::support::model::{Model, answer, call, code, fault, say};
use crate::support::quiz::{SUBMIT_HERE, Site, file, page, reply, right, status, wrong};
use crate::support::{EMAIL, SECRET, Sleuth, assert_holds};

/// Task `/1` is easy: whatever its answer, the reply names `/2`, whose answer is 2.
pub(crate) async fn easy_then_last() -> Site {
    Site::start(|hit, before| match hit.route() {
        "/submit" if hit.task() == "/1" => {
            wrong("Too low", Some(format!("{}/2?id={}", hit.origin(), before.len())))
        }
        "/submit" => right(None),
        "/1" => page(&format!("<p>The first question is a puzzle.</p>{SUBMIT_HERE}")),
        _ => page("<p>The second question is a plain one.</p>"),
    })
    .await
}

#[tokio::test]
async fn each_next_page_is_fetched_once_and_earlier_answers_are_carried_forward() {
    let site = Site::chain(&[
        ("<p>Say the word alpha, please.</p>", r#""alpha""#),
        ("<p>Repeat your previous answer twice.</p>", r#""alphaalpha""#),
    ])
    .await;
    let model = Model::playing([
        answer("alpha"),
        code("import json\nanswer(json.load(open('earlier-answers.json'))[-1]['answer'] * 2)"),
    ])
    .await;
    let ran = Sleuth::with(&model).await.run(&["quiz", &site.url("/1?b=2&a=%7e")]).await.exits(0);

    let requests: Vec<_> =
        site.hits().iter().map(|hit| format!("{} {}", hit.method, hit.path)).collect();
    assert_eq!(requests, ["GET /1?b=2&a=%7e", "POST /submit", "GET /2", "POST /submit"]);
    let envelope = json!({ "email": EMAIL, "secret": SECRET, "url": site.url("/1?b=2&a=%7e"), "answer": "alpha" });
    assert_eq!(site.posts()[0].body, envelope.to_string());
    let second = &model.asked()[1];
    assert_eq!(second.turn(), 0, "each task has a fresh context");
    assert_holds(&second.text(), r#"Task 1: answered "alpha" (right)"#);
    let rows: Vec<_> = ran
        .stdout
        .lines()
        .map(|row| row.split_whitespace().take(2).collect::<Vec<_>>().join(" "))
        .collect();
    assert_eq!(rows, ["1 correct", "2 correct"]);
}

#[tokio::test]
async fn a_wrong_answer_to_a_hard_task_is_tried_again_with_the_reason() {
    let site = Site::chain(&[("<p>What is the code of the day?</p>", r#""007""#)]).await;
    let model = Model::playing([answer(7), answer("007")]).await;
    Sleuth::with(&model).await.run(&["quiz", &site.url("/1")]).await.exits(0);

    assert_eq!(site.answers(), ["7", r#""007""#]);
    assert_holds(&model.asked()[1].news(), "The answer 7 is wrong. The grader says: Not that");
}

#[tokio::test]
async fn the_same_wrong_answer_is_sent_once_and_stuck_is_not_finished() {
    let site = Site::chain(&[("<p>What is the code of the day?</p>", "1")]).await;
    let model = Model::playing([answer(5)]).await;
    let sleuth = Sleuth::with(&model).await;
    let error = sleuth.run(&["quiz", &site.url("/1")]).await.exits(1).error();

    assert_eq!(site.answers(), ["5"]);
    assert_holds(
        &error,
        "task 1: the answer is still wrong (Not that) and the chain is stuck on it",
    );
    let run = &sleuth.run(&["runs", "list", "--json"]).await.json_lines()[0];
    assert_eq!(run["status"], "failed");

    let wiser = Model::playing([answer(1)]).await;
    sleuth
        .env("SLEUTH_BASE_URL", &wiser.base_url)
        .run(&["runs", "resume", run["id"].as_str().unwrap()])
        .await
        .exits(0);
    assert_eq!(site.answers(), ["5", "1"]);
    assert_holds(&wiser.asked()[0].text(), "The answer 5 is wrong");
}

#[tokio::test]
async fn an_easy_task_is_left_after_three_tries_by_the_latest_address() {
    let site = easy_then_last().await;
    let model = Model::playing([answer(10), answer(11), answer(12), answer(2)]).await;
    let ran = Sleuth::with(&model).await.run(&["quiz", &site.url("/1")]).await.exits(1);

    assert_eq!(site.answers(), ["10", "11", "12", "2"]);
    assert_eq!(site.posts()[3].field("url"), json!(site.url("/2?id=3")).to_string());
    assert_holds(&ran.stderr, "1 of 2 right");
}

#[tokio::test]
async fn an_error_text_is_never_an_answer_unless_the_task_holds_it() {
    let site = Site::chain(&[
        ("<p>What is the total?</p>", "3"),
        ("<p>Copy this line: <code>ERROR: disk full</code></p>", r#""ERROR: disk full""#),
    ])
    .await;
    let caught =
        code("try:\n    open('gone.csv')\nexcept Exception as error:\n    answer(str(error))");
    let traceback = answer("Traceback (most recent call last):\n  File \"x\"\nKeyError: 'a'");
    let model = Model::playing([
        caught,
        say("I could not do it."),
        traceback,
        answer("Error: no data"),
        answer(3),
        answer("ERROR: disk full"),
    ])
    .await;
    Sleuth::with(&model).await.run(&["quiz", &site.url("/1")]).await.exits(0);

    assert_eq!(site.answers(), ["3", r#""ERROR: disk full""#]);
}

#[tokio::test]
async fn an_envelope_or_a_code_fence_is_taken_off_the_answer() {
    let command = "git add a && git commit -m \"${{ x }}\"";
    let wanted = [
        "30064",
        r#"{"a":1}"#,
        &json!(command).to_string(),
        r#""00412345""#,
        r#"{"answer":1,"unit":"m"}"#,
    ];
    let pages: Vec<_> =
        (1..=5).map(|n| format!("<p>This is question number {n} of five.</p>")).collect();
    let site = Site::chain(&pages.iter().map(String::as_str).zip(wanted).collect::<Vec<_>>()).await;
    let model = Model::playing([
        answer(json!({ "email": EMAIL, "secret": "x", "url": "/1", "answer": 30064 })),
        answer("```json\n{\"url\": \"/2\", \"answer\": {\"a\": 1}}\n```"),
        answer(format!("```sh\n{command}\n```")),
        answer("```\n00412345\n```"),
        answer(json!({ "answer": 1, "unit": "m" })),
    ])
    .await;
    Sleuth::with(&model).await.run(&["quiz", &site.url("/1")]).await.exits(0);
    assert_eq!(site.answers(), wanted);
}

#[tokio::test]
async fn decoded_text_and_files_travel_by_value_and_base64_stays_out_of_the_context() {
    // "VGhlIHdvcmQgaXMgcXVva2th" is "The word is quokka".
    let blob = "QUJD".repeat(20_000);
    let html = format!(
        r#"<p id=q></p><script>q.textContent = atob(`VGhlIHdvcmQg
        aXMgcXVva2th`)</script><a download=big.txt href="data:text/plain;base64,{blob}">big</a>"#
    );
    let uri = json!(format!("data:text/plain;base64,{blob}")).to_string();
    let site = Site::chain(&[(&html, &uri)]).await;
    let too_big = code("answer('x' * 1_000_000)");
    let model = Model::playing([
        too_big,
        code("Path('a.txt').write_text('ABC' * 20000)\nanswer(Path('a.txt'))"),
    ])
    .await;
    Sleuth::with(&model).await.run(&["quiz", &site.url("/1")]).await.exits(0);

    let asked = model.asked();
    assert_holds(&asked[0].text(), "The word is quokka");
    assert_holds(&asked[1].news(), "limit of 1 MB");
    assert!(asked.iter().all(|request| request.raw.len() < 12_000));
    assert_eq!(site.posts().len(), 1);
}

#[tokio::test]
async fn linked_files_and_pages_are_saved_and_shown_before_the_first_call() {
    let site = Site::start(|hit, _| match hit.path.as_str() {
        "/1" => page(&format!("<p>Add up <a href=files/data.csv>this</a>, the <a href=more>offset</a> and <a href=lost.csv>that</a>.</p>{SUBMIT_HERE}")),
        "/files/data.csv" => file("text/csv", "n\n1\n2\n"),
        "/more" => page("<p id=p></p><script>if (!location.search) p.textContent = 'Add ?email= to the address'</script>"),
        "/more?email=student%40example.com" => page("<p id=p></p><a href=deep.json>more</a><script>p.textContent = 'The offset for you today is ' + 10 * 4</script>"),
        "/deep.json" => file("application/json", r#"{"bonus": 500}"#),
        "/submit" => right(None),
        _ => status(404),
    })
    .await;
    let model = Model::playing([
        code("open('lost.csv')"),
        code("answer(int(pd.read_csv('data.csv').n.sum()))"),
    ])
    .await;
    Sleuth::with(&model).await.run(&["quiz", &site.url("/1")]).await.exits(0);

    let asked = model.asked();
    for evidence in ["(saved as data.csv)", "today is 40", "bonus", "lost.csv answered HTTP 404"] {
        assert_holds(&asked[0].text(), evidence);
    }
    assert_holds(&asked[1].news(), "data.csv");
    assert_eq!(site.answers(), ["3"]);
}

#[tokio::test]
async fn another_sites_address_is_fetched_unless_it_is_quoted_as_code() {
    let other = Site::start(|_, _| page("<p>Words from the other site, at some length.</p>")).await;
    let html = format!("<p>Read {0}/read and write <code>curl {0}/write</code>.</p>", other.origin);
    let (site, model) = (Site::chain(&[(&html, "1")]).await, Model::playing([answer(1)]).await);
    Sleuth::with(&model)
        .await
        .allowing(&other.origin)
        .run(&["quiz", &site.url("/1")])
        .await
        .exits(0);
    assert_eq!(other.hits().into_iter().map(|hit| hit.path).collect::<Vec<_>>(), ["/read"]);
}

#[tokio::test]
async fn a_page_that_is_blank_without_an_email_gets_one_but_is_submitted_as_received() {
    let site = Site::start(|hit, _| match hit.route() {
        "/submit" => right(None),
        _ => page("<p id=p></p><script>const e = new URLSearchParams(location.search).get('email'); if (e) p.textContent = `Your number is ${e.length}. Post your answer to /submit`</script>"),
    })
    .await;
    let model = Model::playing([answer(19)]).await;
    Sleuth::with(&model).await.run(&["quiz", &site.url("/1?id=4")]).await.exits(0);

    assert_holds(&model.asked()[0].text(), "Your number is 19.");
    assert_eq!(site.posts()[0].field("url"), json!(site.url("/1?id=4")).to_string());
}

#[tokio::test]
async fn a_task_takes_at_least_the_least_time() {
    let site = Site::chain(&[
        ("<p>Question one is here.</p>", "1"),
        ("<p>Question two is here, and longer.</p>", "1"),
    ])
    .await;
    let model = Model::playing([answer(1)]).await;
    Sleuth::with(&model)
        .await
        .without("SLEUTH_QUIZ__MIN_SECONDS")
        .run(&["quiz", &site.url("/1")])
        .await
        .exits(0);
    assert!(site.posts()[1].at - site.posts()[0].at >= Duration::from_secs(1));
}

#[tokio::test]
async fn a_task_that_runs_out_of_time_is_skipped() {
    let site = easy_then_last().await;
    let model = Model::start(|asked| {
        answer(2).after(Duration::from_secs(if asked.text().contains("plain one") {
            0
        } else {
            3_600
        }))
    })
    .await;
    let ran = Sleuth::with(&model)
        .await
        .env("SLEUTH_QUIZ__DEADLINE_SECONDS", "20")
        .run(&["quiz", &site.url("/1")])
        .await
        .exits(1);

    assert_eq!(site.answers(), [r#""skip""#, "2"]);
    assert_holds(&ran.stdout, "1  failed");
    assert_holds(&ran.stdout, "2  correct");
}

#[tokio::test]
async fn with_no_model_the_chain_stops_and_nothing_is_thrown_away() {
    let site = easy_then_last().await;
    let model =
        Model::playing([fault(401, json!({ "error": { "message": "Incorrect API key" } }))]).await;
    let error = Sleuth::with(&model).await.run(&["quiz", &site.url("/1")]).await.exits(1).error();

    assert_eq!(site.answers(), [""; 0]);
    assert_holds(&error, "SLEUTH_API_KEY");
    assert_holds(&error, "sleuth runs resume");
}

#[tokio::test]
async fn a_quiz_servers_faults_are_ridden_out() {
    let site = Site::start(|hit, before| match (hit.route(), before.iter().filter(|earlier| earlier.path == hit.path).count()) {
        (_, 0) => status(503),
        ("/submit", 1) => page("<h1>Please wait</h1>"),
        ("/submit", 2) => reply(400, json!({ "correct": false, "message": "Round it", "url": format!("{}/1", hit.origin()) })),
        ("/submit", _) => reply(200, json!({ "correct": true, "url": "" })),
        ("/1", _) => page(&format!("<p>Round the number in <a href=n.txt>this file</a>.</p>{SUBMIT_HERE}")),
        _ => file("text/plain", "2.54321"),
    })
    .await;
    let model = Model::playing([answer(2.5), answer(3)]).await;
    Sleuth::with(&model).await.run(&["quiz", &site.url("/1")]).await.exits(0);

    assert_eq!(site.answers(), ["2.5", "2.5", "2.5", "3"]);
    assert_holds(&model.asked()[0].text(), "2.54321");
    assert_holds(&model.asked()[1].news(), "Round it");
}

#[tokio::test]
async fn a_chain_that_loops_is_noticed_even_behind_fresh_addresses() {
    for fresh in [false, true] {
        let site = Site::start(move |hit, before| match hit.route() {
            "/submit" => right(Some(format!(
                "{}/1?id={:012}",
                hit.origin(),
                if fresh { before.len() } else { 0 }
            ))),
            _ => page(&format!("<p>Round and round it goes at {}.</p>{SUBMIT_HERE}", hit.path)),
        })
        .await;
        let model = Model::playing([answer(1)]).await;
        let ran = Sleuth::with(&model).await.run(&["quiz", &site.url("/1?id=000000000000")]).await;
        assert_holds(&ran.exits(1).error(), "the chain loops");
        assert_eq!(site.posts().len(), 1 + usize::from(fresh));
    }
}

#[tokio::test]
async fn the_model_cannot_submit_behind_the_drivers_back() {
    let site = Site::chain(&[("<p>What is one and one, added up?</p>", "2")]).await;
    let post = call(
        "request",
        json!({ "method": "post", "url": site.url("/submit"), "body": { "answer": 2 } }),
    );
    let model = Model::playing([post, answer(2)]).await;
    Sleuth::with(&model).await.run(&["quiz", &site.url("/1")]).await.exits(0);

    assert_holds(&model.asked()[1].news(), "that is the submit address");
    assert_eq!(site.posts().len(), 1);
}

#[tokio::test]
async fn demo_and_practice_are_graded_by_the_practice_site() {
    let model = Model::playing([answer(1)]).await;
    let ran = Sleuth::with(&model)
        .await
        .without("EMAIL")
        .without("SECRET")
        .run(&["demo", "--seed", "1"])
        .await;
    // A model that always says 1 is wrong, and the site must say so.
    assert_holds(&ran.exits(1).stdout, "1  wrong");

    let model = Model::playing([code("answer(pd.read_csv('data.csv')['value'].sum())")]).await;
    let ran = Sleuth::with(&model)
        .await
        .run(&["practice", "--score", "--kinds", "csv-sum,csv-sum", "--json"])
        .await;
    assert_eq!(
        ran.exits(0).json_lines().pop().unwrap(),
        json!({ "type": "score", "family": "all", "correct": 2, "total": 2 })
    );
}

#[tokio::test]
async fn an_empty_list_and_an_apology_are_answers_like_any_other() {
    let site = Site::chain(&[
        ("<p>List the even primes above two.</p>", "[]"),
        ("<p>Name the film of 1948 about a telephone.</p>", r#""Sorry, Wrong Number""#),
    ])
    .await;
    let model = Model::playing([code("answer([])"), answer("Sorry, Wrong Number")]).await;
    Sleuth::with(&model).await.run(&["quiz", &site.url("/1")]).await.exits(0);
    assert_eq!(model.asked().len(), 2);
}
