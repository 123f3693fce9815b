//! Loading a page, and reading it once it has settled.

use std::sync::Arc;
use std::time::Duration;

use sleuth_agent::{Problem, QueueTime, Slot, Slots};
use tokio::sync::Mutex;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use url::Url;

use super::capture::{Capture, Rendered};
use super::run_tabs::{Lease, RunTabs};
use super::tab::{Navigation, Tab};
use super::{Browser, Prefetched};
use crate::cookies::Jar;
use crate::gate::Gate;
use crate::limits::before;
use crate::{Limits, shown};

const ATTEMPTS: usize = 3;
/// The pauses before a page that came incomplete is loaded again, while `RELOAD_TIME` lasts.
const RELOAD_MILLIS: [u64; 4] = [50, 150, 450, 1_350];
const RELOAD_TIME: Duration = Duration::from_secs(8);
const TIME_AFTER_STALL: Duration = Duration::from_secs(3);
const TABS_PER_RUN: usize = 4;
/// For starting the browser and reading the page, on top of its own time.
const OVERHEAD: Duration = Duration::from_secs(120);
const READING_TIME: Duration = Duration::from_secs(30);
const SCREENSHOT_TIME: Duration = Duration::from_secs(5);

/// Which pages get a screenshot for people to look at, though they hold no drawing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Screenshots {
    Never,
    /// Those that are in the browser anyway, while no others are waiting for it.
    WhenCheap,
    Always,
}

/// Loads one run's pages.
pub(crate) struct Renderer {
    pub(super) browser: Browser,
    pub(super) gate: Arc<Gate>,
    pub(super) jar: Arc<Jar>,
    pub(super) limits: Limits,
    pub(super) tabs: Arc<RunTabs>,
    /// Held during a screenshot, so that the next page waits for that tab and opens no other.
    screenshot: Arc<Mutex<()>>,
    slots: Slots,
}

/// A page that has been read, and is still in its tab.
struct Loaded {
    page: Rendered,
    lease: Lease,
    slot: Slot,
}

impl Renderer {
    pub(crate) fn new(browser: Browser, gate: Arc<Gate>, jar: Arc<Jar>, limits: Limits) -> Self {
        let tabs = Arc::new(RunTabs::new(browser.clone(), gate.clone(), limits.max_bytes));
        let slots = Slots::new("a browser page", TABS_PER_RUN);
        Self { browser, gate, jar, limits, tabs, screenshot: Arc::default(), slots }
    }

    pub(crate) async fn render(
        &self,
        url: &Url,
        prefetched: Option<&Prefetched>,
        screenshots: Screenshots,
        deadline: Instant,
    ) -> Result<(Rendered, Option<JoinHandle<Option<Vec<u8>>>>), Problem> {
        let Loaded { page, lease, slot } = self.load_whole(url, prefetched, deadline).await?;
        let is_page = page.file_type.is_none();
        let is_wanted = match screenshots {
            Screenshots::Never => false,
            Screenshots::WhenCheap => !self.browser.is_busy(),
            Screenshots::Always => true,
        };
        if !(is_wanted && is_page && page.screenshot.is_none()) {
            self.tabs.give_back(lease, is_page).await;
            return Ok((page, None));
        }
        let held = (slot, self.screenshot.clone().try_lock_owned());
        let tabs = self.tabs.clone();
        let screenshot = tokio::spawn(async move {
            let png = timeout(SCREENSHOT_TIME, lease.tab.screenshot()).await.ok()?.ok();
            tabs.give_back(lease, true).await;
            drop(held);
            png
        });
        Ok((page, Some(screenshot)))
    }

    /// A page that stays incomplete is given as it is, with its notes.
    async fn load_whole(
        &self,
        url: &Url,
        prefetched: Option<&Prefetched>,
        deadline: Instant,
    ) -> Result<Loaded, Problem> {
        self.gate.policy().screen(url)?;
        let queued = QueueTime::start();
        let last_start = before(deadline).min(Instant::now() + RELOAD_TIME);
        let _own_slot = self.slots.acquire().await?;
        let (slot, turn) = self.browser.admit().await?;
        let (deadline, last_start) = (queued.extend(deadline), queued.extend(last_start));
        let loading = Box::pin(self.load(url, prefetched, deadline));
        let (mut page, mut lease) = turn.spend_on(loading).await?;
        for pause in RELOAD_MILLIS.map(Duration::from_millis) {
            let is_incomplete =
                !page.html.is_empty() && lease.tab.activity.borrow().is_incomplete();
            if !is_incomplete || Instant::now() + pause > last_start {
                break;
            }
            sleep(pause).await;
            match Box::pin(self.load(url, None, deadline)).await {
                Ok(again) if again.0.status == page.status => (page, lease) = again,
                Ok(_) | Err(_) => {}
            }
        }
        Ok(Loaded { page, lease, slot })
    }

    async fn load(
        &self,
        url: &Url,
        prefetched: Option<&Prefetched>,
        deadline: Instant,
    ) -> Result<(Rendered, Lease), Problem> {
        let attempts = async {
            let mut attempt = 1;
            loop {
                let mut interrupted = false;
                match self.attempt(url, prefetched, deadline, &mut interrupted).await {
                    Err(_) if interrupted && attempt < ATTEMPTS => attempt += 1,
                    outcome => return outcome,
                }
            }
        };
        let limit = deadline.min(Instant::now() + self.limits.page_time + OVERHEAD);
        self.bounded(url, limit, attempts).await
    }

