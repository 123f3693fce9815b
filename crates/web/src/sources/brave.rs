//! Brave's search API.

use std::time::Duration;

use serde::Deserialize;
use sleuth_agent::Problem;

use super::markup::plain;
use super::query::{PAGE_SIZE, Query, SearchSource};
use super::results::{Item, Results};
use super::service::{SourceClient, Spec, with_header};

pub(super) const SPEC: Spec = Spec {
    needs_setup: true,
    key: |config| config.brave_key.as_deref(),
    gap: Duration::from_secs(1),
    search: Some((SearchSource::Web, |client, query| Box::pin(search(client, query)))),
    ..Spec::new("brave", "Brave", "https://api.search.brave.com")
};

const LAST_PAGE: u32 = 10;
const MAX_WORDS: usize = 50;

#[derive(Deserialize)]
struct Found {
    web: Option<Web>,
}

#[derive(Deserialize)]
struct Web {
    results: Vec<Item>,
}

async fn search(client: SourceClient<'_>, query: Query<'_>) -> Result<Results, Problem> {
    if query.page > LAST_PAGE {
        return Ok(client.no_page_after(LAST_PAGE));
    }
    let words = query.text.split(' ').take(MAX_WORDS).collect::<Vec<_>>().join(" ");
    // The offset counts pages.
    let (count, offset) = (PAGE_SIZE.to_string(), (query.page - 1).to_string());
    let parameters =
        [("q", &*words), ("count", &count), ("offset", &offset), ("text_decorations", "false")];
    let mut fetch = client.get(client.url("/res/v1/web/search", &parameters)?);
    fetch = with_header(fetch, "accept", "application/json");
    if let Some(key) = &client.service.key {
        fetch = with_header(fetch, "x-subscription-token", key);
        fetch.same_origin_only = true;
    }
    let reply = client.call(fetch).await?;
    if reply.status == 401 || reply.status == 422 && reply.body.contains("SUBSCRIPTION_TOKEN") {
        return Err(
            client.cool_down(client.unexpected(&reply).hint("set BRAVE_API_KEY to a valid key"))
        );
    }
    let items = client.parse::<Found>(&reply)?.web.into_iter().flat_map(|web| web.results);
    // Descriptions hold HTML entities even without decorations.
    let unescaped = |item: Item| Item { content: item.content.as_deref().map(plain), ..item }.hit();
    Ok(Results::of(items.take(PAGE_SIZE as usize).map(unescaped)))
}
