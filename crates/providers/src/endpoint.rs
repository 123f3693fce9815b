//! One hosted model: a single try at a request, and what all requests have learnt of the model.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;
use sleuth_agent::{Problem, Profile, Reply, Request};
use tokio::time::Instant;

use crate::draft::{Abilities, Draft, Feature, Setbacks};
use crate::fault::{Fault, Kind};
use crate::http::Server;
use crate::ledger::{Ledger, Record, Rest, next_midnight};
use crate::pacer::Pacer;
use crate::provider::OPEN_MODEL_CONTEXT;
use crate::{Config, ModelId, Thinking, lock, repair};

/// After a fault that only the user can mend, the model is not asked at all for a short time,
/// and then for a long time only if no other is free.
const CLOSED_FOR: Duration = Duration::from_secs(60);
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
    pub(crate) pacer: Pacer,
    model: ModelId,
    ledger: Arc<Ledger>,
    /// This model's page in the ledger.
    account: String,
    timeout: Duration,
    pub(crate) first_contact: Duration,
    learnt: Mutex<Learnt>,
}

struct Learnt {
    abilities: Abilities,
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
        ledger: Arc<Ledger>,
    ) -> Self {
        let entry = model.provider.entry();
        let chosen = config.is_chosen(model.provider);
        let is_for_vision = config.vision_model.as_ref() == Some(model)
            || entry.vision_model == Some(model.id.as_str());
        let multimedia = entry.wire.is_multimedia();
        let sees = config.vision.filter(|_| chosen).unwrap_or(multimedia || model.likely_sees());
        let lacks = [
            (Feature::Images, !sees && !is_for_vision),
            (Feature::Audio, !multimedia),
            (Feature::Tools, chosen && config.tool_calling == Some(false)),
        ];
        let abilities = Abilities {
            lacks: lacks
                .into_iter()
                .filter_map(|(feature, lacks)| lacks.then_some(feature))
                .collect(),
            watches_video_links: multimedia,
            thinking: match config.thinking {
                Thinking::Default => entry.wire.default_thinking(),
                asked => asked,
            },
            output_limit: config.max_output_tokens,
        };
        let unknown = config.is_unknown_server(model.provider);
        let usual_context = if unknown { OPEN_MODEL_CONTEXT } else { entry.context_tokens };
        Self {
            name: model.to_string(),
            account: format!("{model} {}", server.fingerprint()),
            server,
            pacer: Pacer::new(config.requests_per_minute.unwrap_or(entry.requests_per_minute)),
            model: model.clone(),
            ledger,
            timeout: config.request_timeout,
            first_contact: config.first_contact,
            learnt: Mutex::new(Learnt {
                abilities,
                context_tokens: config.context_tokens.filter(|_| chosen).unwrap_or(usual_context),
                has_answered: false,
                pause: None,
                avoided_until: None,
            }),
        }
    }

    pub(crate) fn profile(&self) -> Profile {
        let Learnt { abilities, context_tokens, .. } = &*lock(&self.learnt);
        Profile {
            name: self.name.clone(),
            context_tokens: *context_tokens,
            small: !abilities.has(Feature::Tools),
            embedded: false,
            sees: abilities.has(Feature::Images),
            hears: abilities.has(Feature::Audio),
            watches_video_links: abilities.watches_video_links,
        }
    }

    /// One try, in the pacer's slot that was taken at `slot`.
    pub(crate) async fn send(
        &self,
        request: &Request,
        setbacks: Setbacks,
        slot: Instant,
    ) -> Result<Reply, Fault> {
        let result = self.exchange(request, setbacks).await;
        let mut rest = None;
        match &result {
            Ok(_) => {
                let mut learnt = lock(&self.learnt);
                (learnt.has_answered, learnt.avoided_until) = (true, None);
            }
            Err(fault) if fault.kind == Kind::Unreachable => {
                self.pacer.give_back(slot);
                return result;
            }
            Err(fault) if fault.kind == Kind::DailyQuota => rest = Some(self.rest_after(fault)),
            Err(fault) => self.learn(fault),
        }
        let day_ends = next_midnight(self.model.provider.entry().quota_zone);
        let count = move |record: &mut Record| {
            (record.calls, record.day_ends) = (record.calls.saturating_add(1), day_ends);
            record.rest = rest.clone().or(record.rest.take());
        };
        self.ledger.update(&self.account, count).await;
        result
    }

    async fn exchange(&self, request: &Request, setbacks: Setbacks) -> Result<Reply, Fault> {
        let (wire, id) = (self.model.provider.entry().wire, &self.model.id);
        let abilities = lock(&self.learnt).abilities.clone();
        let draft = Draft::new(request, &self.name, &abilities, setbacks);
        let body = String::from(Box::<str>::from(wire.encode(id, &draft)));
        let fill = |post: reqwest::RequestBuilder| {
            let headers = wire.headers().iter().chain(&[("content-type", "application/json")]);
            headers.fold(post, |post, (name, value)| post.header(*name, *value)).body(body)
        };
        let response =
            self.server.post(&wire.path(id), wire.key_header(), self.timeout, fill).await?;
        if let Some(fault) = Fault::find(&response, &draft.features()) {
            return Err(fault);
        }
        repair::reply(&self.name, wire.decode(&response.body)?, request)
    }

    fn rest_after(&self, fault: &Fault) -> Rest {
        let told = fault.wait.and_then(|wait| Timestamp::now().checked_add(wait).ok());
        let until = told.unwrap_or_else(|| next_midnight(self.model.provider.entry().quota_zone));
        let mut why = self.server.explain(fault);
        why.message = format!("rests until {}: {}", until.strftime("%F %R UTC"), why.message);
        Rest { until, why }
    }

    fn learn(&self, fault: &Fault) {
        let why = self.server.explain(fault);
        let mut learnt = lock(&self.learnt);
        let now = Instant::now();
        match (fault.kind, fault.wait) {
            (Kind::Lacks(feature), _) if learnt.abilities.has(feature) => {
                learnt.abilities.lacks.push(feature);
            }
            (Kind::TooLong(Some(tokens)), _) => learnt.context_tokens = tokens,
            (Kind::NoCredit | Kind::BadKey | Kind::NoSuchModel | Kind::Redirected, _) => {
                learnt.pause = Some(Pause { until: now + CLOSED_FOR, why, worth_waiting: false });
                learnt.avoided_until = Some(now + AVOIDED_FOR);
            }
            (Kind::RateLimited | Kind::Busy, Some(wait))
                if learnt.pause.as_ref().is_none_or(|pause| pause.until < now + wait) =>
            {
                learnt.pause = Some(Pause { until: now + wait, why, worth_waiting: true });
            }
            _ => {}
        }
    }

    /// Why the model is not to be asked now, if it is not.
    pub(crate) fn pause(&self) -> Option<Pause> {
        let now = Instant::now();
        let rest = self.ledger.get(&self.account).rest.and_then(|Rest { until, why }| {
            let left = Duration::try_from(until.duration_since(Timestamp::now())).ok()?;
            Some(Pause { until: now.checked_add(left)?, why, worth_waiting: false })
        });
        rest.or_else(|| lock(&self.learnt).pause.clone().filter(|pause| pause.until > now))
    }

    /// Forgets any rest, so that the next request finds out whether it still holds.
    pub(crate) async fn wake(&self) {
        lock(&self.learnt).pause = None;
        self.ledger.update(&self.account, |record| record.rest = None).await;
    }

    pub(crate) fn avoid_for(&self, time: Duration) {
        let mut learnt = lock(&self.learnt);
        learnt.avoided_until = learnt.avoided_until.max(Some(Instant::now() + time));
    }

    pub(crate) fn is_avoided(&self) -> bool {
        lock(&self.learnt).avoided_until.is_some_and(|until| until > Instant::now())
    }

    pub(crate) fn has_answered(&self) -> bool {
        lock(&self.learnt).has_answered
    }

    pub(crate) fn status(&self) -> ModelStatus {
        let (record, pause) = (self.ledger.get(&self.account), self.pause());
        let pause_ends = pause.as_ref().and_then(|pause| {
            Timestamp::now().checked_add(pause.until.duration_since(Instant::now())).ok()
        });
        ModelStatus {
            name: self.name.clone(),
            requests_per_minute: Some(self.pacer.limit).filter(|limit| *limit > 0),
            calls_left_this_minute: self.pacer.left(),
            calls_today: record.calls,
            resting_until: record.rest.map(|rest| rest.until).or(pause_ends),
            resting_because: pause.map(|pause| pause.why.message),
        }
    }
}
