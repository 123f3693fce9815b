//! Declares as UTF-8 a page, script or style sheet that is UTF-8 and does not say so.
//!
//! Chromium guesses from a page's first bytes alone, and gives its scripts the same encoding.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use sleuth_agent::lock;

use super::cdp::{Cdp, Fields};
use crate::charset;

const MAX_BODY_BYTES: usize = 10_000_000;
/// A page that takes longer to arrive is asked for again, to be shown as it comes.
const PAGE_TIME: Duration = Duration::from_secs(4);

/// For `Fetch.enable`: the responses to hold for [`Utf8Labeller::on_response`].
pub(super) fn patterns() -> [Value; 3] {
    ["Document", "Script", "Stylesheet"]
        .map(|kind| json!({"resourceType": kind, "requestStage": "Response"}))
}

#[derive(Clone)]
pub(super) struct Utf8Labeller {
    cdp: Arc<Cdp>,
    session: String,
    /// URLs whose body did not arrive whole. They are asked for again, and not held then.
    repeated: Arc<Mutex<Vec<String>>>,
}

impl Utf8Labeller {
    pub(super) fn new(cdp: Arc<Cdp>, session: &str) -> Self {
        Self { cdp, session: session.to_owned(), repeated: Arc::default() }
    }

    pub(super) fn on_response(&self, paused: &Value) {
        let url = paused.text("/request/url");
        let is_repeat = lock(&self.repeated).extract_if(.., |other| other == url).count() > 0;
        if is_repeat || !is_undeclared(paused) {
            return self.tell("Fetch.continueRequest", paused, json!({}));
        }
        let (labeller, paused) = (self.clone(), paused.clone());
        tokio::spawn(async move { labeller.label(&paused).await });
    }

    async fn label(&self, paused: &Value) {
        let request = json!({"requestId": paused.field("/requestId")});
        // This ends with the tab at the latest.
        let body = self.cdp.call(&self.session, "Fetch.getResponseBody", request);
        let is_page = paused.text("/resourceType") == "Document";
        let body = match is_page {
            true => tokio::time::timeout(PAGE_TIME, body).await.ok().and_then(Result::ok),
            false => body.await.ok(),
        };
        let bytes = body.map(|body| match body.field("/base64Encoded") == true {
            true => BASE64_STANDARD.decode(body.text("/body")).unwrap_or_default(),
            false => body.text("/body").into(),
        });
        let Some(bytes) = bytes.filter(|bytes| Some(bytes.len()) == length(paused)) else {
            let url = paused.text("/request/url");
            lock(&self.repeated).push(url.to_owned());
            let headers = json!([{"name": "location", "value": url}]);
            let again = json!({"responseCode": 307, "responseHeaders": headers, "body": ""});
            return self.tell("Fetch.fulfillRequest", paused, again);
        };
        let is_declared = is_page && charset::declared_in_markup(&bytes).is_some();
        if is_declared || bytes.is_ascii() || str::from_utf8(&bytes).is_err() {
            return self.tell("Fetch.continueRequest", paused, json!({}));
        }
        self.tell("Fetch.fulfillRequest", paused, labelled(paused, &bytes));
    }

    fn tell(&self, method: &str, paused: &Value, mut params: Value) {
        if let Some(params) = params.as_object_mut() {
            params.insert("requestId".into(), paused.field("/requestId").clone());
        }
        self.cdp.tell(&self.session, method, params);
    }
}

/// The response with UTF-8 in its header.
fn labelled(paused: &Value, body: &[u8]) -> Value {
    let is_kept = |header: &&Value| !header.text("/name").eq_ignore_ascii_case("content-type");
    let media_type = header(paused, "content-type").split(';').next().unwrap_or_default();
    let label = json!({"name": "content-type", "value": format!("{media_type}; charset=utf-8")});
    let headers = paused.list("/responseHeaders").iter().filter(is_kept).chain([&label]);
    json!({
        "responseCode": paused.field("/responseStatusCode"),
        "responseHeaders": headers.collect::<Vec<_>>(),
        "body": BASE64_STANDARD.encode(body),
    })
}

/// Whether the response is text of a usual size, with no encoding in its header.
fn is_undeclared(paused: &Value) -> bool {
    let content_type = header(paused, "content-type").to_ascii_lowercase();
    let is_text = match paused.text("/resourceType") {
        "Document" => content_type.starts_with("text/html"),
        _ => !content_type.is_empty(),
    };
    is_text
        && charset::declared(&content_type).is_none()
        && matches!(paused.number("/responseStatusCode") as u16, 200..=203 | 400..)
        && paused.text("/request/method") == "GET"
        && length(paused).is_some_and(|length| length <= MAX_BODY_BYTES)
        && !header(paused, "content-disposition").starts_with("attachment")
}

/// The browser hands over a body that was cut short as if it were whole, so one whose length cannot
/// be checked is never held.
fn length(paused: &Value) -> Option<usize> {
    header(paused, "content-length")
        .parse()
        .ok()
        .filter(|_| header(paused, "content-encoding").is_empty())
}

fn header<'a>(paused: &'a Value, name: &str) -> &'a str {
    let mut headers = paused.list("/responseHeaders").iter();
    let found = headers.find(|header| header.text("/name").eq_ignore_ascii_case(name));
    found.map_or("", |header| header.text("/value"))
}
