//! One request on its way through the candidates: whom to ask, when, and when to give up.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use sleuth_agent::{Event, Events, ModelError, Problem, Reply, Request, Usage};
use tokio::time::{Instant, sleep_until};

use crate::candidate::{Candidate, TryError};
use crate::endpoint::Endpoint;
use crate::fault::{Fault, Kind};
use crate::give_up::give_up;
use crate::prepared::FailedTries;
use crate::quota::Sent;
use crate::rate_limit::{QueueEntry, SlotRequest};
use crate::retry::{DOWN_FOR, Excluded, RetryState};

/// The most that is spent on waiting for a better model, or before a request is hedged.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const SOONEST_HEDGE: Duration = Duration::from_secs(2);
/// While waiting, the choice is made anew this often: other requests change the queues.
const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// A wait below this is neither reported nor a reason to change model.
const SHORT_WAIT: Duration = Duration::from_secs(2);
const MOST_IN_FLIGHT: usize = 3;

/// How long a request goes unhedged. A user who raises its `timeout` has a slow server, such as one
/// on this machine's CPU, which a second request would only slow down.
fn patience(timeout: Duration, left: Duration) -> Duration {
    if timeout > 2 * LONGEST_WAIT {
        timeout / 2
    } else {
        (left / 3).clamp(SOONEST_HEDGE, LONGEST_WAIT)
    }
}

