//! When a service may next be called: its rate limit, and the cooldown after a refusal.

use std::sync::Mutex;
use std::time::Duration;

use sleuth_agent::Problem;
use tokio::time::{Instant, sleep_until};

use crate::lock;

/// A cooldown this short is waited out; during a longer one, calls fail at once.
const SHORT_COOLDOWN: Duration = Duration::from_secs(5);

pub(super) struct RateLimiter {
    /// The least time between the starts of two calls.
    gap: Duration,
    next_turn: tokio::sync::Mutex<Option<Instant>>,
    cooldown: Mutex<Option<(Instant, Problem)>>,
}

impl RateLimiter {
    pub(super) fn new(gap: Duration) -> Self {
        Self { gap, next_turn: <_>::default(), cooldown: Mutex::default() }
    }

    /// Waits until a call may start. The caller bounds the wait.
    pub(super) async fn take_turn(&self, deadline: Instant) -> Result<(), Problem> {
        let mut next_turn = self.next_turn.lock().await;
        let now = Instant::now();
        let cooldown = lock(&self.cooldown).clone();
        let turn = match cooldown.filter(|(end, _)| *end > now) {
            Some((end, why)) if end > deadline.min(now + SHORT_COOLDOWN) => {
                return Err(with_time_left(why, end - now));
            }
            cooldown => cooldown.map(|(end, _)| end).max(*next_turn),
        };
        if let Some(turn) = turn.filter(|turn| *turn > now) {
            sleep_until(turn).await;
        }
        *next_turn = Some(Instant::now() + self.gap);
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