    /// Sets `interrupted` if the browser or the tab died meanwhile.
    async fn attempt(
        &self,
        url: &Url,
        prefetched: Option<&Prefetched>,
        deadline: Instant,
        interrupted: &mut bool,
    ) -> Result<(Rendered, Lease), Problem> {
        let process = self.browser.running().await?;
        *interrupted = true;
        drop(self.screenshot.lock().await);
        let mut lease = self.tabs.lease(process, url).await?;
        lease.context.sync_cookies(&self.jar).await?;
        let page = self.read(&mut lease, url, prefetched, deadline).await;
        // Losing the browser now costs the page's cookies, so the page is loaded again.
        lease.context.sync_cookies(&self.jar).await?;
        *interrupted = !lease.tab.is_alive();
        Ok((page?, lease))
    }

    async fn read(
        &self,
        Lease { context, tab, .. }: &mut Lease,
        url: &Url,
        prefetched: Option<&Prefetched>,
        deadline: Instant,
    ) -> Result<Rendered, Problem> {
        let (since, mut limit) = (Instant::now(), self.page_limit(deadline));
        tab.answer_next_navigation(prefetched);
        let mut navigation = self.go(tab, url, limit).await?;
        let is_html = |tab: &Tab| {
            ["", "text/html", "application/xhtml+xml"]
                .contains(&&*tab.activity.borrow().reply.media_type)
        };
        if matches!(navigation, Navigation::Page) && is_html(tab) {
            let stalled = tab.stalled_urls(limit).await;
            // One request cannot be ended alone, so the page is loaded again without them.
            if !stalled.is_empty() {
                *tab = context.new_tab().await?;
                tab.block(&stalled);
                tab.answer_next_navigation(prefetched);
                navigation = self.go(tab, url, limit).await?;
                limit = limit.min(Instant::now() + TIME_AFTER_STALL);
                for url in stalled.iter().map(shown) {
                    tab.note(format!("{url} did not arrive, and the page is shown without it"));
                }
            }
        }
        let tab = &**tab;
        let reply = tab.activity.borrow().reply.clone();
        if matches!(navigation, Navigation::Download) || !(is_html(tab) || reply.status >= 400) {
            let file = Rendered::empty(reply.url.unwrap_or(url.clone()), reply.status);
            return Ok(Rendered { file_type: Some(reply.media_type), ..file });
        }
        if matches!(navigation, Navigation::Failed(_)) {
            return Ok(Rendered::empty(reply.url.unwrap_or(url.clone()), reply.status));
        }
        let capture = Capture { since, deadline, picture: true };
        let settled = async {
            loop {
                tab.settle(limit).await?;
                let documents = tab.activity.borrow().documents;
                let page = capture.of(tab, url).await;
                // A page may move on while it is being read.
                if tab.activity.borrow().documents == documents || Instant::now() >= limit {
                    return self.failure(tab, since).map_or(page, Err);
                }
            }
        };
        self.bounded(url, limit + READING_TIME, settled).await
    }

    /// Navigates. `Navigation::Failed` means that the server answered, but with nothing to show.
    pub(super) async fn go(
        &self,
        tab: &Tab,
        url: &Url,
        limit: Instant,
    ) -> Result<Navigation, Problem> {
        let since = Instant::now();
        let navigation = self.bounded(url, limit, tab.navigate(url)).await?;
        let reply = tab.activity.borrow().reply.clone();
        let url = reply.url.as_ref().unwrap_or(url);
        match (&navigation, refusal(tab, url, since)) {
            (_, Some(refusal)) if reply.failed || reply.status == 0 => Err(refusal),
            (Navigation::Failed(error), _) if reply.status == 0 => {
                let problem = Problem::new(format!("cannot load {}: {error}", shown(url)));
                Err(match error.starts_with("net::ERR_CERT") {
                    true => problem.hint("only certificates that the browser trusts are accepted"),
                    false => problem,
                })
            }
            _ => Ok(navigation),
        }
    }

    /// Why the tab shows an error in place of the page that it went on to, if it does.
    pub(super) fn failure(&self, tab: &Tab, since: Instant) -> Option<Problem> {
        let document = tab.activity.borrow().document.clone();
        let url = document.url.filter(|_| document.failed)?;
        let unreached = || Problem::new(format!("cannot load {}", shown(&url)));
        refusal(tab, &url, since).or_else(|| (document.status == 0).then(unreached))
    }

    /// When a page that starts to load now must be read, settled or not.
    pub(super) fn page_limit(&self, deadline: Instant) -> Instant {
        before(deadline).min(Instant::now() + self.limits.page_time)
    }

    pub(super) async fn bounded<T>(
        &self,
        url: &Url,
        limit: Instant,
        work: impl Future<Output = Result<T, Problem>>,
    ) -> Result<T, Problem> {
        let start = Instant::now();
        timeout_at(limit, work).await.unwrap_or_else(|_| {
            if let Ok(process) = self.browser.0.process.try_lock() {
                process.iter().for_each(|process| process.check_health());
            }
            let seconds = (limit - start).as_secs_f64();
            Err(Problem::new(format!("{} did not load within {seconds:.0} s", shown(url))))
        })
    }
}

fn refusal(tab: &Tab, url: &Url, since: Instant) -> Option<Problem> {
    let screened = tab.gate.policy().screen(url).err();
    screened.or_else(|| tab.gate.failure(url, since).map(Problem::from))
}
