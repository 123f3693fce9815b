//! Ranks the passages of many files for a query.

use std::collections::HashSet;
use std::path::Path;

use sleuth_agent::text;
use sleuth_agent::text::count;
use sleuth_recall::Terms;

use super::indexed::{Content, IndexedFile, IndexedPassage};

const HITS_AT_ONCE: usize = 10;
const FOLLOWED_HITS: usize = 2;
const MENTIONS_EACH: usize = 3;
/// A shorter title is in a text by chance.
const MIN_TITLE_BYTES: usize = 8;
/// Below this share of the best score, a passage has only a common word to show.
const MIN_SHARE_OF_BEST: f32 = 0.2;

pub(super) struct Hit<'a> {
    pub(super) name: &'a str,
    pub(super) content: &'a Content,
    passage: &'a IndexedPassage,
}

impl Hit<'_> {
    pub(super) fn text(&self) -> String {
        let Self { name, content, passage } = self;
        match content.passages.len() {
            1 if content.is_whole && passage.place == "part 1" => {
                format!("[{name}, all of it]\n{}", passage.text)
            }
            _ => format!("[{name}, {}]\n{}", passage.place, passage.text),
        }
    }
}

pub(crate) struct Ranking<'a> {
    files: &'a [IndexedFile],
    /// The best first.
    pub(super) hits: Vec<Hit<'a>>,
}

impl<'a> Ranking<'a> {
    pub(crate) fn new(files: &'a [IndexedFile], query: &str) -> Self {
        let read =
            files.iter().filter_map(|file| Some((&file.name, file.content.as_deref().ok()?)));
        // An archive's members speak for it.
        let read = read.filter(|(_, content)| !content.is_archive());
        let all = read.flat_map(|(name, content)| {
            content.passages.iter().map(move |passage| Hit { name, content, passage })
        });
        let all: Vec<_> = all.collect();
        let scores =
            Terms::of(query).scores(&Vec::from_iter(all.iter().map(|it| &it.passage.terms)));
        let least = scores.iter().copied().fold(0.0, f32::max) * MIN_SHARE_OF_BEST;
        let mut hits: Vec<_> = all.into_iter().zip(scores).filter(|it| it.1 > least).collect();
        hits.sort_by(|a, b| b.1.total_cmp(&a.1));
        Self { files, hits: hits.into_iter().map(|(hit, _)| hit).collect() }
    }

    /// Moves up the start of each text that the best passages name, since a question's second step
    /// is often there, and shares no word with the question.
    pub(super) fn follow_mentions(&mut self) {
        let leading = self.hits.len().min(FOLLOWED_HITS);
        let mut mentioned = Vec::<Hit>::new();
        for hit in self.hits.iter().take(leading) {
            let text = as_words(&hit.passage.text);
            let named = self.files.iter().filter(|file| file.name != hit.name).filter_map(|file| {
                let content = file.content.as_deref().ok().filter(|it| it.tables.is_empty())?;
                let passage = content.passages.first()?;
                let stem = Path::new(&file.name).file_stem()?.to_str()?;
                let titles = [stem, text::head(passage.text.lines().next()?, 100)].map(as_words);
                let is_named =
                    |title: &String| title.len() >= MIN_TITLE_BYTES && text.contains(title);
                titles.iter().any(is_named).then_some(Hit { name: &file.name, content, passage })
            });
            mentioned.extend(named.take(MENTIONS_EACH));
        }
        self.hits.splice(leading..leading, mentioned);
        let mut seen = HashSet::new();
        self.hits.retain(|hit| seen.insert(std::ptr::from_ref(hit.passage)));
    }

    /// The results of `search`, with `page` counted from 1.
    pub(crate) fn page(&self, page: usize) -> String {
        let skipped = (page - 1).saturating_mul(HITS_AT_ONCE);
        let hits = self.hits.iter().skip(skipped).take(HITS_AT_ONCE);
        let mut shown: Vec<_> = hits.map(Hit::text).collect();
        shown.push(match self.hits.len().saturating_sub(skipped.saturating_add(HITS_AT_ONCE)) {
            _ if self.hits.is_empty() => {
                "No file holds these words. Try fewer or other words.".into()
            }
            0 => "[No more matches.]".to_owned(),
            more => {
                format!("[{more} more match. For the next, repeat this with page={}.]", page + 1)
            }
        });
        shown.extend(self.unsearched());
        shown.join("\n\n")
    }

    /// So that no match is not taken for no mention.
    pub(super) fn unsearched(&self) -> Option<String> {
        let is_searched = |it: &Content| it.is_whole || it.is_archive();
        let partial =
            self.files.iter().filter(|file| !file.content.as_deref().is_ok_and(is_searched));
        let names: Vec<_> = partial.map(|file| file.name.as_str()).collect();
        (!names.is_empty()).then(|| {
            let (files, names) =
                (count(names.len(), "file"), text::one_line(&names.join(", "), 300));
            format!(
                "[Searched only in part or not at all: {files} ({names}). Use Python or `read`.]"
            )
        })
    }
}

/// In lower case, with a space around each word, so that only whole words match.
fn as_words(text: &str) -> String {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    format!(" {} ", Vec::from_iter(words).join(" ").to_lowercase())
}
