//! Reading a settled page: its flattened HTML, what it logged and fetched, and its picture.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use encoding_rs::WINDOWS_1252;
use futures::FutureExt;
use futures::future::{BoxFuture, join_all};
use serde::Deserialize;
use serde_json::{Value, json};
use sleuth_agent::{Problem, text};
use tokio::time::{Instant, timeout_at};
use url::Url;

use super::cdp::Fields;
use super::tab::Tab;
use crate::limits::before;

const SNAPSHOT: &str = include_str!("js/snapshot.js");
/// Leaves something on a node for `snapshot.js` to find.
const ATTACH_FRAME: &str = "function (frame) { this[Symbol.for('sleuth.frame')] = frame }";
const ATTACH_ROOT: &str = "function () { this.host[Symbol.for('sleuth.root')] = this }";
const MAX_FRAME_DEPTH: usize = 5;
const MAX_FRAMES: usize = 20;
const MAX_JSON_BYTES: usize = 200_000;
const MAX_PICTURE_HEIGHT: f64 = 4_000.0;
const PICTURE_TIME: Duration = Duration::from_secs(15);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rendered {
    /// The address after redirects.
    pub url: Url,
    pub status: u16,
    /// Set if the address is a file and not a page: its media type. `html` is then empty.
    pub file_type: Option<String>,
    /// The page in one piece; docs/network.md lists what is folded in.
    pub html: String,
    pub console: Vec<String>,
    /// JSON that the page fetched.
    pub fetched: Vec<(Url, String)>,
    /// Dialogs, refused requests, script errors, and whether the page was still changing.
    pub notes: Vec<String>,
    /// Whether the page shows something that its text cannot carry.
    pub has_drawing: bool,
    /// A PNG.
    pub screenshot: Option<Vec<u8>>,
}

impl Rendered {
    pub(super) fn empty(url: Url, status: u16) -> Self {
        let (file_type, html, console, fetched, notes, has_drawing, screenshot) =
            Default::default();
        Self { url, status, file_type, html, console, fetched, notes, has_drawing, screenshot }
    }
}

#[derive(Deserialize, serde::Serialize)]
struct Snapshot {
    url: String,
    html: String,
    drawing: bool,
    cut: bool,
}

/// One reading of a tab.
pub(super) struct Capture {
    pub(super) since: Instant,
    pub(super) deadline: Instant,
    /// Whether a page that holds a drawing gets a screenshot.
    pub(super) picture: bool,
}

impl Capture {
    /// Takes the tab's log with it. `asked` stands in if the page has no address of its own.
    pub(super) async fn of(&self, tab: &Tab, asked: &Url) -> Result<Rendered, Problem> {
        let document = tab.activity.borrow().document.clone();
        let mut page = Rendered::empty(document.url.unwrap_or(asked.clone()), document.status);
        if !document.failed {
            tab.give_up_on_styles();
            let snapshot = tab.snapshot().await?;
            if document.cut_short {
                tab.note("the connection broke, and the page's end is missing");
            }
            if snapshot.cut {
                tab.note("the page is too large, and its end is left out");
            }
            if self.picture && snapshot.drawing {
                // The text is worth having even without its picture.
                let limit = before(self.deadline).min(Instant::now() + PICTURE_TIME);
                page.screenshot =
                    timeout_at(limit, tab.screenshot()).await.ok().and_then(Result::ok);
                if page.screenshot.is_none() {
                    tab.note("no screenshot could be taken");
                }
            }
            page.url = snapshot.url.parse().unwrap_or(page.url);
            page.html = snapshot.html;
            page.has_drawing = snapshot.drawing;
        }
        let mut log = Default::default();
        tab.activity.send_modify(|activity| log = std::mem::take(&mut activity.log));
        for url in std::mem::take(&mut log.maybe_refused) {
            let failure = tab.gate.failure(&url, self.since);
            failure.into_iter().for_each(|error| log.note(error.to_string().replace('\n', "; ")));
        }
        let bodies = log.fetched.into_iter().map(async |(id, request)| {
            Some((request.url, tab.json(&id, request.is_undeclared_text).await?))
        });
        page.fetched = join_all(bodies).await.into_iter().flatten().collect();
        Ok(Rendered { console: log.console, notes: log.notes, ..page })
    }
}

impl Tab {
    async fn snapshot(&self) -> Result<Snapshot, Problem> {
        let tree = self.call("Page.getFrameTree", json!({})).await?;
        self.flatten(tree.field("/frameTree"), 0).await
    }

