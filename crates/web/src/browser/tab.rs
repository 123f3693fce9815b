//! One tab: setting it up, navigating it and running scripts in it.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use sleuth_agent::Problem;
use sleuth_agent::lock;
use tokio::sync::watch;
use url::Url;

use super::activity::{Activity, exception};
use super::cdp::{Cdp, Fields, Listener, ROOT, stopped};
use super::utf8::{self, Utf8Labeller};
use crate::gate::Gate;

/// Runs in every frame before the page's own scripts.
const HOOKS: &str = concat!(include_str!("js/watch.js"), include_str!("js/canvas.js"));

/// Dropping it closes the tab.
pub(super) struct Tab {
    /// Also the id of its main frame.
    pub(super) id: String,
    pub(super) activity: watch::Sender<Activity>,
    pub(super) gate: Arc<Gate>,
    cdp: Arc<Cdp>,
    session: String,
    /// The reply to the next navigation, if Sleuth has it already.
    fulfilment: Mutex<Option<Value>>,
    labeller: Utf8Labeller,
}

/// How a navigation ended.
pub(super) enum Navigation {
    Page,
    Download,
    /// With the browser's name for the error.
    Failed(String),
}

impl Tab {
    /// Takes over a tab that has just been attached and is waiting to run.
    pub(super) fn set_up(cdp: Arc<Cdp>, attached: &Value, gate: Arc<Gate>) -> Arc<Self> {
        let (id, session) = (attached.text("/targetInfo/targetId"), attached.text("/sessionId"));
        let activity = watch::Sender::new(Activity::of(id));
        let labeller = Utf8Labeller::new(cdp.clone(), session);
        let tab = Self {
            id: id.into(),
            activity,
            cdp,
            session: session.into(),
            gate,
            fulfilment: Mutex::default(),
            labeller,
        };
        let tab = Arc::new(tab);
        tab.cdp.listen(session, Arc::<Self>::downgrade(&tab));
        let buffers = json!({"maxTotalBufferSize": 8 << 20, "maxResourceBufferSize": 2 << 20, "maxPostDataSize": 1});
        for (method, params) in [
            ("Page.enable", json!({})),
            ("Runtime.enable", json!({})),
            ("Network.enable", buffers),
            ("Network.setCacheDisabled", json!({"cacheDisabled": true})),
            ("Emulation.setFocusEmulationEnabled", json!({"enabled": true})),
            ("Page.setInterceptFileChooserDialog", json!({"enabled": true})),
            ("Page.addScriptToEvaluateOnNewDocument", json!({"source": HOOKS})),
        ] {
            tab.tell(method, params);
        }
        // The gate cannot see the path of an https request, so blocked paths are checked here.
        let hosts = tab.gate.policy().blocked.iter().filter_map(|rule| rule.trim().split_once('/'));
        let blocked =
            hosts.map(|(host, _)| json!({"urlPattern": format!("*{}*", host.to_lowercase())}));
        let pages = json!({"resourceType": "Document"});
        let patterns: Vec<_> = blocked.chain([pages]).chain(utf8::patterns()).collect();
        tab.tell("Fetch.enable", json!({"patterns": patterns}));
        tab.tell("Runtime.runIfWaitingForDebugger", json!({}));
        tab
    }

    pub(super) fn is_alive(&self) -> bool {
        !self.cdp.is_closed() && !self.activity.borrow().gone
    }

    pub(super) fn tell(&self, method: &str, params: Value) {
        self.cdp.tell(&self.session, method, params);
    }

    pub(super) async fn call(&self, method: &str, params: Value) -> Result<Value, Problem> {
        if !self.is_alive() {
            return Err(stopped());
        }
        self.cdp.call(&self.session, method, params).await
    }

    pub(super) fn note(&self, note: impl Into<String>) {
        self.activity.send_modify(|activity| activity.log.note(note.into()));
    }

    /// Waits until `ready` holds.
    pub(super) async fn until(&self, ready: impl Fn(&Activity) -> bool) -> Result<(), Problem> {
        let mut activity = self.activity.subscribe();
        let wait = async { activity.wait_for(|now| now.gone || ready(now)).await.is_ok() };
        self.cdp.closed.run_until_cancelled(wait).await;
        if self.is_alive() { Ok(()) } else { Err(stopped()) }
    }

    pub(super) fn answer_next_navigation(&self, page: Option<&super::Prefetched>) {
        *lock(&self.fulfilment) = page.map(super::Prefetched::fulfilment);
    }

