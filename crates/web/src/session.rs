//! One run's view of the web: its gate, its cookies and its part of the browser.

use std::path::Path;
use std::sync::{Arc, Once};
use std::time::Duration;

use sleuth_agent::Problem;

use crate::browser::Tabs;
use crate::cookies::Jar;
use crate::gate::Gate;
use crate::{Browser, Policy, Proxies, fetch, scratch};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    /// The size of one reply or download.
    pub max_bytes: u64,
    /// The time for one request, with its redirects and its body.
    pub request_time: Duration,
    /// The time that a page has to load and settle.
    pub page_time: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_bytes: 500_000_000,
            request_time: Duration::from_secs(60),
            page_time: Duration::from_secs(20),
        }
    }
}

/// Dropping it closes the gate and the run's tabs, and forgets its cookies.
pub struct WebSession {
    pub(crate) gate: Arc<Gate>,
    pub(crate) client: reqwest::Client,
    pub(crate) jar: Arc<Jar>,
    pub(crate) tabs: Tabs,
    pub(crate) limits: Limits,
}

impl WebSession {
    /// Goes on through the proxies that the environment names.
    pub async fn open(policy: Policy, browser: Browser, limits: Limits) -> Result<Self, Problem> {
        Self::open_through(Proxies::from_env(), policy, browser, limits).await
    }

    pub async fn open_through(
        proxies: Proxies,
        policy: Policy,
        browser: Browser,
        limits: Limits,
    ) -> Result<Self, Problem> {
        static SWEEP: Once = Once::new();
        SWEEP.call_once(|| drop(tokio::task::spawn_blocking(scratch::sweep)));
        let gate = Gate::open(policy, proxies).await;
        let gate = gate.map_err(|error| Problem::caused("cannot open the network gate", &error))?;
        let jar = Arc::new(Jar::default());
        let client = fetch::client(&gate, jar.clone()).await?;
        Ok(Self { gate: Arc::new(gate), client, jar, tabs: Tabs::new(browser), limits })
    }

    /// A Unix socket on which the gate speaks HTTP's proxy protocol.
    pub fn gate_socket(&self) -> &Path {
        self.gate.socket()
    }

    pub fn policy(&self) -> &Policy {
        self.gate.policy()
    }
}
