//! Chooses which of a task page's links are evidence.

use sleuth_documents::LinkKind;
use url::Url;

use super::chain::Chain;
use super::endpoints::Endpoints;
use sleuth_session::Evidence;
use sleuth_session::LoadedDocument;
use sleuth_session::urls::{is_web, names_a_file, same_path, urls_in};

const MAX_LINKS: usize = 12;
/// With more links than this, pages on other sites are navigation rather than evidence.
const FEW_LINKS: usize = 6;

/// What is worth fetching and has not been: files first, then pages.
pub(super) fn unread(
    evidence: &Evidence,
    page: &Url,
    chain: &Chain,
    endpoints: &Endpoints,
    files_only: bool,
) -> Vec<Url> {
    let pages = evidence
        .documents()
        .enumerate()
        .filter(|(place, loaded)| *place == 0 || loaded.is_page_of(page));
    let mut links: Vec<Url> = Vec::new();
    for mut url in pages.flat_map(|(_, loaded)| linked_by(loaded)).take(1_000) {
        url.set_fragment(None);
        let fetched = evidence.0.iter().any(|item| item.target == url.as_str());
        let is_this_task =
            same_path(&url, page) && (url.query().is_none() || url.query() == page.query());
        let is_task = is_this_task || chain.earlier.iter().any(|task| task.page == url.as_str());
        if is_web(&url)
            && !fetched
            && !is_task
            && !endpoints.takes_answers(&url)
            && !links.contains(&url)
        {
            links.push(url);
        }
    }
    let few = links.len() <= FEW_LINKS;
    links.retain(|url| {
        names_a_file(url)
            || (!files_only && url.path() != "/" && (few || url.origin() == page.origin()))
    });
    links.sort_by_key(|url| !names_a_file(url));
    links.truncate((MAX_LINKS + 1).saturating_sub(evidence.0.len()));
    links
}

/// Its links, and the addresses in its text that are not mere patterns such as `/items/{id}`.
fn linked_by(loaded: &LoadedDocument) -> Vec<Url> {
    let (links, text) = (&loaded.document.links, loaded.own_text());
    let linked =
        links.iter().filter(|link| matches!(link.kind, LinkKind::Anchor | LinkKind::Media));
    let written = urls_in(text, loaded.saved.url.as_ref()).into_iter().filter(|(place, url)| {
        let (written, after) =
            (text.get(place.clone()).unwrap_or_default(), text.split_at(place.end).1);
        let is_pattern =
            written.contains(['{', '$']) || written.ends_with('=') || after.starts_with('<');
        let is_markup = links.iter().any(|link| link.url == *url);
        // Another site's address in a code span is something to write, not to fetch.
        let is_quoted = after.starts_with('`') && !loaded.is_page_of(url) && !names_a_file(url);
        !is_pattern
            && !is_markup
            && !is_quoted
            && (written.starts_with("http") || names_a_file(url))
    });
    linked.map(|link| link.url.clone()).chain(written.map(|(_, url)| url)).collect()
}
