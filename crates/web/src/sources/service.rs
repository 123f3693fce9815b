//! Talking to one service: its address and key, and what its refusals mean.

use std::time::Duration;

use futures::future::BoxFuture;
use jiff::civil::Date;
use serde::de::DeserializeOwned;
use serde_json::Value;
use sleuth_agent::{Problem, text};
use tokio::sync::{OnceCell, Semaphore};
use tokio::time::{Instant, timeout_at};
use url::Url;

use super::config::SourcesConfig;
use super::query::{Query, SearchSource};
use super::rate_limiter::{Quota, RateLimiter};
use super::results::{Located, Results};
use super::urls::address;
use crate::{Browser, Fetch, HostPort, Method, Policy, Response, WebSession};

const MAX_REPLY_BYTES: u64 = 20_000_000;
const RATE_LIMIT_COOLDOWN: Duration = Duration::from_secs(60);
const BLOCK_COOLDOWN: Duration = Duration::from_secs(600);
const MAX_COOLDOWN: Duration = Duration::from_secs(3600);
/// Where the services put the reason in a JSON error.
const REASON_POINTERS: [&str; 6] =
    ["/detail/error", "/error/message", "/error/detail", "/error/info", "/error", "/detail"];

type Pending<'a, T> = BoxFuture<'a, Result<T, Problem>>;
type Search = for<'a> fn(SourceClient<'a>, Query<'a>) -> Pending<'a, Results>;
type Locate = for<'a> fn(SourceClient<'a>, &'a Url, Option<Date>) -> Pending<'a, Option<Located>>;

/// All that differs from one source to the next.
pub(super) struct Spec {
    pub name: &'static str,
    /// For messages.
    pub title: &'static str,
    pub base: &'static str,
    /// Left out unless it has a key or a base URL.
    pub needs_setup: bool,
    pub key: fn(&SourcesConfig) -> Option<&str>,
    /// The least time between the starts of two calls.
    pub gap: Duration,
    pub quota: fn(&SourcesConfig) -> Option<Quota>,
    /// The statuses by which it limits the rate, besides 429.
    pub rate_limit_statuses: &'static [u16],
    pub connections: usize,
    pub search: Option<(SearchSource, Search)>,
    /// Gives `None`, without a request, for an address that is not this source's.
    pub locate: Option<Locate>,
    pub check: for<'a> fn(SourceClient<'a>) -> Pending<'a, String>,
}

impl Spec {
    pub(super) const fn new(name: &'static str, title: &'static str, base: &'static str) -> Self {
        Self {
            name,
            title,
            base,
            needs_setup: false,
            key: |_| None,
            gap: Duration::ZERO,
            quota: |_| None,
            rate_limit_statuses: &[],
            connections: 4,
            search: None,
            locate: None,
            check: |client| Box::pin(check_search(client)),
        }
    }
}

async fn check_search(client: SourceClient<'_>) -> Result<String, Problem> {
    match client.search(Query { text: "gravity", page: 1, language: None }).await?.hits.len() {
        0 => Err(client.problem("found nothing for a common word")),
        1 => Ok("1 result".to_owned()),
        count => Ok(format!("{count} results")),
    }
}

pub(super) struct Service {
    pub spec: &'static Spec,
    pub key: Option<String>,
    pub user_agent: String,
    /// The base URL that the user set.
    base_url: Option<Url>,
    /// A gate that admits that address, which the run's own gate must go on refusing.
    own_session: OnceCell<WebSession>,
    connections: Semaphore,
    limiter: RateLimiter,
}

impl Service {
    pub(super) fn new(spec: &'static Spec, config: &SourcesConfig) -> Self {
        let key = (spec.key)(config).map(str::trim).filter(|key| !key.is_empty());
        let contact = text::one_line(config.contact().unwrap_or("research agent"), 200);
        Self {
            spec,
            key: key.map(str::to_owned),
            user_agent: format!("Sleuth/{} ({contact})", env!("CARGO_PKG_VERSION")),
            base_url: config.base_urls.get(spec.name).cloned(),
            own_session: OnceCell::new(),
            connections: Semaphore::new(spec.connections),
            limiter: RateLimiter::new(spec.gap, (spec.quota)(config)),
        }
    }

