//! Notices when runs end or change hands, with one query for all that this process cares about.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use sleuth_agent::Problem;
use sleuth_agent::lock;
use tokio_util::sync::CancellationToken;

use crate::database::{Database, cell};

const POLL: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub(crate) struct Watch {
    pub(crate) id: String,
    /// The opening and the attempt that the run must keep.
    pub(crate) owner: Option<(i64, i64)>,
    /// Cancelling it ends the watch.
    pub(crate) signal: CancellationToken,
}

#[derive(Clone)]
pub(crate) struct Watcher {
    db: Database,
    /// A task polls for as long as there are any.
    watches: Arc<Mutex<Vec<Watch>>>,
}

impl Watcher {
    pub(crate) fn new(db: Database) -> Self {
        Self { db, watches: Arc::default() }
    }

    pub(crate) fn add(&self, watch: Watch) {
        let mut watches = lock(&self.watches);
        if watches.is_empty() {
            tokio::spawn(self.clone().poll());
        }
        watches.push(watch);
    }

    async fn poll(self) {
        loop {
            tokio::time::sleep(POLL).await;
            let watches = {
                let mut watches = lock(&self.watches);
                watches.retain(|watch| !watch.signal.is_cancelled());
                watches.clone()
            };
            if watches.is_empty() {
                return;
            }
            if let Err(problem) = self.signal(&watches).await {
                tracing::warn!("{problem}");
            }
        }
    }

    async fn signal(&self, watches: &[Watch]) -> Result<(), Problem> {
        let ids: Vec<_> = watches.iter().map(|watch| watch.id.as_str()).collect();
        let sql = "SELECT id, opening, attempt FROM runs WHERE id = ANY ($1) AND finished IS NULL";
        let rows = self.db.query(sql, &[&ids]).await?;
        let owners = rows.iter().map(|row| Ok((cell(row, 0)?, (cell(row, 1)?, cell(row, 2)?))));
        let owners: HashMap<&str, (i64, i64)> = owners.collect::<Result<_, Problem>>()?;
        for Watch { id, owner, signal } in watches {
            if owners.get(id.as_str()).is_none_or(|now| owner.is_some_and(|then| then != *now)) {
                signal.cancel();
            }
        }
        Ok(())
    }
}
