//! The short prompt for small models: the text that bears on the question, then each table's columns.

use std::collections::BTreeSet;

use sleuth_agent::text;
use sleuth_documents::python_literal;

use crate::LoadedDocument;

/// For one file, and for all. On two cores the embedded model reads about 150 bytes a second.
const TEXT_BYTES: usize = 1_500;
const ALL_TEXT_BYTES: usize = 4_500;
const CATALOGUE_BYTES: usize = 500;

pub(super) fn text(files: &[&LoadedDocument], tables: &[String], question: &str) -> String {
    let texts: Vec<_> = files.iter().filter(|file| file.document.tables.is_empty()).collect();
    let (asked, room) = (words(question), TEXT_BYTES.min(ALL_TEXT_BYTES / texts.len().max(1)));
    let texts = texts.into_iter().map(|LoadedDocument { saved, document, .. }| {
        let room = if document.format == "catalogue" { CATALOGUE_BYTES } else { room };
        let shown = excerpt(document.markdown.trim(), &asked, room);
        format!("File {}:\n{shown}", python_literal(&saved.file))
    });

    let question = format!("Question: {}", question.trim());
    Vec::from_iter(texts.chain(tables.to_vec()).chain([question])).join("\n")
}

/// The sentences that share most words with the question, in their own order.
fn excerpt(whole: &str, asked: &BTreeSet<String>, mut room: usize) -> String {
    let sentences = whole.split_inclusive('\n').flat_map(|line| line.split_inclusive(". "));
    let mut ranked: Vec<_> = sentences.enumerate().collect();
    ranked.sort_by_cached_key(|(_, sentence)| std::cmp::Reverse(shared_words(sentence, asked)));
    let best = ranked.first().map_or("", |(_, sentence)| sentence);
    if whole.len() <= room || best.len() > room || shared_words(best, asked) == 0 {
        return text::clip(whole, room);
    }
    ranked.retain(|(_, sentence)| {
        room.checked_sub(sentence.len()).inspect(|left| room = *left).is_some()
    });
    ranked.sort_unstable();
    let kept: String = ranked.into_iter().map(|(_, sentence)| sentence).collect();
    format!("{}\n[The file holds more.]", kept.trim())
}

pub(super) fn shared_words(text: &str, asked: &BTreeSet<String>) -> usize {
    words(text).intersection(asked).count()
}

/// A short word is shared by chance.
pub(super) fn words(text: &str) -> BTreeSet<String> {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() > 3);
    words.map(|word| word.to_lowercase().trim_end_matches('s').to_owned()).collect()
}
