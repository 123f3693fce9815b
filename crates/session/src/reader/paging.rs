//! Shows long text a page at a time, or the places where some words occur.

use std::ops::Range;

use sleuth_agent::{Problem, text};

use super::LoadedDocument;

const PAGE_BYTES: usize = 16_000;
const AROUND_BYTES: usize = 300;
const PASSAGES_A_PAGE: usize = 20;

/// Splits at the end of a line where there is one, and never inside a character.
fn pages(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let most = text::head(rest, PAGE_BYTES);
        let line_end =
            most.rfind('\n').filter(|end| most.len() < rest.len() && *end > PAGE_BYTES / 2);
        let page;
        (page, rest) = rest.split_at(line_end.map_or(most.len(), |end| end + 1));
        (!page.is_empty()).then_some(page)
    })
}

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
    /// Page `number`, counted from 1, with how to get whatever it leaves out.
    pub(crate) fn page(&self, number: usize) -> Result<String, Problem> {
        let (markdown, file) = (&self.document.markdown, &self.saved.file);
        let count = pages(markdown).count().max(1);
        if !(1..=count).contains(&number) {
            return Err(Problem::new(format!("{file} has no page {number}"))
                .hint(format!("ask for a page from 1 to {count}")));
        }
        let mut page = pages(markdown).nth(number - 1).unwrap_or_default().trim_end().to_owned();
        if number < count {
            page += &format!(
                "\n\n[Page {number} of {count}. For more, `read` {file} with page={} or with find.]",
                number + 1
            );
        } else if count > 1 {
            page += &format!("\n\n[Page {number} of {count}.]");
        }
        Ok(page + self.omission())
    }

    /// The start of the text within `max_bytes`, for a first request.
    pub fn opening(&self, max_bytes: usize) -> String {
        let markdown = self.document.markdown.trim_end();
        if max_bytes >= PAGE_BYTES {
            return self.page(1).unwrap_or_default();
        }
        if markdown.len() <= max_bytes {
            return markdown.to_owned() + self.omission();
        }
        let (start, whole) = (text::head(markdown, max_bytes), text::size(markdown.len() as u64));
        format!("{start}\n\n[Cut from {whole}. For the rest, `read` {}.]", self.saved.file)
    }

    fn omission(&self) -> &'static str {
        let article = !self.document.complete && self.document.format == "html";
        if article {
            "\n\n[This is the page's main content. For all of it, with its links, `read` it with whole=true.]"
        } else {
            ""
        }
    }

    /// The passages that hold `words`, in any case and however they are spaced.
    pub(crate) fn find(&self, words: &str, batch: usize) -> Result<String, Problem> {
        let markdown = &self.document.markdown;
        let pattern = words.split_whitespace().map(regex::escape).collect::<Vec<_>>().join(r"\s+");
        let pattern = regex::RegexBuilder::new(&pattern).case_insensitive(true).build();
        let pattern =
            pattern.map_err(|_| Problem::new("`find` is too long").hint("give a few words"))?;
        let page_ends: Vec<_> = pages(markdown)
            .scan(0, |end, page| {
                *end += page.len();
                Some(*end)
            })
            .collect();

        let mut passages =
            passages(markdown, &pattern).skip((batch - 1).saturating_mul(PASSAGES_A_PAGE));
        let mut shown: Vec<_> = (passages.by_ref().take(PASSAGES_A_PAGE))
            .map(|(at, around)| {
                let page = page_ends.partition_point(|end| *end <= at) + 1;
                format!("[page {page}] …{}…", markdown.get(around).unwrap_or_default().trim())
            })
            .collect();
        shown.push(match (shown.len(), passages.count()) {
            (0, _) if batch == 1 => format!(
                "`{words}` is not in its {} page(s). Try fewer or other words.",
                page_ends.len()
            ),
            (_, 0) => "[No more matches.]".to_owned(),
            (_, more) => format!(
                "[{more} more passages match. For the next, repeat this with page={}.]",
                batch + 1
            ),
        });
        Ok(shown.join("\n\n") + self.omission())
    }
}
