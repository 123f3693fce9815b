//! A SearXNG instance of the user's choosing.

use serde::Deserialize;
use serde_json::Value;
use sleuth_agent::Problem;

use super::query::{Query, SearchSource};
use super::results::{Item, Results};
use super::service::{SourceClient, Spec};

pub(super) const SPEC: Spec = Spec {
    needs_setup: true,
    search: Some((SearchSource::Web, |client, query| Box::pin(search(client, query)))),
    ..Spec::new("searxng", "SearXNG", "")
};

#[derive(Deserialize)]
struct Found {
    results: Vec<Item>,
    /// Pairs of an engine and its fault.
    #[serde(default)]
    unresponsive_engines: Vec<Value>,
}

async fn search(client: SourceClient<'_>, query: Query<'_>) -> Result<Results, Problem> {
    let page = query.page.to_string();
    let mut parameters = vec![("q", query.text), ("format", "json"), ("pageno", &page)];
    parameters.extend(query.language.map(|language| ("language", language)));
    let reply = client.call(client.get(client.url("/search", &parameters)?)).await?;
    if reply.status == 403 {
        let remedy = "add json to search.formats in the instance's settings.yml";
        return Err(client.cool_down(client.problem("refuses to answer in JSON").hint(remedy)));
    }
    let found: Found = client.parse(&reply)?;
    if found.results.is_empty() && !found.unresponsive_engines.is_empty() {
        let engines = Value::from(found.unresponsive_engines);
        return Err(client.problem(format!("got no answer from its engines: {engines}")));
    }
    Ok(Results::of(found.results.into_iter().map(Item::hit)))
}
