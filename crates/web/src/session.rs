//! One run's view of the web: its gate, its cookies and its part of the browser.

use std::path::Path;
use std::sync::{Arc, Once};

use sleuth_agent::Problem;
use sleuth_platform::{Folder, temp};
use tokio::task::JoinHandle;
use tokio::time::Instant;
use url::Url;

use crate::browser::{OpenPage, Renderer};
use crate::cookies::Jar;
use crate::fetch::HttpClient;
use crate::gate::Gate;
use crate::{
    Action, Browsed, Browser, Fetch, FetchError, Limits, Policy, Prefetched, Proxies, Rendered,
    Response, Screenshots,
};

/// Dropping it closes the gate and the run's own tabs, and forgets its cookies.
pub struct WebSession {
    gate: Arc<Gate>,
    client: HttpClient,
    open_page: OpenPage,
    renderer: Renderer,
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
        static CLEAN_UP: Once = Once::new();
        CLEAN_UP.call_once(|| drop(tokio::task::spawn_blocking(temp::remove_abandoned)));
        let gate = Gate::open(policy, proxies).await?;
        let (gate, jar) = (Arc::new(gate), Arc::new(Jar::default()));
        let client = HttpClient::new(gate.clone(), jar.clone(), limits).await?;
        let renderer = Renderer::new(browser, gate.clone(), jar, limits);
        Ok(Self { gate, client, open_page: OpenPage::default(), renderer, limits })
    }

    /// A local socket on which the gate speaks HTTP's proxy protocol.
    pub fn gate_socket(&self) -> &Path {
        self.gate.socket()
    }

    /// Once `condition` holds nothing more is passed on, not even a request that is already under way.
    pub fn close_when(&self, condition: impl Fn() -> bool + Send + Sync + 'static) {
        self.gate.close_when(condition);
    }

    pub fn policy(&self) -> &Policy {
        self.gate.policy()
    }

    /// Sends a request and follows its redirects. Any HTTP status is `Ok`.
    ///
    /// `deadline` and the time limit for a request also bound the reading of the body.
    pub async fn send(&self, fetch: Fetch, deadline: Instant) -> Result<Response, FetchError> {
        self.client.send(fetch, deadline).await
    }

    /// Reads the page at `url` as a browser shows it, with a screenshot if it holds a drawing.
    pub async fn render(&self, url: &Url, deadline: Instant) -> Result<Rendered, Problem> {
        Ok(self.renderer.render(url, None, Screenshots::Never, deadline).await?.0)
    }

    /// As `render`, from the reply in `prefetched` if there is one. A PNG for `screenshots` is taken
    /// in the background, since it costs more than reading the page does.
    pub async fn render_with_screenshot(
        &self,
        url: &Url,
        prefetched: Option<&Prefetched>,
        screenshots: Screenshots,
        deadline: Instant,
    ) -> Result<(Rendered, Option<JoinHandle<Option<Vec<u8>>>>), Problem> {
        self.renderer.render(url, prefetched, screenshots, deadline).await
    }

    /// Closes what `browse` has open.
    pub async fn close_page(&self) {
        self.open_page.close().await;
    }

    /// Opens `url`, or stays on the page of the last call, and carries out `actions` in order.
    pub async fn browse(
        &self,
        url: Option<&Url>,
        actions: &[Action],
        folder: &Folder,
        deadline: Instant,
    ) -> Result<Browsed, Problem> {
        self.open_page.browse(&self.renderer, url, actions, folder, deadline).await
    }
}
