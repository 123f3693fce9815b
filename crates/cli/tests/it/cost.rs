//! What a run costs in money, and `agent.max_cost`.

use serde_json::json;

use crate::support::model::{Model, answer, call};
use crate::support::{Sleuth, assert_holds};

/// A scripted reply has 100 tokens in and 10 out, so it costs two cents.
pub(crate) const PRICES: &str = "openai:scripted=100/1000";

#[tokio::test]
async fn a_run_shows_its_cost_or_says_that_it_is_unknown() {
    let sleuth = Sleuth::with(&Model::playing([answer(1)]).await).await;
    assert_holds(&sleuth.run(&["ask", "Why?"]).await.exits(0).stderr, "110 tokens, cost unknown");

    let sleuth = sleuth.env("SLEUTH_PRICES", PRICES);
    let priced = sleuth.run(&["ask", "Why?", "--samples", "3"]).await.exits(0);
    assert_holds(&priced.stderr, "220 tokens, cost $0.0400");
    let runs = sleuth.run(&["runs", "list", "--json"]).await.json_lines();
    assert_eq!(json!([runs[0]["cost"], runs[1]["cost"]]), json!([0.04, null]));
}

#[tokio::test]
async fn the_cap_stops_a_run_and_is_never_ignored_for_want_of_a_price() {
    let model = Model::playing([call("calculator", json!({ "expression": "1+1" }))]).await;
    let sleuth = Sleuth::with(&model).await.env("SLEUTH_AGENT__MAX_COST", "$0.05");
    let unpriced = sleuth.run(&["ask", "Why?"]).await.exits(1);
    assert_holds(
        &unpriced.error(),
        "the cost of openai:scripted is unknown\nhint: set SLEUTH_PRICES",
    );
    assert_eq!(model.asked().len(), 1);

    let sleuth = sleuth.env("SLEUTH_PRICES", PRICES);
    let capped = "error: the run has used its $0.05\nhint: raise SLEUTH_AGENT__MAX_COST";
    assert_eq!(sleuth.run(&["ask", "Why?"]).await.exits(1).error(), capped);
    assert_eq!(model.asked().len(), 1 + 3);

    let run = sleuth.run(&["runs", "list", "--json"]).await.json_lines().remove(0);
    let resumed = sleuth.run(&["runs", "resume", run["id"].as_str().unwrap()]).await;
    assert_eq!((resumed.exits(1).error().as_str(), model.asked().len()), (capped, 4));

    let negative = sleuth.run(&["ask", "Why?", "--set", "agent.max_cost=-1"]).await.exits(2);
    assert_holds(&negative.error(), "use an amount of US dollars above 0");
}
