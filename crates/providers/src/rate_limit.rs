//! One model's limits: when a request may be sent, and what a 429 teaches.
//!
//! A free key looks like a paid one, so only limits that are set or that a 429 has stated hold a
//! request back. The free tier's figures serve only to estimate the calls left today.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use sleuth_agent::lock;
use sleuth_agent::{Problem, Request};
use tokio::time::Instant;

use crate::ModelId;
use crate::fault::{Fault, Kind};
use crate::prepared::estimate_tokens;
use crate::quota::{Cooldown, Limits, QuotaStore, Record, Sent, WINDOW};
use crate::status::{LastRequest, ModelStatus};

/// A key may be upgraded at any time, and learning a limit again costs one 429.
const MINUTE_LIMITS_LAST: Duration = Duration::from_secs(3600);
/// With fewer calls left today, none is spent on a hedge or a quick retry.
const PLENTIFUL_CALLS: u64 = 100;
/// So many requests are remembered even with no limit, for the moment that one is learnt.
const FEWEST_REMEMBERED: usize = 256;
/// An outcome like the last is written no more often than this.
const SAME_OUTCOME_EVERY: Duration = Duration::from_secs(20);

/// Those that wait are served by deadline, then by arrival.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SlotRequest {
    deadline: Instant,
    arrival: u64,
    tokens: u32,
}

impl SlotRequest {
    pub(crate) fn new(request: &Request) -> Self {
        static ARRIVALS: AtomicU64 = AtomicU64::new(0);
        let arrival = ARRIVALS.fetch_add(1, Ordering::Relaxed);
        Self { deadline: request.deadline, arrival, tokens: estimate_tokens(request) }
    }
}

pub(crate) struct RateLimiter {
    store: Arc<QuotaStore>,
    /// This model's key in quota.json.
    account: String,
    /// Overrides what is learnt. Zero is no limit.
    per_minute_setting: Option<u32>,
    free_calls_per_day: Option<u32>,
    zone: TimeZone,
    waiting: Mutex<BTreeSet<SlotRequest>>,
}

/// A place in the queue, given up when dropped.
pub(crate) struct QueueEntry<'a>(&'a RateLimiter, SlotRequest);

impl Drop for QueueEntry<'_> {
    fn drop(&mut self) {
        lock(&self.0.waiting).remove(&self.1);
    }
}

impl RateLimiter {
    pub(crate) fn new(
        store: Arc<QuotaStore>,
        model: &ModelId,
        fingerprint: &str,
        per_minute_setting: Option<u32>,
    ) -> Self {
        Self {
            store,
            account: format!("{model} {fingerprint}"),
            per_minute_setting,
            free_calls_per_day: model.free_calls_per_day(),
            zone: TimeZone::posix(model.provider.entry().quota_zone).unwrap_or(TimeZone::UTC),
            waiting: Mutex::default(),
        }
    }

    pub(crate) fn record(&self) -> Record {
        self.store.get(&self.account)
    }

    pub(crate) fn instant(&self, time: Timestamp) -> Instant {
        self.store.clock.instant(time)
    }

    /// When a request would get its slot, if no more urgent one comes. None is at once.
    pub(crate) fn next_slot(&self, request: SlotRequest) -> Option<Instant> {
        self.free_at(&self.record(), request, self.store.clock.now()).map(|at| self.instant(at))
    }

    fn free_at(&self, record: &Record, request: SlotRequest, now: Timestamp) -> Option<Timestamp> {
        let waiting = lock(&self.waiting);
        let ahead = || waiting.range(..request);
        let by_requests = self.per_minute(record).and_then(|limit| {
            let (ahead, limit) = (ahead().count(), limit as usize);
            let holder = (record.recent.len() + ahead % limit).checked_sub(limit);
            let freed = holder.and_then(|at| record.recent.get(at)).map(|sent| sent.at + WINDOW);
            let minutes = (ahead / limit) as u32;
            (freed.is_some() || minutes > 0).then(|| freed.unwrap_or(now) + WINDOW * minutes)
        });
        let by_tokens = record.limits.tokens_per_minute.and_then(|limit| {
            let mut total = ahead().chain([&request]).map(|r| u64::from(r.tokens)).sum::<u64>();
            let mut newest_first = record.recent.iter().rev().filter(|sent| sent.tokens > 0);
            let in_the_way = newest_first.find(|sent| {
                total += u64::from(sent.tokens);
                total > u64::from(limit)
            });
            in_the_way.map(|sent| sent.at + WINDOW)
        });
        by_requests.max(by_tokens)
    }

