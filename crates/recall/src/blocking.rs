//! Work that would hold up the async runtime.

use sleuth_agent::Problem;

pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Problem> {
    (tokio::task::spawn_blocking(work).await)
        .map_err(|error| Problem::caused("work on the example index stopped", &error))
}
