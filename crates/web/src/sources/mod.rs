//! Outside services that find pages, or read them better than a plain fetch.
//!
//! A source is one file that defines a [`Spec`], and one line in [`SPECS`].

mod arxiv;
mod brave;
mod duckduckgo;
mod fusion;
mod markup;
mod results;
mod searxng;
mod service;
mod tavily;
mod wayback;
mod wikipedia;
mod youtube;

use std::collections::BTreeMap;

use futures::future::join_all;
use jiff::civil::Date;
use schemars::JsonSchema;
use serde::Deserialize;
use sleuth_agent::{Problem, text};
use tokio::time::Instant;
use url::Url;

pub use results::{Hit, Results};
use service::{Link, Service, Spec};

use crate::{Response, WebSession};

/// An address is offered to these in turn, so the archive, which takes any, comes last.
const SPECS: &[&Spec] = &[
    &wikipedia::SPEC,
    &arxiv::SPEC,
    &duckduckgo::SPEC,
    &tavily::SPEC,
    &brave::SPEC,
    &searxng::SPEC,
    &youtube::SPEC,
    &wayback::SPEC,
];

/// The keys of [`SourcesConfig::base_urls`].
#[expect(clippy::indexing_slicing, reason = "evaluated while compiling")]
pub const SOURCE_NAMES: [&str; SPECS.len()] = {
    let (mut names, mut index) = ([""; SPECS.len()], 0);
    while index < SPECS.len() {
        names[index] = SPECS[index].name;
        index += 1;
    }
    names
};

/// How many hits each service is asked for.
const PAGE_SIZE: u32 = 10;
const MAX_PAGE: u32 = 100;
/// The tightest of the engines' limits.
const MAX_QUERY_CHARS: usize = 400;

#[derive(Clone, Default)]
pub struct SourcesConfig {
    /// Another origin, with any path prefix, for a source in [`SOURCE_NAMES`]. It may be private.
    pub base_urls: BTreeMap<String, Url>,
    pub tavily_key: Option<String>,
    pub brave_key: Option<String>,
    /// An email or address for the `User-Agent`. Wikipedia allows more requests with one.
    pub contact: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    #[default]
    Web,
    Wikipedia,
    Arxiv,
}

/// What a source made of an address.
#[derive(Debug)]
pub enum Located {
    /// A page that is all content, to be read whole. Its links are relative to `url`.
    Html {
        url: Url,
        html: String,
        note: String,
    },
    /// A file or a captured page. Read it from `response`, since only the source may be able to
    /// reach it; `url` is the address to cite, and the one its links are relative to.
    Address {
        url: Url,
        note: String,
        response: Box<Response>,
    },
    Text {
        markdown: String,
    },
    /// A video whose transcript could not be had.
    Video {
        url: Url,
        title: Option<String>,
        why: String,
    },
}

#[derive(Clone, Copy)]
struct Query<'a> {
    text: &'a str,
    /// From 1.
    page: u32,
    language: Option<&'a str>,
}

impl Query<'_> {
    /// How many hits the earlier pages held.
    fn offset(self) -> u32 {
        (self.page - 1) * PAGE_SIZE
    }
}

/// Shared by all runs, so that together they keep to each service's pace.
pub struct Sources {
    services: Vec<Service>,
}

impl Sources {
    pub fn new(config: SourcesConfig) -> Self {
        let mut services: Vec<_> = SPECS.iter().map(|spec| Service::new(spec, &config)).collect();
        // Whoever runs an engine of their own does not want queries sent elsewhere unasked.
        let own_engine = services.iter().any(|s| s.searches(Source::Web) && s.is_moved());
        services.retain(|service| {
            let barred = service.spec.needs_setup || own_engine && service.searches(Source::Web);
            service.is_moved() || service.key.is_some() || !barred
        });
        Self { services }
    }

    /// The sources that this set-up asks.
    pub fn names(&self) -> Vec<&'static str> {
        self.services.iter().map(|service| service.spec.name).collect()
    }

    /// Pages count from 1. Finding nothing is `Ok` only if every service asked gave an answer.
    pub async fn search(
        &self,
        session: &WebSession,
        query: &str,
        source: Source,
        page: u32,
        language: Option<&str>,
        deadline: Instant,
    ) -> Result<Results, Problem> {
        let text = text::one_line(query, MAX_QUERY_CHARS);
        if text.is_empty() {
            return Err(Problem::new("the query is empty").hint("give a few words to search for"));
        }
        let language = language.filter(|code| !code.trim().is_empty());
        let language = language.map(language_code).transpose()?;
        let query =
            Query { text: &text, page: page.clamp(1, MAX_PAGE), language: language.as_deref() };
        let asked = self.services.iter().filter(|service| service.searches(source));
        fusion::search(asked.map(|service| Link { service, session, deadline }), query).await
    }

    /// Reads `url` through the source that knows it, as it stood at the end of `as_of` (UTC).
    /// `None` means that it should be fetched in the ordinary way.
    pub async fn locate(
        &self,
        session: &WebSession,
        url: &Url,
        as_of: Option<Date>,
        deadline: Instant,
    ) -> Result<Option<Located>, Problem> {
        session.policy().screen(url)?;
        for service in &self.services {
            if let Some(locate) = service.spec.locate
                && let Some(found) = locate(Link { service, session, deadline }, url, as_of).await?
            {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// The latest capture of a dead link, if there is one.
    pub async fn archived(
        &self,
        session: &WebSession,
        url: &Url,
        deadline: Instant,
    ) -> Result<Option<Located>, Problem> {
        session.policy().screen(url)?;
        match self.services.iter().find(|service| service.spec.name == wayback::SPEC.name) {
            Some(service) => wayback::latest(Link { service, session, deadline }, url, None).await,
            None => Ok(None),
        }
    }

    /// Tries each source in use with one small real request.
    pub async fn check(
        &self,
        session: &WebSession,
        deadline: Instant,
    ) -> Vec<(&'static str, Result<String, Problem>)> {
        let check = async |service: &Service| {
            (service.spec.name, (service.spec.check)(Link { service, session, deadline }).await)
        };
        let checks: Vec<_> = self.services.iter().map(check).collect();
        join_all(checks).await
    }
}

/// `de` from `de` or `de-AT`. Codes such as `simple` and `zh-yue` name Wikipedias, and stay whole.
fn language_code(given: &str) -> Result<String, Problem> {
    let code = given.trim().to_ascii_lowercase();
    let code = match code.split_once(['-', '_']) {
        Some((language, region)) if region.len() == 2 => language,
        _ => &code,
    };
    let word = |part: &str| part.len() >= 2 && part.bytes().all(|byte| byte.is_ascii_lowercase());
    if code.len() <= 12 && code.split('-').all(word) {
        return Ok(code.to_owned());
    }
    Err(Problem::new(format!("`{}` is not a language code", text::one_line(given, 40)))
        .hint("use a code such as en, de or ja"))
}

/// Whether the host of `url` is `domain` or beneath it.
fn is_on(url: &Url, domain: &str) -> bool {
    let before = url.host_str().and_then(|host| host.strip_suffix(domain));
    before.is_some_and(|before| before.is_empty() || before.ends_with('.'))
}

fn parameter(url: &Url, name: &str) -> Option<String> {
    url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}

fn address(text: &str) -> Result<Url, Problem> {
    Url::parse(text).map_err(|error| Problem::caused("cannot form the source's address", &error))
}
