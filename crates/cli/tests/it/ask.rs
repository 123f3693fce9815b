//! `sleuth ask`, and the loop behind it.

use std::time::Duration;

use serde_json::json;

use crate::support::model::{Model, answer, call, calls, code, fault, say};
use crate::support::{Sleuth, assert_holds};

const SALES: &str = "city,units\nOslo,12\nLima,30\nLima,4\n";

#[tokio::test]
async fn a_question_about_a_file_takes_one_call() {
    let model = Model::playing([code("answer(pd.read_csv('sales.csv')['units'].sum())")]).await;
    let sleuth = Sleuth::with(&model).await;
    let ran =
        sleuth.write("sales.csv", SALES).run(&["ask", "How many units?", "-f", "sales.csv"]).await;

    assert_eq!(ran.exits(0).stdout, "46\n");
    let [request] = &model.asked()[..] else { panic!("more than one call") };
    for evidence in ["How many units?", "Lima", "pd.read_csv("] {
        assert_holds(&request.text(), evidence);
    }
    assert_eq!(
        request.tools(),
        [
            "run_code",
            "add_dependencies",
            "read",
            "browse",
            "request",
            "search",
            "calculator",
            "answer",
            "cannot_answer"
        ]
    );
}

#[tokio::test]
async fn answers_keep_their_type_and_every_digit() {
    let big = "123456789012345678901234567890";
    for (reply, expected) in [
        (
            code(&format!("answer([{big}, 2.0, '007', np.True_])")),
            format!(r#"[{big},2.0,"007",true]"#),
        ),
        (call("answer", json!(format!(r#"{{"value": {big}}}"#))), big.to_owned()),
        (say("It is Lima."), r#""It is Lima.""#.to_owned()),
        (say("Like so:\n```python\nanswer(6 * 7)\n```"), "42".to_owned()),
    ] {
        let model = Model::playing([reply]).await;
        let ran = Sleuth::with(&model).await.run(&["ask", "What?", "--json"]).await.exits(0);
        assert_holds(ran.stdout.lines().last().unwrap(), &format!(r#""answer":{expected},"#));
    }
}

#[tokio::test]
async fn every_call_gets_one_result_even_a_bad_one() {
    let batch = calls(&[
        ("calculator", json!({ "expression": "2^70 + 1" })),
        ("calculator", json!({ "expression": "1 mile to m" })),
        ("teleport", json!({})),
        ("read", json!({ "page": 1 })),
        ("run_code", json!({ "code": "kept = 5" })),
        ("run_code", json!({ "code": "kept + 1" })),
    ]);
    let model = Model::playing([batch, answer("done")]).await;
    Sleuth::with(&model).await.run(&["ask", "Go"]).await.exits(0);

    let asked = model.asked();
    let results: Vec<_> = asked[1]
        .messages()
        .iter()
        .filter(|m| m["role"] == "tool")
        .map(|m| m["content"].as_str().unwrap())
        .collect();
    let wanted = [
        "1180591620717411303425",
        "1609.344 m",
        "no tool named `teleport`",
        "missing field `target`",
        "printed nothing",
        "6",
    ];
    assert_eq!(results.len(), wanted.len());
    results.iter().zip(wanted).for_each(|(result, wanted)| assert_holds(result, wanted));
    assert!(
        asked[1].messages().starts_with(asked[0].messages()),
        "a request only grows at the end"
    );
}

#[tokio::test]
async fn each_budget_ends_in_a_last_call_for_a_best_answer() {
    for (setting, value, pause, calls) in [
        ("SLEUTH_AGENT__MAX_STEPS", "2", "pass", 3),
        ("SLEUTH_AGENT__MAX_TOKENS", "100", "pass", 2),
        ("SLEUTH_ASK__DEADLINE_SECONDS", "25", "import time; time.sleep(600)", 2),
    ] {
        let model =
            Model::start(
                move |asked| {
                    if asked.news().contains("last step") { answer(7) } else { code(pause) }
                },
            )
            .await;
        let ran = Sleuth::with(&model).await.env(setting, value).run(&["ask", "Go"]).await;
        assert_eq!(
            (ran.exits(0).stdout.as_str(), model.asked().len()),
            ("7\n", calls),
            "{setting}"
        );
    }
}

#[tokio::test]
async fn a_model_that_never_answers_exits_1_with_the_remedy() {
    let model = Model::playing([call("calculator", json!({ "expression": "1" }))]).await;
    let ran =
        Sleuth::with(&model).await.run(&["ask", "Go", "--set", "agent.max_steps=1"]).await.exits(1);
    assert_eq!(ran.stdout, "");
    assert_eq!(
        ran.error(),
        "error: no answer within the step limit of 1\nhint: raise SLEUTH_AGENT__MAX_STEPS"
    );
}

#[tokio::test]
async fn a_run_stops_at_its_cap_on_calls() {
    let model = Model::playing([call("calculator", json!({ "expression": "1" }))]).await;
    let ran =
        Sleuth::with(&model).await.env("SLEUTH_RUNS__MAX_CALLS", "3").run(&["ask", "Go"]).await;
    assert_eq!(
        ran.exits(1).error(),
        "error: the run has used its 3 model calls\nhint: raise SLEUTH_RUNS__MAX_CALLS"
    );
    assert_eq!(model.asked().len(), 3);
}

#[tokio::test]
async fn a_silent_model_is_given_up_at_the_deadline() {
    let model = Model::playing([answer(1).after(Duration::from_secs(3_600))]).await;
    let ran = Sleuth::with(&model)
        .await
        .env("SLEUTH_ASK__DEADLINE_SECONDS", "2")
        .run(&["ask", "Go"])
        .await;
    assert_holds(&ran.exits(1).error(), "openai:scripted");
}

#[tokio::test]
async fn old_output_is_dropped_when_the_context_overflows_and_stays_readable() {
    let model = Model::start(|asked| match asked.turn() {
        0 => code("print('a' * 2000, 'needle-41', 'b' * 2000)"),
        1 => code("print('next')"),
        2 if asked.text().contains("needle-41") => fault(
            400,
            json!({ "error": { "code": "context_length_exceeded", "message": "too long" } }),
        ),
        2 => call("read", json!({ "target": "cut-text.txt", "find": "NEEDLE" })),
        _ => answer(asked.news().contains("needle-41")),
    })
    .await;
    assert_eq!(Sleuth::with(&model).await.run(&["ask", "Go"]).await.exits(0).stdout, "true\n");
    assert_holds(&model.asked()[3].text(), "The whole text is in cut-text.txt");
}

#[tokio::test]
async fn out_keeps_the_code_and_what_it_made_and_overwrites_nothing() {
    let script = "import matplotlib.pyplot as plt\nopen('notes.txt', 'w').write('new')\nplt.bar([1], [2])\nanswer(plt.gcf())";
    let model = Model::playing([code(script)]).await;
    let sleuth = Sleuth::with(&model).await;
    std::fs::create_dir(sleuth.path().join("out")).unwrap();
    sleuth.write("sales.csv", SALES).write("out/notes.txt", "mine");
    let ran = sleuth.run(&["ask", "Draw it", "-f", "sales.csv", "--out", "out"]).await.exits(0);

    assert!(std::fs::read(ran.stdout.trim_end()).unwrap().starts_with(b"\x89PNG"));
    let kept = |name: &str| std::fs::read_to_string(sleuth.path().join("out").join(name)).ok();
    assert_holds(&kept("code.py").unwrap(), &format!("# %% Draw it\n{script}\n"));
    assert_eq!(
        [kept("notes.txt"), kept("notes-2.txt"), kept("sales.csv")],
        [Some("mine".into()), Some("new".into()), None]
    );
}

#[tokio::test]
async fn a_small_model_gets_a_short_prompt_and_acts_in_python() {
    let broken = say("```python\nanswer(pd.read_csv('sale.csv'))\n```");
    let model =
        Model::playing([broken, say("```python\nanswer = len(pd.read_csv('sales.csv'))\n```")])
            .await;
    let sleuth = Sleuth::with(&model).await.env("SLEUTH_TOOL_CALLING", "false");
    let ran =
        sleuth.write("sales.csv", SALES).run(&["ask", "How many rows?", "-f", "sales.csv"]).await;

    assert_eq!(ran.exits(0).stdout, "3\n");
    let asked = model.asked();
    assert!(asked[0].tools().is_empty() && asked[0].text().len() < 1_000, "{}", asked[0].text());
    assert_holds(&asked[0].news(), "units");
    assert_holds(&asked[1].news(), "FileNotFoundError");
}

#[tokio::test]
async fn past_runs_can_be_listed_and_shown_with_their_prompts() {
    let model = Model::playing([code("print('first look')"), answer("Lima")]).await;
    let sleuth = Sleuth::with(&model).await;
    sleuth.run(&["ask", "Which city?"]).await.exits(0);

    let runs = sleuth.run(&["runs", "list", "--json"]).await.json_lines();
    let fields =
        ["kind", "status", "input", "calls", "input_tokens"].map(|field| runs[0][field].clone());
    assert_eq!(json!(fields), json!(["ask", "done", "Which city?", 2, 200]));
    let types: Vec<_> = sleuth
        .last_log()
        .await
        .iter()
        .map(|record| record["type"].as_str().unwrap().to_owned())
        .collect();
    let step = "model_request model_reply tool_started tool_finished";
    assert_eq!(
        types.join(" "),
        format!("run_started task_started {step} {step} task_finished run_finished")
    );

    let shown = sleuth
        .run(&["runs", "show", runs[0]["id"].as_str().unwrap(), "--prompts"])
        .await
        .exits(0)
        .stdout;
    assert_eq!(shown.matches("[system]\nYou are Sleuth.").count(), 2);
    assert_holds(&shown, "[result of run_code]\nfirst look");
    assert_holds(&sleuth.run(&["runs", "show", "0"]).await.exits(2).error(), "sleuth runs list");
}

#[tokio::test]
async fn a_plan_is_not_printed_as_the_answer() {
    let model = Model::start(|asked| match asked.turn() {
        step @ 0..5 => call("calculator", json!({ "expression": step.to_string() })),
        5 => say("Next I will check the totals."),
        _ => answer(7),
    })
    .await;
    assert_eq!(Sleuth::with(&model).await.run(&["ask", "Go"]).await.exits(0).stdout, "7\n");
}

#[tokio::test]
async fn the_tokens_of_a_blank_reply_are_counted() {
    let sleuth = Sleuth::with(&Model::playing([say(""), answer(7)]).await).await;
    sleuth.run(&["ask", "Go"]).await.exits(0);
    let run = &sleuth.run(&["runs", "list", "--json"]).await.json_lines()[0];
    assert_eq!((&run["input_tokens"], &run["output_tokens"]), (&json!(200), &json!(20)));
}
