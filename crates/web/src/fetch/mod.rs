//! Plain HTTP requests, through the gate.

mod response;

use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Method};
use rustls_platform_verifier::BuilderVerifierExt;
use sleuth_agent::{Problem, text};
use tokio::sync::OnceCell;
use tokio::time::Instant;
use url::Url;

pub use response::{Response, Saved};

use crate::cookies::Jar;
use crate::gate::{Gate, OWN_REPLY};
use crate::limits::RequestTime;
use crate::{FetchError, Limits, USER_AGENT, shown};

const MAX_REDIRECTS: usize = 20;
/// Any other header may be a credential, whatever its name.
const SAFE_ACROSS_ORIGINS: [HeaderName; 5] = [
    header::ACCEPT,
    header::ACCEPT_LANGUAGE,
    header::CONTENT_TYPE,
    header::RANGE,
    header::USER_AGENT,
];
/// These follow from what the client really sends and can decode.
const SET_BY_CLIENT: [HeaderName; 4] =
    [header::ACCEPT_ENCODING, header::CONTENT_LENGTH, header::HOST, header::TRANSFER_ENCODING];

#[derive(Clone)]
pub struct Fetch {
    pub method: Method,
    pub url: Url,
    pub headers: Vec<(String, String)>,
    pub body: Option<Vec<u8>>,
    /// For a request that carries a secret: a redirect to another origin is an error.
    pub same_origin_only: bool,
}

impl Fetch {
    pub fn get(url: Url) -> Self {
        Self { method: Method::GET, url, headers: Vec::new(), body: None, same_origin_only: false }
    }
}

/// A client that can reach nothing but its gate.
pub(crate) struct HttpClient {
    gate: Arc<Gate>,
    client: Client,
    limits: Limits,
}

impl HttpClient {
    pub(crate) async fn new(
        gate: Arc<Gate>,
        jar: Arc<Jar>,
        limits: Limits,
    ) -> Result<Self, Problem> {
        let failed = |error: reqwest::Error| Problem::caused("cannot set up HTTP", &error);
        let language = (header::ACCEPT_LANGUAGE, HeaderValue::from_static("en-US,en;q=0.9"));
        let client = Client::builder()
            .http1_only()
            .tls_backend_preconfigured(tls().await?.clone())
            .proxy(reqwest::Proxy::all(gate.proxy_url()).map_err(failed)?)
            .redirect(reqwest::redirect::Policy::none())
            .cookie_provider(jar)
            .user_agent(USER_AGENT)
            .default_headers(HeaderMap::from_iter([language]))
            .pool_idle_timeout(Duration::from_secs(20))
            .pool_max_idle_per_host(4);
        Ok(Self { gate, client: client.build().map_err(failed)?, limits })
    }

    pub(crate) async fn send(
        &self,
        fetch: Fetch,
        deadline: Instant,
    ) -> Result<Response, FetchError> {
        let start = Instant::now();
        let time = RequestTime { start, deadline: deadline.min(start + self.limits.request_time) };
        let mut headers = header_map(&fetch.headers)?;
        let (mut method, mut url) = (fetch.method, fetch.url);
        let mut body = fetch.body.map(bytes::Bytes::from);
        for _ in 0..=MAX_REDIRECTS {
            self.gate.policy().screen(&url).map_err(FetchError::Refused)?;
            let mut request = self.client.request(method.clone(), url.clone());
            if let Some(body) = &body {
                request = request.body(body.clone());
            }
            let sent = time.bound(&url, request.headers(headers.clone()).send()).await?;
            let reply = match sent {
                Ok(reply) if url.scheme() == "http" && reply.headers().contains_key(OWN_REPLY) => {
                    let unknown = || Problem::new(format!("cannot reach {}", shown(&url)));
                    let failure = self.gate.failure(&url, start);
                    return Err(failure.unwrap_or_else(|| FetchError::Transient(unknown())));
                }
                Ok(reply) => reply,
                Err(error) => {
                    return Err(self
                        .gate
                        .failure(&url, start)
                        .unwrap_or_else(|| classify(&url, error)));
                }
            };
            let Some(next) = redirect(&url, &reply) else {
                return Ok(Response::new(url, reply, time, self.limits.max_bytes));
            };
            if next.origin() != url.origin() {
                if fetch.same_origin_only {
                    let (from, to) = (shown(&url), next.origin().ascii_serialization());
                    return Err(FetchError::Refused(Problem::new(format!(
                        "{from} redirects to {to}, and a secret never follows a redirect to another origin"
                    ))));
                }
                let safe = headers.iter().filter(|(name, _)| SAFE_ACROSS_ORIGINS.contains(name));
                headers = safe.map(|(name, value)| (name.clone(), value.clone())).collect();
            }
            let status = reply.status().as_u16();
            if (status == 303 && method != Method::HEAD) || (status < 303 && method == Method::POST)
            {
                (method, body) = (Method::GET, None);
                headers.remove(header::CONTENT_TYPE);
            }
            url = next;
        }
        let message = format!("{} redirects more than {MAX_REDIRECTS} times", shown(&url));
        Err(FetchError::Permanent(Problem::new(message)))
    }
}

fn redirect(url: &Url, reply: &reqwest::Response) -> Option<Url> {
    let location = reply.headers().get(header::LOCATION)?;
    matches!(reply.status().as_u16(), 301..=303 | 307 | 308)
        .then(|| url.join(&String::from_utf8_lossy(location.as_bytes())).ok())?
}

fn header_map(pairs: &[(String, String)]) -> Result<HeaderMap, FetchError> {
    let mut headers = HeaderMap::new();
    for (name, value) in pairs {
        let invalid = || {
            let message = format!("the header `{}` is not valid", text::one_line(name, 60));
            FetchError::Permanent(
                Problem::new(message).hint("write its name and value on one line"),
            )
        };
        let name = HeaderName::try_from(name.trim()).map_err(|_| invalid())?;
        let value = HeaderValue::try_from(value.trim()).map_err(|_| invalid())?;
        if !SET_BY_CLIENT.contains(&name) {
            headers.try_append(name, value).map_err(|_| invalid())?;
        }
    }
    Ok(headers)
}

fn classify(url: &Url, error: reqwest::Error) -> FetchError {
    let unsendable = error.is_builder();
    let problem = Problem::caused(format!("cannot fetch {}", shown(url)), &error.without_url());
    if problem.message.contains("invalid peer certificate") {
        FetchError::Permanent(
            problem.hint("only certificates that this system trusts are accepted"),
        )
    } else if unsendable {
        FetchError::Permanent(problem)
    } else {
        FetchError::Transient(problem)
    }
}

/// Loading the system's certificates is slow, so every run shares them.
async fn tls() -> Result<&'static rustls::ClientConfig, Problem> {
    static TLS: OnceCell<rustls::ClientConfig> = OnceCell::const_new();
    let load = || {
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let builder = rustls::ClientConfig::builder_with_provider(provider);
        let builder = builder.with_safe_default_protocol_versions()?.with_platform_verifier()?;
        Ok::<_, rustls::Error>(builder.with_no_client_auth())
    };
    let failed = |error: &dyn std::error::Error| {
        Problem::caused("cannot load the system's certificates", error)
            .hint("install the ca-certificates package")
    };
    TLS.get_or_try_init(|| async {
        tokio::task::spawn_blocking(load).await.map_err(|e| failed(&e))?.map_err(|e| failed(&e))
    })
    .await
}
