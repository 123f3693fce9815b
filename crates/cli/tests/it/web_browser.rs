//! Drives a real Chromium as a user would, over its DevTools pipe.

use std::path::Path;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};

use crate::support::{ADMIN_TOKEN, PATIENCE, Server};

const PROGRAMS: [&str; 4] = ["chromium", "chromium-browser", "google-chrome", "chrome"];
const FLAGS: [&str; 8] = [
    "--headless",
    "--no-sandbox",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--remote-debugging-pipe",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
];
/// A page still answers for a moment after a link was followed, and what is typed into it is lost.
const LOADED: &str = "document.readyState == 'complete' && !window.isLeft";

pub(crate) struct Browser {
    to: ChildStdin,
    from: BufReader<ChildStdout>,
    calls: u32,
    session: Option<String>,
    /// Script errors, and whatever the content policy blocked.
    pub(crate) complaints: Vec<String>,
    process: Child,
    _profile: TempDir,
}

/// Chromium's helpers go too, or they would write to the profile while it is being deleted.
impl Drop for Browser {
    fn drop(&mut self) {
        if let Some(group) = self.process.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}

impl Browser {
    pub(crate) async fn start() -> Self {
        let program = sleuth_platform::child::find(&PROGRAMS).expect("Chromium is not installed");
        let profile = TempDir::new().unwrap();
        // The pipe is descriptors 3 and 4.
        let mut process = (Command::new("sh").args([
            "-c",
            r#"exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#,
            "sh",
        ]))
        .arg(program)
        .args(FLAGS)
        .arg(format!("--user-data-dir={}", profile.path().display()))
        .env("TMPDIR", profile.path())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .process_group(0)
        .spawn()
        .unwrap();
        let (to, from) =
            (process.stdin.take().unwrap(), BufReader::new(process.stdout.take().unwrap()));
        let mut browser = Self {
            to,
            from,
            calls: 0,
            session: None,
            complaints: Vec::new(),
            process,
            _profile: profile,
        };
        browser.new_window().await;
        browser
    }

    /// Goes on in a new window, and returns the one before.
    pub(crate) async fn new_window(&mut self) -> Option<String> {
        let before = self.session.take();
        let tab = self
            .call("Target.createTarget", json!({ "url": "about:blank", "newWindow": true }))
            .await;
        let attached = self
            .call("Target.attachToTarget", json!({ "targetId": tab["targetId"], "flatten": true }))
            .await;
        self.session = attached["sessionId"].as_str().map(str::to_owned);
        self.call("Runtime.enable", json!({})).await;
        self.call("Log.enable", json!({})).await;
        before
    }

    /// Returns the window that is left.
    pub(crate) fn switch_to(&mut self, window: Option<String>) -> Option<String> {
        std::mem::replace(&mut self.session, window)
    }

    pub(crate) async fn allow_scripts(&mut self, allowed: bool) {
        self.call("Emulation.setScriptExecutionDisabled", json!({ "value": !allowed })).await;
    }

    pub(crate) async fn signed_in(server: &Server) -> Self {
        Self::signed_in_at(&server.origin).await
    }

    pub(crate) async fn signed_in_at(origin: &str) -> Self {
        let mut browser = Self::start().await;
        browser.open(origin).await;
        browser.fill("[name=token]", ADMIN_TOKEN).await;
        browser.press("Sign in").await;
        browser.wait_for("#ask", "Ask a question").await;
        browser
    }

    /// The result is null where the call failed, as any may while a page is being replaced.
    pub(crate) async fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut call = json!({ "id": self.calls, "method": method, "params": params });
        if let Some(session) = &self.session {
            call["sessionId"] = session.as_str().into();
        }
        self.to.write_all(format!("{call}\0").as_bytes()).await.unwrap();
        loop {
            let mut bytes = Vec::new();
            tokio::time::timeout(PATIENCE, self.from.read_until(0, &mut bytes))
                .await
                .unwrap()
                .unwrap();
            let message: Value =
                serde_json::from_slice(bytes.strip_suffix(b"\0").expect("Chromium has ended"))
                    .unwrap();
            if message["id"] == self.calls {
                return message["result"].clone();
            }
            if message["method"] == "Runtime.exceptionThrown"
                || message["params"]["entry"]["source"] == "security"
            {
                self.complaints.push(message["params"].to_string());
            }
        }
    }

    pub(crate) async fn eval(&mut self, expression: &str) -> Value {
        let params =
            json!({ "expression": expression, "returnByValue": true, "awaitPromise": true });
        self.call("Runtime.evaluate", params).await["result"]["value"].clone()
    }

