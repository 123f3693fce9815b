use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use sleuth_agent::{Effect, Problem, Tool, ToolOutput, text};
use tokio::time::Instant;

const TIME: Duration = Duration::from_secs(3);
const MAX_BYTES: usize = 1_000;

pub(super) struct Calculator;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    expression: String,
}

impl Tool for Calculator {
    type Args = Args;
    const NAME: &'static str = "calculator";
    const DESCRIPTION: &'static str =
        "Exact arithmetic and units, such as `2^100 / 3` or `5 miles to km`.";
    const EFFECT: Effect = Effect::Pure;

    async fn call(&self, args: Args, deadline: Instant) -> Result<ToolOutput, Problem> {
        let expression = args.expression;
        // fend runs programs too, and one that calls itself would overflow the stack.
        if expression.len() > MAX_BYTES || expression.contains([':', '\\', 'λ', ';', '=']) {
            return Err(Problem::new("the calculator takes one short, plain expression")
                .hint("use `run_code`"));
        }
        let limit = Limit(deadline.min(Instant::now() + TIME));
        let (report, result) = tokio::sync::oneshot::channel();
        let work = move || {
            let value = fend_core::evaluate_with_interrupt(
                &expression,
                &mut fend_core::Context::new(),
                &limit,
            );
            let _ = report.send(value.map(|value| text::clip(value.get_main_result(), 4_000)));
        };
        // Its parser recurses deeply for each bracket.
        let thread = std::thread::Builder::new().stack_size(256 << 20).spawn(work);
        thread.map_err(|error| Problem::caused("the calculator could not start", &error))?;
        let result = result.await.unwrap_or_else(|_| Err("the calculator failed".into()));
        result
            .map(ToolOutput::from)
            .map_err(|error| Problem::new(error).hint("check the expression, or use `run_code`"))
    }
}

struct Limit(Instant);

impl fend_core::Interrupt for Limit {
    fn should_interrupt(&self) -> bool {
        Instant::now() >= self.0
    }
}
