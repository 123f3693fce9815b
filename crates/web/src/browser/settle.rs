//! Deciding when a page has finished changing.

use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use sleuth_agent::Problem;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use url::Url;

use super::activity::{Activity, Kind, Request};
use super::tab::Tab;
use crate::shown;

/// How long timers and requests are waited for. What outlasts it is taken to be endless.
const WAIT: Duration = Duration::from_millis(5_500);
/// For a page that shows next to nothing, where there is little to lose by waiting.
const WAIT_IF_BARE: Duration = Duration::from_millis(10_500);
/// After an action on a page that is known never to rest.
const WAIT_IF_NEVER_IDLE: Duration = Duration::from_millis(1_500);
const WAIT_FOR_STREAMS: Duration = Duration::from_secs(1);
/// A script is compiled off the page's thread, where nothing shows that it is on its way.
const COMPILE_TIME: Duration = Duration::from_millis(80);
/// A page with nothing on it gets this long for work that no hook can see.
const GRACE_IF_EMPTY: Duration = Duration::from_millis(300);
/// How long scripts and style sheets may keep a page from being parsed.
const STALL_TIME: Duration = Duration::from_secs(7);
/// A request that began later than this before then may only have been waiting its turn.
const LEAST_STALL: Duration = Duration::from_secs(2);
const BARE_CHARS: usize = 20;
const MAX_NAMED: usize = 5;
const MAX_PAUSE: Duration = Duration::from_millis(100);

/// What `watch.js` says of a frame.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Probe {
    busy: bool,
    /// Milliseconds until the next timeout, and until the next tick of an interval.
    timeout: Option<f64>,
    interval: Option<f64>,
    /// The number of characters shown. A picture or a field counts as many.
    shown: usize,
    /// Downloads asked for since the last probe.
    downloads: usize,
}

impl Tab {
    /// Waits for the page to be parsed. If it is not, gives the requests that may be holding it up.
    pub(super) async fn stalled_urls(&self, limit: Instant) -> Vec<Url> {
        let parsed = timeout_at(limit, timeout(STALL_TIME, self.until(|now| !now.loading))).await;
        if !matches!(parsed, Ok(Err(_))) {
            return Vec::new();
        }
        let activity = self.activity.borrow();
        let is_stalled = |request: &&Request| {
            request.kind != Kind::Stream && request.started.elapsed() > LEAST_STALL
        };
        activity.requests.values().filter(is_stalled).map(|request| request.url.clone()).collect()
    }

    pub(super) fn block(&self, urls: &[Url]) {
        self.activity.send_modify(|activity| activity.blocked.extend_from_slice(urls));
        self.tell("Network.setBlockedURLs", json!({"urls": self.activity.borrow().blocked}));
    }

    /// While a style sheet is awaited, the browser neither draws the page nor searches its source.
    pub(super) fn give_up_on_styles(&self) {
        let urls: Vec<_> = (self.activity.borrow().requests.values())
            .filter(|request| request.kind == Kind::Style)
            .map(|request| request.url.clone())
            .collect();
        if !urls.is_empty() {
            self.block(&urls);
            self.tell("Page.stopLoading", json!({}));
        }
    }

    /// Waits until the page has settled, or until `limit`. A note says what was still going on.
    pub(super) async fn settle(&self, limit: Instant) -> Result<(), Problem> {
        if let Ok(outcome) = timeout_at(limit, self.watch()).await {
            return outcome;
        }
        self.activity.send_modify(|activity| activity.never_idle = true);
        self.note("the page did not settle in time, and is shown as it stood");
        if self.activity.borrow().loading {
            self.tell("Page.stopLoading", json!({}));
        }
        if timeout(Duration::from_millis(500), self.evaluate(None, "0")).await.is_err() {
            self.tell("Runtime.terminateExecution", json!({}));
            self.note("a script that would not end was stopped");
        }
        Ok(())
    }

