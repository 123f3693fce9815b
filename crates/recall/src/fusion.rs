//! Rankings, and reciprocal rank fusion of several.

use std::collections::HashMap;

/// Keeps one first place from outweighing agreement further down.
const RANK_OFFSET: f32 = 60.0;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Ranked {
    /// The example's position in the corpus.
    pub(crate) position: usize,
    pub(crate) score: f32,
}

/// Ties go by position, so that a search always gives the same order.
pub(crate) fn best_first(hits: impl Iterator<Item = Ranked>) -> Vec<Ranked> {
    let mut hits: Vec<_> = hits.collect();
    hits.sort_by(|a, b| b.score.total_cmp(&a.score).then(a.position.cmp(&b.position)));
    hits
}

pub(crate) fn fuse(rankings: &[Vec<Ranked>]) -> Vec<Ranked> {
    if let [only] = rankings {
        return only.clone();
    }
    let mut scores = HashMap::new();
    for (rank, hit) in rankings.iter().flat_map(|ranking| ranking.iter().enumerate()) {
        *scores.entry(hit.position).or_insert(0.0) += 1.0 / (RANK_OFFSET + 1.0 + rank as f32);
    }
    best_first(scores.into_iter().map(|(position, score)| Ranked { position, score }))
}
