//! A page that was fetched without the browser. If it needs one after all, the browser is handed
//! this reply, so that the site is asked once.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use encoding_rs::UTF_8;
use reqwest::header::{self, HeaderMap, HeaderValue};
use serde_json::{Value, json};
use url::Url;

use crate::{Response, charset, plain};

const MAX_BYTES: u64 = 10_000_000;
/// A page that takes longer to arrive is left to the browser, which shows it as it comes.
const BODY_TIME: Duration = Duration::from_secs(4);

#[derive(Debug)]
pub struct Prefetched {
    /// After redirects.
    pub url: Url,
    pub status: u16,
    headers: HeaderMap,
    body: Vec<u8>,
}

impl Prefetched {
    /// `None` if the page did not come whole and soon.
    pub async fn read(response: Response) -> Option<Self> {
        let Response { url, status, headers, .. } = &response;
        // An encoding that was undone is no longer among the headers.
        if headers.contains_key(header::CONTENT_ENCODING) {
            return None;
        }
        let (url, status, headers) = (url.clone(), *status, headers.clone());
        let body = tokio::time::timeout(BODY_TIME, response.bytes(MAX_BYTES)).await.ok()?.ok()?;
        let mut page = Self { url, status, headers, body };
        page.label_as_utf8();
        Some(page)
    }

    /// The page's HTML, if a browser would add nothing to it.
    pub fn plain_html(&self) -> Option<&str> {
        let html = str::from_utf8(&self.body).ok()?;
        let is_read_alike = self.encoding().is_none_or(|encoding| {
            encoding == UTF_8 || (encoding.is_ascii_compatible() && html.is_ascii())
        });
        let is_html = self.content_type().to_ascii_lowercase().starts_with("text/html");
        (is_html && is_read_alike && !self.headers.contains_key("refresh") && plain::is_plain(html))
            .then_some(html)
    }

    fn content_type(&self) -> &str {
        self.headers.get(header::CONTENT_TYPE).and_then(|it| it.to_str().ok()).unwrap_or_default()
    }

    fn encoding(&self) -> Option<&'static encoding_rs::Encoding> {
        charset::declared(self.content_type()).or_else(|| charset::declared_in_markup(&self.body))
    }

    /// As utf8.rs does for a page that the browser fetches.
    fn label_as_utf8(&mut self) {
        if self.content_type().to_ascii_lowercase().starts_with("text/html")
            && self.encoding().is_none()
            && !self.body.is_ascii()
            && str::from_utf8(&self.body).is_ok()
        {
            let label = HeaderValue::from_static("text/html; charset=utf-8");
            self.headers.insert(header::CONTENT_TYPE, label);
        }
    }

    /// For `Fetch.fulfillRequest`.
    pub(super) fn fulfilment(&self) -> Value {
        let headers = self.headers.iter().filter(|(name, _)| *name != header::TRANSFER_ENCODING).map(
            |(name, value)| json!({"name": name.as_str(), "value": String::from_utf8_lossy(value.as_bytes())}),
        );
        json!({
            "responseCode": self.status,
            "responsePhrase": "Fetched",
            "responseHeaders": headers.collect::<Vec<_>>(),
            "body": BASE64_STANDARD.encode(&self.body),
        })
    }
}
