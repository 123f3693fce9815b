use schemars::JsonSchema;
use serde::Deserialize;
use sleuth_agent::{Answer, Effect, Json, Problem, Tool, ToolOutput};
use tokio::time::Instant;

pub(super) struct GiveVerdict;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    /// Whether the answer meets every condition
    holds: bool,
    /// If not: the condition that fails, and the evidence
    objection: Option<String>,
}

impl Tool for GiveVerdict {
    type Args = Args;
    const NAME: &'static str = "verdict";
    const DESCRIPTION: &'static str = "Finishes the check.";
    const EFFECT: Effect = Effect::Writes;

    async fn call(&self, args: Args, _: Instant) -> Result<ToolOutput, Problem> {
        let verdict = serde_json::json!({ "holds": args.holds, "objection": args.objection });
        let ending = Json::parse(&verdict.to_string()).map(|json| Answer::Json(json).into());
        Ok(ToolOutput { ending, .."Verdict given.".to_owned().into() })
    }
}
