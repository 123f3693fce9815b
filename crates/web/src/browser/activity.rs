//! What a tab is doing and what it has reported, kept up from its events.

use std::collections::HashMap;

use serde_json::Value;
use sleuth_agent::text;
use tokio::time::Instant;
use url::Url;

use super::cdp::Fields;
use crate::gate::OWN_REPLY;
use crate::shown;

const MAX_REQUESTS: usize = 1_000;
const MAX_CONSOLE_LINES: usize = 200;
const MAX_LINE_BYTES: usize = 8_000;
const MAX_NOTES: usize = 20;
const MAX_FETCHED: usize = 20;

#[derive(Default)]
pub(super) struct Activity {
    main_frame: String,
    /// Each frame, with the id of its script context once it has one.
    pub(super) frames: HashMap<String, Option<u64>>,
    pub(super) requests: HashMap<String, Request>,
    /// Counts the events after which the page may look different.
    pub(super) changes: u64,
    /// How many documents the main frame has shown.
    pub(super) documents: u64,
    /// From the start of a navigation until its document is parsed, or it is given up.
    pub(super) loading: bool,
    /// When a script last arrived after the document was parsed.
    pub(super) late_script: Option<Instant>,
    /// Whether the page was still busy when it was last given up on.
    pub(super) never_idle: bool,
    /// How many of the document's controls have a number.
    pub(super) numbered: u64,
    /// Downloads that were asked for. The browser announces each only some time later.
    pub(super) downloads: usize,
    pub(super) gone: bool,
    /// Frames, windows, sockets and logins leave things behind that `watch.js` does not see.
    pub(super) may_hold_state: bool,
    /// URLs that stalled. The tab goes on refusing them, so it is not reused.
    pub(super) blocked: Vec<Url>,
    /// Whether a script, frame or data of the document's own site met a fault that may pass.
    pub(super) lacks_a_part: bool,
    pub(super) document: Document,
    /// The latest reply to a navigation. A download never becomes `document`.
    pub(super) reply: Document,
    pub(super) log: Log,
    /// While set, what is logged comes from the page before.
    pub(super) stale: bool,
}

#[derive(Default, Clone)]
pub(super) struct Document {
    pub(super) url: Option<Url>,
    pub(super) status: u16,
    pub(super) media_type: String,
    /// The gate or the browser made it up, in place of the server's.
    pub(super) failed: bool,
    /// The connection broke before its end.
    pub(super) cut_short: bool,
    request: String,
}

pub(super) struct Request {
    pub(super) url: Url,
    pub(super) kind: Kind,
    pub(super) started: Instant,
    /// The browser records plain text with no declared encoding as if it were Windows-1252.
    pub(super) is_undeclared_text: bool,
    frame: String,
    loader: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Data,
    Script,
    Style,
    /// Meant to stay open.
    Stream,
    Frame,
    Other,
}

#[derive(Default)]
pub(super) struct Log {
    pub(super) console: Vec<String>,
    pub(super) notes: Vec<String>,
    /// The ids of requests whose replies may be JSON.
    pub(super) fetched: Vec<(String, Request)>,
    /// Requests that the gate may have turned down.
    pub(super) maybe_refused: Vec<Url>,
    pub(super) opened_window: bool,
}

impl Log {
    pub(super) fn note(&mut self, note: String) {
        if self.notes.len() < MAX_NOTES && !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    fn print(&mut self, line: &str) {
        match self.console.len() {
            MAX_CONSOLE_LINES.. => {
                self.note(format!("only the first {MAX_CONSOLE_LINES} console lines are kept"))
            }
            _ => self.console.push(text::clip(line, MAX_LINE_BYTES)),
        }
    }

    fn add_maybe_refused(&mut self, url: Url) {
        if self.maybe_refused.len() < MAX_REQUESTS {
            self.maybe_refused.push(url);
        }
    }
}

impl Activity {
    pub(super) fn of(main_frame: &str) -> Self {
        Self { main_frame: main_frame.to_owned(), ..Self::default() }
    }

    pub(super) fn has_frame(&self, frame: &str) -> bool {
        frame == self.main_frame || self.frames.contains_key(frame)
    }

