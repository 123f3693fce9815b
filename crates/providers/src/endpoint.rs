//! One hosted model: a single try at a request, and what all requests have learnt of the model.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use jiff::Timestamp;
use reqwest::Method;
use sleuth_agent::lock;
use sleuth_agent::{Problem, Profile, Reply, Request};
use tokio::time::Instant;

use crate::capabilities::{Capabilities, Feature};
use crate::fault::{Fault, Kind};
use crate::http::Server;
use crate::model_list::ModelList;
use crate::omissions::Omissions;
use crate::prepared::{FailedTries, PreparedRequest};
use crate::price::Pricing;
use crate::provider::OPEN_MODEL_CONTEXT;
use crate::quota::{Cooldown, QuotaStore, Sent};
use crate::rate_limit::{RateLimiter, SlotRequest};
use crate::wire::Wire;
use crate::{Config, ModelId, ModelStatus, Provider, Thinking, classify, repair};

/// After a fault that only the user can mend, the model is not asked at all for a short time,
/// and then for a long time only if no other is free.
const PAUSED_FOR: Duration = Duration::from_secs(60);
const AVOIDED_FOR: Duration = Duration::from_secs(15 * 60);
/// After one overload, other models go first for so long. It doubles with each overload in a row.
const AVOIDED_AFTER_OVERLOAD: Duration = Duration::from_secs(15);
const MOST_DOUBLINGS: u32 = 4;

/// What all the hosted models of one set-up have in common.
pub(crate) struct Shared {
    pub(crate) quotas: Arc<QuotaStore>,
    pub(crate) omissions: Omissions,
    pub(crate) router_models: ModelList,
}

pub(crate) struct Endpoint {
    pub(crate) name: String,
    pub(crate) model: ModelId,
    pub(crate) server: Arc<Server>,
    pub(crate) limiter: RateLimiter,
    pub(crate) pricing: Pricing,
    pub(crate) first_contact: Duration,
    wire: &'static dyn Wire,
    shared: Arc<Shared>,
    is_router_default: bool,
    pub(crate) timeout: Duration,
    state: Mutex<ModelState>,
}

#[derive(Default)]
struct ModelState {
    capabilities: Capabilities,
    context_tokens: usize,
    has_answered: bool,
    overloads_in_a_row: u32,
    pause: Option<Pause>,
    avoided_until: Option<Instant>,
}

#[derive(Clone)]
pub(crate) struct Pause {
    pub(crate) until: Instant,
    pub(crate) why: Problem,
    /// Whether the model is expected to work once the pause is over, and soon.
    pub(crate) worth_waiting: bool,
}

impl Endpoint {
    pub(crate) fn new(
        model: &ModelId,
        config: &Config,
        server: Arc<Server>,
        shared: Arc<Shared>,
    ) -> Self {
        let entry = model.provider.entry();
        let chosen = config.is_chosen(model.provider);
        let is_for_vision = config.vision_model.as_ref() == Some(model)
            || entry.vision_model == Some(model.id.as_str());
        let multimedia = entry.multimedia;
        let sees = config.vision.filter(|_| chosen).unwrap_or(multimedia || model.likely_sees());
        let lacks = [
            (Feature::Images, !sees && !is_for_vision),
            (Feature::Audio, !multimedia),
            (Feature::Tools, chosen && config.tool_calling == Some(false)),
        ];
        let lacks = lacks.into_iter().filter_map(|(feature, lacks)| lacks.then_some(feature));
        let capabilities = Capabilities {
            lacks: lacks.collect(),
            watches_video_links: multimedia,
            thinking: match config.thinking {
                Thinking::Default => entry.default_thinking,
                asked => asked,
            },
            output_limit: config.max_output_tokens,
            temperature: config.temperature,
        };
        let (quotas, per_minute) = (shared.quotas.clone(), config.requests_per_minute);
        let unknown = config.is_unknown_server(model.provider);
        let usual_context = if unknown { OPEN_MODEL_CONTEXT } else { entry.context_tokens };
        Self {
            name: model.to_string(),
            limiter: RateLimiter::new(quotas, model, &server.fingerprint(), per_minute),
            server,
            pricing: Pricing::new(model, &config.prices, !unknown),
            wire: config.wire(model.provider),
            is_router_default: model.provider == Provider::Hf && config.is_default(model),
            model: model.clone(),
            shared,
            timeout: config.request_timeout,
            first_contact: config.first_contact,
            state: Mutex::new(ModelState {
                capabilities,
                context_tokens: config.context_tokens.filter(|_| chosen).unwrap_or(usual_context),
                ..ModelState::default()
            }),
        }
    }

    pub(crate) fn profile(&self) -> Profile {
        // A request over the tokens of a minute never passes.
        let per_minute = self.limiter.record().limits.tokens_per_minute;
        let ModelState { capabilities, context_tokens, .. } = &*lock(&self.state);
        Profile {
            name: self.name.clone(),
            context_tokens: per_minute.map_or(usize::MAX, |n| n as usize).min(*context_tokens),
            small: !capabilities.has(Feature::Tools),
            embedded: false,
            sees: capabilities.has(Feature::Images),
            hears: capabilities.has(Feature::Audio),
            watches_video_links: capabilities.watches_video_links,
        }
    }

    /// One try, in a slot that was taken from the rate limiter.
    pub(crate) async fn send(
        &self,
        request: &Request,
        failed: FailedTries,
        slot: Sent,
    ) -> Result<Reply, Fault> {
        let result = self.send_in_slot(request, failed, slot).await;
        self.limiter.record_outcome(result.as_ref().err().map(|it| self.server.explain(it))).await;
        result
    }

