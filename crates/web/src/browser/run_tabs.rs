//! Where a run's pages get their tabs, and where those go afterwards.
//!
//! A run keeps a context for as long as it lasts once a page has left anything there but cookies.
//! Until then it borrows one for each page, from among those that have only shown the same origin.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use serde_json::json;
use sleuth_agent::Problem;
use tokio::sync::Mutex;
use tokio::time::timeout;
use url::Url;

use super::Browser;
use super::context::Context;
use super::process::Process;
use super::spares::Spare;
use super::tab::Tab;
use crate::gate::Gate;

/// A tab's process grows with every page, so it is replaced after this many.
const PAGES_PER_TAB: u64 = 50;
const REST_TIME: Duration = Duration::from_secs(2);

pub(super) struct RunTabs {
    id: u64,
    browser: Browser,
    gate: Arc<Gate>,
    max_bytes: u64,
    context: Mutex<Option<Arc<Context>>>,
}

/// A tab that was taken for one page.
pub(super) struct Lease {
    pub(super) context: Arc<Context>,
    pub(super) tab: Arc<Tab>,
    asked: Url,
    documents_before: u64,
}

impl RunTabs {
    pub(super) fn new(browser: Browser, gate: Arc<Gate>, max_bytes: u64) -> Self {
        static RUNS: AtomicU64 = AtomicU64::new(0);
        Self { id: RUNS.fetch_add(1, Relaxed), browser, gate, max_bytes, context: Mutex::default() }
    }

    /// A context in `process` that stays this run's. One that was lost is replaced.
    pub(super) async fn own_context(&self, process: Arc<Process>) -> Result<Arc<Context>, Problem> {
        let mut own = self.context.lock().await;
        let context = match own.take().filter(|context| context.is_alive()) {
            Some(context) => context,
            None => Context::open(process, &self.gate, self.max_bytes).await?,
        };
        context.keep_private();
        Ok(own.insert(context).clone())
    }

    pub(super) async fn lease(&self, process: Arc<Process>, url: &Url) -> Result<Lease, Problem> {
        let mut own = self.context.lock().await;
        let (context, spare) = match own.take().filter(|context| context.is_alive()) {
            Some(context) => {
                // It is private already, or another page is using it or has failed in it.
                context.keep_private();
                let spare = self.spare(url, |spare| Arc::ptr_eq(&spare.context, &context));
                (context, spare)
            }
            None => match self.borrow(url).await? {
                Some(spare) => (spare.context.clone(), Some(spare)),
                None => (Context::open(process, &self.gate, self.max_bytes).await?, None),
            },
        };
        *own = Some(context.clone());
        drop(own);
        let tab = match spare {
            Some(spare) => spare.tab,
            None => context.new_tab().await?,
        };
        let documents_before = tab.activity.borrow().documents;
        Ok(Lease { context, tab, asked: url.clone(), documents_before })
    }

    async fn borrow(&self, url: &Url) -> Result<Option<Spare>, Problem> {
        let origin = Some(url.origin());
        let fits = |spare: &Spare| {
            spare.shared_for == origin && spare.context.has_limits(&self.gate, self.max_bytes)
        };
        if let Some(spare) = self.spare(url, fits) {
            if spare.run != self.id {
                spare.tab.tell("Page.resetNavigationHistory", json!({}));
                spare.context.forget_cookies().await?;
            }
            return Ok(Some(spare));
        }
        let last = self.spare(url, |spare| spare.run == self.id);
        Ok(last.inspect(|spare| spare.context.keep_private()))
    }

    fn spare(&self, url: &Url, fits: impl Fn(&Spare) -> bool) -> Option<Spare> {
        // To a tab that shows the same address, a new fragment would not be a new page.
        self.browser.0.spares.take(|spare| url.fragment().is_none() && fits(spare))
    }

    /// Keeps the tab for a later page, with its timers stopped, if it is fit to show one.
    pub(super) async fn give_back(&self, lease: Lease, shows_a_page: bool) {
        let Lease { context, tab, asked, documents_before } = lease;
        let (is_fit, is_worn, stayed_on_site) = {
            let now = tab.activity.borrow();
            (
                shows_a_page && !now.never_idle && now.blocked.is_empty(),
                now.documents >= PAGES_PER_TAB,
                !now.may_hold_state
                    && now.documents == documents_before + 1
                    && now.document.url.as_ref().is_some_and(|url| url.origin() == asked.origin())
                    && !asked.authority().contains('@'),
            )
        };
        if !is_fit {
            return;
        }
        let Ok(Ok(stores)) = timeout(REST_TIME, tab.evaluate(None, "__sleuth.rest()")).await else {
            return;
        };
        let mut own = self.context.lock().await;
        let is_shared = stayed_on_site && stores == false && !context.is_private();
        if is_shared {
            own.take_if(|own| Arc::ptr_eq(own, &context));
        }
        if !is_worn {
            let shared_for = is_shared.then(|| asked.origin());
            self.browser.0.spares.put(Spare { tab, context, run: self.id, shared_for });
        }
    }
}

impl Drop for RunTabs {
    fn drop(&mut self) {
        self.browser.0.spares.close_private(self.id);
    }
}
