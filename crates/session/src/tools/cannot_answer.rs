use schemars::JsonSchema;
use serde::Deserialize;
use sleuth_agent::{Effect, Ending, Problem, Tool, ToolOutput, text};
use tokio::time::Instant;

pub(super) struct CannotAnswer;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    /// What is missing or failed
    reason: String,
}

impl Tool for CannotAnswer {
    type Args = Args;
    const NAME: &'static str = "cannot_answer";
    const DESCRIPTION: &'static str = "Finishes without an answer, when none can be had.";
    const EFFECT: Effect = Effect::Writes;

    async fn call(&self, args: Args, _: Instant) -> Result<ToolOutput, Problem> {
        let ending = Some(Ending::CannotAnswer(text::head(args.reason.trim(), 2_000).to_owned()));
        Ok(ToolOutput { ending, .."No answer given.".to_owned().into() })
    }
}
