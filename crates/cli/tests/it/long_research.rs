//! Questions that take many steps.

use serde_json::json;

use crate::support::model::{Asked, Model, answer, call, code, say};
use crate::support::{Sleuth, assert_holds};

/// About 16 kB, with a fact of its own in the middle.
fn chapter(number: usize) -> String {
    let filler = "Nothing \"of note\" happened.\n".repeat(280);
    format!("{filler}The keeper of light {number} was born in {}.\n{filler}", 1700 + number)
}

#[tokio::test]
async fn a_hundred_steps_stay_small_and_what_was_set_aside_can_be_found_and_cited() {
    let quote = "The keeper of light 0 was born in 1700";
    let model = Model::start(move |asked| match asked.turn() {
        step @ 0..100 => call("read", json!({ "target": "log.txt", "part": step + 1 })),
        100 => call("read", json!({ "target": "cut-text.txt", "find": "keeper born" })),
        _ => {
            let sources = json!([{ "source": "log.txt", "quote": quote }]);
            call("answer", json!({ "value": asked.news().contains(quote), "sources": sources }))
        }
    })
    .await;
    let sleuth = Sleuth::with(&model).await.env("SLEUTH_CONTEXT_TOKENS", "1000000");
    sleuth.write("log.txt", (0..105).map(chapter).collect::<String>());
    let ask = ["ask", "Who?", "-f", "log.txt", "--format", "gaia", "--explain", "--json"];
    let last = sleuth.run(&ask).await.exits(0).json_lines().pop().unwrap();
    assert_eq!([&last["answer"], &last["forced"]], [&json!("true"), &json!(null)]);
    assert_eq!(last["sources"][0]["found"], true);

    let asked = model.asked();
    assert_eq!(asked.len(), 102);
    assert!(asked[50].news().len() > 15_000);
    let largest = asked.iter().map(|asked| asked.raw.len()).max().unwrap();
    assert!(largest <= 260_000, "{largest}");
    let is_cut = |pair: &&[Asked]| !pair[1].messages().starts_with(pair[0].messages());
    let cuts: Vec<_> = asked.windows(2).filter(is_cut).collect();
    assert!((1..=15).contains(&cuts.len()), "{}", cuts.len());
    for pair in cuts {
        assert_holds(&pair[0].news(), "older tool results will be cut");
    }
}

#[tokio::test]
async fn long_code_is_set_aside_too() {
    let model = Model::start(|asked| match asked.turn() {
        step @ 0..30 => code(&format!("x = {step}  # {}", "long ".repeat(3_000))),
        _ => code("answer(x)"),
    })
    .await;
    let sleuth = Sleuth::with(&model).await.env("SLEUTH_CONTEXT_TOKENS", "1000000");
    assert_eq!(sleuth.run(&["ask", "Go"]).await.exits(0).stdout, "29\n");
    assert!(model.asked().iter().all(|asked| asked.raw.len() <= 260_000));
}

#[tokio::test]
async fn an_answer_that_a_limit_forced_is_marked() {
    let model = Model::start(|asked| match asked.turn() {
        0 => call("calculator", json!({ "expression": "1 + 1" })),
        _ if asked.news().contains("This is your last step") => say("Perhaps Oslo"),
        _ => answer("Lima"),
    })
    .await;
    let sleuth = Sleuth::with(&model).await.env("SLEUTH_AGENT__MAX_STEPS", "1");
    let warning = "The answer is a best guess, forced by the step limit of 1.";
    let ran = sleuth.run(&["ask", "Where?"]).await.exits(0);
    assert_eq!(ran.stdout, "Perhaps Oslo\n");
    assert_holds(&ran.stderr, warning);
    assert_holds(&json!(sleuth.last_log().await).to_string(), warning);
    let last = sleuth.run(&["ask", "Where?", "--json"]).await.exits(0).json_lines().pop().unwrap();
    assert_eq!(last["forced"], "the step limit of 1");
}

#[tokio::test]
async fn find_ranks_the_passages_of_a_long_page() {
    let filler = "The band toured and the band rested, as bands do.\n".repeat(400);
    let rows: String = (1..200).map(|n| format!("| {} | Record {n} | {n} |\n", 1800 + n)).collect();
    let page = format!(
        "{filler}Ada Ström joined as the drummer in 1987.\n{filler}## Albums\n| Year | Title | Chart |\n{rows}{filler}"
    );
    let find = |words| call("read", json!({ "target": "band.md", "find": words }));
    let model = Model::playing([
        find("when did drummers join the band"),
        find("album 1950"),
        find("tuba"),
        answer(1),
    ])
    .await;
    Sleuth::with(&model)
        .await
        .write("band.md", page)
        .run(&["ask", "Go", "-f", "band.md"])
        .await
        .exits(0);

    let asked = model.asked();
    let best = |step: usize| asked[step].news().split("[part ").nth(1).unwrap().to_owned();
    assert_holds(&best(1), "joined as the drummer in 1987");
    assert_holds(&best(2), "## Albums\n| Year | Title | Chart |\n");
    assert_holds(&best(2), "| 1950 | Record 150 |");
    assert_holds(&asked[3].news(), "`tuba` is not in band.md");
}
