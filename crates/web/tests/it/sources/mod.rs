//! The sources, against one loopback stand-in. Every base URL points at it.

mod arxiv;
mod engines;
mod faults;
mod recordings;
mod wayback;
mod wikipedia;
mod youtube;

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::{HeaderMap, HeaderName, StatusCode, Uri};
use serde_json::{Value, json};
use sleuth_agent::Problem;
use sleuth_web::sources::{Located, Results, SOURCE_NAMES, SearchSource, Sources, SourcesConfig};
use sleuth_web::{Policy, WebSession};
use tokio::time::Instant;

use crate::site::{Site, later, session};

const TAVILY_KEY: &str = "tvly-key-1234";
const BRAVE_KEY: &str = "brave-key-5678";

#[derive(Clone, Default)]
struct Reply {
    /// Zero never answers.
    status: u16,
    headers: Vec<(&'static str, String)>,
    body: String,
}

impl Reply {
    fn new(status: u16, body: impl ToString) -> Self {
        Self { status, headers: Vec::new(), body: body.to_string() }
    }

    fn with(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.to_owned()));
        self
    }
}

fn ok(body: impl ToString) -> Reply {
    Reply::new(200, body)
}

fn silence() -> Reply {
    Reply::default()
}

#[derive(Clone)]
struct Request {
    /// The path and query after the source's base URL.
    target: String,
    headers: HeaderMap,
    body: String,
    at: Instant,
}

impl Request {
    fn parameter(&self, name: &str) -> String {
        let query = self.target.split_once('?').unwrap().1;
        let mut pairs = url::form_urlencoded::parse(query.as_bytes());
        pairs.find(|(key, _)| key == name).unwrap_or_default().1.into_owned()
    }

    fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

#[derive(Default)]
struct Script {
    /// The last reply of each source is given again and again.
    replies: VecDeque<Reply>,
    requests: Vec<Request>,
}

struct StandIn {
    site: Site,
    scripts: Arc<Mutex<BTreeMap<String, Script>>>,
    sources: Sources,
    session: WebSession,
}

impl StandIn {
    async fn start() -> Self {
        Self::with(Policy::default(), true).await
    }

    async fn playing(name: &str, replies: impl IntoIterator<Item = Reply>) -> Self {
        let stand_in = Self::start().await;
        stand_in.play(name, replies);
        stand_in
    }

    /// The web engines start out finding nothing.
    async fn with(policy: Policy, keyed: bool) -> Self {
        let scripts = Arc::new(Mutex::new(BTreeMap::<String, Script>::new()));
        let shared = scripts.clone();
        let answer = async move |uri: Uri, headers: HeaderMap, body: String| {
            let uri = uri.to_string();
            let (name, target) = uri.trim_start_matches('/').split_once('/').unwrap();
            let request =
                Request { target: format!("/{target}"), headers, body, at: Instant::now() };
            let reply = {
                let mut scripts = shared.lock().unwrap();
                let Script { replies, requests } = scripts.entry(name.to_owned()).or_default();
                requests.push(request);
                if replies.len() > 1 { replies.pop_front() } else { replies.front().cloned() }
            };
            let Reply { status, headers, body } = reply.unwrap_or(Reply::new(404, ""));
            let Ok(status) = StatusCode::from_u16(status) else {
                return std::future::pending().await;
            };
            let header = |(name, value): (_, String)| {
                (HeaderName::from_static(name), value.parse().unwrap())
            };
            (status, headers.into_iter().map(header).collect::<HeaderMap>(), body)
        };
        let site = Site::serve(Router::new().fallback(answer)).await;
        let sources = Sources::new(SourcesConfig {
            base_urls: SOURCE_NAMES.map(|name| (name.to_owned(), site.url(name))).into(),
            tavily_key: keyed.then(|| TAVILY_KEY.to_owned()),
            brave_key: keyed.then(|| BRAVE_KEY.to_owned()),
            contact: Some("ada@example.com".to_owned()),
        });
        let stand_in = Self { site, scripts, sources, session: session(policy).await };
        stand_in.play(
            "duckduckgo",
            [ok(r#"<div id="links"><div class="no-results">No results.</div></div>"#)],
        );
        stand_in.play("tavily", [ok(json!({ "answer": null, "results": [] }))]);
        stand_in.play("brave", [ok(json!({ "type": "search" }))]);
        stand_in.play("searxng", [ok(json!({ "results": [], "unresponsive_engines": [] }))]);
        stand_in
    }

    fn play(&self, name: &str, replies: impl IntoIterator<Item = Reply>) {
        let mut scripts = self.scripts.lock().unwrap();
        scripts.entry(name.to_owned()).or_default().replies = replies.into_iter().collect();
    }

    fn requests(&self, name: &str) -> Vec<Request> {
        let scripts = self.scripts.lock().unwrap();
        scripts.get(name).map(|script| script.requests.clone()).unwrap_or_default()
    }

    async fn search(
        &self,
        source: SearchSource,
        query: &str,
        page: u32,
    ) -> Result<Results, Problem> {
        self.sources.search(&self.session, query, source, page, None, later()).await
    }

    async fn locate(&self, url: &str, as_of: Option<&str>) -> Result<Option<Located>, Problem> {
        let as_of = as_of.map(|date| date.parse().unwrap());
        self.sources.locate(&self.session, &url.parse().unwrap(), as_of, later()).await
    }

    async fn refusal(&self, url: &str, as_of: Option<&str>) -> String {
        self.locate(url, as_of).await.unwrap_err().message
    }
}

/// The address, note and body of a located file.
async fn opened(located: Result<Option<Located>, Problem>) -> [String; 3] {
    match located {
        Ok(Some(Located::Address { url, note, response })) => {
            [url.into(), note, response.text(1000).await.unwrap()]
        }
        other => panic!("{other:?}"),
    }
}

fn urls(results: &Results) -> Vec<&str> {
    results.hits.iter().map(|hit| hit.url.as_str()).collect()
}
