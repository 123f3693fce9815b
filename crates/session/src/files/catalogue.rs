//! The evidence for many files: a list of all, then the previews and passages that best match the question.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use sleuth_agent::{Events, Profile};
use sleuth_documents::Document;
use tokio::time::Instant;

use super::indexed::{Content, IndexedFile};
use super::listing::listing;
use super::table_groups::{TableGroup, table_groups};
use super::{FileIndex, Ranking};
use crate::{ContextItem, Evidence, LoadedDocument, ReadOptions, TaskReader};

/// With the instructions and the tools, a request stays under 60 kB.
const MAX_BYTES: usize = 42_000;
/// A first request shows no more of one item.
const ITEM_BYTES: usize = 15_000;
const PREVIEWS: usize = 6;
/// Rows say little that a preview does not.
const TABLE_PASSAGES: usize = 3;
const NAMED_FAILURES: usize = 5;

pub(crate) async fn catalogue(
    (index, reader): (&Arc<FileIndex>, &TaskReader),
    names: Vec<String>,
    question: &str,
    model: &Profile,
    events: &dyn Events,
    deadline: Instant,
) -> Evidence {
    let started = Instant::now();
    // The previews need some of the time.
    let indexed_by = started + deadline.saturating_duration_since(started).mul_f32(0.8);
    let files = index.with_members(names, !model.sees, indexed_by).await;
    let (mut ranking, mut groups) = (Ranking::new(&files, question), table_groups(&files));
    ranking.follow_mentions();
    let mut ranks = HashMap::new();
    for (rank, hit) in ranking.hits.iter().enumerate() {
        ranks.entry(hit.name).or_insert(rank);
    }
    let rank = |name: &str| ranks.get(name).copied().unwrap_or(usize::MAX);
    groups.sort_by_cached_key(|group| {
        (group.names().into_iter().map(rank).min(), std::cmp::Reverse(group.0.len()))
    });

    let mut room = MAX_BYTES.min(model.context_tokens);
    let list = listing(&files, &groups, &index.names().await, reader, ITEM_BYTES.min(room / 2));
    room = room.saturating_sub(list.markdown.len());
    let mut previewed = Vec::new();
    let kept_for_passages = room / 3;
    for (name, content) in worth_a_preview(&files, &groups, rank) {
        if previewed.len() < PREVIEWS && content.preview_bytes + kept_for_passages <= room {
            room -= content.preview_bytes;
            previewed.push(name.to_owned());
        }
    }
    let passages = best_passages(&ranking, &previewed, ITEM_BYTES.min(room));

    let item = |target: &str, loaded| {
        ContextItem { target: target.into(), loaded }.logged(events, started)
    };
    let written = |title, document| item(title, Ok(Arc::new(LoadedDocument::of(title, document))));
    let mut evidence = Evidence(vec![written("Catalogue", list)]);
    let options = ReadOptions::for_preview(model);
    evidence.gather(events, previewed, |name| reader.read(name, options, deadline)).await;
    let failures = files.iter().filter_map(|file| Some((&file.name, file.content.clone().err()?)));
    evidence
        .0
        .extend(failures.take(NAMED_FAILURES).map(|(name, problem)| item(name, Err(problem))));
    evidence.0.extend(passages.map(|it| written("Passages that match the question", it)));
    evidence
}

/// The best first. Text is better shown by its passages, and one table stands for its group.
fn worth_a_preview<'a>(
    files: &'a [IndexedFile],
    groups: &[TableGroup<'a>],
    rank: impl Fn(&str) -> usize,
) -> Vec<(&'a str, &'a Content)> {
    let best = groups.iter().filter_map(|it| it.names().into_iter().min_by_key(|name| rank(name)));
    let best: HashSet<_> = best.collect();
    let read =
        files.iter().filter_map(|file| Some((file.name.as_str(), file.content.as_deref().ok()?)));
    let mut worth: Vec<_> = (read.filter(|(name, content)| {
        let is_media = ["image", "audio", "video"].contains(&content.format.as_str());
        let is_database = ["sqlite", "duckdb"].contains(&content.format.as_str());
        files.len() <= PREVIEWS
            || best.contains(name)
            || is_database
            || (is_media && rank(name) < usize::MAX)
    }))
    .collect();
    worth.sort_by_key(|(name, _)| rank(name));
    worth
}

fn best_passages(ranking: &Ranking, previewed: &[String], mut room: usize) -> Option<Document> {
    let (mut shown, mut from_tables) = (Vec::new(), 0);
    for hit in &ranking.hits {
        if hit.content.fits_preview && previewed.iter().any(|name| name == hit.name) {
            continue;
        }
        from_tables += usize::from(!hit.content.tables.is_empty());
        if hit.content.tables.is_empty() || from_tables <= TABLE_PASSAGES {
            let text = hit.text();
            let Some(left) = room.checked_sub(text.len() + 2) else { break };
            room = left;
            shown.push(text);
        }
    }
    (!shown.is_empty()).then(|| {
        let markdown = Vec::from_iter(shown.into_iter().chain(ranking.unsearched())).join("\n\n");
        Document { format: "passages".into(), markdown, complete: true, ..Document::default() }
    })
}
