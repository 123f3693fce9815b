//! Keyword search over passages. Each keeps its own terms, so an index is made and cached file by file.

use std::sync::LazyLock;

use bm25::{DefaultTokenizer, Language, TokenEmbedder, Tokenizer};
use serde::{Deserialize, Serialize};

/// BM25's usual `k1` and `b`.
const SATURATION: f32 = 1.2;
const LENGTH_WEIGHT: f32 = 0.75;

static TOKENIZER: LazyLock<DefaultTokenizer> =
    LazyLock::new(|| DefaultTokenizer::new(Language::English));

/// The hashes of a text's words, without their endings and accents, sorted.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Terms(Vec<u32>);

impl Terms {
    pub fn of(text: &str) -> Self {
        let words = TOKENIZER.tokenize(&text.replace('_', " "));
        let mut terms: Vec<_> = words.iter().map(|word| u32::embed(word)).collect();
        terms.sort_unstable();
        Self(terms)
    }

    /// The BM25 score of each passage for these terms, in order.
    pub fn scores(&self, passages: &[&Self]) -> Vec<f32> {
        let total = passages.len() as f32;
        let mean_length = passages.iter().map(|it| it.0.len()).sum::<usize>() as f32 / total;
        let mut scores = vec![0.0; passages.len()];
        for term in self.0.chunk_by(u32::eq).filter_map(<[u32]>::first) {
            let counts: Vec<_> = passages.iter().map(|passage| passage.count(*term)).collect();
            let holding = counts.iter().filter(|count| **count > 0).count() as f32;
            let rarity = (1.0 + (total - holding + 0.5) / (holding + 0.5)).ln();
            let each = scores.iter_mut().zip(passages).zip(counts);
            for ((score, passage), count) in each.filter(|(_, count)| *count > 0) {
                let (count, length) = (count as f32, passage.0.len() as f32 / mean_length);
                let damping = SATURATION * (1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * length);
                *score += rarity * count * (SATURATION + 1.0) / (count + damping);
            }
        }
        scores
    }

    fn count(&self, term: u32) -> usize {
        self.0.partition_point(|it| *it <= term) - self.0.partition_point(|it| *it < term)
    }
}
