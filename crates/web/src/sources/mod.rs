//! Outside services that find pages, or read them better than a plain fetch.
//!
//! A source is one file that defines a [`Spec`], and one line in [`SPECS`].

mod arxiv;
mod brave;
mod config;
mod duckduckgo;
mod fusion;
mod markup;
mod query;
mod rate_limiter;
mod results;
mod searxng;
mod service;
mod tavily;
mod urls;
mod wayback;
mod wikipedia;
mod youtube;

use futures::future::join_all;
use jiff::civil::Date;
use sleuth_agent::{Problem, text};
use tokio::time::Instant;
use url::Url;

pub use config::SourcesConfig;
pub use query::SearchSource;
use query::{Query, language_code};
pub use results::{Hit, Located, Results};
use service::{Service, SourceClient, Spec};

use crate::WebSession;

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

const MAX_PAGE: u32 = 100;
/// The tightest of the engines' limits.
const MAX_QUERY_CHARS: usize = 400;

/// Shared by all runs, so that together they keep to each service's rate limit.
pub struct Sources {
    services: Vec<Service>,
}

impl Sources {
    pub fn new(config: SourcesConfig) -> Self {
        let mut services: Vec<_> = SPECS.iter().map(|spec| Service::new(spec, &config)).collect();
        // Whoever runs an engine of their own does not want queries sent elsewhere unasked.
        let own_engine = services.iter().any(|s| s.searches(SearchSource::Web) && s.has_base_url());
        services.retain(|service| {
            let barred =
                service.spec.needs_setup || own_engine && service.searches(SearchSource::Web);
            service.has_base_url() || service.key.is_some() || !barred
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
        source: SearchSource,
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
        fusion::search(asked.map(|service| SourceClient { service, session, deadline }), query)
            .await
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
                && let Some(found) =
                    locate(SourceClient { service, session, deadline }, url, as_of).await?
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
            Some(service) => {
                wayback::latest(SourceClient { service, session, deadline }, url, None).await
            }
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
            (
                service.spec.name,
                (service.spec.check)(SourceClient { service, session, deadline }).await,
            )
        };
        let checks: Vec<_> = self.services.iter().map(check).collect();
        join_all(checks).await
    }
}
