//! Converts between the time of day, which processes share, and the instants that timers take.

use std::sync::Mutex;

use jiff::{SignedDuration, Timestamp};
use sleuth_agent::lock;
use tokio::time::Instant;

const MOST_DRIFT: SignedDuration = SignedDuration::from_millis(500);

pub(crate) struct Clock {
    start: Instant,
    /// Differs from `start` only where the runtime's clock is paused.
    real_start: std::time::Instant,
    start_time: Mutex<Timestamp>,
}

impl Clock {
    pub(crate) fn new() -> Self {
        let start_time = Mutex::new(Timestamp::now());
        Self { start: Instant::now(), real_start: std::time::Instant::now(), start_time }
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.start_time() + self.start.elapsed()
    }

    pub(crate) fn instant(&self, time: Timestamp) -> Instant {
        self.start + time.duration_since(self.start_time()).try_into().unwrap_or_default()
    }

    /// Moves when the system's time is set, or the machine has been suspended.
    fn start_time(&self) -> Timestamp {
        let mut known = lock(&self.start_time);
        let measured = Timestamp::now() - self.real_start.elapsed();
        if measured.duration_since(*known).abs() > MOST_DRIFT {
            *known = measured;
        }
        *known
    }
}
