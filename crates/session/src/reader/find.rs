//! Shows the places in a document where some words occur.

use std::ops::Range;

use sleuth_agent::Problem;

use super::LoadedDocument;

const AROUND_BYTES: usize = 300;
const PASSAGES_AT_ONCE: usize = 20;

/// Each match with the text around it, but for matches that the passage before already shows.
fn passages<'a>(
    whole: &'a str,
    pattern: &'a regex::Regex,
) -> impl Iterator<Item = (usize, Range<usize>)> + 'a {
    let mut shown_to = 0;
    pattern.find_iter(whole).filter_map(move |hit| {
        if hit.end() <= shown_to {
            return None;
        }
        let start = whole.ceil_char_boundary(hit.start().saturating_sub(AROUND_BYTES));
        shown_to = whole.floor_char_boundary(hit.end() + AROUND_BYTES);
        Some((hit.start(), start..shown_to))
    })
}

impl LoadedDocument {
    /// The passages that hold `words`, in any case and however they are spaced.
    pub(crate) fn find(&self, words: &str, batch: usize) -> Result<String, Problem> {
        let markdown = &self.document.markdown;
        let pattern = words.split_whitespace().map(regex::escape).collect::<Vec<_>>().join(r"\s+");
        let pattern = regex::RegexBuilder::new(&pattern).case_insensitive(true).build();
        let pattern =
            pattern.map_err(|_| Problem::new("`find` is too long").hint("give a few words"))?;
        let place = self.places();
        let mut passages =
            passages(markdown, &pattern).skip((batch - 1).saturating_mul(PASSAGES_AT_ONCE));
        let mut shown: Vec<_> = (passages.by_ref().take(PASSAGES_AT_ONCE))
            .map(|(at, around)| {
                format!("[{}] …{}…", place(at), markdown.get(around).unwrap_or_default().trim())
            })
            .collect();
        shown.push(match (shown.len(), passages.count()) {
            (0, _) if batch == 1 => {
                format!("`{words}` is not in {}. Try fewer or other words.", self.saved.file)
            }
            (_, 0) => "[No more matches.]".to_owned(),
            (_, more) => format!(
                "[{more} more passages match. For the next, repeat this with part={}.]",
                batch + 1
            ),
        });
        Ok(shown.join("\n\n") + self.omission())
    }
}
