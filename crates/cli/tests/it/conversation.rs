//! Follow-ups: `ask --continue` and `chat`.

use serde_json::json;

use crate::release::{in_old_home, old_run};
use crate::support::model::{Model, answer, call, code, say};
use crate::support::quiz::{Site, file};
use crate::support::{Sleuth, assert_holds};

const SALES: &str = "city,units\nOslo,12\nLima,30\nLima,4\n";

#[tokio::test]
async fn a_follow_up_has_the_turns_files_and_variables_and_repeats_no_request() {
    let site = Site::start(|_, _| file("text/plain", "5")).await;
    let first = format!(
        "import requests, sqlite3\nsales = pd.read_csv('sales.csv')\nrate = int(requests.get('{}').text)\n\
         db = sqlite3.connect(':memory:')\nPath('note.txt').write_text('100')\nanswer(sales.units.sum())",
        site.url("/rate")
    );
    let second = "answer(sales.units.sum() * rate + int(open('note.txt').read()) + len(pd.read_csv('more.csv')))";
    let model = Model::playing([code(&first), code(second), code("answer(rate)")]).await;
    let sleuth = Sleuth::with(&model).await.allowing(&site.origin);
    sleuth.write("sales.csv", SALES).write("more.csv", "town\nQuito\n");

    assert_eq!(
        sleuth.run(&["ask", "How many units?", "-f", "sales.csv"]).await.exits(0).stdout,
        "46\n"
    );
    let first_run = sleuth.run(&["runs", "list", "--json"]).await.json_lines().remove(0);
    assert_eq!(
        sleuth.run(&["ask", "--continue", "And priced?", "-f", "more.csv"]).await.exits(0).stdout,
        "331\n"
    );
    let branch = format!("--continue={}", first_run["id"].as_str().unwrap());
    assert_eq!(sleuth.run(&["ask", &branch, "The rate?"]).await.exits(0).stdout, "5\n");

    assert_eq!(site.hits().len(), 1);
    let asked = model.asked();
    assert!(
        asked[1].messages().starts_with(asked[0].messages()),
        "a request only grows at the end"
    );
    for news in
        ["And priced?", "Quito", "could not be restored, so make them again if you need them: db."]
    {
        assert_holds(&asked[1].news(), news);
    }
    assert!(!asked[1].news().contains("Oslo") && !asked[2].text().contains("And priced?"));
}

#[tokio::test]
async fn a_long_conversation_stays_within_the_context() {
    let model = Model::start(|asked| {
        let count = "count = globals().get('count', 0) + 1";
        code(&format!("{count}\nprint('words ' * 1000)\nanswer(count)  # turn {}", asked.turn()))
    })
    .await;
    let sleuth = Sleuth::with(&model).await.env("SLEUTH_CONTEXT_TOKENS", "12000");
    sleuth
        .write("sales.csv", SALES)
        .run(&["ask", "The first question", "-f", "sales.csv"])
        .await
        .exits(0);
    for turn in 2..=5 {
        assert_eq!(
            sleuth.run(&["ask", "--continue", "Again"]).await.exits(0).stdout,
            format!("{turn}\n")
        );
    }
    let asked = model.asked();
    let recap =
        asked.iter().skip(1).find(|request| request.turn() == 0).expect("no fresh start").text();
    for kept in
        ["User: The first question", "Answer: 1", "Lima", "still has these variables: count"]
    {
        assert_holds(&recap, kept);
    }
    assert!(asked.iter().all(|request| request.raw.len() < 24_000));
}

#[tokio::test]
async fn a_run_of_the_first_release_can_be_followed_up() {
    let model = Model::playing([code(
        "answer(int(open('total.txt').read()) + len(pd.read_csv('sales.csv')))",
    )])
    .await;
    let sleuth = in_old_home(&model).await;
    let ran = sleuth.run(&["ask", &format!("--continue={}", old_run("ask")), "Add the rows"]).await;

    assert_eq!(ran.exits(0).stdout, "49\n");
    let asked = &model.asked()[0];
    assert_eq!(asked.turn(), 2);
    assert_holds(&asked.text(), "How many units were sold?");
    assert_holds(&asked.news(), "could not be restored");
    let quiz = format!("--continue={}", old_run("quiz"));
    assert_holds(&sleuth.run(&["ask", &quiz, "Why?"]).await.exits(2).error(), "not a question");
}

#[tokio::test]
async fn there_must_be_a_question_to_follow_up() {
    let sleuth = Sleuth::with(&Model::playing([answer(1)]).await).await;
    assert_holds(
        &sleuth.run(&["ask", "--continue", "And?"]).await.exits(2).error(),
        "without --continue",
    );
}

#[tokio::test]
async fn a_small_model_follows_up_from_the_tables_and_the_last_answer() {
    let model =
        Model::playing([say("```python\nanswer(len(pd.read_csv('sales.csv')))\n```")]).await;
    let sleuth = Sleuth::with(&model).await.env("SLEUTH_TOOL_CALLING", "false");
    sleuth
        .write("sales.csv", SALES)
        .run(&["ask", "How many rows?", "-f", "sales.csv"])
        .await
        .exits(0);
    assert_eq!(sleuth.run(&["ask", "--continue", "Sure?"]).await.exits(0).stdout, "3\n");
    assert_holds(&model.asked()[1].news(), "'units': integer");
    assert_holds(&model.asked()[1].news(), "How many rows? Answer: 3) Sure?");
}

#[tokio::test]
async fn standing_instructions_go_with_every_question_and_no_quiz() {
    let model = Model::playing([answer(1)]).await;
    let sleuth = Sleuth::with(&model).await;
    sleuth.write(
        "config.yaml",
        "instructions: |\n  Use euros, always.\n  The year starts in April.\n",
    );
    sleuth.run(&["ask", "How much?"]).await.exits(0);
    sleuth.run(&["ask", "--continue", "And now?"]).await.exits(0);
    let site = Site::chain(&[("<p>What is one times one, then?</p>", "1")]).await;
    sleuth.run(&["quiz", &site.url("/1")]).await.exits(0);

    let asked = model.asked();
    asked[..2].iter().for_each(|request| {
        assert_holds(&request.news(), "Use euros, always.\nThe year starts in April.")
    });
    assert!(
        ["euros", "cannot_answer", "explanation\""].iter().all(|word| !asked[2].raw.contains(word))
    );
}

#[tokio::test]
async fn cannot_answer_ends_a_question_with_its_reason_and_moves_a_quiz_on() {
    let reason = "the database is not reachable";
    for reply in [
        call("cannot_answer", json!({ "reason": reason })),
        code(&format!("cannot_answer('{reason}')")),
    ] {
        let model = Model::playing([reply.clone(), reply, answer(2)]).await;
        let sleuth = Sleuth::with(&model).await;
        let ran = sleuth.run(&["ask", "How many?"]).await.exits(1);
        assert_eq!(
            (ran.stdout.as_str(), ran.error()),
            ("", format!("error: the question cannot be answered: {reason}"))
        );

        let site = crate::quiz::easy_then_last().await;
        sleuth.run(&["quiz", &site.url("/1")]).await.exits(1);
        assert_eq!(
            (site.answers(), model.asked().len()),
            (vec![r#""skip""#.to_owned(), "2".into()], 3)
        );
    }
}
