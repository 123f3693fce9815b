//! Chooses which of a task page's links are evidence.

use sleuth_documents::LinkKind;
use url::Url;

use super::chain::Chain;
use super::endpoints::Endpoints;
use super::wording::forbids_get;
use sleuth_session::Evidence;
use sleuth_session::LoadedDocument;
use sleuth_session::urls::{is_web, names_a_file, same_path, urls_in};

const MAX_LINKS: usize = 12;
/// With more links than this, pages on other sites are navigation rather than evidence.
const FEW_LINKS: usize = 6;

/// A URL that a page links or writes.
#[derive(Clone)]
pub(super) struct Link {
    pub(super) url: Url,
    /// As the request lists it if it is not fetched.
    pub(super) written: String,
    /// A bare path in the text, which may be no URL at all, such as `/usr/bin`.
    pub(super) is_guess: bool,
    may_fetch: bool,
}

/// The links that have not been read: those worth fetching, files first, and the rest.
pub(super) fn unread(
    evidence: &Evidence,
    page: &Url,
    chain: &Chain,
    endpoints: &Endpoints,
    files_only: bool,
) -> (Vec<Link>, Vec<Link>) {
    let pages = evidence
        .documents()
        .enumerate()
        .filter(|(place, loaded)| *place == 0 || loaded.is_page_of(page));
    let mut links: Vec<Link> = Vec::new();
    for mut link in pages.flat_map(|(_, loaded)| linked_by(loaded)).take(1_000) {
        link.url.set_fragment(None);
        let url = &link.url;
        let fetched = evidence.0.iter().any(|item| item.target == url.as_str());
        let is_this_task =
            same_path(url, page) && (url.query().is_none() || url.query() == page.query());
        let is_task = is_this_task || chain.earlier.iter().any(|task| task.page == url.as_str());
        if is_web(url)
            && !fetched
            && !is_task
            && !endpoints.takes_answers(url)
            && links.iter().all(|known| known.url != *url)
        {
            links.push(link);
        }
    }
    let few = links.iter().filter(|link| link.may_fetch).count() <= FEW_LINKS;
    links.retain(|link| link.url.path() != "/");
    links.sort_by_key(|link| (!names_a_file(&link.url), link.is_guess));
    let mut room = (MAX_LINKS + 1).saturating_sub(evidence.0.len());
    links.into_iter().partition(|Link { url, may_fetch, .. }| {
        let is_evidence =
            names_a_file(url) || (!files_only && (few || url.origin() == page.origin()));
        let is_fetched = *may_fetch && is_evidence && room > 0;
        room -= usize::from(is_fetched);
        is_fetched
    })
}

/// Its links, and the URLs and paths in its text.
fn linked_by(loaded: &LoadedDocument) -> Vec<Link> {
    let (links, text) = (&loaded.document.links, loaded.own_text());
    let linked =
        links.iter().filter(|link| matches!(link.kind, LinkKind::Anchor | LinkKind::Media));
    let linked = linked.map(|link| Link {
        url: link.url.clone(),
        written: link.url.to_string(),
        is_guess: false,
        may_fetch: true,
    });
    let written =
        urls_in(text, loaded.saved.url.as_ref()).into_iter().filter_map(|(place, url)| {
            let (before, after) = (text.split_at(place.start).0, text.split_at(place.end).1);
            let written = text.get(place)?;
            if is_glob(before, written, after) || links.iter().any(|link| link.url == url) {
                return None;
            }
            let is_pattern = written.contains(['{', '$', '['])
                || written.contains("/:")
                || written.ends_with('=')
                || after.starts_with('<');
            let is_file = names_a_file(&url);
            // Another site's URL in a code span is something to write, not to fetch.
            let is_quoted = after.starts_with('`') && !loaded.is_page_of(&url) && !is_file;
            let may_fetch = !is_pattern && !is_quoted && (is_file || !forbids_get(before, &url));
            Some(Link {
                is_guess: !written.starts_with("http") && !is_file,
                written: written.to_owned(),
                url,
                may_fetch,
            })
        });
    linked.chain(written).collect()
}

/// Such as `**/lock.json` or `/logs/*`. Stars on both sides are Markdown's emphasis.
fn is_glob(before: &str, written: &str, after: &str) -> bool {
    let star_follows = after.trim_start_matches(['\\', '.', ',', ':']).starts_with('*');
    written.contains('*')
        || (before.ends_with('*') && !star_follows)
        || (star_follows && written.ends_with('/'))
}