    pub(super) fn has_base_url(&self) -> bool {
        self.base_url.is_some()
    }

    pub(super) fn searches(&self, source: SearchSource) -> bool {
        self.spec.search.is_some_and(|(own, _)| own == source)
    }

    /// The path of `url` after the base URL that the user set, if it lies beneath that.
    pub(super) fn own_path<'a>(&self, url: &'a Url) -> Option<&'a str> {
        let base = self.base_url.as_ref().filter(|base| base.origin() == url.origin())?;
        url.path().strip_prefix(base.path().trim_end_matches('/'))
    }
}

/// A service, as one call of one run uses it.
#[derive(Clone, Copy)]
pub(super) struct SourceClient<'a> {
    pub service: &'a Service,
    pub session: &'a WebSession,
    pub deadline: Instant,
}

pub(super) struct TextResponse {
    pub status: u16,
    pub body: String,
}

impl<'a> SourceClient<'a> {
    pub(super) async fn search(self, query: Query<'a>) -> Result<Results, Problem> {
        let (_, search) = self.service.spec.search.ok_or_else(|| self.problem("has no search"))?;
        search(self, query).await
    }

    pub(super) fn url(self, path: &str, query: &[(&str, &str)]) -> Result<Url, Problem> {
        let usual = || address(self.service.spec.base);
        let mut url = self.service.base_url.clone().map_or_else(usual, Ok)?;
        url.set_path(&format!("{}{path}", url.path().trim_end_matches('/')));
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        Ok(url)
    }

    /// A GET that says who is asking, as the services with an API want.
    pub(super) fn get(self, url: Url) -> Fetch {
        with_header(Fetch::get(url), "user-agent", &self.service.user_agent)
    }

    /// Makes a call in its turn and reads the reply, whatever its status short of a rate limit.
    pub(super) async fn call(self, fetch: Fetch) -> Result<TextResponse, Problem> {
        let mut retried = false;
        loop {
            let _connection = self.wait(self.service.connections.acquire()).await?;
            self.take_turn().await?;
            let response = self.send(fetch.clone()).await?;
            let asked = retry_after(&response);
            let status = response.status;
            let body = response.text(MAX_REPLY_BYTES).await.map_err(|e| self.failed(e))?;
            if !self.is_rate_limit(status, asked) {
                return Ok(TextResponse { status, body });
            }
            let in_body = || {
                let json: Value = serde_json::from_str(&body).ok()?;
                Duration::try_from_secs_f64(json.pointer("/error/retry_after_seconds")?.as_f64()?)
                    .ok()
            };
            let problem = self.rate_limited(asked.or_else(in_body));
            if std::mem::replace(&mut retried, true) {
                return Err(problem);
            }
        }
    }

    /// The JSON of a successful call.
    pub(super) async fn json<T: DeserializeOwned>(self, fetch: Fetch) -> Result<T, Problem> {
        self.parse(&self.call(fetch).await?)
    }

    pub(super) fn parse<T: DeserializeOwned>(self, reply: &TextResponse) -> Result<T, Problem> {
        let parsed = serde_json::from_str(&reply.body).ok();
        let sound = reply.status == 200 && reason(&reply.body).is_none();
        parsed.filter(|_| sound).ok_or_else(|| self.unexpected(reply))
    }

    /// Starts a download, leaving its body unread.
    pub(super) async fn download(self, url: Url) -> Result<Response, Problem> {
        let response = self.send(self.get(url)).await?;
        match (response.status, retry_after(&response)) {
            (200, _) => Ok(response),
            (status, asked) if self.is_rate_limit(status, asked) => Err(self.rate_limited(asked)),
            (status, _) => Err(self.problem(format!("answered with HTTP {status}"))),
        }
    }

    /// Waits for the service's rate limit, and for the end of a short cooldown.
    pub(super) async fn take_turn(self) -> Result<(), Problem> {
        self.wait(self.service.limiter.take_turn(self.deadline)).await?
    }

    async fn wait<T>(self, turn: impl Future<Output = T>) -> Result<T, Problem> {
        let late = |_| self.problem("had no free turn in the time left");
        timeout_at(self.deadline, turn).await.map_err(late)
    }

