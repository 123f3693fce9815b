//! A part of the browser with its own cookies and storage, and a gate of its own as its proxy.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use serde_json::{Value, json};
use sleuth_agent::Problem;
use sleuth_agent::lock;
use sleuth_platform::temp::TempFolder;

use super::cdp::{Fields, Listener, ROOT, stopped};
use super::downloads::Downloads;
use super::process::Process;
use super::tab::Tab;
use crate::cookies::{Jar, LastSync};
use crate::gate::Gate;

const MAX_POP_UPS: usize = 4;

/// Dropping it closes its tabs and erases what they stored.
pub(super) struct Context {
    pub(super) process: Arc<Process>,
    pub(super) downloads: Downloads,
    id: String,
    pub(super) gate: Arc<Gate>,
    max_bytes: u64,
    /// It will not go to another run.
    private: AtomicBool,
    tabs: Mutex<Tabs>,
    cookies: tokio::sync::Mutex<LastSync>,
}

#[derive(Default)]
struct Tabs {
    all: Vec<Weak<Tab>>,
    asked_for: Vec<Arc<Tab>>,
    /// `None` while pop-ups are closed on sight.
    pop_ups: Option<Vec<Arc<Tab>>>,
}

impl Context {
    /// Its gate has the rules of `like`, and may outlast that one.
    pub(super) async fn open(
        process: Arc<Process>,
        like: &Gate,
        max_bytes: u64,
    ) -> Result<Arc<Self>, Problem> {
        let cdp = process.cdp.clone();
        let folder =
            TempFolder::new().map_err(|e| Problem::caused("cannot make a temporary folder", &e))?;
        let gate = Arc::new(like.twin().await?);
        let proxy = json!({"proxyServer": gate.proxy_url(), "proxyBypassList": "<-loopback>"});
        let open = async move {
            let made = cdp.call(ROOT, "Target.createBrowserContext", proxy).await?;
            let id = made.text("/browserContextId").to_owned();
            let downloads = Downloads::new(cdp.clone(), id.clone(), folder, max_bytes);
            let (private, tabs, cookies) = Default::default();
            let context =
                Arc::new(Self { process, downloads, id, gate, max_bytes, private, tabs, cookies });
            cdp.listen(ROOT, Arc::<Self>::downgrade(&context));
            context.set_interactive(false);
            Ok(context)
        };
        // On a task of its own, so that a caller who gives up leaves no context behind.
        tokio::spawn(open).await.map_err(|_| stopped())?
    }

    pub(super) fn is_alive(&self) -> bool {
        !self.process.cdp.is_closed()
    }

    pub(super) fn has_limits(&self, gate: &Gate, max_bytes: u64) -> bool {
        self.gate.has_rules_of(gate) && self.max_bytes == max_bytes
    }

    pub(super) fn keep_private(&self) {
        self.private.store(true, Relaxed);
    }

    pub(super) fn is_private(&self) -> bool {
        self.private.load(Relaxed)
    }

    pub(super) async fn forget_cookies(&self) -> Result<(), Problem> {
        *self.cookies.lock().await = LastSync::default();
        let context = json!({"browserContextId": self.id});
        self.process.cdp.call(ROOT, "Storage.clearCookies", context).await.map(drop)
    }

    pub(super) async fn new_tab(&self) -> Result<Arc<Tab>, Problem> {
        let blank = json!({"url": "about:blank", "browserContextId": self.id});
        let made = self.process.cdp.call(ROOT, "Target.createTarget", blank).await?;
        // The browser announces a tab before it replies.
        let is_ours = |tab: &mut Arc<Tab>| tab.id == made.text("/targetId");
        let tab = lock(&self.tabs).asked_for.extract_if(.., is_ours).next().ok_or_else(stopped)?;
        // A navigation could overtake the set-up, and its events would be lost.
        tab.evaluate(None, "0").await.map(|_| tab.clone())
    }

    /// Pop-ups and downloads are taken only while `browse` acts.
    pub(super) fn set_interactive(&self, on: bool) {
        lock(&self.tabs).pop_ups = on.then(Vec::new);
        self.downloads.set_allowed(on);
    }

    pub(super) fn take_pop_ups(&self) -> Vec<Arc<Tab>> {
        lock(&self.tabs).pop_ups.as_mut().map(std::mem::take).unwrap_or_default()
    }

    /// Gives the browser and `jar` each other's changes since the last exchange.
    pub(super) async fn sync_cookies(&self, jar: &Jar) -> Result<(), Problem> {
        let (cdp, mut synced) = (&self.process.cdp, self.cookies.lock().await);
        let held =
            cdp.call(ROOT, "Storage.getCookies", json!({"browserContextId": self.id})).await?;
        let held = held.list("/cookies").iter().flat_map(serde::Deserialize::deserialize);
        // One at a time, or a cookie that the browser rejects would take the rest with it.
        for cookie in jar.merge(held.collect(), &mut synced) {
            let set = json!({"browserContextId": self.id, "cookies": [cookie]});
            cdp.tell(ROOT, "Storage.setCookies", set);
        }
        Ok(())
    }

    fn adopt(&self, attached: &Value) {
        let tab = Tab::set_up(self.process.cdp.clone(), attached, self.gate.clone());
        let mut tabs = lock(&self.tabs);
        tabs.all.retain(|tab| tab.strong_count() > 0);
        tabs.all.push(Arc::downgrade(&tab));
        if attached.text("/targetInfo/openerId").is_empty() {
            tabs.asked_for.push(tab);
        } else if let Some(pop_ups) = tabs.pop_ups.as_mut().filter(|p| p.len() < MAX_POP_UPS) {
            pop_ups.push(tab);
        }
    }

    fn owns_frame(&self, frame: &str) -> bool {
        let tabs = lock(&self.tabs).all.clone();
        tabs.iter().filter_map(Weak::upgrade).any(|tab| tab.activity.borrow().has_frame(frame))
    }
}

impl Listener for Context {
    fn on_event(&self, method: &str, params: &Value) {
        match method {
            "Target.attachedToTarget" if params.text("/targetInfo/browserContextId") == self.id => {
                self.adopt(params);
            }
            "Browser.downloadWillBegin" if self.owns_frame(params.text("/frameId")) => {
                self.downloads.begin(params);
            }
            "Browser.downloadProgress" => self.downloads.advance(params),
            _ => {}
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        let id = json!({"browserContextId": self.id});
        self.process.cdp.tell(ROOT, "Target.disposeBrowserContext", id);
    }
}
