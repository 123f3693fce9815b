//! DuckDuckGo's page for browsers without scripts. It has no API.

use std::time::Duration;

use dom_query::{Document, Selection};
use sleuth_agent::Problem;
use url::Url;

use super::markup::off_runtime;
use super::query::{Query, SearchSource};
use super::results::{Hit, Results};
use super::service::{SourceClient, Spec, post, with_header};
use super::urls::{is_on, parameter};

pub(super) const SPEC: Spec = Spec {
    gap: Duration::from_secs(1),
    search: Some((SearchSource::Web, |client, query| Box::pin(search(client, query)))),
    ..Spec::new("duckduckgo", "DuckDuckGo", BASE)
};

const BASE: &str = "https://html.duckduckgo.com";

async fn search(client: SourceClient<'_>, query: Query<'_>) -> Result<Results, Problem> {
    // Asking for a later page without a browser's token draws a block.
    if query.page > 1 {
        return Ok(client.no_page_after(1));
    }
    // A `!bang` would redirect to another site's search.
    let words: Vec<_> = query.text.split(' ').map(|word| word.trim_start_matches('!')).collect();
    let form = url::form_urlencoded::Serializer::new(String::new())
        .extend_pairs([("q", words.join(" ").as_str()), ("b", ""), ("kl", "wt-wt")])
        .finish();
    let fetch = post(client.url("/html/", &[])?, "application/x-www-form-urlencoded", form);
    let reply = client.call(with_header(fetch, "referer", BASE)).await?;
    let body = reply.body.clone();
    match (reply.status, off_runtime(move || read(&body)).await?) {
        (202, _) | (_, Page::Challenge) => Err(client.blocked()),
        (200, Page::Results(results)) => Ok(results),
        _ => Err(client.unexpected(&reply)),
    }
}

enum Page {
    Results(Results),
    Challenge,
    Other,
}

fn read(html: &str) -> Page {
    let page = Document::from(html);
    if page.select("form#challenge-form").exists() {
        Page::Challenge
    } else if page.select("#links, .no-results").exists() {
        Page::Results(Results::of(page.select("#links .web-result").iter().map(|row| hit(&row))))
    } else {
        Page::Other
    }
}

fn hit(row: &Selection) -> Option<Hit> {
    let title = row.select_single("h2 a");
    let mut url = Url::parse(BASE).ok()?.join(&title.attr("href")?).ok()?;
    if is_on(&url, "duckduckgo.com") && url.path() == "/l/" {
        url = Url::parse(&parameter(&url, "uddg")?).ok()?;
    }
    let advert = is_on(&url, "duckduckgo.com") && url.path() == "/y.js";
    Hit::new(&title.text(), url.as_str(), &row.select(".result__snippet").text())
        .filter(|_| !advert)
}
