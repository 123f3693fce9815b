//! Reading a log as it grows.

use std::sync::Arc;
use std::time::Duration;

use futures::{Stream, StreamExt};

use crate::{Record, RunStore};

/// Writes by another process give no signal, so they are looked for this often.
const POLL: Duration = Duration::from_millis(500);
const BATCH: u32 = 200;

pub(crate) fn follow(
    runs: Arc<dyn RunStore>,
    id: String,
    after: u32,
) -> impl Stream<Item = Record> + Send {
    let start = (runs.changes(), runs, id, after);
    let batches = futures::stream::unfold(start, |(mut changes, runs, id, after)| async move {
        loop {
            // The status is read first, so that a finished run's last records are not missed.
            let open = runs.get(&id).await.ok()??.status.is_open();
            let records = runs.records_after(&id, after, BATCH).await.ok()?;
            match records.last().map(|record| record.seq) {
                Some(last) => return Some((records, (changes, runs, id, last))),
                None if open => drop(tokio::time::timeout(POLL, changes.changed()).await),
                None => return None,
            }
        }
    });
    batches.flat_map(futures::stream::iter)
}
