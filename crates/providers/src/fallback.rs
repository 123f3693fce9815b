//! Models in order of preference, acting as one: whom to ask, when, and when to give up.

use std::iter::once;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use sleuth_agent::{Event, Events, Model, ModelError, Problem, Profile, Reply, Request, Usage};
use tokio::time::{Instant, sleep_until};

use crate::capabilities::{Capabilities, Feature};
use crate::endpoint::Endpoint;
use crate::fault::{Fault, Kind};
use crate::prepared::{FailedTries, PreparedRequest};
use crate::rate_limit::{Priority, QueueEntry};
use crate::retry::{DOWN_FOR, Excluded, RetryState};

/// The most that is spent on waiting for a better model, or before a request is hedged.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const SOONEST_HEDGE: Duration = Duration::from_secs(2);
/// While waiting, the choice is made anew this often: other requests change the queues.
const POLL_INTERVAL: Duration = Duration::from_millis(250);
const SHORTEST_REPORTED_WAIT: Duration = Duration::from_secs(2);
const MOST_IN_FLIGHT: usize = 3;

#[derive(Clone)]
pub(crate) enum Candidate {
    Hosted(Arc<Endpoint>),
    Local(Arc<dyn Model>),
}

impl Candidate {
    pub(crate) fn profile(&self) -> Profile {
        match self {
            Self::Hosted(endpoint) => endpoint.profile(),
            Self::Local(model) => model.profile(),
        }
    }

    async fn ask(
        &self,
        request: &Request,
        events: &dyn Events,
        failed: FailedTries,
        slot: Instant,
    ) -> Result<Reply, TryError> {
        let model = match self {
            Self::Hosted(model) => {
                return model.send(request, failed, slot).await.map_err(TryError::Hosted);
            }
            Self::Local(model) => model,
        };
        let lacks = vec![Feature::Tools, Feature::Images, Feature::Audio];
        let can = Capabilities { lacks, ..Capabilities::default() };
        let prepared = PreparedRequest::new(request, &model.profile().name, &can, failed);
        model.complete(&prepared.request, events).await.map_err(TryError::Local)
    }

    fn hosted(&self) -> Option<&Endpoint> {
        if let Self::Hosted(endpoint) = self { Some(endpoint) } else { None }
    }
}

pub(crate) struct FallbackModel {
    pub(crate) first: Candidate,
    pub(crate) fallbacks: Vec<Candidate>,
    /// Requests are about their images, so a model that does not see is of no use.
    pub(crate) needs_vision: bool,
}

#[async_trait::async_trait]
impl Model for FallbackModel {
    fn profile(&self) -> Profile {
        let in_service = |model: &Endpoint| {
            !model.is_avoided() && model.pause().is_none_or(|pause| pause.worth_waiting)
        };
        let mut all = once(&self.first).chain(&self.fallbacks);
        all.find(|next| next.hosted().is_none_or(in_service)).unwrap_or(&self.first).profile()
    }

    async fn complete(&self, request: &Request, events: &dyn Events) -> Result<Reply, ModelError> {
        let all = once(&self.first).chain(&self.fallbacks);
        let candidates = all.map(|model| (model, RetryState::new(self.needs_vision))).collect();
        let priority = Priority::new(request.deadline);
        PendingRequest { request, events, priority, candidates, queued: None }.run().await
    }
}

enum TryError {
    Hosted(Fault),
    Local(ModelError),
}

