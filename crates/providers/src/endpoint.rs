//! One hosted model: a single try at a request, and what all requests have learnt of the model.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;
use sleuth_agent::{Problem, Profile, Reply, Request};
use tokio::time::Instant;

use crate::capabilities::{Capabilities, Feature};
use crate::fault::{Fault, Kind};
use crate::http::Server;
use crate::prepared::{FailedTries, PreparedRequest};
use crate::provider::OPEN_MODEL_CONTEXT;
use crate::quota::{Cooldown, QuotaStore, Record, next_midnight};
use crate::rate_limit::RateLimiter;
use crate::{Config, ModelId, Thinking, classify, lock, repair};

/// After a fault that only the user can mend, the model is not asked at all for a short time,
/// and then for a long time only if no other is free.
const PAUSED_FOR: Duration = Duration::from_secs(60);
const AVOIDED_FOR: Duration = Duration::from_secs(15 * 60);

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct ModelStatus {
    pub name: String,
    /// None is no limit.
    pub requests_per_minute: Option<u32>,
    pub calls_left_this_minute: Option<u32>,
    pub calls_today: u64,
    pub resting_until: Option<Timestamp>,
    pub resting_because: Option<String>,
}

pub(crate) struct Endpoint {
    pub(crate) name: String,
    pub(crate) server: Arc<Server>,
    pub(crate) limiter: RateLimiter,
    model: ModelId,
    quotas: Arc<QuotaStore>,
    /// This model's key in quota.json.
    account: String,
    timeout: Duration,
    pub(crate) first_contact: Duration,
    state: Mutex<ModelState>,
}

#[derive(Default)]
struct ModelState {
    capabilities: Capabilities,
    context_tokens: usize,
    has_answered: bool,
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
        quotas: Arc<QuotaStore>,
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
        };
        let per_minute = config.requests_per_minute.unwrap_or(entry.requests_per_minute);
        let unknown = config.is_unknown_server(model.provider);
        let usual_context = if unknown { OPEN_MODEL_CONTEXT } else { entry.context_tokens };
        Self {
            name: model.to_string(),
            account: format!("{model} {}", server.fingerprint()),
            server,
            limiter: RateLimiter::new(per_minute),
            model: model.clone(),
            quotas,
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
        let ModelState { capabilities, context_tokens, .. } = &*lock(&self.state);
        Profile {
            name: self.name.clone(),
            context_tokens: *context_tokens,
            small: !capabilities.has(Feature::Tools),
            embedded: false,
            sees: capabilities.has(Feature::Images),
            hears: capabilities.has(Feature::Audio),
            watches_video_links: capabilities.watches_video_links,
        }
    }

    /// One try, in the rate limiter's slot that was taken at `slot`.
    pub(crate) async fn send(
        &self,
        request: &Request,
        failed: FailedTries,
        slot: Instant,
    ) -> Result<Reply, Fault> {
        let result = self.exchange(request, failed).await;
        let mut cooldown = None;
        match &result {
            Ok(_) => {
                let mut state = lock(&self.state);
                (state.has_answered, state.avoided_until) = (true, None);
            }
            Err(fault) if fault.kind == Kind::Unreachable => {
                self.limiter.release(slot);
                return result;
            }
            Err(fault) if fault.kind == Kind::DailyQuota => cooldown = Some(self.cooldown(fault)),
            Err(fault) => self.learn(fault),
        }
        let day_ends = next_midnight(self.model.provider.entry().quota_zone);
        let count = move |record: &mut Record| {
            (record.calls, record.day_ends) = (record.calls.saturating_add(1), day_ends);
            record.cooldown = cooldown.clone().or(record.cooldown.take());
        };
        self.quotas.update(&self.account, count).await;
        result
    }

    async fn exchange(&self, request: &Request, failed: FailedTries) -> Result<Reply, Fault> {
        let (wire, id) = (self.model.provider.entry().wire, &self.model.id);
        let capabilities = lock(&self.state).capabilities.clone();
        let prepared = PreparedRequest::new(request, &self.name, &capabilities, failed);
        let body = String::from(Box::<str>::from(wire.encode(id, &prepared)));
        let fill = |post: reqwest::RequestBuilder| {
            let headers = wire.headers().iter().chain(&[("content-type", "application/json")]);
            headers.fold(post, |post, (name, value)| post.header(*name, *value)).body(body)
        };
        let path = wire.path(id);
        let response = self.server.post(&path, wire.key_header(), self.timeout, fill).await?;
        let body = classify::check(response, &prepared.features())?;
        repair::reply(&self.name, wire.decode(&body)?, request)
    }

    fn cooldown(&self, fault: &Fault) -> Cooldown {
        let told = fault.wait.and_then(|wait| Timestamp::now().checked_add(wait).ok());
        let until = told.unwrap_or_else(|| next_midnight(self.model.provider.entry().quota_zone));
        let mut why = self.server.explain(fault);
        why.message = format!("rests until {}: {}", until.strftime("%F %R UTC"), why.message);
        Cooldown { until, why }
    }

    fn learn(&self, fault: &Fault) {
        let why = self.server.explain(fault);
        let mut state = lock(&self.state);
        let now = Instant::now();
        match (fault.kind, fault.wait) {
            (Kind::Lacks(feature), _) if state.capabilities.has(feature) => {
                state.capabilities.lacks.push(feature);
            }
            (Kind::TooLong(Some(tokens)), _) => state.context_tokens = tokens,
            (Kind::NoCredit | Kind::BadKey | Kind::NoSuchModel | Kind::Redirected, _) => {
                state.pause = Some(Pause { until: now + PAUSED_FOR, why, worth_waiting: false });
                state.avoided_until = Some(now + AVOIDED_FOR);
            }
            (Kind::RateLimited | Kind::Transient, Some(wait))
                if state.pause.as_ref().is_none_or(|pause| pause.until < now + wait) =>
            {
                state.pause = Some(Pause { until: now + wait, why, worth_waiting: true });
            }
            _ => {}
        }
    }

    /// Why the model is not to be asked now, if it is not.
    pub(crate) fn pause(&self) -> Option<Pause> {
        let now = Instant::now();
        let Some(Cooldown { until, why }) = self.quotas.get(&self.account).cooldown else {
            return lock(&self.state).pause.clone().filter(|pause| pause.until > now);
        };
        let left = until.duration_since(Timestamp::now()).try_into().ok()?;
        Some(Pause { until: now.checked_add(left)?, why, worth_waiting: false })
    }

    /// Forgets any cooldown, so that the next request finds out whether it still holds.
    pub(crate) async fn end_cooldown(&self) {
        lock(&self.state).pause = None;
        self.quotas.update(&self.account, |record| record.cooldown = None).await;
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
        let (record, pause) = (self.quotas.get(&self.account), self.pause());
        let pause_ends = pause.as_ref().and_then(|pause| {
            Timestamp::now().checked_add(pause.until.duration_since(Instant::now())).ok()
        });
        ModelStatus {
            name: self.name.clone(),
            requests_per_minute: Some(self.limiter.limit).filter(|limit| *limit > 0),
            calls_left_this_minute: self.limiter.left(),
            calls_today: record.calls,
            resting_until: record.cooldown.map(|cooldown| cooldown.until).or(pause_ends),
            resting_because: pause.map(|pause| pause.why.message),
        }
    }
}
