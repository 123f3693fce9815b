//! Loading a page in the run's context, and reading it once it has settled.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use sleuth_agent::Problem;
use tokio::sync::{Mutex, Semaphore};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use url::Url;

use super::Browser;
use super::capture::{Capture, Rendered};
use super::context::Context;
use super::tab::{Navigation, Tab};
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
/// A tab's process grows with every page, so it is replaced after this many.
const PAGES_PER_TAB: u64 = 50;
/// For starting the browser, waiting for a turn and reading the page, on top of its own time.
const OVERHEAD: Duration = Duration::from_secs(120);
const READING_TIME: Duration = Duration::from_secs(30);
const SCREENSHOT_TIME: Duration = Duration::from_secs(5);

/// Loads one run's pages.
pub(crate) struct Renderer {
    pub(super) browser: Browser,
    pub(super) gate: Arc<Gate>,
    pub(super) jar: Arc<Jar>,
    pub(super) limits: Limits,
    context: Mutex<Option<Arc<Context>>>,
    /// Kept for the next page, since a new tab costs more than a page does.
    spare: Arc<Mutex<Option<Arc<Tab>>>>,
    slots: Semaphore,
}

impl Renderer {
    pub(crate) fn new(browser: Browser, gate: Arc<Gate>, jar: Arc<Jar>, limits: Limits) -> Self {
        let (context, spare) = Default::default();
        Self { browser, gate, jar, limits, context, spare, slots: Semaphore::new(TABS_PER_RUN) }
    }

    pub(crate) async fn render(&self, url: &Url, deadline: Instant) -> Result<Rendered, Problem> {
        let (page, tab) = self.load_whole(url, deadline).await?;
        if let Ok(mut spare) = self.spare.try_lock() {
            *spare = reusable(tab, page.file_type.is_none()).or(spare.take());
        }
        Ok(page)
    }

    pub(crate) async fn render_with_screenshot(
        &self,
        url: &Url,
        deadline: Instant,
    ) -> Result<(Rendered, JoinHandle<Option<Vec<u8>>>), Problem> {
        let (page, tab) = self.load_whole(url, deadline).await?;
        let is_page = page.file_type.is_none();
        let is_wanted = is_page && page.screenshot.is_none();
        // Holding the place makes the next page wait for this tab and not open another.
        let spare = self.spare.clone().try_lock_owned();
        let screenshot = tokio::spawn(async move {
            let png = if is_wanted {
                timeout(SCREENSHOT_TIME, tab.screenshot()).await.ok()?.ok()
            } else {
                None
            };
            if let Ok(mut spare) = spare {
                *spare = reusable(tab, is_page).or(spare.take());
            }
            png
        });
        Ok((page, screenshot))
    }

    /// A page that stays incomplete is given as it is, with its notes.
    async fn load_whole(
        &self,
        url: &Url,
        deadline: Instant,
    ) -> Result<(Rendered, Arc<Tab>), Problem> {
        let last_start = before(deadline).min(Instant::now() + RELOAD_TIME);
        let (mut page, mut tab) = self.load(url, deadline).await?;
        for pause in RELOAD_MILLIS.map(Duration::from_millis) {
            let is_incomplete = !page.html.is_empty() && tab.activity.borrow().is_incomplete();
            if !is_incomplete || Instant::now() + pause > last_start {
                break;
            }
            sleep(pause).await;
            match self.load(url, deadline).await {
                Ok(again) if again.0.status == page.status => (page, tab) = again,
                Ok(_) | Err(_) => {}
            }
        }
        Ok((page, tab))
    }

    async fn load(&self, url: &Url, deadline: Instant) -> Result<(Rendered, Arc<Tab>), Problem> {
        self.gate.policy().screen(url)?;
        let attempts = async {
            let _slot = self.slots.acquire().await;
            let mut attempt = 1;
            loop {
                let mut interrupted = false;
                let work = self.attempt(url, deadline, &mut interrupted);
                match self.browser.in_turn(Box::pin(work)).await {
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
        deadline: Instant,
        interrupted: &mut bool,
    ) -> Result<(Rendered, Arc<Tab>), Problem> {
        let process = self.browser.running().await?;
        *interrupted = true;
        let context = self.context_in(process).await?;
        // To a tab that shows the same address, a new fragment would not be a new page.
        let spare = self.spare.lock().await.take_if(|_| url.fragment().is_none());
        let mut tab = match spare.filter(|tab| tab.is_alive()) {
            Some(tab) => tab,
            None => context.new_tab().await?,
        };
        context.sync_cookies(&self.jar).await?;
        let page = self.read(&context, &mut tab, url, deadline).await;
        // Losing the browser now costs the page's cookies, so the page is loaded again.
        context.sync_cookies(&self.jar).await?;
        *interrupted = !tab.is_alive();
        Ok((page?, tab))
    }

    async fn read(
        &self,
        context: &Context,
        tab: &mut Arc<Tab>,
        url: &Url,
        deadline: Instant,
    ) -> Result<Rendered, Problem> {
        let (since, mut limit) = (Instant::now(), self.page_limit(deadline));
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
        let capture = Capture { gate: &self.gate, since, deadline, picture: true };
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
        match (&navigation, self.refusal(url, since)) {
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
        self.refusal(&url, since).or_else(|| (document.status == 0).then(unreached))
    }

    fn refusal(&self, url: &Url, since: Instant) -> Option<Problem> {
        self.gate
            .policy()
            .screen(url)
            .err()
            .or_else(|| self.gate.failure(url, since).map(Problem::from))
    }

    /// The run's context in `process`. One that was lost is replaced, and gets the cookies back.
    pub(super) async fn context_in(
        &self,
        process: Arc<super::Process>,
    ) -> Result<Arc<Context>, Problem> {
        let mut slot = self.context.lock().await;
        if let Some(context) = slot.as_ref().filter(|context| context.is_alive()) {
            return Ok(context.clone());
        }
        let context = Context::open(process, self.gate.clone(), self.limits.max_bytes).await?;
        Ok(slot.insert(context).clone())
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

/// The tab with its page's timers stopped, if it is fit to show another page.
fn reusable(tab: Arc<Tab>, shows_a_page: bool) -> Option<Arc<Tab>> {
    let is_fit = {
        let activity = tab.activity.borrow();
        shows_a_page
            && !activity.never_idle
            && activity.blocked.is_empty()
            && activity.documents < PAGES_PER_TAB
    };
    is_fit.then(|| {
        tab.tell("Runtime.evaluate", json!({"expression": "__sleuth.rest()", "silent": true}));
        tab
    })
}
