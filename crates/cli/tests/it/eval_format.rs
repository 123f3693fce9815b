//! `ask --format gaia` and `--samples`.

use serde_json::json;

use crate::eval::is_formatter;
use crate::support::model::{Model, Reply, answer, call, code, fault, say};
use crate::support::{Ran, Sleuth, assert_holds};

async fn ask(replies: impl Into<Vec<Reply>>, flags: &[&str]) -> (Ran, Model) {
    let model = Model::playing(replies).await;
    (Sleuth::with(&model).await.run(&[&["ask", "How many thousand?"], flags].concat()).await, model)
}

const GAIA: &[&str] = &["--format", "gaia"];

#[tokio::test]
async fn the_formatter_gets_the_question_and_the_findings_and_must_call_its_tool() {
    let emit = call("emit_final_answer", json!({ "answer": "17" }));
    let (ran, model) =
        ask([code("print(17 * 1000, 'hours')"), say("It takes 17,000 hours."), emit], GAIA).await;
    assert_eq!(ran.exits(0).stdout, "17\n");
    let last = model.asked().pop().unwrap();
    assert!(is_formatter(&last));
    assert_eq!(last.body["tool_choice"], "required");
    for part in ["How many thousand?", "17000 hours", "It takes 17,000 hours."] {
        assert_holds(&last.text(), part);
    }
}

#[tokio::test]
async fn an_answer_is_found_however_the_formatter_gives_it() {
    let down = || fault(400, json!({ "error": { "message": "not today" } }));
    for (reply, printed) in [
        (call("emit_final_answer", json!(r#"{"answer": 12.50}"#)), "12.50"),
        (call("emit_final_answer", json!({ "answer": ["a", 2] })), "a, 2"),
        (call("emit_final_answer", json!({ "answer": "FINAL ANSWER: Acme Inc." })), "Acme Inc."),
        (say("It is plain.\n**Final Answer:** `Oslo`.\nI hope that helps."), "Oslo"),
        (say("\"St. Ives.\""), "St. Ives"),
        (say("```json\n{\"answer\": \"a, \\\"b\\\"\"}\n```"), "a, \"b\""),
        (say("emit_final_answer(answer='it\\'s')"), "it's"),
        (say("I have thoughts.\nMany of them."), "3 km, x"),
        (down(), "3 km, x"),
    ] {
        let (ran, _) = ask([answer(json!(["3 km", "x"])), reply], GAIA).await;
        assert_eq!(ran.exits(0).stdout, format!("{printed}\n"));
    }
    let (ran, _) = ask([say("It takes 17,000 hours."), down()], GAIA).await;
    assert_holds(&ran.exits(1).error(), "not today");
    let (ran, _) =
        ask([say("No idea"), call("emit_final_answer", json!({ "answer": "" }))], GAIA).await;
    assert_eq!(ran.exits(1).error(), "error: the solver found no answer, and said: No idea");
}

#[tokio::test]
async fn samples_vote_until_the_lead_is_safe_and_the_vote_stands_if_no_judge_chooses() {
    let broken = || fault(400, json!({ "error": { "message": "not today" } }));
    for (replies, samples, printed, calls) in [
        (vec![answer(7)], "5", "7", 3),
        (
            vec![answer(9), answer("1,000"), answer(1000), answer("$1000"), answer(9)],
            "5",
            "1,000",
            4,
        ),
        (vec![answer("a"), answer("b"), answer("c")], "3", "a", 3),
    ] {
        let (ran, model) = ask(replies, &["--samples", samples]).await;
        assert_eq!(ran.exits(0).stdout, format!("{printed}\n"));
        let solvers = model.asked().into_iter().filter(|asked| asked.tools() != ["choose"]);
        assert_eq!(solvers.map(|asked| asked.turn()).collect::<Vec<_>>(), vec![0; calls]);
    }
    let (ran, _) = ask([answer("a"), broken()], &["--samples", "3"]).await;
    assert_eq!(ran.exits(0).stdout, "a\n");
    let (ran, _) = ask([broken()], &["--samples", "3"]).await;
    assert_holds(&ran.exits(1).error(), "not today");
}

#[tokio::test]
async fn an_answer_is_not_refused_for_its_wording() {
    for title in ["Sorry, Wrong Number", "Unable to Comply", "Error: Human"] {
        let emit = call("emit_final_answer", json!({ "answer": title }));
        assert_eq!(ask([answer(title), emit], GAIA).await.0.exits(0).stdout, format!("{title}\n"));
    }
}

#[tokio::test]
async fn an_answer_that_is_already_in_form_costs_no_second_call() {
    let emit = || call("emit_final_answer", json!({ "answer": "formatted" }));
    for (reply, printed) in [
        (answer(17), "17"),
        (answer(-0.5), "-0.5"),
        (answer(json!([17.0, "São Paulo"])), "17, São Paulo"),
        (answer("1.0"), "1.0"),
        (answer("0110"), "0110"),
        (answer("8 October 1877"), "8 October 1877"),
        (answer("pears, green apples"), "pears, green apples"),
        (say("Oslo"), "Oslo"),
        (say("It is Oslo"), "formatted"),
        (answer("17,000"), "formatted"),
        (answer("$17"), "formatted"),
        (answer("17 hours"), "formatted"),
        (answer("Oslo."), "formatted"),
        (answer("it took them about seventeen hours"), "formatted"),
        (answer(json!({ "hours": 17 })), "formatted"),
    ] {
        let (ran, model) = ask([reply, emit()], GAIA).await;
        assert_eq!(ran.exits(0).stdout, format!("{printed}\n"));
        assert_eq!(model.asked().len(), if printed == "formatted" { 2 } else { 1 });
        assert_holds(&model.asked()[0].text(), "no thousands separator");
    }
}

#[tokio::test]
async fn a_judge_sees_every_answer_with_its_work_and_may_overrule_the_vote() {
    let choose = call("choose", json!({ "candidate": 2, "reason": "Only it left out returns." }));
    let replies = [answer(9), code("answer(12 - 5)  # without returns"), answer(9), choose];
    let (ran, model) = ask(replies, &["--samples", "3"]).await;
    let ran = ran.exits(0);
    assert_eq!(ran.stdout, "7\n");
    assert_holds(&ran.stderr, "Only it left out returns.");
    for part in ["How many thousand?", "Candidate 1, from 2 of the solvers\n9", "# without returns"]
    {
        assert_holds(&model.asked()[3].text(), part);
    }
}