    /// Returns once the new document has replaced the old, or it is known that none will.
    pub(super) async fn navigate(&self, url: &Url) -> Result<Navigation, Problem> {
        let before = self.activity.borrow().documents;
        self.activity.send_modify(|activity| activity.stale = true);
        let reply = self.call("Page.navigate", json!({"url": url})).await?;
        let error = reply.text("/errorText");
        // Without a loader only the fragment has changed.
        if error != "net::ERR_ABORTED" && !reply.text("/loaderId").is_empty() {
            self.until(|activity| activity.documents > before).await?;
        }
        self.activity.send_modify(|activity| activity.stale = false);
        Ok(match error {
            _ if reply.field("/isDownload") == true => Navigation::Download,
            "" => Navigation::Page,
            _ => Navigation::Failed(error.to_owned()),
        })
    }

    /// The script contexts of all frames. `None`, which comes first, is the main frame's.
    pub(super) fn contexts(&self) -> Vec<Option<u64>> {
        let activity = self.activity.borrow();
        let inner = activity.frames.iter().filter(|(frame, id)| **frame != self.id && id.is_some());
        let mut contexts: Vec<_> = inner.map(|(_, id)| *id).chain([None]).collect();
        contexts.sort_unstable();
        contexts
    }

    /// The value of `expression`, once it has one.
    pub(super) async fn evaluate(
        &self,
        context: Option<u64>,
        expression: &str,
    ) -> Result<Value, Problem> {
        let mut result = self.run(context, expression, true).await?;
        Ok(result.get_mut("value").map(Value::take).unwrap_or_default())
    }

    /// The id of the object that `expression` gives, if it gives one.
    pub(super) async fn object(
        &self,
        context: Option<u64>,
        expression: &str,
    ) -> Result<Option<String>, Problem> {
        Ok(self.run(context, expression, false).await?.field("/objectId").as_str().map(Into::into))
    }

    /// Calls `function` with the object as `this`.
    pub(super) async fn apply(
        &self,
        object: &str,
        function: &str,
        argument: Value,
    ) -> Result<Value, Problem> {
        let call = json!({
            "objectId": object, "functionDeclaration": function, "arguments": [{"value": argument}],
            "returnByValue": true, "userGesture": true,
        });
        Ok(result(self.call("Runtime.callFunctionOn", call).await?)?.field("/value").clone())
    }

    async fn run(
        &self,
        context: Option<u64>,
        expression: &str,
        by_value: bool,
    ) -> Result<Value, Problem> {
        let mut call =
            json!({"expression": expression, "awaitPromise": true, "returnByValue": by_value});
        if let (Some(call), Some(context)) = (call.as_object_mut(), context) {
            call.insert("contextId".into(), context.into());
        }
        result(self.call("Runtime.evaluate", call).await?)
    }

    fn on_request(&self, paused: &Value) {
        let request = paused.field("/requestId");
        let is_page =
            paused.text("/resourceType") == "Document" && paused.text("/frameId") == self.id;
        if let Some(Value::Object(mut reply)) = lock(&self.fulfilment).take_if(|_| is_page) {
            reply.insert("requestId".into(), request.clone());
            return self.tell("Fetch.fulfillRequest", reply.into());
        }
        let policy = self.gate.policy();
        let url = paused.text("/request/url").parse().ok().filter(|url| policy.blocks(url));
        match url.map(|url| policy.screen(&url)) {
            Some(Err(refusal)) => {
                self.note(refusal.message);
                let reason = json!({"requestId": request, "errorReason": "BlockedByClient"});
                self.tell("Fetch.failRequest", reason);
            }
            _ => self.tell("Fetch.continueRequest", json!({"requestId": request})),
        }
    }
}

fn result(mut reply: Value) -> Result<Value, Problem> {
    match reply.get("exceptionDetails") {
        Some(details) => Err(Problem::new(exception(details))),
        None => Ok(reply.get_mut("result").map(Value::take).unwrap_or_default()),
    }
}

impl Listener for Tab {
    fn on_event(&self, method: &str, params: &Value) {
        self.activity.send_modify(|activity| activity.record(method, params));
        match method {
            "Page.javascriptDialogOpening" => {
                let answer = json!({"accept": true, "promptText": params.text("/defaultPrompt")});
                self.tell("Page.handleJavaScriptDialog", answer);
            }
            "Fetch.requestPaused" if params.get("responseStatusCode").is_some() => {
                self.labeller.on_response(params);
            }
            "Fetch.requestPaused" => self.on_request(params),
            _ => {}
        }
    }
}

impl Drop for Tab {
    fn drop(&mut self) {
        self.cdp.tell(ROOT, "Target.closeTarget", json!({"targetId": self.id}));
    }
}
