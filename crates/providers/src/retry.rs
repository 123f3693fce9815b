//! One request's retries of one model: when it may be tried next, or why it is excluded.

use std::time::Duration;

use sleuth_agent::{Problem, Request};
use tokio::time::Instant;

use crate::capabilities::Feature;
use crate::endpoint::Endpoint;
use crate::fault::{Blank, Fault, Kind};
use crate::prepared::{self, FailedTries};
use crate::rate_limit::SlotRequest;

/// After so many failures, the other models go first.
const FAILURES_BEFORE_OTHERS: u32 = 3;
const MOST_BLANKS: u32 = 6;
const MOST_BLOCKS: u32 = 2;
/// Past so many refused schemas, the request goes without tools.
const MOST_BAD_TOOLS: u32 = 3;
/// A server that has sent only invalid responses, and so many, is not the API.
const MOST_INVALID: u32 = 7;
/// How long later requests prefer other models to one that is down or hangs.
pub(crate) const DOWN_FOR: Duration = Duration::from_secs(60);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Excluded {
    /// For this conversation.
    Refused,
    /// For any conversation.
    Unavailable,
}

#[derive(Default)]
pub(crate) struct RetryState {
    pub(crate) failed: FailedTries,
    pub(crate) not_before: Option<Instant>,
    pub(crate) excluded: Option<Excluded>,
    /// The latest thing that went wrong.
    pub(crate) problem: Option<Problem>,
    pub(crate) stalled: bool,
    pub(crate) in_flight: usize,
    failures: u32,
    /// A quick retry would fail too, or spend scarce quota.
    needs_time: bool,
    bad_tools: u32,
    invalid: u32,
    blocks: u32,
    given_up: Vec<Feature>,
    first_try: Option<Instant>,
}

impl RetryState {
    pub(crate) fn new(keep_media: bool) -> Self {
        Self { failed: FailedTries { keep_media, ..FailedTries::default() }, ..Self::default() }
    }

    pub(crate) fn is_unreliable(&self) -> bool {
        self.stalled
            || self.needs_time
            || self.failures + self.failed.blanks >= FAILURES_BEFORE_OTHERS
    }

    /// When the model can be asked, if before the deadline. If not, `problem` says why.
    pub(crate) fn ready(
        &mut self,
        model: &Endpoint,
        slot_request: SlotRequest,
        now: Instant,
        deadline: Instant,
    ) -> Option<Instant> {
        let slot = model.limiter.next_slot(slot_request).unwrap_or(now);
        let mut ready = slot.max(self.not_before.unwrap_or(now));
        if self.failed.keep_media && !model.profile().sees {
            let problem = Problem::new("it does not take images");
            self.problem = Some(problem.hint("name a model that sees in SLEUTH_VISION_MODEL"));
            self.excluded = Some(Excluded::Unavailable);
        } else if let Some(pause) = model.pause() {
            ready = ready.max(pause.until);
            self.problem = Some(pause.why);
            self.excluded = (!pause.worth_waiting).then_some(Excluded::Unavailable);
        } else if slot >= deadline && self.problem.is_none() {
            self.problem = Some(model.limiter.explain());
        }
        (self.excluded.is_none() && ready < deadline).then_some(ready)
    }

    /// Notes a try, and returns whether it is the first.
    pub(crate) fn start(&mut self) -> bool {
        self.in_flight += 1;
        let is_first = self.first_try.is_none();
        self.first_try.get_or_insert_with(Instant::now);
        is_first
    }

    /// Returns what will be done about it, in words for a notice.
    pub(crate) fn record_failure(
        &mut self,
        fault: &Fault,
        model: &Endpoint,
        request: &Request,
    ) -> String {
        // A cooldown also says when it ends.
        let pause = model.pause().filter(|_| fault.kind == Kind::DailyQuota);
        self.problem = Some(pause.map_or_else(|| model.server.explain(fault), |pause| pause.why));
        self.excluded = self.exclusion(fault, model, request);
        match fault.kind {
            _ if self.excluded.is_some() => String::new(),
            Kind::Lacks(feature) => format!(" Going on without {}.", feature.name()),
            Kind::BadVideo => " Going on without the video.".to_owned(),
            Kind::BadTool(_) if self.failed.without_tools => " Going on without tools.".to_owned(),
            Kind::BadTool(_) => " Going on without that tool.".to_owned(),
            Kind::BadSignature => " Going on without the earlier thinking.".to_owned(),
            Kind::Unaffordable(tokens) => format!(" Asking for {tokens} tokens at most."),
            Kind::Blank(_) | Kind::Blocked | Kind::Rejected => " Changing the request.".to_owned(),
            _ => " Trying again.".to_owned(),
        }
    }

