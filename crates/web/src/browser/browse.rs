//! Acting on a page that stays open from one call to the next.

use std::sync::Arc;
use std::time::Duration;

use sleuth_agent::{Problem, QueueTime, Slot};
use sleuth_platform::Folder;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep, timeout_at};
use tokio_util::task::AbortOnDropHandle;
use url::Url;

use super::action::{Action, Verb};
use super::capture::{Capture, Rendered};
use super::cdp::stopped;
use super::context::Context;
use super::render::Renderer;
use super::tab::{Navigation, Tab};
use crate::limits::before;
use crate::shown;

const MAX_ACTIONS: usize = 50;
const MAX_WINDOWS: usize = 5;
const POP_UP_TIME: Duration = Duration::from_secs(1);
const HAS_CONTENT: &str = "Boolean(document.body?.hasChildNodes())";
const LOST: &str = "the browser stopped, and the open page and what was typed into it were lost; \
                    cookies were kept";
const CLOSED: &str = "the open page was closed to make room for other runs, and what was typed \
                      into it was lost; cookies were kept";
/// How long an unused page stays open while others wait for a window.
const IDLE_GRACE: Duration = Duration::from_secs(30);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Browsed {
    /// The page after the last action, with the last screenshot that was asked for.
    pub page: Rendered,
    /// The page's controls, numbered for later actions.
    pub outline: String,
    /// What each action did, or why it failed. Those after a failure are skipped.
    pub steps: Vec<String>,
    /// Names in the folder.
    pub downloads: Vec<String>,
}

/// What `browse` has open.
#[derive(Default)]
pub(crate) struct OpenPage(Arc<Mutex<Window>>);

#[derive(Default)]
struct Window {
    /// The last is in front; each was opened by the one before.
    tabs: Vec<Arc<Tab>>,
    /// Where to take up again if the browser dies.
    url: Option<Url>,
    slot: Option<Slot>,
    /// Between calls, closes the tabs if others need the slot.
    giving_way: Option<AbortOnDropHandle<()>>,
    has_given_way: bool,
}

/// One call of `browse`.
struct Visit<'a> {
    renderer: &'a Renderer,
    context: Arc<Context>,
    window: &'a mut Window,
    deadline: Instant,
    screenshot: Option<Vec<u8>>,
    /// How many downloads were asked for.
    downloads: usize,
}

impl OpenPage {
    pub(crate) async fn browse(
        &self,
        renderer: &Renderer,
        url: Option<&Url>,
        actions: &[Action],
        folder: &Folder,
        deadline: Instant,
    ) -> Result<Browsed, Problem> {
        if actions.len() > MAX_ACTIONS {
            return Err(Problem::new(format!("one call takes at most {MAX_ACTIONS} actions")));
        }
        let busy = |_| Problem::new("the page is still in use by another call");
        let mut window = timeout_at(deadline, self.0.lock()).await.map_err(busy)?;
        let Some(start) = url.or(window.url.as_ref()).cloned() else {
            return Err(Problem::new("no page is open").hint("give a url"));
        };
        url.map(|url| renderer.gate.policy().screen(url)).transpose()?;
        window.giving_way = None;
        let (queued, windows) = (QueueTime::start(), renderer.browser.0.windows.clone());
        if window.slot.is_none() {
            window.slot = Some(windows.acquire().await?);
        }
        let idle = Arc::downgrade(&self.0);
        window.giving_way = Some(AbortOnDropHandle::new(tokio::spawn(async move {
            // The grace starts when this call lets go of the window.
            if let Some(window) = idle.upgrade() {
                drop(window.lock().await);
            }
            let _giving_way = windows.wanted_after(IDLE_GRACE).await;
            if let Some(mut window) = idle.upgrade().and_then(|it| it.try_lock_owned().ok()) {
                (window.tabs, window.slot, window.has_given_way) = (Vec::new(), None, true);
            }
        })));
        let (_slot, turn) = renderer.browser.admit().await?;
        let deadline = queued.extend(deadline);
        let visit = async {
            let context = renderer.tabs.own_context(renderer.browser.running().await?).await?;
            context.set_interactive(true);
            let mut visit = Visit {
                renderer,
                context,
                window: &mut window,
                deadline,
                screenshot: None,
                downloads: 0,
            };
            let outcome = visit.run(&start, url.is_some(), actions, folder).await;
            outcome.map_err(|problem| match visit.context.is_alive() && problem != stopped() {
                true => problem,
                false => {
                    Problem::new(LOST).hint("call browse again, and check what has taken effect")
                }
            })
        };
        let steps = u32::try_from(actions.len() + 2).unwrap_or(u32::MAX);
        let limit =
            Instant::now() + (renderer.limits.page_time + renderer.limits.request_time) * steps;
        renderer.bounded(&start, deadline.min(limit), turn.spend_on(Box::pin(visit))).await
    }

