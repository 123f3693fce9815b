//! Tavily's search API, with a key or in its keyless mode.

use serde::Deserialize;
use serde_json::json;
use sleuth_agent::Problem;

use super::query::{PAGE_SIZE, Query, SearchSource};
use super::results::{Item, Results};
use super::service::{SourceClient, Spec, post, with_header};
use crate::Fetch;

pub(super) const SPEC: Spec = Spec {
    key: |config| config.tavily_key.as_deref(),
    search: Some((SearchSource::Web, |client, query| Box::pin(search(client, query)))),
    ..Spec::new("tavily", "Tavily", "https://api.tavily.com")
};

/// Tavily has no paging, but gives up to twenty hits at once.
const LAST_PAGE: u32 = 2;

#[derive(Deserialize)]
struct Found {
    results: Vec<Item>,
}

async fn search(client: SourceClient<'_>, query: Query<'_>) -> Result<Results, Problem> {
    if query.page > LAST_PAGE {
        return Ok(client.no_page_after(LAST_PAGE));
    }
    let count = query.offset() + PAGE_SIZE;
    let body = json!({ "query": query.text, "max_results": count, "search_depth": "basic" });
    let fetch = post(client.url("/search", &[])?, "application/json", body.to_string());
    let fetch = match &client.service.key {
        Some(key) => with_header(fetch, "authorization", &format!("Bearer {key}")),
        None => with_header(fetch, "x-tavily-access-mode", "keyless"),
    };
    let reply = client.call(Fetch { same_origin_only: true, ..fetch }).await?;
    let remedy = match reply.status {
        401 => "set TAVILY_API_KEY to a valid key",
        432 | 433 => "the limit of the plan behind TAVILY_API_KEY is used up",
        _ => {
            let hits = client.parse::<Found>(&reply)?.results.into_iter();
            return Ok(Results::of(hits.skip(query.offset() as usize).map(Item::hit)));
        }
    };
    Err(client.cool_down(client.unexpected(&reply).hint(remedy)))
}