    pub(super) fn record(&mut self, method: &str, event: &Value) {
        self.may_hold_state |= match method {
            "Page.frameAttached" | "Page.windowOpen" | "Network.webSocketCreated" => true,
            "Network.responseReceivedExtraInfo" => event.number("/statusCode") as u16 == 401,
            _ => false,
        };
        match method.split_once('.') {
            Some(("Page", name)) => self.on_page(name, event),
            Some(("Network", name)) => self.on_network(name, event),
            Some(("Runtime", name)) => self.on_runtime(name, event),
            Some(("Inspector", "detached")) => self.gone = true,
            _ => {}
        }
    }

    fn on_page(&mut self, name: &str, event: &Value) {
        let frame = event.text("/frameId");
        let main = frame == self.main_frame;
        match name {
            "frameRequestedNavigation" => {}
            "frameStartedLoading" if main => self.loading = true,
            "frameStoppedLoading" if main => {
                self.loading = false;
                // A pop-up's first document can arrive before its tab reports on documents.
                if self.documents == 0 {
                    self.document = self.reply.clone();
                }
            }
            "domContentEventFired" => self.loading = false,
            "frameNavigated" => self.commit(event.field("/frame")),
            "frameAttached" => drop(self.frames.entry(frame.to_owned()).or_default()),
            "frameDetached" => {
                self.frames.remove(frame);
                self.requests.retain(|_, request| request.frame != frame);
            }
            "windowOpen" => {
                self.log.opened_window = true;
                let url = text::one_line(event.text("/url"), 500);
                self.log.note(format!("the page asked for a new window at {url}"));
            }
            "javascriptDialogOpening" if event.text("/type") != "beforeunload" => {
                let (kind, message) =
                    (event.text("/type"), text::clip(event.text("/message"), 2_000));
                self.log.note(format!("a dialog ({kind}) was accepted: {message}"));
            }
            "fileChooserOpened" => {
                self.log.note("the page asked for a file to upload, and got none".into())
            }
            _ => return,
        }
        self.changes += 1;
    }

    fn commit(&mut self, frame: &Value) {
        let (id, loader) = (frame.text("/id"), frame.text("/loaderId"));
        let main = id == self.main_frame;
        self.requests
            .retain(|_, request| request.loader == loader || !(main || request.frame == id));
        if !main || frame.text("/url") == "about:blank" {
            return;
        }
        if std::mem::take(&mut self.stale) {
            self.log = Log::default();
        }
        self.frames.retain(|frame, _| frame == id);
        self.documents += 1;
        (self.loading, self.never_idle, self.numbered, self.late_script) = (true, false, 0, None);
        self.lacks_a_part = false;
        self.document = self.reply.clone();
        if let Ok(url) = frame.text("/unreachableUrl").parse() {
            let status = if self.reply.url.as_ref() == Some(&url) { self.reply.status } else { 0 };
            self.document =
                Document { url: Some(url), status, failed: true, ..Document::default() };
        }
    }

