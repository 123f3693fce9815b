use sleuth_agent::Problem;

use crate::context::Context;
use crate::output::Status;

pub(super) async fn run(context: &Context) -> Result<Status, Problem> {
    let mut settings = context.settings()?;
    // As for `serve`: nobody is there to try again.
    settings.first_contact.get_or_insert(std::time::Duration::from_secs(30));
    sleuth_platform::files::raise_open_file_limit();
    sleuth_engine::work(context.start(settings)?).await.map(|()| Status::Done)
}
