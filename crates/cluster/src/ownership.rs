//! Which process may write to a run. Temporal decides who should; the run's row enforces it.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use sleuth_agent::Problem;
use sleuth_agent::lock;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::database::{Database, cell};

/// How long a process has a run that the queue does not, unless it renews that. In SQL.
pub(crate) const HOLD_ENDS: &str = "now() + interval '30 seconds'";
/// How long after an answer is logged nobody else may send it. By then a slow worker has stored its
/// verdict, and one that was frozen for `LONGEST_FREEZE` has closed its gate.
const VERDICT_WAIT: Duration = Duration::from_secs(6);
const VERDICT_POLL: Duration = Duration::from_millis(100);
/// After so long a freeze, Temporal may have given the run to another worker.
const LONGEST_FREEZE: Duration = Duration::from_secs(3);
const TICK: Duration = Duration::from_millis(200);
/// A slower reply may be stale, as when this process was frozen meanwhile.
const FRESH_REPLY: Duration = Duration::from_secs(1);
const MAX_SLOW_REPLIES: u32 = 20;

/// A write counts only while the run is open, and its row has these numbers.
#[derive(Debug, Clone)]
pub(crate) struct Fence {
    pub(crate) id: String,
    pub(crate) opening: i64,
    /// Zero for the process that started the run.
    pub(crate) attempt: i64,
    pub(crate) lost: CancellationToken,
    /// When this process last ran, if it is a worker.
    tick: Arc<Mutex<Option<Instant>>>,
}

impl Fence {
    pub(crate) fn new(id: &str, opening: i64, attempt: i64) -> Self {
        Self {
            id: id.to_owned(),
            opening,
            attempt,
            lost: CancellationToken::new(),
            tick: Arc::default(),
        }
    }

    /// For the process that has just created or reopened the run.
    pub(crate) async fn of_starter(db: &Database, id: &str) -> Result<Self, Problem> {
        let opening = db.column("SELECT opening FROM runs WHERE id = $1", &[&id]).await?.pop();
        let gone = || Problem::new(format!("run {id} has been deleted"));
        Ok(Self::new(id, opening.ok_or_else(gone)?, 0))
    }

    /// Shuts out every earlier attempt. False if the run has ended, or a later attempt has it.
    pub(crate) async fn claim(&self, db: &Database) -> Result<bool, Problem> {
        const SQL: &str = "
            WITH claimed AS (
                UPDATE runs SET attempt = $3, held_until = NULL, submitted = NULL
                WHERE id = $1 AND opening = $2 AND attempt <= $3 AND finished IS NULL
                    AND ($4 OR submitted IS NULL OR submitted < now() - make_interval(secs => $5))
                RETURNING id)
            SELECT EXISTS (SELECT FROM claimed), attempt > $3
            FROM runs WHERE id = $1 AND opening = $2 AND finished IS NULL";
        let (waits_until, wait) = (Instant::now() + VERDICT_WAIT, VERDICT_WAIT.as_secs_f64());
        loop {
            let has_waited = Instant::now() >= waits_until;
            let rows = db
                .query(SQL, &[&self.id, &self.opening, &self.attempt, &has_waited, &wait])
                .await?;
            let Some(row) = rows.first() else { return Ok(false) };
            let (won, is_late) = (cell(row, 0)?, cell(row, 1)?);
            if won || is_late || has_waited {
                return Ok(won);
            }
            tokio::time::sleep(VERDICT_POLL).await;
        }
    }

    pub(crate) async fn check(&self, db: &Database) -> Result<(), Problem> {
        const SQL: &str =
            "SELECT FROM runs WHERE id = $1 AND opening = $2 AND attempt = $3 AND finished IS NULL";
        for _ in 0..MAX_SLOW_REPLIES {
            let asked = Instant::now();
            let rows = db.query(SQL, &[&self.id, &self.opening, &self.attempt]).await;
            if self.lost.is_cancelled() || !rows.is_ok_and(|rows| !rows.is_empty()) {
                break;
            } else if asked.elapsed() < FRESH_REPLY {
                return Ok(());
            }
        }
        Err(self.lose())
    }

    /// Lets `is_lost` notice a freeze.
    pub(crate) async fn keep_ticking(self) {
        while !self.is_lost() {
            *lock(&self.tick) = Some(Instant::now());
            tokio::time::sleep(TICK).await;
        }
    }

    pub(crate) fn is_lost(&self) -> bool {
        if lock(&self.tick).is_some_and(|tick| tick.elapsed() > LONGEST_FREEZE) {
            self.lost.cancel();
        }
        self.lost.is_cancelled()
    }

    pub(crate) fn lose(&self) -> Problem {
        self.lost.cancel();
        Problem::new(format!("run {} has ended, or gone to another process", self.id))
    }

    pub(crate) async fn has_ended(&self, db: &Database) -> Result<bool, Problem> {
        let sql = "SELECT FROM runs WHERE id = $1 AND opening = $2 AND finished IS NULL";
        Ok(db.query(sql, &[&self.id, &self.opening]).await?.is_empty())
    }

    /// `until` is SQL. It changes nothing once the queue has the run.
    pub(crate) async fn hold(&self, db: &Database, until: &str) -> Result<(), Problem> {
        let sql = format!(
            "UPDATE runs SET held_until = {until} WHERE id = $1 AND opening = $2 AND held_until IS NOT NULL"
        );
        db.query(&sql, &[&self.id, &self.opening]).await.map(drop)
    }
}