    fn on_network(&mut self, name: &str, event: &Value) {
        let id = event.text("/requestId");
        let navigation =
            event.text("/type") == "Document" && event.text("/frameId") == self.main_frame;
        match name {
            "requestWillBeSent" if navigation => {
                self.reply = Document {
                    url: event.text("/request/url").parse().ok(),
                    request: id.to_owned(),
                    ..Document::default()
                };
            }
            "responseReceived" if navigation => {
                self.reply.status = event.number("/response/status") as u16;
                self.reply.media_type = event.text("/response/mimeType").to_owned();
                self.reply.failed = from_gate(event);
            }
            "loadingFailed"
                if event.text("/type") == "Document" && !self.requests.contains_key(id) =>
            {
                let canceled = event.field("/canceled") == true;
                self.downloads += usize::from(canceled && self.reply.status == 200);
                for document in [&mut self.reply, &mut self.document] {
                    document.cut_short |= document.request == id && !canceled;
                }
            }
            // A worker's script has no loader, and its end is reported elsewhere.
            "requestWillBeSent" if !event.text("/loaderId").is_empty() => {
                let kind = match event.text("/type") {
                    "XHR" | "Fetch" => Kind::Data,
                    "Script" => Kind::Script,
                    "EventSource" => Kind::Stream,
                    "Document" => Kind::Frame,
                    "Stylesheet" => Kind::Style,
                    "Image" | "Font" => Kind::Other,
                    _ => return,
                };
                self.begin(event, event.text("/request/url"), kind);
            }
            "webSocketCreated" => self.begin(event, event.text("/url"), Kind::Stream),
            "responseReceived" => {
                if let Some(request) = self.requests.get_mut(id) {
                    request.is_undeclared_text = event.text("/response/mimeType") == "text/plain"
                        && event.text("/response/charset").is_empty();
                }
                if matches!(event.number("/response/status") as u16, 408 | 429 | 500..) {
                    self.miss(id);
                }
                if !from_gate(event) {
                    return;
                }
                let Some(request) = self.requests.remove(id) else { return };
                self.log.add_maybe_refused(request.url);
            }
            "loadingFailed" | "webSocketClosed" => {
                if event.field("/canceled") != true && event.text("/blockedReason").is_empty() {
                    self.miss(id);
                }
                let Some(request) = self.requests.remove(id) else { return };
                self.log.add_maybe_refused(request.url);
            }
            "loadingFinished" => {
                let Some(request) = self.requests.remove(id) else { return };
                if request.kind == Kind::Data && self.log.fetched.len() < MAX_FETCHED {
                    self.log.fetched.push((id.to_owned(), request));
                } else if request.kind == Kind::Script && !self.loading {
                    self.late_script = Some(Instant::now());
                }
            }
            _ => return,
        }
        self.changes += 1;
    }

    /// Other sites are left out, since their failures are mostly trackers' and the gate's refusals.
    fn miss(&mut self, id: &str) {
        let (Some(request), Some(page)) = (self.requests.get(id), &self.document.url) else {
            return;
        };
        let holds_content = matches!(request.kind, Kind::Data | Kind::Script | Kind::Frame);
        if holds_content && request.url.origin() == page.origin() {
            self.lacks_a_part = true;
            self.log.note(format!("{} failed to load", shown(&request.url)));
        }
    }

    pub(super) fn is_incomplete(&self) -> bool {
        !self.document.failed && (self.document.cut_short || self.lacks_a_part)
    }

    fn begin(&mut self, event: &Value, url: &str, kind: Kind) {
        // Of an address that holds its own content, the start says enough.
        let Ok(url) = text::head(url, 4_000).parse() else { return };
        let (frame, loader) = (event.text("/frameId").into(), event.text("/loaderId").into());
        if self.requests.len() < MAX_REQUESTS {
            let request = Request {
                url,
                kind,
                started: Instant::now(),
                is_undeclared_text: false,
                frame,
                loader,
            };
            self.requests.insert(event.text("/requestId").to_owned(), request);
        }
    }

    fn on_runtime(&mut self, name: &str, event: &Value) {
        match name {
            "executionContextCreated" if event.field("/context/auxData/isDefault") == true => {
                let frame = event.text("/context/auxData/frameId").to_owned();
                self.frames.insert(frame, event.field("/context/id").as_u64());
            }
            "executionContextDestroyed" => {
                let ended = event.field("/executionContextId").as_u64();
                self.frames.values_mut().filter(|id| **id == ended).for_each(|id| *id = None);
            }
            // `watch.js` has turned the arguments into one string.
            "consoleAPICalled" if !event.text("/args/0/value").is_empty() => {
                self.log.print(event.text("/args/0/value"));
            }
            "exceptionThrown" => {
                self.log
                    .note(format!("script error: {}", exception(event.field("/exceptionDetails"))));
            }
            _ => {}
        }
    }
}

fn from_gate(event: &Value) -> bool {
    let headers = event.field("/response/headers").as_object();
    event.text("/response/url").starts_with("http:")
        && headers
            .is_some_and(|headers| headers.keys().any(|name| name.eq_ignore_ascii_case(OWN_REPLY)))
}

/// The first line of what a script threw.
pub(super) fn exception(details: &Value) -> String {
    let said = ["/exception/description", "/exception/value", "/text"].map(|at| details.text(at));
    text::one_line(said.iter().find_map(|said| said.lines().next()).unwrap_or_default(), 300)
}
