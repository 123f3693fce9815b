//! Shows the passages of a document that best match some words.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Range;

use regex::{RegexBuilder, RegexSetBuilder};
use sleuth_agent::{Problem, text};
use sleuth_recall::Terms;

use super::LoadedDocument;
use super::passages::{Passage, passages};

/// Shown on each side of an exact match.
const AROUND_BYTES: usize = 300;
const PASSAGE_BYTES: usize = 700;
const PASSAGES_AT_ONCE: usize = 16;
/// In a longer text, only the passages that hold the most of the words are scored.
const MAX_SCORED: usize = 2_000;
/// Below this share of the best score, a passage has only a common word to show.
const MIN_SHARE_OF_BEST: f32 = 0.3;

/// Each passage's BM25 score, which allows for word endings and accents.
fn scores(passages: &[Passage], words: &str) -> Result<Vec<f32>, regex::Error> {
    let mut scored: Vec<_> = passages.iter().enumerate().collect();
    if scored.len() > MAX_SCORED {
        let starts = words.split_whitespace().map(|word| regex::escape(text::head(word, 6)));
        let starts = RegexSetBuilder::new(starts).case_insensitive(true).build()?;
        scored.sort_by_cached_key(|(_, it)| Reverse(starts.matches(it.text).iter().count()));
        scored.truncate(MAX_SCORED);
    }
    let terms: Vec<_> = scored.iter().map(|(_, passage)| passage.terms("")).collect();
    let found = Terms::of(words).scores(&Vec::from_iter(&terms));
    let found: HashMap<_, _> = scored.iter().map(|(place, _)| *place).zip(found).collect();
    Ok((0..passages.len()).map(|place| found.get(&place).copied().unwrap_or(0.0)).collect())
}

/// Each place that holds `words`, in any case and however spaced, with the text around it. A match
/// that the one before already shows is left out.
fn exact_matches(whole: &str, words: &str) -> Result<Vec<(usize, Range<usize>)>, regex::Error> {
    let pattern = words.split_whitespace().map(regex::escape).collect::<Vec<_>>().join(r"\s+");
    let mut shown_to = 0;
    let around = |hit: regex::Match| {
        (hit.end() > shown_to).then(|| {
            let start = whole.ceil_char_boundary(hit.start().saturating_sub(AROUND_BYTES));
            shown_to = whole.floor_char_boundary(hit.end() + AROUND_BYTES);
            (hit.start(), start..shown_to)
        })
    };
    let pattern = RegexBuilder::new(&pattern).case_insensitive(true).build()?;
    Ok(pattern.find_iter(whole).filter_map(around).collect())
}

impl LoadedDocument {
    /// Exact matches come first, then the other passages that share words, each kind the best first.
    pub(crate) fn find(&self, words: &str, batch: usize) -> Result<String, Problem> {
        let (markdown, file) = (&self.document.markdown, &self.saved.file);
        let too_long = |_| Problem::new("`find` is too long").hint("give a few words");
        let mut found = exact_matches(markdown, words).map_err(too_long)?;
        let passages = passages(markdown, PASSAGE_BYTES);
        let scores = scores(&passages, words).map_err(too_long)?;

        let least = scores.iter().copied().fold(0.0, f32::max) * MIN_SHARE_OF_BEST;
        let is_shown = |range: &Range<usize>| {
            let next = found.partition_point(|(at, _)| at + words.len() < range.start);
            found.get(next).is_some_and(|(at, _)| *at < range.end)
        };
        let related = passages.iter().zip(&scores);
        let related = related.filter(|(it, score)| **score > least && !is_shown(&it.range));
        let related: Vec<_> = related.map(|(it, _)| (it.range.start, it.range.clone())).collect();
        let exact = found.len();
        found.extend(related);
        let passage_at = |at: usize| passages.partition_point(|it| it.range.end <= at);
        let score_at = |at| scores.get(passage_at(at)).copied().unwrap_or(0.0);
        let (first, second) = found.split_at_mut(exact);
        for kind in [first, second] {
            kind.sort_by(|(one, _), (other, _)| score_at(*other).total_cmp(&score_at(*one)));
        }

        let (place, skipped) = (self.places(), (batch - 1).saturating_mul(PASSAGES_AT_ONCE));
        let show = |(at, range): &(usize, Range<usize>)| {
            let own = markdown.get(range.clone()).unwrap_or_default().trim();
            let context = passages.get(passage_at(*at)).map(|passage| passage.context(own));
            format!("[{}] {}…{own}…", place(*at), context.unwrap_or_default())
        };
        let mut shown: Vec<_> =
            found.iter().skip(skipped).take(PASSAGES_AT_ONCE).map(show).collect();
        shown.push(match found.len().saturating_sub(skipped.saturating_add(PASSAGES_AT_ONCE)) {
            _ if found.is_empty() => {
                format!("`{words}` is not in {file}. Try fewer or other words.")
            }
            0 => "[No more matches.]".to_owned(),
            more => format!(
                "[{more} more passages match. For the next, repeat this with part={}.]",
                batch + 1
            ),
        });
        if exact < found.len() {
            shown.insert(0, format!("[{exact} passages hold this exact phrase. Those that share its words follow, the best first.]"));
        }
        Ok(shown.join("\n\n") + self.omission())
    }
}