    async fn watch(&self) -> Result<(), Problem> {
        let (mut document, mut start) = (None, Instant::now());
        loop {
            self.until(|activity| !activity.loading).await?;
            let (changes, documents) = {
                let activity = self.activity.borrow();
                (activity.changes, activity.documents)
            };
            if document.replace(documents) != Some(documents) {
                start = Instant::now();
            }
            let mut probe = self.probe().await;
            // A document that was cut short never says that it is ready.
            probe.busy &= !self.activity.borrow().document.cut_short;
            let mut busy = false;
            self.activity.send_modify(|activity| {
                activity.downloads = activity.downloads.saturating_add(probe.downloads);
                busy = activity.loading
                    || activity.documents != documents
                    || is_busy(activity, &probe, start, activity.changes != changes);
                if !busy {
                    note_unfinished(activity, &probe);
                }
            });
            if !busy {
                return Ok(());
            }
            // Look often at first, when most pages finish, and seldom at a page that drags on.
            sleep((start.elapsed() / 8).min(MAX_PAUSE)).await;
        }
    }

    async fn probe(&self) -> Probe {
        let ask = |context| self.evaluate(context, "globalThis.__sleuth?.probe() ?? {}");
        let soonest = |a: Option<f64>, b: Option<f64>| a.into_iter().chain(b).reduce(f64::min);
        let replies = futures::future::join_all(self.contexts().into_iter().map(ask)).await;
        replies.into_iter().fold(Probe::default(), |all, reply| {
            // A frame that cannot answer is between two documents.
            let frame = reply.ok().and_then(|reply| Probe::deserialize(reply).ok());
            let frame = frame.unwrap_or(Probe { busy: true, ..Probe::default() });
            Probe {
                busy: all.busy || frame.busy,
                timeout: soonest(all.timeout, frame.timeout),
                interval: soonest(all.interval, frame.interval),
                shown: all.shown.saturating_add(frame.shown),
                downloads: all.downloads.saturating_add(frame.downloads),
            }
        })
    }
}

fn is_busy(activity: &Activity, probe: &Probe, start: Instant, changed: bool) -> bool {
    let (usual, longest) = match (activity.never_idle, probe.shown < BARE_CHARS) {
        (true, _) => (WAIT_IF_NEVER_IDLE, WAIT_IF_NEVER_IDLE),
        (false, true) => (WAIT, WAIT_IF_BARE),
        (false, false) => (WAIT, WAIT),
    };
    let age = start.elapsed();
    let due_within = |millis: Option<f64>, span: Duration| {
        millis.is_some_and(|millis| age.as_secs_f64() + millis / 1e3 < span.as_secs_f64())
    };
    let awaited = |request: &Request| {
        let span = if request.kind == Kind::Stream { WAIT_FOR_STREAMS } else { WAIT.max(longest) };
        request.started < start + usual && request.started.elapsed() < span
    };
    // Work that a timer or reply began at the last moment gets a little longer.
    ((probe.busy || changed) && age < usual + Duration::from_millis(500))
        || due_within(probe.timeout, longest)
        || due_within(probe.interval, usual)
        || activity.requests.values().any(awaited)
        || (age < usual && activity.late_script.is_some_and(|at| at.elapsed() < COMPILE_TIME))
        || (probe.shown == 0 && age < GRACE_IF_EMPTY)
}

fn note_unfinished(activity: &mut Activity, probe: &Probe) {
    let soon = |millis: Option<f64>| millis.is_some_and(|ms| ms < WAIT.as_millis() as f64);
    let mut open: Vec<_> = activity.requests.values().collect();
    open.sort_by_key(|request| request.started);
    activity.never_idle =
        probe.busy || !open.is_empty() || soon(probe.timeout) || soon(probe.interval);
    if !open.is_empty() {
        for request in open.into_iter().take(MAX_NAMED) {
            activity.log.note(format!("the page was still waiting for {}", shown(&request.url)));
        }
    } else if activity.never_idle {
        activity.log.note("the page keeps running timers, and may still change".into());
    } else if let Some(millis) = probe.timeout.filter(|millis| *millis <= 60_000.0) {
        activity.log.note(format!("a timer may change the page in {:.0} s", millis / 1e3));
    }
}