    /// Waits until the page has loaded and `expression` is truthy, and returns its value.
    pub(crate) async fn until(&mut self, expression: &str) -> Value {
        let started = std::time::Instant::now();
        loop {
            let value = self.eval(&format!("{LOADED} && ({expression}) || null")).await;
            if !value.is_null() {
                return value;
            }
            if started.elapsed() > PATIENCE {
                panic!(
                    "`{expression}` never held on:\n{}",
                    self.eval("document.body.innerText").await
                );
            }
            tokio::time::sleep(std::time::Duration::from_millis(50)).await;
        }
    }

    pub(crate) async fn open(&mut self, address: &str) {
        self.call("Page.navigate", json!({ "url": address })).await;
        self.until("true").await;
    }

    /// The visible text of each match, with its white space collapsed.
    pub(crate) async fn texts(&mut self, selector: &str) -> Vec<String> {
        serde_json::from_value(self.until(&texts_of(selector)).await).unwrap()
    }

    pub(crate) async fn wait_for(&mut self, selector: &str, text: &str) {
        self.until(&format!("{}.some(text => text.includes({}))", texts_of(selector), json!(text)))
            .await;
    }

    pub(crate) async fn fill(&mut self, selector: &str, text: &str) {
        self.until(&format!("({0}.focus(), {0}.select(), true)", element(selector))).await;
        self.call("Input.insertText", json!({ "text": text })).await;
    }

    pub(crate) async fn choose_file(&mut self, selector: &str, path: &Path) {
        let input = self.call("Runtime.evaluate", json!({ "expression": element(selector) })).await;
        self.call(
            "DOM.setFileInputFiles",
            json!({ "objectId": input["result"]["objectId"], "files": [path] }),
        )
        .await;
    }

    /// Clicks the button, link or fold whose text starts with `label`, with the mouse.
    pub(crate) async fn press(&mut self, label: &str) {
        let at = self.place_of(label).await;
        self.eval(&format!(
            "window.isLeft = [document.elementFromPoint(...{at}).closest('a:not([target])')]
                .some(link => link && !(link.hash && link.pathname == location.pathname))"
        ))
        .await;
        self.click(&at, 1).await;
    }

    pub(crate) async fn place_of(&mut self, label: &str) -> Value {
        let middle = format!(
            "[...document.querySelectorAll('button, a, summary')]
                .filter(it => it.innerText.startsWith({}) && it.checkVisibility()).slice(0, 1)
                .map(it => (it.scrollIntoView({{ block: 'center' }}), it.getClientRects()[0]))
                .map(box => [box.x + box.width / 2, box.y + box.height / 2])[0]",
            json!(label)
        );
        self.until(&middle).await
    }

    /// A `count` of 2 is the second click of a double click.
    pub(crate) async fn click(&mut self, at: &Value, count: u32) {
        for kind in ["mousePressed", "mouseReleased"] {
            let click = json!({ "type": kind, "x": at[0], "y": at[1], "button": "left", "clickCount": count });
            self.call("Input.dispatchMouseEvent", click).await;
        }
    }

    /// Asks in the page's form, and waits until the new run has ended.
    pub(crate) async fn ask(&mut self, question: &str, file: Option<&Path>) {
        self.fill("[name=question]", question).await;
        if let Some(file) = file {
            self.choose_file("[name=files]", file).await;
        }
        self.press("Ask").await;
        self.wait_for("h1", question).await;
        self.wait_for("#next", "Ask a follow-up").await;
    }

    /// The bytes behind the link whose text is `label`.
    pub(crate) async fn download(&mut self, label: &str) -> Vec<u8> {
        let link =
            format!("[...document.links].find(it => it.innerText == {})?.href", json!(label));
        let address = self.until(&link).await;
        let bytes = self
            .eval(&format!("fetch({address}).then(it => it.bytes()).then(it => [...it])"))
            .await;
        serde_json::from_value(bytes).unwrap()
    }

    /// The red, green and blue of the first pixel of each picture.
    pub(crate) async fn colours(&mut self, selector: &str) -> Value {
        self.until("true").await;
        self.eval(&format!(
            "Promise.all([...document.querySelectorAll({})].map(async it => {{
                it.loading = 'eager';
                await it.decode();
                const canvas = new OffscreenCanvas(1, 1).getContext('2d');
                canvas.drawImage(it, 0, 0);
                return [...canvas.getImageData(0, 0, 1, 1).data].slice(0, 3);
            }}))",
            json!(selector)
        ))
        .await
    }

    pub(crate) async fn path(&mut self) -> String {
        self.until("location.pathname").await.as_str().unwrap().to_owned()
    }
}

fn element(selector: &str) -> String {
    format!("document.querySelector({})", json!(selector))
}

fn texts_of(selector: &str) -> String {
    format!(
        "[...document.querySelectorAll({})].filter(it => it.checkVisibility()).map(it => it.innerText.replace(/\\s+/g, ' ').trim())",
        json!(selector)
    )
}