    /// Finds out whether the model answers, even in a cooldown, which only an answer ends.
    pub(crate) async fn check(&self, request: &Request) -> Result<(), Problem> {
        let late = || Problem::new("it did not answer in time").hint("try again later");
        loop {
            let lacked = lock(&self.state).capabilities.lacks.len();
            let slot = self.limiter.take_anyway(SlotRequest::new(request)).await;
            let sent = self.send(request, FailedTries::default(), slot);
            match tokio::time::timeout_at(request.deadline, sent).await {
                Ok(Ok(_)) => break,
                // It refused an option, which the next request leaves out.
                Ok(Err(_)) if lock(&self.state).capabilities.lacks.len() > lacked => {}
                Ok(Err(fault)) => return Err(self.server.explain(&fault)),
                Err(_) => {
                    self.limiter.record_outcome(Some(late())).await;
                    return Err(late());
                }
            }
        }
        lock(&self.state).pause = None;
        self.limiter.reset().await;
        Ok(())
    }

    async fn send_in_slot(
        &self,
        request: &Request,
        failed: FailedTries,
        slot: Sent,
    ) -> Result<Reply, Fault> {
        if self.is_router_default
            && let Err(fault) = self.check_is_served().await
        {
            self.learn(&fault);
            self.limiter.release(slot).await;
            return Err(fault);
        }
        let result = self.exchange(request, failed).await;
        match &result {
            Ok(reply) => {
                self.record_answer();
                self.limiter.record_reply(slot, reply.usage.input_tokens).await;
            }
            Err(fault) if fault.kind == Kind::Unreachable => self.limiter.release(slot).await,
            Err(fault) => {
                self.learn(fault);
                self.limiter.record_fault(slot, fault, self.server.explain(fault)).await;
            }
        }
        result
    }

    async fn check_is_served(&self) -> Result<(), Fault> {
        self.shared.router_models.check(&self.server, &self.model.id, self.profile().sees).await
    }

    async fn exchange(&self, request: &Request, failed: FailedTries) -> Result<Reply, Fault> {
        let (wire, id, omissions) = (self.wire, &self.model.id, &self.shared.omissions);
        let capabilities = lock(&self.state).capabilities.clone();
        let prepared = PreparedRequest::new(request, &self.name, &capabilities, omissions, failed);
        let body = String::from(Box::<str>::from(wire.encode(id, &prepared)));
        let fill = |post: reqwest::RequestBuilder| {
            let headers = wire.headers().iter().chain(&[("content-type", "application/json")]);
            headers.fold(post, |post, (name, value)| post.header(*name, *value)).body(body)
        };
        let path = wire.path(id);
        let response = self.server.send(Method::POST, &path, wire.key_header(), self.timeout, fill);
        let body = classify::check(response.await?, Some(&prepared))
            .inspect_err(|fault| omissions.record(fault.kind, &self.name, &prepared.request))?;
        let mut decoded = wire.decode(&body)?;
        decoded.cost = decoded.cost.or(self.pricing.cost(decoded.usage, decoded.cache_writes));
        repair::reply(&self.name, decoded, request)
    }

    fn record_answer(&self) {
        let mut state = lock(&self.state);
        (state.has_answered, state.avoided_until, state.overloads_in_a_row) = (true, None, 0);
    }

    fn learn(&self, fault: &Fault) {
        let mut state = lock(&self.state);
        let now = Instant::now();
        match fault.kind {
            Kind::Lacks(feature) if state.capabilities.has(feature) => {
                state.capabilities.lacks.push(feature);
            }
            Kind::TooLong(Some(tokens)) => state.context_tokens = tokens,
            Kind::NoCredit | Kind::BadKey | Kind::NoSuchModel | Kind::Redirected => {
                let why = self.server.explain(fault);
                state.pause = Some(Pause { until: now + PAUSED_FOR, why, worth_waiting: false });
                state.avoided_until = Some(now + AVOIDED_FOR);
            }
            Kind::Overloaded => {
                let time = AVOIDED_AFTER_OVERLOAD * (1 << state.overloads_in_a_row);
                state.avoided_until = state.avoided_until.max(Some(now + time));
                state.overloads_in_a_row = MOST_DOUBLINGS.min(state.overloads_in_a_row + 1);
            }
            _ => {}
        }
    }

    /// Why the model is not to be asked now, if it is not.
    pub(crate) fn pause(&self) -> Option<Pause> {
        let record = self.limiter.record();
        let pause = |Cooldown { until, why }, worth_waiting| Pause {
            until: self.limiter.instant(until),
            why,
            worth_waiting,
        };
        let own = lock(&self.state).pause.clone().filter(|pause| pause.until > Instant::now());
        let daily = record.cooldown.map(|cooldown| pause(cooldown, false));
        daily.or(own).or(record.retry_after.map(|delay| pause(delay, true)))
    }

    pub(crate) fn avoid_for(&self, time: Duration) {
        let mut state = lock(&self.state);
        state.avoided_until = state.avoided_until.max(Some(Instant::now() + time));
    }

    pub(crate) fn is_avoided(&self) -> bool {
        lock(&self.state).avoided_until.is_some_and(|until| until > Instant::now())
    }

    pub(crate) fn has_answered(&self) -> bool {
        lock(&self.state).has_answered
    }

    pub(crate) fn status(&self) -> ModelStatus {
        let mut status = self.limiter.status(self.name.clone());
        if let Some(pause) = self.pause().filter(|_| status.resting_until.is_none()) {
            let left = pause.until.duration_since(Instant::now());
            status.resting_until = Timestamp::now().checked_add(left).ok();
            status.resting_because = Some(pause.why.message);
        }
        status
    }
}
