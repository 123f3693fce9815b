//! The one Chromium that all runs share, started on first use and again whenever it dies.

mod action;
mod activity;
mod browse;
mod capture;
mod cdp;
mod context;
mod downloads;
mod process;
mod render;
mod settle;
mod tab;
mod utf8;

use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use sleuth_agent::Problem;
use tokio::sync::{Mutex, Semaphore};

pub use action::{Action, Verb};
pub use browse::Browsed;
pub(crate) use browse::OpenPage;
pub use capture::Rendered;
pub(crate) use render::Renderer;

use process::Process;

const PAGES_PER_CORE: usize = 3;
/// A page that takes longer is waiting on a server or a timer, and should not keep others out.
const TURN: Duration = Duration::from_secs(4);

#[derive(Clone)]
pub struct Browser(Arc<Shared>);

struct Shared {
    path: Option<PathBuf>,
    process: Mutex<Option<Arc<Process>>>,
    turns: Semaphore,
}

impl Browser {
    /// Without a `path`, Chromium is looked for on the `PATH`. Nothing starts yet.
    pub fn new(path: Option<PathBuf>) -> Self {
        let cores = std::thread::available_parallelism().map_or(2, usize::from);
        let turns = Semaphore::new(cores * PAGES_PER_CORE);
        Self(Arc::new(Shared { path, process: Mutex::default(), turns }))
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

    /// Bounds how many pages load at once, over all runs.
    async fn in_turn<T>(&self, work: impl Future<Output = T>) -> T {
        let turn = self.0.turns.acquire().await;
        let mut work = pin!(work);
        if let Ok(done) = tokio::time::timeout(TURN, &mut work).await {
            return done;
        }
        drop(turn);
        work.await
    }
}

impl std::fmt::Debug for Browser {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Browser").field(&self.0.path).finish()
    }
}
