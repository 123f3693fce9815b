//! The Chrome DevTools Protocol over a pair of pipes: JSON messages, each ended by a zero byte.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, Weak};

use regex::{Captures, Regex};
use serde::Deserialize;
use serde_json::{Value, json};
use sleuth_agent::Problem;
use sleuth_agent::lock;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

const MAX_MESSAGE_BYTES: u64 = 128 << 20;
/// The session of the browser itself.
pub(super) const ROOT: &str = "";

/// Receives events in order, on the task that reads the pipe, so it must not wait.
pub(super) trait Listener: Send + Sync {
    fn on_event(&self, method: &str, params: &Value);
}

/// Reads a field by its JSON pointer. What is missing is empty.
pub(super) trait Fields {
    fn field(&self, pointer: &str) -> &Value;

    fn text(&self, pointer: &str) -> &str {
        self.field(pointer).as_str().unwrap_or_default()
    }

    fn number(&self, pointer: &str) -> f64 {
        self.field(pointer).as_f64().unwrap_or_default()
    }

    fn list(&self, pointer: &str) -> &[Value] {
        self.field(pointer).as_array().map_or(&[], Vec::as_slice)
    }
}

impl Fields for Value {
    fn field(&self, pointer: &str) -> &Value {
        self.pointer(pointer).unwrap_or(&Value::Null)
    }
}

pub(super) struct Cdp {
    outbox: mpsc::UnboundedSender<String>,
    routes: Mutex<Routes>,
    pub(super) closed: CancellationToken,
}

#[derive(Default)]
struct Routes {
    last_id: u64,
    calls: HashMap<u64, (String, oneshot::Sender<Result<Value, Problem>>)>,
    listeners: HashMap<String, Vec<Weak<dyn Listener>>>,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
struct Message {
    id: Option<u64>,
    result: Value,
    error: Option<Value>,
    session_id: String,
    method: String,
    params: Value,
}

impl Cdp {
    pub(super) fn over(mut input: ChildStdin, output: ChildStdout) -> Arc<Self> {
        let (outbox, mut queue) = mpsc::unbounded_channel::<String>();
        let cdp = Arc::new(Self { outbox, routes: Mutex::default(), closed: <_>::default() });
        let write = async move {
            while let Some(message) = queue.recv().await
                && input.write_all(message.as_bytes()).await.is_ok()
            {}
        };
        let (reader, open) = (cdp.clone(), cdp.closed.clone().drop_guard());
        tokio::spawn(async move {
            tokio::select! {
                () = write => {}
                () = reader.read(output) => {}
                () = reader.closed.cancelled() => {}
            }
            drop(open);
        });
        cdp
    }

    pub(super) fn is_closed(&self) -> bool {
        self.closed.is_cancelled()
    }

    pub(super) fn listen(&self, session: &str, listener: Weak<dyn Listener>) {
        let mut routes = lock(&self.routes);
        let listeners = routes.listeners.entry(session.to_owned()).or_default();
        listeners.retain(|listener| listener.strong_count() > 0);
        listeners.push(listener);
    }

    /// Sends a command whose outcome does not matter. A session's commands run in order.
    pub(super) fn tell(&self, session: &str, method: &str, params: Value) {
        self.send(&mut lock(&self.routes), session, method, params);
    }

    /// Ends when the reply comes or the tab or browser goes; the caller sets the deadline.
    pub(super) async fn call(
        &self,
        session: &str,
        method: &str,
        params: Value,
    ) -> Result<Value, Problem> {
        let (sender, reply) = oneshot::channel();
        {
            let mut routes = lock(&self.routes);
            let id = self.send(&mut routes, session, method, params);
            routes.calls.insert(id, (session.to_owned(), sender));
        }
        self.closed.run_until_cancelled(reply).await.and_then(Result::ok).ok_or_else(stopped)?
    }

    fn send(&self, routes: &mut Routes, session: &str, method: &str, params: Value) -> u64 {
        routes.last_id += 1;
        let id = routes.last_id;
        let message = match session {
            ROOT => json!({"id": id, "method": method, "params": params}),
            _ => json!({"id": id, "method": method, "params": params, "sessionId": session}),
        };
        // If nobody takes it, `closed` says so.
        let _ = self.outbox.send(format!("{message}\0"));
        id
    }

    async fn read(&self, output: ChildStdout) {
        let (mut output, mut skipping) = (BufReader::with_capacity(1 << 16, output), false);
        loop {
            let mut bytes = Vec::new();
            let read = (&mut output).take(MAX_MESSAGE_BYTES).read_until(0, &mut bytes).await;
            if !read.is_ok_and(|size| size > 0) {
                return;
            }
            let whole = bytes.pop() == Some(0);
            if whole
                && !skipping
                && let Some(message) = parse(&bytes)
            {
                self.deliver(message);
            }
            skipping = !whole;
        }
    }

    fn deliver(&self, message: Message) {
        let Message { id, result, error, session_id, method, params } = message;
        if let Some(id) = id {
            let failed = |error: Value| {
                Problem::new(format!("the browser said: {}", error.text("/message")))
            };
            if let Some((_, caller)) = lock(&self.routes).calls.remove(&id) {
                let _ = caller.send(error.map(failed).map_or(Ok(result), Err));
            }
            return;
        }
        let ended = match method.as_str() {
            "Target.detachedFromTarget" => params.text("/sessionId"),
            "Inspector.targetCrashed" => &session_id,
            _ => return self.announce(&session_id, &method, &params),
        };
        self.announce(ended, "Inspector.detached", &params);
        let mut routes = lock(&self.routes);
        routes.listeners.remove(ended);
        routes.calls.retain(|_, (session, _)| session != ended);
    }

    fn announce(&self, session: &str, method: &str, params: &Value) {
        let listeners = lock(&self.routes).listeners.get(session).cloned().unwrap_or_default();
        for listener in listeners.iter().filter_map(Weak::upgrade) {
            listener.on_event(method, params);
        }
    }
}

pub(super) fn stopped() -> Problem {
    Problem::new("the browser stopped in the middle of the page")
}

/// A page's strings may hold half a surrogate pair, which Rust's cannot.
fn parse(bytes: &[u8]) -> Option<Message> {
    static ESCAPES: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})").ok()
    });
    serde_json::from_slice(bytes).ok().or_else(|| {
        let mend = |found: &Captures| match found.get(1) {
            Some(_) => char::REPLACEMENT_CHARACTER.to_string(),
            None => found.get_match().as_str().to_owned(),
        };
        let text = String::from_utf8_lossy(bytes);
        serde_json::from_str(&ESCAPES.as_ref()?.replace_all(&text, mend)).ok()
    })
}
