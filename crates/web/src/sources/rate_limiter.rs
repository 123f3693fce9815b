//! When a service may next be called: its rate limit, and the cooldown after a refusal.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::Duration;

use sleuth_agent::Problem;
use sleuth_agent::lock;
use tokio::time::{Instant, sleep_until};

/// A cooldown this short is waited out; during a longer one, calls fail at once.
const SHORT_COOLDOWN: Duration = Duration::from_secs(5);
const LONGEST_QUOTA_WAIT: Duration = Duration::from_secs(20);
const MINUTE: Duration = Duration::from_secs(60);

/// The most calls in any minute.
pub(super) struct Quota {
    pub calls: usize,
    /// For a call that cannot wait for its turn.
    pub used_up: Problem,
}

pub(super) struct RateLimiter {
    /// The least time between the starts of two calls.
    gap: Duration,
    quota: Option<Quota>,
    /// When the latest calls started, oldest first.
    starts: tokio::sync::Mutex<VecDeque<Instant>>,
    cooldown: Mutex<Option<(Instant, Problem)>>,
}

impl RateLimiter {
    pub(super) fn new(gap: Duration, quota: Option<Quota>) -> Self {
        Self { gap, quota, starts: <_>::default(), cooldown: Mutex::default() }
    }

    /// Waits until a call may start. The caller bounds the wait.
    pub(super) async fn take_turn(&self, deadline: Instant) -> Result<(), Problem> {
        let mut starts = self.starts.lock().await;
        let now = Instant::now();
        let cooldown = lock(&self.cooldown).clone();
        let mut turn = match cooldown.filter(|(end, _)| *end > now) {
            Some((end, why)) if end > deadline.min(now + SHORT_COOLDOWN) => {
                return Err(with_time_left(why, end - now));
            }
            cooldown => {
                cooldown.map(|(end, _)| end).max(starts.back().map(|last| *last + self.gap))
            }
        };
        if let Some(quota) = self.quota.as_ref().filter(|quota| starts.len() >= quota.calls)
            && let Some(free) = starts.front().map(|oldest| *oldest + MINUTE).filter(|at| *at > now)
        {
            if free > deadline.min(now + LONGEST_QUOTA_WAIT) {
                return Err(with_time_left(quota.used_up.clone(), free - now));
            }
            turn = turn.max(Some(free));
        }
        if let Some(turn) = turn.filter(|turn| *turn > now) {
            sleep_until(turn).await;
        }
        if starts.len() >= self.quota.as_ref().map_or(1, |quota| quota.calls) {
            starts.pop_front();
        }
        starts.push_back(Instant::now());
        Ok(())
    }

    pub(super) fn cool_down(&self, why: Problem, time: Duration) -> Problem {
        *lock(&self.cooldown) = Some((Instant::now() + time, why.clone()));
        with_time_left(why, time)
    }
}

fn with_time_left(why: Problem, left: Duration) -> Problem {
    let message = format!("{} (not asked again for {} s)", why.message, left.as_secs_f64().ceil());
    Problem { message, ..why }
}
