//! Asks several engines at once and merges their lists by reciprocal rank.

use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use sleuth_agent::Problem;
use tokio::time::{Instant, timeout_at};
use url::Url;

use super::query::Query;
use super::results::{Hit, Results};
use super::service::SourceClient;

const SEARCH_TIME: Duration = Duration::from_secs(30);
/// How long the other engines are waited for once one has given hits.
const GRACE: Duration = Duration::from_secs(5);
/// The usual constant of reciprocal rank fusion: agreement outweighs one engine's first place.
const RANK_OFFSET: f64 = 60.0;
const MAX_HITS: usize = 15;
const MAX_HITS_PER_ENGINE: usize = 50;

pub(super) async fn search<'a>(
    clients: impl Iterator<Item = SourceClient<'a>>,
    query: Query<'a>,
) -> Result<Results, Problem> {
    let limit = Instant::now() + SEARCH_TIME;
    let clients: Vec<_> = clients
        .map(|client| SourceClient { deadline: client.deadline.min(limit), ..client })
        .collect();
    let (mut lists, mut notes, mut failures) = (Vec::new(), Vec::new(), Vec::new());
    let mut empty = Vec::new();
    for (client, outcome) in clients.iter().zip(ask_all(&clients, query).await) {
        match outcome {
            Ok(Results { mut hits, notes: own }) => {
                hits.retain(|hit| !client.session.policy().blocks(&hit.url));
                if hits.is_empty() {
                    empty.push(client.service.spec.title);
                }
                lists.push(hits);
                notes.extend(own);
            }
            Err(problem) => failures.push(problem),
        }
    }
    let hits = fuse(lists);
    if hits.is_empty() && !failures.is_empty() {
        return Err(summary(failures, &empty));
    }
    notes.extend(failures.into_iter().map(|problem| problem.message));
    Ok(Results { hits, notes })
}

/// Each engine's outcome, in the order of `clients`.
async fn ask_all<'a>(
    clients: &[SourceClient<'a>],
    query: Query<'a>,
) -> Vec<Result<Results, Problem>> {
    let mut outcomes = Vec::new();
    let mut pending = FuturesUnordered::new();
    for (index, &client) in clients.iter().enumerate() {
        outcomes.push(Err(client.problem("was too slow to wait for")));
        pending.push(async move { (index, client.search(query).await) });
    }
    // Until an engine has hits, each is bounded by its own deadline, which explains itself.
    let mut cutoff = Instant::now() + SEARCH_TIME + GRACE;
    while let Ok(Some((index, outcome))) = timeout_at(cutoff, pending.next()).await {
        if outcome.as_ref().is_ok_and(|results| !results.hits.is_empty()) {
            cutoff = cutoff.min(Instant::now() + GRACE);
        }
        if let Some(slot) = outcomes.get_mut(index) {
            *slot = outcome;
        }
    }
    outcomes
}

fn summary(failures: Vec<Problem>, empty: &[&str]) -> Problem {
    let hint = failures.iter().find_map(|problem| problem.hint.clone());
    let mut reasons: Vec<_> = failures.into_iter().map(|problem| problem.message).collect();
    if !empty.is_empty() {
        reasons.push(format!("nothing was found by {}", empty.join(", ")));
    }
    let usual = || "there may still be results: try another source, or read a likely page".into();
    Problem::new(reasons.join("; ")).hint(hint.unwrap_or_else(usual))
}

fn fuse(lists: Vec<Vec<Hit>>) -> Vec<Hit> {
    let mut scored: Vec<(String, f64, Hit)> = Vec::new();
    for list in lists {
        let mut seen = Vec::new();
        for hit in list.into_iter().take(MAX_HITS_PER_ENGINE) {
            let page = identity(&hit.url);
            if seen.contains(&page) {
                continue;
            }
            seen.push(page.clone());
            let points = 1.0 / (RANK_OFFSET + seen.len() as f64);
            match scored.iter_mut().find(|(known, ..)| *known == page) {
                Some((_, score, kept)) => {
                    *score += points;
                    if hit.snippet.len() > kept.snippet.len() {
                        kept.snippet = hit.snippet;
                    }
                }
                None => scored.push((page, points, hit)),
            }
        }
    }
    scored.sort_by(|a, b| b.1.total_cmp(&a.1));
    scored.into_iter().take(MAX_HITS).map(|(.., hit)| hit).collect()
}

/// The same for addresses that differ only in scheme, `www.`, a last slash, fragment or tracking.
fn identity(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default().trim_start_matches("www.");
    let path = percent_encoding::percent_decode_str(url.path()).decode_utf8_lossy();
    let query: Vec<_> = url.query_pairs().filter(|(key, _)| !key.starts_with("utm_")).collect();
    format!("{host} {:?} {} {query:?}", url.port(), path.trim_end_matches('/'))
}