    /// Inner frames go first, and each is left on its element for the frame around it to take in.
    fn flatten<'a>(
        &'a self,
        tree: &'a Value,
        depth: usize,
    ) -> BoxFuture<'a, Result<Snapshot, Problem>> {
        async move {
            let inner = tree.list("/childFrames").iter().filter(|_| depth < MAX_FRAME_DEPTH);
            for child in inner.take(MAX_FRAMES) {
                // A frame that cannot be read stays in the page as its bare element.
                let _ = self.embed(child, depth + 1).await;
            }
            let frame = tree.field("/frame");
            let context = match self.activity.borrow().frames.get(frame.text("/id")) {
                _ if depth == 0 => None,
                Some(Some(id)) if frame.text("/unreachableUrl").is_empty() => Some(*id),
                _ => return Err(Problem::new("the frame has no document")),
            };
            let _ = self.expose_declared_roots(frame).await;
            let snapshot = self.evaluate(context, &format!("({SNAPSHOT})({})", depth > 0)).await?;
            Snapshot::deserialize(snapshot)
                .map_err(|error| Problem::caused("cannot read the page", &error))
        }
        .boxed()
    }

    async fn embed(&self, tree: &Value, depth: usize) -> Result<Value, Problem> {
        let snapshot = self.flatten(tree, depth).await?;
        let owner =
            self.call("DOM.getFrameOwner", json!({"frameId": tree.text("/frame/id")})).await?;
        self.apply_to_node(&owner, ATTACH_FRAME, json!(snapshot)).await
    }

    /// No script can reach a closed shadow root that the markup itself declares.
    async fn expose_declared_roots(&self, frame: &Value) -> Result<(), Problem> {
        let search = json!({"frameId": frame.text("/id"), "url": frame.text("/url"), "query": "shadowrootmode"});
        if self.call("Page.searchInResource", search).await?.list("/result").is_empty() {
            return Ok(());
        }
        self.tell("DOM.enable", json!({}));
        let all = self.call("DOM.getFlattenedDocument", json!({"depth": -1, "pierce": true})).await;
        self.tell("DOM.disable", json!({}));
        let all = all?;
        let roots = all.list("/nodes").iter().map(|node| node.field("/shadowRoots/0"));
        for root in roots.filter(|root| root.text("/shadowRootType") == "closed") {
            self.apply_to_node(root, ATTACH_ROOT, Value::Null).await?;
        }
        Ok(())
    }

    async fn apply_to_node(
        &self,
        node: &Value,
        function: &str,
        argument: Value,
    ) -> Result<Value, Problem> {
        let node = json!({"backendNodeId": node.field("/backendNodeId")});
        let resolved = self.call("DOM.resolveNode", node).await?;
        self.apply(resolved.text("/object/objectId"), function, argument).await
    }

    async fn json(&self, request: &str, is_undeclared_text: bool) -> Option<String> {
        let reply =
            self.call("Network.getResponseBody", json!({"requestId": request})).await.ok()?;
        let body = match reply.text("/body") {
            body if reply.field("/base64Encoded") == true => {
                String::from_utf8(BASE64_STANDARD.decode(body).ok()?).ok()?
            }
            body if is_undeclared_text => match WINDOWS_1252.encode(body) {
                (sent, _, false) => str::from_utf8(&sent).unwrap_or(body).to_owned(),
                _ => body.to_owned(),
            },
            body => body.to_owned(),
        };
        serde_json::from_str::<serde::de::IgnoredAny>(&body).ok()?;
        Some(text::clip(&body, MAX_JSON_BYTES))
    }

    /// The whole page, or as much as fits from where it is scrolled to.
    pub(super) async fn screenshot(&self) -> Result<Vec<u8>, Problem> {
        let metrics = self.call("Page.getLayoutMetrics", json!({})).await?;
        let (view, content) =
            (metrics.field("/cssLayoutViewport"), metrics.field("/cssContentSize"));
        let width = content.number("/width").min(2.0 * view.number("/clientWidth"));
        let height = content.number("/height").min(MAX_PICTURE_HEIGHT);
        let top = view.number("/pageY").min(content.number("/height") - height);
        let options =
            if height > view.number("/clientHeight") || width > view.number("/clientWidth") {
                let clip = json!({"x": 0, "y": top, "width": width, "height": height, "scale": 1});
                json!({"captureBeyondViewport": true, "clip": clip})
            } else {
                json!({})
            };
        let picture = self.call("Page.captureScreenshot", options).await?;
        (BASE64_STANDARD.decode(picture.text("/data")))
            .map_err(|error| Problem::caused("cannot read the screenshot", &error))
    }
}
