//! What a gate's connections share.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock};
use std::task::Poll;

use sleuth_agent::lock;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use url::Url;

use super::dial::Proxies;
use crate::{FetchError, HostPort, Policy};

const MAX_FAILURES: usize = 128;

type Condition = Box<dyn Fn() -> bool + Send + Sync>;

pub(super) struct GateState {
    pub(super) policy: Policy,
    pub(super) proxies: Proxies,
    pub(super) closed: CancellationToken,
    /// Asked before each step of each connection.
    pub(super) must_close: Arc<OnceLock<Condition>>,
    /// Clients hide what a proxy said about a tunnel, so the reasons are kept here.
    failures: Mutex<VecDeque<(Instant, HostPort, FetchError)>>,
}

impl GateState {
    pub(super) fn new(policy: Policy, proxies: Proxies) -> Self {
        let (closed, must_close, failures) = Default::default();
        Self { policy, proxies, closed, must_close, failures }
    }

    /// Runs `work` until the gate closes.
    pub(super) fn spawn(&self, work: impl Future<Output: Send> + Send + 'static) {
        let (must_close, mut work) = (Arc::clone(&self.must_close), Box::pin(work));
        let work = std::future::poll_fn(move |context| match must_close.get() {
            Some(must_close) if must_close() => Poll::Ready(()),
            _ => work.as_mut().poll(context).map(drop),
        });
        tokio::spawn(self.closed.clone().run_until_cancelled_owned(work));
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
