use schemars::JsonSchema;
use serde::Deserialize;
use sleuth_agent::{Effect, Problem, Tool, ToolOutput};
use sleuth_sandbox::Workspace;
use tokio::time::Instant;

pub(super) struct AddDependencies(pub(super) Workspace);

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    packages: Vec<String>,
}

impl Tool for AddDependencies {
    type Args = Args;
    const NAME: &'static str = "add_dependencies";
    const DESCRIPTION: &'static str = "Installs more Python packages from PyPI.";
    const EFFECT: Effect = Effect::Writes;

    async fn call(&self, args: Args, deadline: Instant) -> Result<ToolOutput, Problem> {
        self.0.add_packages(&args.packages, deadline).await.map(ToolOutput::from)
    }
}
