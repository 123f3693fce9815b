//! One model's requests over a sliding minute. The nearest deadline gets the next slot.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tokio::time::Instant;

use crate::lock;

/// A second over, because the provider counts from when a request arrives.
const WINDOW: Duration = Duration::from_secs(61);

/// A request's rank among those that wait: by deadline, then by arrival.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Priority(Instant, u64);

impl Priority {
    pub(crate) fn new(deadline: Instant) -> Self {
        static ARRIVALS: AtomicU64 = AtomicU64::new(0);
        Self(deadline, ARRIVALS.fetch_add(1, Ordering::Relaxed))
    }
}

pub(crate) struct RateLimiter {
    /// Zero is no limit.
    pub(crate) limit: u32,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    sent: VecDeque<Instant>,
    waiting: BTreeSet<Priority>,
}

/// A place in the queue, given up when dropped.
pub(crate) struct QueueEntry<'a> {
    limiter: &'a RateLimiter,
    priority: Priority,
}

impl RateLimiter {
    pub(crate) fn new(limit: u32) -> Self {
        Self { limit, state: Mutex::default() }
    }

    /// When a request would get its slot, if no more urgent one comes.
    pub(crate) fn slot(&self, priority: Priority, now: Instant) -> Instant {
        lock(&self.state).slot(self.limit, priority, now)
    }

    pub(crate) fn queue(&self, priority: Priority) -> QueueEntry<'_> {
        lock(&self.state).waiting.insert(priority);
        QueueEntry { limiter: self, priority }
    }

    /// Takes a slot, if it is this request's turn.
    pub(crate) fn take(&self, priority: Priority) -> Option<Instant> {
        let mut state = lock(&self.state);
        let now = Instant::now();
        if state.slot(self.limit, priority, now) > now {
            return None;
        }
        state.waiting.remove(&priority);
        if self.limit > 0 {
            state.sent.push_back(now);
        }
        Some(now)
    }

    /// Frees the slot of a request that never arrived.
    pub(crate) fn release(&self, taken: Instant) {
        let sent = &mut lock(&self.state).sent;
        sent.iter().position(|time| *time == taken).and_then(|at| sent.remove(at));
    }

    pub(crate) fn left(&self) -> Option<u32> {
        let mut state = lock(&self.state);
        state.expire(Instant::now());
        (self.limit > 0).then(|| self.limit.saturating_sub(state.sent.len() as u32))
    }
}

impl State {
    fn expire(&mut self, now: Instant) {
        while self.sent.pop_front_if(|sent| *sent + WINDOW <= now).is_some() {}
    }

    fn slot(&mut self, limit: u32, priority: Priority, now: Instant) -> Instant {
        if limit == 0 {
            return now;
        }
        self.expire(now);
        let ahead = self.waiting.range(..priority).count() as u32;
        let free = (limit as usize).saturating_sub(self.sent.len());
        let holder = ((ahead % limit) as usize).checked_sub(free).and_then(|at| self.sent.get(at));
        holder.map_or(now, |sent| *sent + WINDOW) + WINDOW * (ahead / limit)
    }
}

impl Drop for QueueEntry<'_> {
    fn drop(&mut self) {
        lock(&self.limiter.state).waiting.remove(&self.priority);
    }
}
