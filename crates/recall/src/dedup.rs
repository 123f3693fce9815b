//! Whether two texts are the same question. In doubt they are: that costs only an example.

use std::collections::HashSet;
use std::hash::Hash;

use bm25::{DefaultTokenizer, Tokenizer};

/// Of the shorter text's words, the share that the longer one must have too.
const SHARED_WORDS: f32 = 0.8;
/// Fewer words than this turn up inside a longer text by chance.
const MIN_WORDS: usize = 3;
/// Of both texts' runs of three letters, the share that they must have in common.
const SHARED_LETTERS: f32 = 0.85;

pub(crate) struct Fingerprint {
    /// Stems without stop words. They see through a new order, a preamble or light rewording.
    words: HashSet<String>,
    /// These see through typing errors and other spacing.
    letters: HashSet<[char; 3]>,
}

impl Fingerprint {
    pub(crate) fn of(text: &str, tokenizer: &DefaultTokenizer) -> Self {
        let bare = text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase);
        let padded: Vec<char> = "  ".chars().chain(bare).chain([' ']).collect();
        Self {
            words: tokenizer.tokenize(text).into_iter().collect(),
            letters: padded.array_windows().copied().collect(),
        }
    }

    /// True of any text and itself.
    pub(crate) fn is_duplicate_of(&self, other: &Self) -> bool {
        let fewest = self.words.len().min(other.words.len());
        let by_words = if fewest < MIN_WORDS {
            fewest > 0 && self.words == other.words
        } else {
            shared(&self.words, &other.words) >= SHARED_WORDS * fewest as f32
        };
        let mean = (self.letters.len() + other.letters.len()) as f32 / 2.0;
        by_words || shared(&self.letters, &other.letters) >= SHARED_LETTERS * mean
    }
}

fn shared<T: Eq + Hash>(a: &HashSet<T>, b: &HashSet<T>) -> f32 {
    a.intersection(b).count() as f32
}
