//! What a gate's connections share.

use std::collections::VecDeque;
use std::sync::Mutex;

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use url::Url;

use super::dial::Proxies;
use crate::{FetchError, HostPort, Policy, lock};

const MAX_FAILURES: usize = 128;

pub(super) struct GateState {
    pub(super) policy: Policy,
    pub(super) proxies: Proxies,
    pub(super) closed: CancellationToken,
    /// Clients hide what a proxy said about a tunnel, so the reasons are kept here.
    failures: Mutex<VecDeque<(Instant, HostPort, FetchError)>>,
}

impl GateState {
    pub(super) fn new(policy: Policy, proxies: Proxies) -> Self {
        Self { policy, proxies, closed: CancellationToken::new(), failures: Mutex::default() }
    }

    /// Runs `work` until the gate closes.
    pub(super) fn spawn(&self, work: impl Future<Output: Send> + Send + 'static) {
        tokio::spawn(self.closed.clone().run_until_cancelled_owned(async { drop(work.await) }));
    }

    pub(super) fn record_failure(&self, url: &Url, error: &FetchError) {
        let mut failures = lock(&self.failures);
        if failures.len() >= MAX_FAILURES {
            failures.pop_front();
        }
        failures.extend(HostPort::of(url).map(|target| (Instant::now(), target, error.clone())));
    }

    pub(super) fn failure(&self, url: &Url, since: Instant) -> Option<FetchError> {
        let target = HostPort::of(url)?;
        let failures = lock(&self.failures);
        let latest = failures.iter().rfind(|(at, failed, _)| *at >= since && *failed == target);
        latest.map(|(_, _, error)| error.clone())
    }
}
