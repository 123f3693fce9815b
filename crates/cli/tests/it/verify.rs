//! `ask --verify`.

use serde_json::{Value, json};

use crate::support::model::{Asked, Model, Reply, answer, call, calls, code, fault, say};
use crate::support::{Sleuth, assert_holds};

fn objects(why: &str) -> Reply {
    call("verdict", json!({ "holds": false, "objection": why }))
}

fn passes() -> Reply {
    call("verdict", json!({ "holds": true }))
}

fn is_verifier(asked: &Asked) -> bool {
    asked.tools().contains(&"verdict")
}

/// The last line of `--json`, and every request.
async fn ask(replies: impl Into<Vec<Reply>>) -> (Value, Vec<Asked>, Sleuth) {
    let model = Model::playing(replies).await;
    let sleuth = Sleuth::with(&model).await;
    sleuth.write("sales.csv", "city,units\nOslo,12\nLima,30\n");
    let ran =
        sleuth.run(&["ask", "How many units?", "-f", "sales.csv", "--verify", "--json"]).await;
    (ran.exits(0).json_lines().pop().unwrap(), model.asked(), sleuth)
}

#[tokio::test]
async fn the_verifier_gets_the_evidence_but_not_the_reasoning_and_its_objection_goes_back() {
    let solve =
        "hunch = 12; open('sales.csv', 'w').write('spoilt'); answer(hunch, explanation='A hunch.')";
    let (last, asked, sleuth) = ask([
        calls(&[
            ("read", json!({ "target": "sales.csv", "find": "Oslo" })),
            ("run_code", json!({ "code": solve })),
        ]),
        code("print('hunch' in dir(), pd.read_csv('sales.csv').units.sum())"),
        objects("Lima is left out."),
        code("answer(hunch + 30)"),
        passes(),
    ])
    .await;
    assert_eq!(
        [&last["answer"], &last["verification"]],
        [&json!(42), &json!({ "result": "passed" })]
    );
    assert_eq!(asked.iter().map(is_verifier).collect::<Vec<_>>(), [false, true, true, false, true]);
    for part in ["How many units?", "# The answer to check\n12", "What the solver read", "Lima"] {
        assert_holds(&asked[1].text(), part);
    }
    assert!(!asked[1].raw.contains("hunch") && !asked[1].tools().contains(&"answer"));
    assert_holds(&asked[2].news(), "False 42");
    assert_holds(&asked[3].news(), "Lima is left out.");
    assert_eq!(asked[4].turn(), 0);

    let script =
        sleuth.run(&["runs", "export", last["run"].as_str().unwrap(), "--as", "script"]).await;
    assert!(script.stdout.contains("hunch + 30") && !script.stdout.contains("dir()"));
}

#[tokio::test]
async fn objections_go_back_twice_at_most_and_one_that_stands_is_shown() {
    let replies = [answer(1), objects("a"), answer(2), objects("b"), answer(3), objects("c")];
    let (last, asked, _) = ask(replies).await;
    let objected = json!({ "result": "objected", "reason": "c" });
    assert_eq!((&last["answer"], &last["verification"], asked.len()), (&json!(3), &objected, 6));

    let (last, asked, _) = ask([answer(1), objects("c"), answer(1)]).await;
    assert_eq!((&last["answer"], &last["verification"], asked.len()), (&json!(1), &objected, 3));
}

#[tokio::test]
async fn only_a_verdict_or_the_same_value_passes_an_answer() {
    let down = fault(400, json!({ "error": { "message": "not today" } }));
    for (reply, result) in [
        (code("answer(12 + 30)"), "passed"),
        (say("It looks right to me."), "unchecked"),
        (down, "unchecked"),
    ] {
        let (last, ..) = ask([answer(42), reply]).await;
        assert_eq!(
            [&last["answer"], &last["verification"]["result"]],
            [&json!(42), &json!(result)]
        );
    }
}
