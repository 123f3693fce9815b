//! A task's clock, which the grader started at the previous submission.
//!
//! Time spent in Sleuth's own queues is added to the time for work. A late answer may still count
//! or open the next task, so a task is never given up because the machine was busy.

use std::time::Duration;

use sleuth_agent::QueueTime;
use sleuth_store::now_millis;
use tokio::time::Instant;

use super::QuizConfig;
use super::chain::CurrentTask;

pub(super) struct Clock {
    /// An answer sent sooner would get a delay of zero, which may not be counted.
    pub(super) earliest: Instant,
    /// The grader's.
    pub(super) deadline: Instant,
    solve_by: Instant,
    overtime: Instant,
    allowed: Duration,
    queued: QueueTime,
}

impl Clock {
    /// `was_queued` says that the run has been waiting for its turn, or for a restart, until now.
    pub(super) fn new(config: &QuizConfig, task: &CurrentTask, was_queued: bool) -> Self {
        let allowed = config.deadline;
        let reserve = (allowed / 8).min(Duration::from_secs(5));
        let work_started = if was_queued { now_millis() } else { task.clock_started };
        Self {
            earliest: after(task.received, config.min_time),
            deadline: after(task.clock_started, allowed),
            solve_by: after(work_started, allowed - reserve),
            overtime: after(work_started, allowed) + config.overtime,
            allowed,
            queued: QueueTime::start(),
        }
    }

    /// Solving stops here, a little before the time is up, to leave time for submitting.
    pub(super) fn solve_by(&self) -> Instant {
        self.queued.extend(self.solve_by)
    }

    /// A late answer may still open the next task, so work on a blocking task goes on until here.
    pub(super) fn overtime(&self) -> Instant {
        self.queued.extend(self.overtime)
    }

    pub(super) fn seconds_left(&self) -> u64 {
        self.deadline.saturating_duration_since(Instant::now()).as_secs_f64().round() as u64
    }

    pub(super) fn is_late(&self) -> bool {
        Instant::now() >= self.solve_by()
    }

    /// How long to wait for the quiz server, so that a hung request leaves time to try again.
    pub(super) fn one_request(&self) -> Duration {
        (self.allowed / 6).clamp(Duration::from_secs(3), Duration::from_secs(30))
    }

    /// When the work that starts now must end.
    pub(super) fn limit(&self, task: &CurrentTask) -> Instant {
        match task.next {
            // The next task's clock has run since the last submission, and needs most of its time.
            Some(_) => self.solve_by().min(after(task.next_since, self.allowed / 3)),
            None if self.is_late() || !task.sent.is_empty() => self.overtime(),
            None => self.solve_by(),
        }
    }
}

/// The moment `time` after `start`, or now if that has passed.
fn after(start: i64, time: Duration) -> Instant {
    let gone = Duration::from_millis(u64::try_from(now_millis() - start).unwrap_or(0));
    Instant::now() + time.saturating_sub(gone)
}

/// The pause after a server's fault, doubling from 0.1 s to 6.4 s.
pub(super) fn backoff(tries: u32) -> Duration {
    Duration::from_millis(100 << tries.saturating_sub(1).min(6))
}