    async fn send(self, fetch: Fetch) -> Result<Response, Problem> {
        let policy = self.session.policy();
        policy.screen(&fetch.url)?;
        let session = match &self.service.base_url {
            None => self.session,
            Some(base) => {
                let own = Policy { allow: Vec::from_iter(HostPort::of(base)), ..Policy::default() };
                let open = || WebSession::open(own, Browser::new(None), self.session.limits);
                self.service.own_session.get_or_try_init(open).await?
            }
        };
        let response = session.send(fetch, self.deadline).await.map_err(|e| self.failed(e))?;
        policy.screen(&response.url)?;
        Ok(response)
    }

    /// `what` follows the service's name. A server's words may echo the key, so it is masked.
    pub(super) fn problem(self, what: impl AsRef<str>) -> Problem {
        let what = match &self.service.key {
            Some(key) => what.as_ref().replace(key, "[key]"),
            None => what.as_ref().to_owned(),
        };
        let what = text::one_line(&what, 300);
        Problem::new(format!("{} {}", self.service.spec.title, what.trim_end_matches('.')))
    }

    fn failed(self, error: impl Into<Problem>) -> Problem {
        let Problem { message, hint } = error.into();
        Problem { hint, ..self.problem(format!("failed: {message}")) }
    }

    /// Why `reply` is not what was asked for. A refusal, or a page in place of data, is a block.
    pub(super) fn unexpected(self, reply: &TextResponse) -> Problem {
        let start = text::head(reply.body.trim_start(), 14).to_ascii_lowercase();
        let is_page = start.starts_with("<!doctype html") || start.starts_with("<html");
        match (reply.status, reason(&reply.body)) {
            (200, Some(reason)) => self.problem(format!("reported an error: {reason}")),
            (status, Some(reason)) => {
                self.problem(format!("answered with HTTP {status}: {reason}"))
            }
            (403, None) => self.blocked(),
            (200..300, None) if is_page => self.blocked(),
            (200, None) => self.problem("sent a reply that cannot be read"),
            (status, None) => self.problem(format!("answered with HTTP {status}")),
        }
    }

    pub(super) fn blocked(self) -> Problem {
        self.cool_down(self.problem("is blocking requests from this machine"))
    }

    /// Starts a long cooldown, for a fault that asking again soon will not mend.
    pub(super) fn cool_down(self, why: Problem) -> Problem {
        self.service.limiter.cool_down(why, BLOCK_COOLDOWN)
    }

    fn is_rate_limit(self, status: u16, retry_after: Option<Duration>) -> bool {
        status == 429
            || status == 503 && retry_after.is_some()
            || self.service.spec.rate_limit_statuses.contains(&status)
    }

    pub(super) fn rate_limited(self, asked: Option<Duration>) -> Problem {
        let time = asked.unwrap_or(RATE_LIMIT_COOLDOWN).min(MAX_COOLDOWN);
        self.service.limiter.cool_down(self.problem("is limiting the rate of requests"), time)
    }

    /// For a page beyond what the engine can give.
    pub(super) fn no_page_after(self, last_page: u32) -> Results {
        let title = self.service.spec.title;
        Results::default().noting(Some(format!("{title} gives nothing after page {last_page}")))
    }
}

fn retry_after(response: &Response) -> Option<Duration> {
    response.header("retry-after")?.trim().parse().ok().map(Duration::from_secs)
}

fn reason(body: &str) -> Option<String> {
    // Errors are short, and a whole article is not worth parsing twice.
    let json: Value = serde_json::from_str(text::head(body, 10_000)).ok()?;
    REASON_POINTERS.iter().find_map(|at| Some(json.pointer(at)?.as_str()?.to_owned()))
}

pub(super) fn with_header(mut fetch: Fetch, name: &str, value: &str) -> Fetch {
    fetch.headers.push((name.to_owned(), value.to_owned()));
    fetch
}

pub(super) fn post(url: Url, media_type: &str, body: String) -> Fetch {
    let fetch = Fetch { method: Method::POST, body: Some(body.into()), ..Fetch::get(url) };
    with_header(fetch, "content-type", media_type)
}
