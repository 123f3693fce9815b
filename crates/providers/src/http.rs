//! One server: its address, its key, and a bounded exchange with it.

use std::net::IpAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue, RETRY_AFTER};
use reqwest::{Client, Method, RequestBuilder, Url};
use sleuth_agent::{Problem, text};
use sleuth_platform::sha256;
use tokio::sync::OnceCell;

use crate::classify::Response;
use crate::fault::{Fault, Kind};

const MAX_REPLY_BYTES: usize = 8_000_000;
const CONNECT_TIME: Duration = Duration::from_secs(6);
/// A shorter key is a placeholder such as `none`, and masking it would garble messages.
const SHORTEST_SECRET: usize = 6;

#[derive(Clone)]
pub(crate) struct Key {
    pub(crate) variable: &'static str,
    value: String,
}

impl Key {
    pub(crate) fn new(variable: &'static str, value: &str) -> Result<Self, Problem> {
        if !value.chars().all(|c| c.is_ascii_graphic() || c == ' ') {
            return Err(Problem::new(format!("{variable} holds a character that no key has"))
                .hint("copy the key again, on one line"));
        }
        Ok(Self { variable, value: value.to_owned() })
    }
}

/// The header that carries a key, and what comes before the key in it.
pub(crate) type KeyHeader = (&'static str, &'static str);
pub(crate) const BEARER: KeyHeader = ("authorization", "Bearer ");

pub(crate) struct Server {
    base: Url,
    /// The setting that holds the address.
    setting: &'static str,
    pub(crate) key: Option<Key>,
    client: OnceCell<Client>,
    reached: AtomicBool,
}

impl Server {
    pub(crate) fn new(
        address: &str,
        setting: &'static str,
        key: Option<Key>,
    ) -> Result<Self, Problem> {
        let base = Url::parse(address).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let base = base.ok_or_else(|| {
            Problem::new(format!("{setting} is not an http or https address"))
                .hint("write it in full, such as http://localhost:8080/v1")
        })?;
        Ok(Self { base, setting, key, client: OnceCell::new(), reached: AtomicBool::new(false) })
    }

    /// The address without its path or password.
    pub(crate) fn origin(&self) -> String {
        self.base.origin().ascii_serialization()
    }

    /// Tells accounts apart, so that a new key does not inherit the old one's spent quota.
    pub(crate) fn fingerprint(&self) -> String {
        let key = self.key.as_ref().map_or("", |key| &key.value);
        let digest = sha256::of(format!("{} {key}", self.base));
        format!("{digest:.8}")
    }

    pub(crate) fn was_reached(&self) -> bool {
        self.reached.load(Ordering::Relaxed)
    }

    pub(crate) async fn get(&self, path: &str, timeout: Duration) -> Result<Response, Fault> {
        self.send(Method::GET, path, BEARER, timeout, |request| request).await
    }

    /// `path` is relative to the base address, and may climb out of it with `..`.
    pub(crate) async fn send(
        &self,
        method: Method,
        path: &str,
        (header, prefix): KeyHeader,
        timeout: Duration,
        fill: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<Response, Fault> {
        let mut url = self.base.clone();
        url.set_path(&format!("{}/{path}", self.base.path().trim_end_matches('/')));
        let mut request = fill(self.client().await?.request(method, url));
        if let Some(key) = &self.key
            && let Ok(mut value) = HeaderValue::from_str(&format!("{prefix}{}", key.value))
        {
            value.set_sensitive(true);
            request =
                request.headers(HeaderMap::from_iter([(HeaderName::from_static(header), value)]));
        }
        let timed_out = || Fault::new(Kind::Transient, format!("no reply in {timeout:.0?}"));
        tokio::time::timeout(timeout, self.exchange(request)).await.map_err(|_| timed_out())?
    }

    async fn exchange(&self, request: RequestBuilder) -> Result<Response, Fault> {
        let mut response = request.send().await.map_err(|error| self.connection_fault(error))?;
        self.reached.store(true, Ordering::Relaxed);
        let mut body = Vec::new();
        while let Some(chunk) =
            response.chunk().await.map_err(|error| self.connection_fault(error))?
        {
            if body.len() + chunk.len() > MAX_REPLY_BYTES {
                let limit = text::size(MAX_REPLY_BYTES as u64);
                return Err(Fault::new(
                    Kind::InvalidResponse,
                    format!("the reply is over {limit}"),
                ));
            }
            body.extend_from_slice(&chunk);
        }
        Ok(Response {
            status: response.status().as_u16(),
            retry_after: retry_after(response.headers()),
            body: String::from_utf8_lossy(&body).trim_start_matches('\u{feff}').to_owned(),
        })
    }

    fn connection_fault(&self, error: reqwest::Error) -> Fault {
        let (kind, what) = if error.is_connect() {
            (Kind::Unreachable, "cannot reach")
        } else {
            (Kind::InvalidResponse, "lost the connection to")
        };
        let error = error.without_url();
        let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |e| e.source());
        let cause = causes.last().map(ToString::to_string).unwrap_or_default();
        Fault::new(kind, format!("{what} {}: {cause}", self.origin()))
    }

    /// The fault as one line without the key, and its remedy.
    pub(crate) fn explain(&self, fault: &Fault) -> Problem {
        let secrets = [self.key.as_ref().map(|key| key.value.as_str()), self.base.password()];
        let secrets = secrets.into_iter().flatten().filter(|s| s.len() >= SHORTEST_SECRET);
        let masked = secrets.fold(fault.cause.clone(), |cause, key| cause.replace(key, "[key]"));
        let variable = self.key.as_ref().map_or("SLEUTH_API_KEY", |key| key.variable);
        Problem::new(text::one_line(&masked, 300).trim_end_matches('.'))
            .hint(fault.kind.remedy(variable, self.setting))
    }

    /// Loading the system's certificates reads many files, so it waits for the first request.
    async fn client(&self) -> Result<&Client, Fault> {
        let build = async || {
            let mut builder = Client::builder()
                .http1_only()
                .user_agent(concat!("sleuth/", env!("CARGO_PKG_VERSION")))
                .redirect(reqwest::redirect::Policy::none())
                .connect_timeout(CONNECT_TIME);
            if self.is_loopback() {
                builder = builder.no_proxy();
                if self.base.scheme() == "http" {
                    builder = builder.tls_certs_only([]);
                }
            }
            let built = tokio::task::spawn_blocking(|| builder.build()).await;
            let failed = |error: &dyn std::error::Error| {
                Fault::new(Kind::Unreachable, Problem::caused("cannot set up HTTP", error).message)
            };
            built.map_err(|error| failed(&error))?.map_err(|error| failed(&error))
        };
        self.client.get_or_try_init(build).await
    }

    fn is_loopback(&self) -> bool {
        let host = self.base.host_str().unwrap_or_default().trim_matches(['[', ']']);
        host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
    }
}

/// `Retry-After` holds seconds or a date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    let seconds = value.parse().ok().or_else(|| {
        let date = jiff::fmt::rfc2822::parse(value).ok()?.timestamp();
        Some(date.duration_since(jiff::Timestamp::now()).as_secs_f64())
    });
    Duration::try_from_secs_f64(seconds?).ok()
}
