//! What goes on beside a run while this process has it: heartbeats, and saving its files.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::time::sleep;

use crate::database::Database;
use crate::files::BucketFiles;
use crate::ownership::{Fence, HOLD_ENDS};
use crate::temporal::{Activity, HEARTBEAT, Temporal};

const RENEW_HOLD: Duration = Duration::from_secs(5);
const SAVE_FILES: Duration = Duration::from_secs(2);

/// Shows that this process is alive until the lease is lost, or until the result is awaited or dropped.
/// Awaiting it tells the others. With no activity, this is the process that started the run.
pub(crate) fn keep_alive(
    db: Database,
    fence: Fence,
    activity: Option<(Arc<Temporal>, Activity)>,
) -> BoxFuture<'static, ()> {
    let stop = fence.lost.clone().drop_guard();
    if activity.is_some() {
        tokio::spawn(fence.clone().keep_ticking());
    }
    let task = tokio::spawn(async move {
        let beat = async {
            loop {
                sleep(if activity.is_some() { HEARTBEAT } else { RENEW_HOLD }).await;
                match &activity {
                    Some((temporal, activity)) => temporal.heartbeat(activity).await,
                    None => drop(fence.hold(&db, HOLD_ENDS).await),
                }
            }
        };
        fence.lost.run_until_cancelled(beat).await;
        match &activity {
            Some((temporal, activity)) => match fence.has_ended(&db).await {
                Ok(true) => temporal.complete(activity).await,
                Ok(false) => temporal.give_back(activity).await,
                // The heartbeat's time-out paces the next attempt.
                Err(problem) => tracing::warn!(run = fence.id, "{problem}"),
            },
            None => drop(fence.hold(&db, "now()").await),
        }
    });
    async move {
        drop(stop);
        let _ = task.await;
    }
    .boxed()
}

/// So that the pages of any server show a run's files while it is at work.
pub(crate) fn keep_saving(files: Arc<BucketFiles>, fence: Fence) {
    tokio::spawn(async move {
        let save = async {
            loop {
                sleep(SAVE_FILES).await;
                if let Err(problem) = files.save_changes(&fence.id, true).await {
                    // A file may just have been deleted. The save at the run's end reports what lasts.
                    tracing::debug!(run = fence.id, "{problem}");
                }
            }
        };
        fence.lost.run_until_cancelled(save).await
    });
}