    pub(crate) async fn close(&self) {
        *self.0.lock().await = Window::default();
    }
}

impl Visit<'_> {
    async fn run(
        &mut self,
        url: &Url,
        asked: bool,
        actions: &[Action],
        folder: &Folder,
    ) -> Result<Browsed, Problem> {
        let (renderer, since) = (self.renderer, Instant::now());
        let lost = self.window.url.is_some() && self.front().is_err();
        self.context.sync_cookies(&renderer.jar).await?;
        if asked || lost {
            self.open(url).await?;
        }
        // The actions were meant for the page as it was, so they wait for a look at the new one.
        let mut halted = lost && !asked;
        let mut steps = Vec::new();
        for action in actions {
            let step = if halted { Ok("skipped".to_owned()) } else { self.step(action).await };
            halted |= step.is_err();
            steps.push(step.unwrap_or_else(|problem| format!("failed: {}", problem.message)));
        }

        let tab = self.front()?;
        let limit = before(self.deadline).min(Instant::now() + renderer.limits.request_time);
        let mut downloads = Vec::new();
        for download in self.context.downloads.collect(self.downloads, folder, limit).await {
            download.map_or_else(|problem| tab.note(problem.message), |name| downloads.push(name));
        }
        if let Some(failure) = renderer.failure(&tab, since) {
            tab.note(failure.to_string().replace('\n', "; "));
        }
        let picture = self.screenshot.is_none();
        let capture = Capture { since, deadline: self.deadline, picture };
        let mut page = capture.of(&tab, url).await?;
        page.screenshot = self.screenshot.take().or(page.screenshot);
        let why = if std::mem::take(&mut self.window.has_given_way) { CLOSED } else { LOST };
        page.notes.splice(..0, lost.then(|| why.to_owned()));
        let outline = if page.html.is_empty() { String::new() } else { tab.outline().await };
        if renderer.gate.policy().screen(&page.url).is_ok() {
            self.window.url = Some(page.url.clone());
        }
        self.context.sync_cookies(&renderer.jar).await?;
        Ok(Browsed { page, outline, steps, downloads })
    }

    async fn open(&mut self, url: &Url) -> Result<(), Problem> {
        self.window.tabs.truncate(1);
        if self.front().is_err() {
            self.window.tabs = vec![self.context.new_tab().await?];
        }
        let (tab, limit) = (self.front()?, self.renderer.page_limit(self.deadline));
        match self.renderer.go(&tab, url, limit).await {
            Ok(Navigation::Download) => {
                self.count_downloads(&tab);
                Ok(())
            }
            Ok(_) => self.settle(limit).await,
            Err(problem) => {
                // A tab that is stuck would hold up every later call.
                if Instant::now() >= limit {
                    *self.window = Window::default();
                }
                Err(problem)
            }
        }
    }

    fn count_downloads(&mut self, tab: &Tab) {
        tab.activity.send_modify(|now| {
            self.downloads = self.downloads.saturating_add(std::mem::take(&mut now.downloads));
        });
    }

    /// The tab in front, once those that have closed are out of the way.
    fn front(&mut self) -> Result<Arc<Tab>, Problem> {
        self.window.tabs.retain(|tab| tab.is_alive());
        self.window.tabs.last().cloned().ok_or_else(stopped)
    }

    async fn step(&mut self, action: &Action) -> Result<String, Problem> {
        let tab = self.front()?;
        let limit = self.renderer.page_limit(self.deadline);
        if before(self.deadline) < Instant::now() + Duration::from_millis(200) {
            return Err(Problem::new("the time ran out"));
        }
        let (target, value) = (action.target.as_str(), action.value.as_str());
        let either = if target.is_empty() { value } else { target };
        let done = match action.action {
            Verb::Wait => Ok(tab.wait(either, before(self.deadline)).await),
            Verb::Click => timeout_at(limit, tab.click(either)).await,
            Verb::Type => timeout_at(limit, tab.type_into(target, value)).await,
            Verb::Select => timeout_at(limit, tab.select(target, value)).await,
            Verb::Press if value.is_empty() => timeout_at(limit, tab.press("", target)).await,
            Verb::Press => timeout_at(limit, tab.press(target, value)).await,
            Verb::Scroll => timeout_at(limit, tab.scroll(target, value)).await,
            Verb::Screenshot => timeout_at(limit, self.take_screenshot(&tab)).await,
            Verb::Back => timeout_at(limit, self.back(&tab)).await,
        };
        let stuck = done.is_err();
        let mut done =
            done.unwrap_or_else(|_| Err(Problem::new("the page did not respond in time")));
        if done.is_ok() || stuck {
            self.settle(if stuck { limit } else { self.renderer.page_limit(self.deadline) })
                .await?;
        }
        let front = self.front()?;
        if let Ok(step) = &mut done
            && front.id != tab.id
            && let Some(url) = &front.activity.borrow().document.url
        {
            *step += &format!("; now in the window of {}", shown(url));
        }
        done
    }

    async fn take_screenshot(&mut self, tab: &Tab) -> Result<String, Problem> {
        self.screenshot = Some(tab.screenshot().await?);
        Ok("took a screenshot".to_owned())
    }

    async fn back(&mut self, tab: &Tab) -> Result<String, Problem> {
        if tab.back().await? {
            return Ok("went back".to_owned());
        }
        if self.window.tabs.len() < 2 {
            return Err(Problem::new("there is no earlier page"));
        }
        self.window.tabs.pop();
        Ok("closed the window".to_owned())
    }

    /// Lets the page settle, and brings to the front a window that it opened.
    async fn settle(&mut self, limit: Instant) -> Result<(), Problem> {
        let tab = self.front()?;
        if tab.settle(limit).await.is_err() {
            return self.front()?.settle(limit).await;
        }
        self.count_downloads(&tab);
        let mut expected = false;
        tab.activity.send_modify(|now| expected = std::mem::take(&mut now.log.opened_window));
        let (mut pop_ups, start) = (self.context.take_pop_ups(), Instant::now());
        while expected && pop_ups.is_empty() && start.elapsed() < POP_UP_TIME {
            sleep(Duration::from_millis(20)).await;
            pop_ups = self.context.take_pop_ups();
        }
        for pop_up in pop_ups {
            let _ =
                timeout_at(Instant::now() + POP_UP_TIME, pop_up.until(|now| now.changes > 0)).await;
            // One that only led to a download has closed, or stays blank.
            let stays = pop_up.settle(limit).await.is_ok()
                && pop_up.evaluate(None, HAS_CONTENT).await == Ok(true.into());
            self.count_downloads(&pop_up);
            if stays {
                if self.window.tabs.len() == MAX_WINDOWS {
                    self.window.tabs.remove(0);
                }
                self.window.tabs.push(pop_up);
            }
        }
        Ok(())
    }
}

impl Drop for Visit<'_> {
    fn drop(&mut self) {
        self.context.set_interactive(false);
    }
}