    pub(crate) fn queue(&self, request: SlotRequest) -> QueueEntry<'_> {
        lock(&self.waiting).insert(request);
        QueueEntry(self, request)
    }

    /// Takes a slot and counts the call, unless another request or process came first.
    pub(crate) async fn take(&self, request: SlotRequest) -> Option<Sent> {
        let take = |record: &mut Record, now| {
            let paused = record.cooldown.is_some() || record.retry_after.is_some();
            if paused || self.free_at(record, request, now).is_some() {
                return None;
            }
            Some(self.count(record, request, now))
        };
        let sent = self.store.update(&self.account, take).await?;
        lock(&self.waiting).remove(&request);
        Some(sent)
    }

    /// Takes a slot whatever holds requests back, to find out whether that still applies.
    pub(crate) async fn take_anyway(&self, request: SlotRequest) -> Sent {
        self.store.update(&self.account, |record, now| self.count(record, request, now)).await
    }

    fn count(&self, record: &mut Record, request: SlotRequest, now: Timestamp) -> Sent {
        (record.calls, record.day_ends) = (record.calls.saturating_add(1), self.midnight(now));
        let sent = Sent { at: now, tokens: request.tokens };
        let kept = FEWEST_REMEMBERED.max(self.per_minute(record).unwrap_or(0) as usize);
        record.recent.push(sent);
        record.recent.drain(..record.recent.len().saturating_sub(kept));
        sent
    }

    /// `problem` is None for a request that was answered.
    pub(crate) async fn record_outcome(&self, problem: Option<Problem>) {
        let recently = self.store.clock.now() - SAME_OUTCOME_EVERY;
        if !self
            .record()
            .last_request
            .is_some_and(|last| last.problem == problem && last.at > recently)
        {
            let set = |record: &mut Record, at| {
                record.last_request = Some(LastRequest { at, problem: problem.clone() })
            };
            self.store.update(&self.account, set).await;
        }
    }

    /// Frees the slot of a request that never arrived.
    pub(crate) async fn release(&self, slot: Sent) {
        let release = |record: &mut Record, _| {
            record.calls = record.calls.saturating_sub(1);
            record.recent.iter().position(|sent| *sent == slot).map(|at| record.recent.remove(at))
        };
        self.store.update(&self.account, release).await;
    }

    pub(crate) async fn record_reply(&self, slot: Sent, tokens: u64) {
        let is_beyond = |record: &Record| self.per_day(record).is_some_and(|n| used(record) > n);
        let record = self.record();
        // Most replies change nothing, and need no second write.
        if !is_beyond(&record) && (tokens == 0 || record.limits.tokens_per_minute.is_none()) {
            return;
        }
        let correct = |record: &mut Record, _| {
            set_tokens(record, slot, tokens.try_into().unwrap_or(u32::MAX));
            if is_beyond(record) {
                (record.limits, record.beyond_free_tier) = (Limits::default(), true);
            }
        };
        self.store.update(&self.account, correct).await;
    }

    /// Keeps the limits and the delay that a fault states. `why` explains it.
    pub(crate) async fn record_fault(&self, slot: Sent, fault: &Fault, why: Problem) {
        let (stated, is_daily) = (fault.limits, fault.kind == Kind::DailyQuota);
        let refused = is_daily || fault.kind == Kind::RateLimited || stated != Limits::default();
        let delay = fault.wait.filter(|_| fault.kind.is_transient());
        if !refused && delay.is_none() {
            return;
        }
        let learn = |record: &mut Record, now: Timestamp| {
            if refused {
                record.rate_limited = record.rate_limited.saturating_add(1);
                set_tokens(record, slot, 0);
            }
            let known = &mut record.limits;
            known.requests_per_minute = stated.requests_per_minute.or(known.requests_per_minute);
            known.tokens_per_minute = stated.tokens_per_minute.or(known.tokens_per_minute);
            known.requests_per_day = stated.requests_per_day.or(known.requests_per_day);
            if stated.requests_per_minute.or(stated.tokens_per_minute).is_some() {
                record.minute_limits_end = now + MINUTE_LIMITS_LAST;
            }
            if is_daily {
                let until = fault.wait.map_or_else(|| self.midnight(now), |wait| now + wait);
                let message =
                    format!("rests until {}: {}", until.strftime("%F %R UTC"), why.message);
                record.cooldown = Some(Cooldown { until, why: Problem { message, ..why.clone() } });
            } else if let Some(until) = delay.map(|delay| now + delay)
                && record.retry_after.as_ref().is_none_or(|known| known.until < until)
            {
                record.retry_after = Some(Cooldown { until, why: why.clone() });
            }
        };
        self.store.update(&self.account, learn).await;
    }

    /// Forgets whatever holds requests back.
    pub(crate) async fn reset(&self) {
        let reset = |record: &mut Record, now| {
            (record.cooldown, record.retry_after, record.minute_limits_end) = (None, None, now);
        };
        self.store.update(&self.account, reset).await;
    }

    pub(crate) fn calls_left_today(&self) -> Option<u64> {
        let record = self.record();
        let by_count = self.per_day(&record).map(|limit| limit.saturating_sub(used(&record)));
        record.cooldown.map_or(by_count, |_| Some(0))
    }

    pub(crate) fn is_scarce(&self) -> bool {
        self.calls_left_today().is_some_and(|left| left < PLENTIFUL_CALLS)
    }

    /// Why a request has no slot before its deadline.
    pub(crate) fn explain(&self) -> Problem {
        let record = self.record();
        let full = self.per_minute(&record).filter(|_| {
            self.per_minute_setting.is_some() || record.limits.tokens_per_minute.is_none()
        });
        let pace = full.map_or("the provider's limit for a minute".to_owned(), |limit| {
            format!("the pace of {limit} a minute")
        });
        Problem::new(format!("{pace} leaves no slot")).hint(match self.per_minute_setting {
            Some(1..) => "raise SLEUTH_REQUESTS_PER_MINUTE, or add to SLEUTH_FALLBACK_MODELS",
            _ => "allow more time, or add to SLEUTH_FALLBACK_MODELS",
        })
    }

    pub(crate) fn status(&self, name: String) -> ModelStatus {
        let record = self.record();
        let requests_per_minute = self.per_minute(&record);
        let sent = record.recent.len() as u32;
        let is_stated = record.limits.requests_per_day.is_some() || record.cooldown.is_some();
        let assumes_free_tier = !is_stated && self.per_day(&record).is_some();
        let cooldown = record.cooldown.or(record.retry_after);
        ModelStatus {
            name,
            requests_per_minute,
            calls_left_this_minute: requests_per_minute.map(|limit| limit.saturating_sub(sent)),
            tokens_per_minute: record.limits.tokens_per_minute,
            calls_today: record.calls,
            calls_left_today: self.calls_left_today(),
            assumes_free_tier,
            resting_until: cooldown.as_ref().map(|cooldown| cooldown.until),
            resting_because: cooldown.map(|cooldown| cooldown.why.message),
            last_request: record.last_request,
        }
    }

    fn per_minute(&self, record: &Record) -> Option<u32> {
        self.per_minute_setting.or(record.limits.requests_per_minute).filter(|limit| *limit > 0)
    }

    /// Never holds a request back: one too many costs a 429, and shows whether the key is paid now.
    fn per_day(&self, record: &Record) -> Option<u64> {
        let assumed = self.free_calls_per_day.filter(|_| !record.beyond_free_tier);
        record.limits.requests_per_day.or(assumed).map(u64::from)
    }

    fn midnight(&self, now: Timestamp) -> Timestamp {
        let tomorrow = now.to_zoned_datetime(self.zone.clone()).tomorrow();
        tomorrow.and_then(|day| day.start_of_day()).map_or(now, |start| start.timestamp())
    }
}

fn used(record: &Record) -> u64 {
    record.calls.saturating_sub(record.rate_limited)
}

fn set_tokens(record: &mut Record, slot: Sent, tokens: u32) {
    if let Some(sent) = record.recent.iter_mut().find(|sent| **sent == slot) {
        sent.tokens = tokens;
    }
}
