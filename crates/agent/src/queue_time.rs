//! A run's place in Sleuth's own queues, and the time that it has spent in them.
//!
//! Both belong to the run's tokio task, so a wait must not be moved into a spawned one.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use crate::lock;
use tokio::time::{Instant, error::Elapsed};

/// How often a time-out that is held back by a wait looks again.
const RECHECK: Duration = Duration::from_millis(50);

tokio::task_local! {
    static WAITS: SharedWaits;
}

#[derive(Clone)]
struct SharedWaits(Arc<Mutex<Waits>>);

struct Waits {
    due: Instant,
    /// Waits that overlap count once.
    open: usize,
    open_since: Instant,
    ended: Duration,
}

impl SharedWaits {
    fn current() -> Option<Self> {
        WAITS.try_with(Self::clone).ok()
    }

    fn lock(&self) -> MutexGuard<'_, Waits> {
        lock(&self.0)
    }

    fn total(&self) -> Duration {
        let waits = self.lock();
        waits.ended + if waits.open > 0 { waits.open_since.elapsed() } else { Duration::ZERO }
    }
}

/// Runs `work`, which gets slots ahead of all work that is due later.
pub fn due_at<F: Future>(due: Instant, work: F) -> impl Future<Output = F::Output> {
    let waits = Waits { due, open: 0, open_since: Instant::now(), ended: Duration::ZERO };
    WAITS.scope(SharedWaits(Arc::new(Mutex::new(waits))), work)
}

/// Gives the enclosing [`due_at`] another time, as when a chain comes to its next task.
pub fn set_due(due: Instant) {
    if let Some(waits) = SharedWaits::current() {
        waits.lock().due = due;
    }
}

/// A stopwatch that runs only while this run waits for a slot.
pub struct QueueTime {
    waits: Option<SharedWaits>,
    before: Duration,
}

impl QueueTime {
    pub fn start() -> Self {
        let waits = SharedWaits::current();
        Self { before: waits.as_ref().map(SharedWaits::total).unwrap_or_default(), waits }
    }

    /// `deadline`, put off by the time spent waiting since the start.
    pub fn extend(&self, deadline: Instant) -> Instant {
        let total = self.waits.as_ref().map(SharedWaits::total).unwrap_or_default();
        deadline + total.saturating_sub(self.before)
    }

    /// A time-out that does not count the time spent waiting.
    pub async fn timeout_at<F: Future>(
        &self,
        deadline: Instant,
        work: F,
    ) -> Result<F::Output, Elapsed> {
        let (mut work, mut limit) = (std::pin::pin!(work), self.extend(deadline));
        loop {
            match tokio::time::timeout_at(limit, &mut work).await {
                Err(_) if self.is_waiting() || self.extend(deadline) > Instant::now() => {
                    limit = self.extend(deadline).max(Instant::now() + RECHECK);
                }
                outcome => return outcome,
            }
        }
    }

    fn is_waiting(&self) -> bool {
        self.waits.as_ref().is_some_and(|waits| waits.lock().open > 0)
    }
}

/// Counts as waiting until it is dropped.
pub(crate) struct Wait(Option<SharedWaits>);

impl Wait {
    pub(crate) fn begin() -> Self {
        let waits = SharedWaits::current();
        if let Some(mut waits) = waits.as_ref().map(SharedWaits::lock) {
            if waits.open == 0 {
                waits.open_since = Instant::now();
            }
            waits.open += 1;
        }
        Self(waits)
    }

    pub(crate) fn due(&self) -> Instant {
        self.0.as_ref().map_or_else(Instant::now, |waits| waits.lock().due)
    }
}

impl Drop for Wait {
    fn drop(&mut self) {
        if let Some(mut waits) = self.0.as_ref().map(SharedWaits::lock) {
            waits.open -= 1;
            if waits.open == 0 {
                let waited = waits.open_since.elapsed();
                waits.ended += waited;
            }
        }
    }
}
