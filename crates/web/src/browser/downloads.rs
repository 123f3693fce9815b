//! Files that a page hands to the browser. They reach the task's folder only when whole.

use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use sleuth_agent::{Problem, text};
use sleuth_platform::Folder;
use sleuth_platform::temp::TempFolder;
use tokio::sync::watch;
use tokio::time::Instant;

use super::cdp::{Cdp, Fields, ROOT};

const MAX_DOWNLOADS: usize = 20;
/// How long a download that was asked for has to begin.
const START_TIME: Duration = Duration::from_secs(10);

pub(super) struct Downloads {
    cdp: Arc<Cdp>,
    context: String,
    folder: TempFolder,
    max_bytes: u64,
    list: watch::Sender<Vec<Download>>,
}

struct Download {
    guid: String,
    name: String,
    /// `None` while it runs.
    outcome: Option<Result<(), String>>,
}

impl Downloads {
    pub(super) fn new(cdp: Arc<Cdp>, context: String, folder: TempFolder, max_bytes: u64) -> Self {
        Self { cdp, context, folder, max_bytes, list: watch::Sender::default() }
    }

    pub(super) fn set_allowed(&self, allowed: bool) {
        self.take().iter().for_each(|download| self.discard(&download.guid));
        let behavior = json!({
            "behavior": if allowed { "allowAndName" } else { "deny" },
            "browserContextId": self.context,
            "downloadPath": self.folder.path().to_string_lossy(),
            "eventsEnabled": true,
        });
        self.cdp.tell(ROOT, "Browser.setDownloadBehavior", behavior);
    }

    pub(super) fn begin(&self, event: &Value) {
        let (guid, name) = (event.text("/guid").into(), event.text("/suggestedFilename").into());
        if self.list.borrow().len() < MAX_DOWNLOADS {
            self.list.send_modify(|list| list.push(Download { guid, name, outcome: None }));
        } else {
            self.discard(&guid);
        }
    }

    pub(super) fn advance(&self, event: &Value) {
        let size = event.number("/receivedBytes").max(event.number("/totalBytes")) as u64;
        let outcome = match event.text("/state") {
            _ if size > self.max_bytes => {
                Err(format!("it is larger than the limit of {}", text::size(self.max_bytes)))
            }
            "completed" => Ok(()),
            "canceled" => Err("it was cut short".to_owned()),
            _ => return,
        };
        self.list.send_modify(|list| {
            let running = |d: &&mut Download| d.guid == event.text("/guid") && d.outcome.is_none();
            if let Some(download) = list.iter_mut().find(running) {
                if outcome.is_err() {
                    self.discard(&download.guid);
                }
                download.outcome = Some(outcome);
            }
        });
    }

    /// Waits for those that run, and gives each one's name in `folder` or why it is not there.
    pub(super) async fn collect(
        &self,
        expected: usize,
        folder: &Folder,
        until: Instant,
    ) -> Vec<Result<String, Problem>> {
        let mut list = self.list.subscribe();
        let all_begun = async { list.wait_for(|list| list.len() >= expected).await.is_ok() };
        let _ = tokio::time::timeout_at(until.min(Instant::now() + START_TIME), all_begun).await;
        let all_ended =
            async { list.wait_for(|l| l.iter().all(|d| d.outcome.is_some())).await.is_ok() };
        let _ =
            tokio::time::timeout_at(until, self.cdp.closed.run_until_cancelled(all_ended)).await;
        let mut results = Vec::new();
        for Download { guid, name, outcome } in self.take() {
            let saved = match outcome.unwrap_or_else(|| Err("it did not finish in time".into())) {
                Ok(()) => self.copy(&guid, &name, folder).await.map_err(|error| error.to_string()),
                Err(why) => Err(why),
            };
            self.discard(&guid);
            results.push(
                saved.map_err(|why| Problem::new(format!("{name} was not downloaded: {why}"))),
            );
        }
        results
    }

    async fn copy(&self, guid: &str, name: &str, folder: &Folder) -> std::io::Result<String> {
        let mut source = File::open(self.folder.path().join(guid))?;
        let (name, mut file) = folder.create_new(name).map_err(std::io::Error::other)?;
        tokio::task::spawn_blocking(move || std::io::copy(&mut source, &mut file)).await??;
        Ok(name)
    }

    fn take(&self) -> Vec<Download> {
        self.list.send_replace(Vec::new())
    }

    fn discard(&self, guid: &str) {
        let download = json!({"guid": guid, "browserContextId": self.context});
        self.cdp.tell(ROOT, "Browser.cancelDownload", download);
        let _ = std::fs::remove_file(self.folder.path().join(guid));
    }
}
