use sleuth_agent::Problem;
use sleuth_engine::doctor::{Checks, State, examine};

use crate::context::Context;
use crate::output::Status;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Download all that a run may need
    #[arg(long)]
    prepare: bool,
    /// Try each model and search source with one small request
    #[arg(long)]
    online: bool,
}

pub(super) async fn run(args: Args, context: &Context) -> Result<Status, Problem> {
    let findings =
        examine(&context.engine()?.shared, Checks { prepare: args.prepare, online: args.online })
            .await;
    for finding in &findings {
        context.output.data(finding, || {
            let state = match finding.state {
                State::Ok => "ok",
                State::Warning => "warning",
                State::Failed => "FAILED",
            };
            let hint = finding
                .hint
                .as_ref()
                .map_or(String::new(), |hint| format!("\n{:25}hint: {hint}", ""));
            format!("{state:<8} {:<15} {}{hint}", finding.name, finding.detail)
        });
    }
    let sound = findings.iter().all(|finding| finding.state != State::Failed);
    Ok(if sound { Status::Done } else { Status::NotSolved })
}