pub(crate) struct PendingRequest<'a> {
    request: &'a Request,
    events: &'a dyn Events,
    slot_request: SlotRequest,
    candidates: Vec<(&'a Candidate, RetryState)>,
    /// The candidate that is being waited for.
    queued: Option<(usize, Option<QueueEntry<'a>>)>,
}

impl<'a> PendingRequest<'a> {
    pub(crate) fn new(
        request: &'a Request,
        events: &'a dyn Events,
        candidates: Vec<(&'a Candidate, RetryState)>,
    ) -> Self {
        Self { request, events, slot_request: SlotRequest::new(request), candidates, queued: None }
    }

    /// A request with no reply yet is not cancelled, since it may only be slow. Another is sent,
    /// and the first good reply wins.
    pub(crate) async fn run(mut self) -> Result<Reply, ModelError> {
        let (request, events, deadline) = (self.request, self.events, self.request.deadline);
        let mut in_flight = FuturesUnordered::new();
        // The latest candidate to be asked, and when it counts as stalled.
        let mut awaited: Option<(usize, Instant)> = None;
        loop {
            let now = Instant::now();
            if let Some((at, _)) = awaited.take_if(|(_, stalls)| *stalls <= now) {
                self.stall(at);
            }
            if now >= deadline {
                return Err(give_up(&self.candidates));
            }
            let mut next_check = awaited.map_or(deadline, |(_, stalls)| stalls);
            if awaited.is_none() && in_flight.len() < MOST_IN_FLIGHT {
                match self.choose(now, !in_flight.is_empty()) {
                    None if in_flight.is_empty() => return Err(give_up(&self.candidates)),
                    None => self.queued = None,
                    Some((at, ready)) => match self.start(at, ready, now).await {
                        // Another process took the slot.
                        None if ready <= now => continue,
                        None => next_check = ready.min(now + POLL_INTERVAL),
                        Some((candidate, failed, slot)) => {
                            let ask = candidate.ask(request, events, failed, slot);
                            in_flight.push(async move { (at, ask.await) });
                            next_check = candidate.hosted().map_or(deadline, |model| {
                                deadline.min(now + patience(model.timeout, deadline - now))
                            });
                            awaited = Some((at, next_check));
                        }
                    },
                }
            }
            tokio::select! {
                biased;
                Some((at, result)) = in_flight.next() => match result {
                    Ok(reply) => {
                        self.count_hedges(at, &reply);
                        return Ok(reply);
                    }
                    Err(failure) => {
                        awaited.take_if(|(awaited, _)| *awaited == at);
                        self.record_failure(at, failure)?;
                    }
                },
                () = sleep_until(next_check) => {}
            }
        }
    }

    /// The best model that is free soon enough, else the one that is free first.
    fn choose(&mut self, now: Instant, is_hedge: bool) -> Option<(usize, Instant)> {
        let deadline = self.request.deadline;
        let soon = now + ((deadline - now) / 4).min(LONGEST_WAIT);
        let mut first_free = None;
        // The best model, if it must be waited for. One as strong may be free earlier.
        let mut best: Option<(&Endpoint, usize, Instant)> = None;
        for (at, (candidate, retry)) in self.candidates.iter_mut().enumerate() {
            let model = candidate.hosted();
            let ready = match model {
                _ if retry.excluded.is_some() => None,
                Some(model) if is_hedge && model.limiter.is_scarce() => None,
                Some(model) => retry.ready(model, self.slot_request, now, deadline),
                None => Some(now),
            };
            let Some(ready) = ready else { continue };
            first_free = first_free.into_iter().chain([(ready, retry.stalled, at)]).min();
            if ready > soon || retry.is_unreliable() || model.is_some_and(Endpoint::is_avoided) {
                continue;
            }
            match (best, model.filter(|_| ready >= now + SHORT_WAIT)) {
                (None, None) => return Some((at, ready)),
                // The wait would most likely end in a 429.
                (_, Some(model)) if model.limiter.calls_left_today() == Some(0) => {}
                (None, Some(model)) => best = Some((model, at, ready)),
                (Some((awaited, _, later)), _) => {
                    let equal = model.filter(|m| m.model.is_equal_in_strength(&awaited.model));
                    best = equal.filter(|_| ready < later).map(|m| (m, at, ready)).or(best);
                }
            }
        }
        best.map(|(_, at, ready)| (at, ready)).or(first_free.map(|(ready, _, at)| (at, ready)))
    }

    /// Takes the candidate's slot if it is ready, and otherwise a place in its queue.
    async fn start(
        &mut self,
        at: usize,
        ready: Instant,
        now: Instant,
    ) -> Option<(&'a Candidate, FailedTries, Sent)> {
        let (candidate, retry) = self.candidates.get_mut(at)?;
        let candidate: &'a Candidate = candidate;
        let limiter = candidate.hosted().map(|model| &model.limiter);
        if ready <= now {
            let slot = match limiter {
                Some(limiter) => limiter.take(self.slot_request).await?,
                None => Sent::default(),
            };
            self.queued = None;
            if retry.start() && at > 0 {
                self.events.notice(&format!("Asking {} instead.", candidate.profile().name));
            }
            return Some((candidate, retry.failed, slot));
        }
        if self.queued.as_ref().is_none_or(|(queued, _)| *queued != at) {
            self.queued = Some((at, limiter.map(|limiter| limiter.queue(self.slot_request))));
            if ready - now >= SHORT_WAIT {
                let (seconds, name) = ((ready - now).as_secs(), candidate.profile().name);
                self.events.notice(&format!("Waiting {seconds} s for {name}."));
            }
        }
        None
    }

    /// The requests still in flight are dropped, but their prompts have been paid for.
    fn count_hedges(&self, winner: usize, reply: &Reply) {
        let usage = Usage { input_tokens: reply.usage.input_tokens, ..Usage::default() };
        for (at, (candidate, retry)) in self.candidates.iter().enumerate() {
            let cost = candidate.hosted().and_then(|model| model.pricing.cost(usage, 0));
            for _ in usize::from(at == winner)..retry.in_flight {
                self.events.emit(Event::ReplyDiscarded {
                    model: candidate.profile().name,
                    usage,
                    cost,
                });
            }
        }
    }

    fn stall(&mut self, at: usize) {
        let Some((candidate, retry)) = self.candidates.get_mut(at) else { return };
        let in_time = Instant::now() < self.request.deadline;
        // A last try that the deadline cut short says less than the fault before it.
        if in_time || retry.problem.is_none() {
            let problem = Problem::new("no reply came in time");
            retry.problem = Some(problem.hint("allow more time, or use a faster model"));
        }
        retry.stalled = true;
        if let Some(model) = candidate.hosted().filter(|_| in_time) {
            model.avoid_for(DOWN_FOR);
            self.events.notice(&format!("{} is slow to reply.", model.name));
        }
    }

    fn record_failure(&mut self, at: usize, failure: TryError) -> Result<(), ModelError> {
        let Some((candidate, retry)) = self.candidates.get_mut(at) else { return Ok(()) };
        retry.in_flight -= 1;
        match (failure, *candidate) {
            (TryError::Hosted(Fault { kind: Kind::TooLong(_), .. }), _) => {
                return Err(ModelError::ContextTooLong);
            }
            (TryError::Hosted(fault), Candidate::Hosted(model)) => {
                if let Some(&(usage, cost)) = fault.spent.as_deref() {
                    self.events.emit(Event::ReplyDiscarded {
                        model: model.name.clone(),
                        usage,
                        cost,
                    });
                }
                let next = retry.record_failure(&fault, model, self.request);
                let cause = model.server.explain(&fault).message;
                self.events.notice(&format!("{}: {cause}.{next}", model.name));
                if let (Some(_), Kind::Unreachable | Kind::BadKey) = (retry.excluded, fault.kind) {
                    self.exclude_server(model, &fault);
                }
            }
            (TryError::Local(ModelError::Refused(problem)), _) => {
                (retry.excluded, retry.problem) = (Some(Excluded::Refused), Some(problem));
            }
            (TryError::Local(ModelError::Unavailable(problem)), _) => {
                (retry.excluded, retry.problem) = (Some(Excluded::Unavailable), Some(problem));
            }
            (TryError::Local(error), _) => return Err(error),
            (TryError::Hosted(_), Candidate::Local(_)) => {}
        }
        Ok(())
    }

    /// The other models behind the same address and key would fail in the same way.
    fn exclude_server(&mut self, failed: &Endpoint, fault: &Fault) {
        let same_server = |model: &&Endpoint| Arc::ptr_eq(&model.server, &failed.server);
        for (candidate, retry) in &mut self.candidates {
            if let Some(model) = candidate.hosted().filter(same_server) {
                model.avoid_for(DOWN_FOR);
                retry.excluded = Some(Excluded::Unavailable);
                retry.problem = Some(failed.server.explain(fault));
            }
        }
    }
}
