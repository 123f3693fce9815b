//! A limit on something scarce, such as browser pages. The run that is due first gets the next slot.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use crate::lock;
use tokio::sync::{OwnedMutexGuard, oneshot};
use tokio::time::{Instant, sleep, timeout};

use crate::Problem;
use crate::queue_time::Wait;

const LONGEST_WAIT: Duration = Duration::from_secs(15 * 60);
const POLL: Duration = Duration::from_millis(100);

/// Clones share the same slots.
#[derive(Debug, Clone)]
pub struct Slots {
    /// What a slot is, for a message: "a browser page".
    what: &'static str,
    state: Arc<Mutex<State>>,
    giving_way: Arc<tokio::sync::Mutex<()>>,
}

/// When the waiter is due, and then when it came.
type Place = (Instant, u64);

#[derive(Debug)]
struct State {
    capacity: usize,
    taken: usize,
    arrivals: u64,
    waiting: BTreeMap<Place, oneshot::Sender<Slot>>,
    last_freed: Instant,
    last_waited_for: Option<Instant>,
}

/// Dropping it frees the slot.
#[derive(Debug)]
pub struct Slot(Slots);

impl Slots {
    pub fn new(what: &'static str, capacity: usize) -> Self {
        let state = State {
            capacity: capacity.max(1),
            taken: 0,
            arrivals: 0,
            waiting: BTreeMap::new(),
            last_freed: Instant::now(),
            last_waited_for: None,
        };
        Self { what, state: Arc::new(Mutex::new(state)), giving_way: Arc::default() }
    }

    /// `each` for every core, counting two cores at least.
    pub fn for_each_core(each: usize) -> usize {
        each * std::thread::available_parallelism().map_or(2, usize::from).max(2)
    }

    /// The wait shows in the run's [`QueueTime`](crate::QueueTime).
    pub async fn acquire(&self) -> Result<Slot, Problem> {
        let (wait, (sender, granted)) = (Wait::begin(), oneshot::channel());
        let place = {
            let mut state = self.state();
            if state.taken < state.capacity {
                state.taken += 1;
                return Ok(Slot(self.clone()));
            }
            state.arrivals += 1;
            let place = (wait.due(), state.arrivals);
            state.waiting.insert(place, sender);
            place
        };
        let _queued = Queued(self, place);
        timeout(LONGEST_WAIT, granted).await.ok().and_then(Result::ok).ok_or_else(|| {
            let (what, minutes) = (self.what, LONGEST_WAIT.as_secs() / 60);
            Problem::new(format!("Sleuth is overloaded, and waited {minutes} minutes for {what}"))
                .hint("lower SLEUTH_RUNS__CONCURRENT, or use a machine with more cores")
        })
    }

    /// For a holder that is not using its slot: returns once `grace` has passed and somebody waits.
    /// Free the slot before dropping the guard, so that no more holders give way than need to.
    pub async fn wanted_after(&self, grace: Duration) -> OwnedMutexGuard<()> {
        sleep(grace).await;
        let guard = Arc::clone(&self.giving_way).lock_owned().await;
        while self.state().waiting.is_empty() {
            sleep(POLL).await;
        }
        guard
    }

    /// Whether anybody waits for a slot, or did within the last `time`.
    pub fn was_full_within(&self, time: Duration) -> bool {
        let state = self.state();
        !state.waiting.is_empty() || state.last_waited_for.is_some_and(|at| at.elapsed() < time)
    }

    /// How long no slot has been taken.
    pub fn idle_time(&self) -> Duration {
        let state = self.state();
        if state.taken == 0 { state.last_freed.elapsed() } else { Duration::ZERO }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut state = self.0.state();
        let Some((_, next)) = state.waiting.pop_first() else {
            state.taken -= 1;
            state.last_freed = Instant::now();
            return;
        };
        state.last_waited_for = Some(Instant::now());
        drop(state);
        // If that waiter has just left, the slot is dropped again and goes to the next.
        let _ = next.send(Self(self.0.clone()));
    }
}

/// Takes a waiter who gives up out of the queue.
struct Queued<'a>(&'a Slots, Place);

impl Drop for Queued<'_> {
    fn drop(&mut self) {
        self.0.state().waiting.remove(&self.1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{QueueTime, due_at};

    fn after(seconds: u64) -> Instant {
        Instant::now() + Duration::from_secs(seconds)
    }

    #[tokio::test(start_paused = true)]
    async fn the_nearest_deadline_goes_first_and_one_who_leaves_takes_no_slot() {
        let (slots, order) = (Slots::new("a page", 1), Mutex::new(Vec::new()));
        let take = async |due: u64, patience: u64| {
            let waiting = timeout(Duration::from_secs(patience), slots.acquire());
            if let Ok(_slot) = due_at(after(due), waiting).await {
                order.lock().unwrap().push(due);
                sleep(Duration::from_secs(10)).await;
            }
        };
        futures::future::join_all([take(90, 99), take(70, 99), take(10, 1), take(30, 99)]).await;
        assert_eq!(*order.lock().unwrap(), [90, 30, 70]);
        sleep(Duration::from_secs(5)).await;
        assert_eq!(slots.idle_time().as_secs(), 5);
    }

    #[tokio::test(start_paused = true)]
    async fn a_time_out_counts_work_and_no_waiting() {
        for (work, is_in_time) in [(4, true), (6, false)] {
            let slots = Slots::new("a page", 2);
            let held = (slots.acquire().await, slots.acquire().await);
            let run = due_at(after(5), async {
                let (queued, deadline) = (QueueTime::start(), after(5));
                let work = async {
                    let _slots = tokio::join!(slots.acquire(), slots.acquire());
                    sleep(Duration::from_secs(work)).await;
                };
                let outcome = queued.timeout_at(deadline, work).await;
                (outcome.is_ok(), (queued.extend(deadline) - deadline).as_secs())
            });
            let free = async {
                sleep(Duration::from_secs(60)).await;
                drop(held);
            };
            assert_eq!(tokio::join!(run, free).0, (is_in_time, 60));
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_wait_ends_with_its_cause() {
        let slots = Slots::new("a page", 1);
        let _held = slots.acquire().await;
        let problem = slots.acquire().await.unwrap_err();
        assert_eq!(problem.message, "Sleuth is overloaded, and waited 15 minutes for a page");
    }
}