    fn exclusion(
        &mut self,
        fault: &Fault,
        model: &Endpoint,
        request: &Request,
    ) -> Option<Excluded> {
        match fault.kind {
            Kind::Unreachable => {
                let tried_for = self.first_try.map(|first| first.elapsed()).unwrap_or_default();
                self.back_off(fault, model);
                let gives_up = !model.server.was_reached() && tried_for >= model.first_contact;
                gives_up.then_some(Excluded::Unavailable)
            }
            Kind::InvalidResponse => {
                self.invalid += 1;
                self.back_off(fault, model);
                (!model.has_answered() && self.invalid >= MOST_INVALID)
                    .then_some(Excluded::Unavailable)
            }
            Kind::Transient | Kind::Overloaded | Kind::RateLimited => {
                self.back_off(fault, model);
                None
            }
            Kind::DailyQuota
            | Kind::NoCredit
            | Kind::BadKey
            | Kind::NoSuchModel
            | Kind::Redirected => Some(Excluded::Unavailable),
            Kind::Lacks(Feature::Images) if self.failed.keep_media => Some(Excluded::Unavailable),
            Kind::Lacks(feature) if !self.given_up.contains(&feature) => {
                self.given_up.push(feature);
                None
            }
            Kind::BadVideo => self.failed.keep_media.then_some(Excluded::Refused),
            Kind::BadSignature => None,
            Kind::BadTool(place) => {
                self.bad_tools += 1;
                self.failed.without_tools = place.is_none() || self.bad_tools > MOST_BAD_TOOLS;
                None
            }
            Kind::Unaffordable(tokens) => {
                self.failed.affordable = Some(tokens);
                None
            }
            Kind::TooLong(_) => Some(Excluded::Refused),
            Kind::Rejected | Kind::Lacks(_) => {
                self.failed.rejections += 1;
                let can_drop_media = prepared::has_media(request) && !self.failed.keep_media;
                (self.failed.rejections > 1 + u32::from(can_drop_media))
                    .then_some(Excluded::Refused)
            }
            Kind::Blocked => {
                self.blocks += 1;
                self.blank(Blank::Empty)
                    .or((self.blocks >= MOST_BLOCKS).then_some(Excluded::Refused))
            }
            Kind::Blank(blank) => self.blank(blank),
        }
    }

    fn blank(&mut self, blank: Blank) -> Option<Excluded> {
        self.failed.blanks += 1;
        self.failed.last_blank = Some(blank);
        (self.failed.blanks >= MOST_BLANKS).then_some(Excluded::Refused)
    }

    fn back_off(&mut self, fault: &Fault, model: &Endpoint) {
        self.failures += 1;
        let (first_seconds, most_seconds) = match fault.kind {
            _ if fault.wait.is_some() => (0.2, 10.0),
            // Gemini counts a failed request against the day's quota.
            Kind::Overloaded | Kind::Transient if model.limiter.is_scarce() => (4.0, 60.0),
            Kind::Overloaded => (1.5, 30.0),
            // A limit that names no delay is seldom over in a fraction of a second.
            Kind::RateLimited => (0.8, 10.0),
            _ => (0.2, 10.0),
        };
        self.needs_time |= first_seconds >= 1.0;
        let doubled = first_seconds * f64::from(1 << (self.failures - 1).min(8));
        let delay = doubled.min(most_seconds) * (1.0 - fastrand::f64() / 4.0);
        self.not_before = Some(Instant::now() + Duration::from_secs_f64(delay));
        if self.failures >= FAILURES_BEFORE_OTHERS {
            model.avoid_for(DOWN_FOR);
        }
    }
}
