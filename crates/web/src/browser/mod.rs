//! The one Chromium that all runs share, started on first use and again whenever it dies.

mod action;
mod activity;
mod browse;
mod capture;
mod cdp;
mod context;
mod downloads;
mod prefetched;
mod process;
mod render;
mod run_tabs;
mod settle;
mod spares;
mod tab;
mod utf8;

use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use sleuth_agent::{Problem, Slot, Slots};
use tokio::sync::Mutex;

pub use action::{Action, Verb};
pub use browse::Browsed;
pub(crate) use browse::OpenPage;
pub use capture::Rendered;
pub use prefetched::Prefetched;
pub(crate) use render::Renderer;
pub use render::Screenshots;

use process::Process;
use spares::Spares;

const PAGES_PER_CORE: usize = 8;
/// More pages than this at work only slow each other down.
const TURNS_PER_CORE: usize = 2;
/// A page that takes longer is waiting on a server or a timer, and should not keep others out.
const TURN: Duration = Duration::from_secs(4);
/// How long the browser counts as busy after a page had to wait.
const BUSY_TIME: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Browser(Arc<Shared>);

struct Shared {
    path: Option<PathBuf>,
    process: Mutex<Option<Arc<Process>>>,
    /// Pages that are loading, and those of them that are in their first seconds.
    pages: Slots,
    turns: Slots,
    /// Pages that `browse` keeps open.
    windows: Slots,
    spares: Spares,
}

impl Browser {
    /// Without a `path`, Chromium is looked for on the `PATH`. Nothing starts yet.
    pub fn new(path: Option<PathBuf>) -> Self {
        Self::with_pages(path, None)
    }

    /// With a limit on the pages that load at once, in place of one by the number of cores.
    pub fn with_pages(path: Option<PathBuf>, pages: Option<usize>) -> Self {
        let pages = pages.unwrap_or_else(|| Slots::for_each_core(PAGES_PER_CORE));
        let turns = Slots::for_each_core(TURNS_PER_CORE).min(pages);
        Self(Arc::new(Shared {
            path,
            process: Mutex::default(),
            pages: Slots::new("a browser page", pages),
            turns: Slots::new("a browser page", turns),
            windows: Slots::new("a browser window", pages),
            spares: Spares::new(turns),
        }))
    }

    pub fn is_installed(&self) -> bool {
        process::locate(self.0.path.as_deref()).is_ok()
    }

    /// Starts the browser. Returns its version, with a remark if its own sandbox is off.
    pub async fn warm(&self) -> Result<String, Problem> {
        Ok(self.running().await?.description.clone())
    }

    /// Ends the browser and removes its profile. A later page starts it again.
    pub async fn close(&self) {
        if let Some(process) = self.0.process.lock().await.take() {
            self.0.spares.clear();
            process.end().await;
        }
    }

    /// As `close`, if no page has been open for `time`.
    pub async fn close_if_idle(&self, time: Duration) {
        let Shared { process, pages, windows, spares, .. } = &*self.0;
        let mut process = process.lock().await;
        let idle = pages.idle_time().min(windows.idle_time());
        if let Some(process) = process.take_if(|it| idle.min(it.started.elapsed()) >= time) {
            spares.clear();
            process.end().await;
        }
    }

    /// The id of the browser's main process, while it runs.
    pub async fn process_id(&self) -> Option<u32> {
        self.0.process.lock().await.as_ref().filter(|process| !process.cdp.is_closed())?.id
    }

    async fn running(&self) -> Result<Arc<Process>, Problem> {
        let mut slot = self.0.process.lock().await;
        if let Some(process) = slot.as_ref().filter(|process| !process.cdp.is_closed()) {
            return Ok(process.clone());
        }
        let process = Process::start(self.0.path.as_deref()).await?;
        Ok(slot.insert(Arc::new(process)).clone())
    }

    /// Waits until another page may load, over all runs.
    async fn admit(&self) -> Result<(Slot, Turn), Problem> {
        Ok((self.0.pages.acquire().await?, Turn(self.0.turns.acquire().await?)))
    }

    fn is_busy(&self) -> bool {
        self.0.turns.was_full_within(BUSY_TIME) || self.0.pages.was_full_within(BUSY_TIME)
    }
}

struct Turn(Slot);

impl Turn {
    async fn spend_on<T>(self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        if let Ok(done) = tokio::time::timeout(TURN, &mut work).await {
            return done;
        }
        drop(self.0);
        work.await
    }
}

impl std::fmt::Debug for Browser {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Browser").field(&self.0.path).finish()
    }
}
