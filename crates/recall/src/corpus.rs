//! The examples in memory, with what keyword search and the leak filter need to know of them.

use std::collections::{HashMap, HashSet};

use bm25::{DefaultTokenizer, Language, SearchEngine, SearchEngineBuilder};

use crate::dedup::Fingerprint;
use crate::fusion::{Ranked, best_first};
use crate::store::Row;

pub(crate) struct Corpus {
    rows: Vec<Row>,
    positions: HashMap<String, usize>,
    fingerprints: Vec<Fingerprint>,
    tokenizer: DefaultTokenizer,
    keywords: SearchEngine<u32>,
}

impl Corpus {
    pub(crate) fn new(mut rows: Vec<Row>) -> Self {
        // A table that another program filled twice has every id twice.
        rows.sort_by(|a, b| a.example.id.cmp(&b.example.id));
        rows.dedup_by(|a, b| a.example.id == b.example.id);
        let tokenizer = DefaultTokenizer::new(Language::English);
        let questions = || rows.iter().map(|row| row.example.question.as_str());
        Self {
            positions: rows.iter().map(|row| row.example.id.clone()).zip(0..).collect(),
            fingerprints: questions().map(|text| Fingerprint::of(text, &tokenizer)).collect(),
            keywords: SearchEngineBuilder::<u32>::with_corpus(Language::English, questions())
                .build(),
            tokenizer,
            rows,
        }
    }

    pub(crate) fn rows(&self) -> &[Row] {
        &self.rows
    }

    pub(crate) fn position_of(&self, id: &str) -> Option<usize> {
        self.positions.get(id).copied()
    }

    /// Every example that shares a word with `text`, by BM25.
    pub(crate) fn by_keywords(&self, text: &str) -> Vec<Ranked> {
        let found = self.keywords.search(text, None).into_iter();
        best_first(found.map(|hit| Ranked { position: hit.document.id as usize, score: hit.score }))
    }

    /// The task's own example, and all that are worded like it or like the task.
    pub(crate) fn duplicates_of(&self, text: &str, id: Option<&str>) -> HashSet<usize> {
        let asked = Fingerprint::of(text, &self.tokenizer);
        let own = id.and_then(|id| self.fingerprints.get(self.position_of(id)?));
        let is_duplicate = |other: &Fingerprint| {
            asked.is_duplicate_of(other) || own.is_some_and(|w| w.is_duplicate_of(other))
        };
        (self.fingerprints.iter().zip(0..))
            .filter(|(w, _)| is_duplicate(w))
            .map(|(_, at)| at)
            .collect()
    }
}
