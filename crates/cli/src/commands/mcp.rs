use sleuth_agent::Problem;

use crate::context::Context;
use crate::output::Status;

pub(super) async fn run(context: &Context) -> Result<Status, Problem> {
    sleuth_server::serve_mcp(context.engine()?.clone()).await.map(|()| Status::Done)
}
