//! Requests to stop, from a terminal or a service manager.

use sleuth_agent::Problem;
use tokio::signal::unix::{SignalKind, signal};

/// Starts listening now. The future ends at the first SIGINT or SIGTERM.
pub fn stop_requested() -> Result<impl Future<Output = ()>, Problem> {
    let listen =
        |kind| signal(kind).map_err(|error| Problem::caused("cannot listen for signals", &error));
    let (mut interrupt, mut terminate) =
        (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}