/// One request on its way through the candidates.
struct PendingRequest<'a> {
    request: &'a Request,
    events: &'a dyn Events,
    priority: Priority,
    candidates: Vec<(&'a Candidate, RetryState)>,
    /// The candidate that is being waited for.
    queued: Option<(usize, Option<QueueEntry<'a>>)>,
}

impl<'a> PendingRequest<'a> {
    /// A request with no reply yet is not cancelled, since it may only be slow. Another is sent,
    /// and the first good reply wins.
    async fn run(mut self) -> Result<Reply, ModelError> {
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
                return Err(self.give_up());
            }
            let mut next_check = awaited.map_or(deadline, |(_, stalls)| stalls);
            if awaited.is_none() && in_flight.len() < MOST_IN_FLIGHT {
                match self.choose(now) {
                    None if in_flight.is_empty() => return Err(self.give_up()),
                    None => self.queued = None,
                    Some((at, ready)) => match self.start(at, ready, now) {
                        None => next_check = ready.min(now + POLL_INTERVAL),
                        Some((candidate, failed, slot)) => {
                            let ask = candidate.ask(request, events, failed, slot);
                            in_flight.push(async move { (at, ask.await) });
                            let hedge =
                                now + ((deadline - now) / 3).clamp(SOONEST_HEDGE, LONGEST_WAIT);
                            next_check =
                                candidate.hosted().map_or(deadline, |_| hedge.min(deadline));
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
    fn choose(&mut self, now: Instant) -> Option<(usize, Instant)> {
        let deadline = self.request.deadline;
        let soon = now + ((deadline - now) / 4).min(LONGEST_WAIT);
        let mut first_free = None;
        for (at, (candidate, retry)) in self.candidates.iter_mut().enumerate() {
            let model = candidate.hosted();
            let ready = match model {
                _ if retry.excluded.is_some() => None,
                Some(model) => retry.ready(model, self.priority, now, deadline),
                None => Some(now),
            };
            let Some(ready) = ready else { continue };
            if ready <= soon && !retry.is_unreliable() && !model.is_some_and(Endpoint::is_avoided) {
                return Some((at, ready));
            }
            first_free = first_free.into_iter().chain([(ready, retry.stalled, at)]).min();
        }
        first_free.map(|(ready, _, at)| (at, ready))
    }

    /// Takes the candidate's slot if it is ready, and otherwise a place in its queue.
    fn start(
        &mut self,
        at: usize,
        ready: Instant,
        now: Instant,
    ) -> Option<(&'a Candidate, FailedTries, Instant)> {
        let (candidate, retry) = self.candidates.get_mut(at)?;
        let candidate: &'a Candidate = candidate;
        let limiter = candidate.hosted().map(|model| &model.limiter);
        if ready <= now
            && let Some(slot) = limiter.map_or(Some(now), |p| p.take(self.priority))
        {
            self.queued = None;
            if retry.start() && at > 0 {
                self.events.notice(&format!("Asking {} instead.", candidate.profile().name));
            }
            return Some((candidate, retry.failed, slot));
        }
        if self.queued.as_ref().is_none_or(|(queued, _)| *queued != at) {
            self.queued = Some((at, limiter.map(|limiter| limiter.queue(self.priority))));
            if ready - now >= SHORTEST_REPORTED_WAIT {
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
            for _ in usize::from(at == winner)..retry.in_flight {
                self.events.emit(Event::ReplyDiscarded { model: candidate.profile().name, usage });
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
                if let Some(usage) = fault.usage {
                    self.events.emit(Event::ReplyDiscarded { model: model.name.clone(), usage });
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

    /// Names each model's cause. Models with the same cause share a mention.
    fn give_up(&self) -> ModelError {
        let mut causes: Vec<(Vec<String>, &str)> = Vec::new();
        let mut hints: Vec<&str> = Vec::new();
        for (candidate, retry) in &self.candidates {
            let Some(Problem { message, hint }) = &retry.problem else { continue };
            let name = candidate.profile().name;
            match causes.iter_mut().find(|(_, cause)| cause == message) {
                Some((names, _)) => names.push(name),
                None => causes.push((vec![name], message)),
            }
            hints.extend(hint.as_deref().filter(|hint| !hints.contains(hint)));
        }
        let exclusions: Vec<_> = self.candidates.iter().map(|(_, retry)| retry.excluded).collect();
        let (kind, lead): (fn(Problem) -> ModelError, _) = if exclusions.contains(&None) {
            (ModelError::OutOfTime, "no model could answer in the time left")
        } else if exclusions.contains(&Some(Excluded::Refused)) {
            (ModelError::Refused, "no model would answer this request")
        } else {
            (ModelError::Unavailable, "no model is available")
        };
        if causes.is_empty() {
            return kind(Problem::new(lead).hint("allow more time"));
        }
        let causes: Vec<_> =
            causes.iter().map(|(names, cause)| format!("{}: {cause}", names.join(", "))).collect();
        let hint = Some(hints.join("; ")).filter(|hint| !hint.is_empty());
        kind(Problem { message: format!("{lead}: {}", causes.join("; ")), hint })
    }
}
