//! Requests to stop, from a terminal or a service manager.

use sleuth_agent::Problem;
use tokio::signal::unix::{SignalKind, signal};

/// Starts listening now. The future ends at the first SIGINT, as from Ctrl-C.
pub fn interrupted() -> Result<impl Future<Output = ()>, Problem> {
    first(SignalKind::interrupt())
}

/// The same for SIGTERM.
pub fn terminated() -> Result<impl Future<Output = ()>, Problem> {
    first(SignalKind::terminate())
}

fn first(kind: SignalKind) -> Result<impl Future<Output = ()>, Problem> {
    let mut signals =
        signal(kind).map_err(|error| Problem::caused("cannot listen for signals", &error))?;
    Ok(async move {
        signals.recv().await;
    })
}
