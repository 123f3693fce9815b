//! Shows long text a part at a time. A page is always the document's own, as in a PDF or slides.

use sleuth_agent::{Problem, text};

use super::LoadedDocument;

const PART_BYTES: usize = 16_000;

fn parts(text: &str) -> impl Iterator<Item = &str> {
    split(text, PART_BYTES)
}

/// Splits at the end of a line where there is one, else at a space, and never inside a character.
pub(super) fn split(mut rest: &str, max_bytes: usize) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let most = text::head(rest, max_bytes);
        let last = |c| most.rfind(c).filter(|end| most.len() < rest.len() && *end > max_bytes / 2);
        let gap = last('\n').or_else(|| last(' '));
        let part;
        (part, rest) = rest.split_at(gap.map_or(most.len(), |end| end + 1));
        (!part.is_empty()).then_some(part)
    })
}

impl LoadedDocument {
    /// Where the heading of each page or slide starts and ends, in order. Empty where there are none.
    fn page_headings(&self) -> Vec<(usize, usize)> {
        let heading = match self.document.format.as_str() {
            "pdf" | "image" => "## Page",
            _ => "## Slide",
        };
        let (mut headings, mut at) = (Vec::new(), 0);
        let mut next = format!("{heading} 1");
        for line in self.own_text().split_inclusive('\n') {
            if line
                .strip_prefix(&next)
                .is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()))
            {
                headings.push((at, at + next.len()));
                next = format!("{heading} {}", headings.len() + 1);
            }
            at += line.len();
        }
        headings
    }

    /// All the text, without the headings of pages. What is on no page has no number.
    pub fn own_pages(&self) -> Vec<(Option<u32>, &str)> {
        let (markdown, mut pages, mut start) = (&self.document.markdown, Vec::new(), 0);
        let ends = self.page_headings().into_iter().chain([(markdown.len(), 0)]);
        for ((end, next), number) in ends.zip(0..) {
            pages.push((
                Some(number).filter(|number| *number > 0),
                markdown.get(start..end).unwrap_or_default(),
            ));
            start = next;
        }
        pages
    }

    pub(crate) fn page_starts(&self) -> Vec<usize> {
        self.page_headings().into_iter().map(|(start, _)| start).collect()
    }

    /// Names the place of each offset in the text, as `read` takes it: `page 25`, or else `part 3`.
    pub(crate) fn places(&self) -> impl Fn(usize) -> String {
        let pages = self.page_starts();
        let parts = parts(&self.document.markdown)
            .scan(0, |at, part| Some(std::mem::replace(at, *at + part.len())));
        let (word, starts) =
            if pages.is_empty() { ("part", parts.collect()) } else { ("page", pages) };
        move |offset| format!("{word} {}", starts.partition_point(|start| *start <= offset).max(1))
    }

    /// The text from page `number` on, as far as fits. Without pages, it is the part of that number.
    pub(crate) fn page(&self, number: usize) -> Result<String, Problem> {
        let (headings, markdown, file) =
            (self.page_headings(), &self.document.markdown, &self.saved.file);
        if headings.is_empty() || number == 1 {
            return self.part(number);
        }
        let count = headings.len();
        let (start, _) = headings.get(number - 1).ok_or_else(|| {
            Problem::new(format!("{file} has no page {number}"))
                .hint(format!("ask for a page from 1 to {count}"))
        })?;
        let most = parts(markdown.split_at(*start).1).next().unwrap_or_default();
        Ok(self.with_way_on(*start, start + most.len()))
    }

    /// Part `number`, counted from 1, with how to get whatever it leaves out.
    pub(crate) fn part(&self, number: usize) -> Result<String, Problem> {
        let lengths: Vec<_> = parts(&self.document.markdown).map(str::len).collect();
        let (count, file) = (lengths.len().max(1), &self.saved.file);
        if !(1..=count).contains(&number) {
            return Err(Problem::new(format!("{file} has no part {number}"))
                .hint(format!("ask for a part from 1 to {count}")));
        }
        let start = lengths.iter().take(number - 1).sum();
        Ok(self.with_way_on(start, start + lengths.get(number - 1).unwrap_or(&0)))
    }

    /// The text between two offsets, and the call that reads on from there.
    fn with_way_on(&self, start: usize, end: usize) -> String {
        let (markdown, file, headings) =
            (&self.document.markdown, &self.saved.file, self.page_headings());
        let shown = |end| markdown.get(start..end).unwrap_or_default().trim_end();
        let ends: Vec<_> = parts(markdown)
            .scan(0, |at, part| {
                *at += part.len();
                Some(*at)
            })
            .collect();
        let (part, count) = (ends.partition_point(|at| *at <= end), ends.len());
        let page = |offset| headings.partition_point(|(start, _)| *start <= offset).max(1);
        let more =
            |argument: String| format!("For more, `read` {file} with {argument} or with find.");
        let text = match headings.get(page(end) - 1) {
            _ if start == 0 && end == markdown.len() => shown(end).to_owned(),
            None if end == markdown.len() => {
                format!("{}\n\n[Part {count} of {count}.]", shown(end))
            }
            None => format!(
                "{}\n\n[Part {part} of {count}. {}]",
                shown(end),
                more(format!("part={}", part + 1))
            ),
            Some(_) if end == markdown.len() => {
                format!("{}\n\n[That was the last page, {}.]", shown(end), headings.len())
            }
            // One page that is longer than a part goes on by parts.
            Some(_) => {
                let argument = if page(end) > page(start) {
                    format!("page={}", page(end))
                } else {
                    format!("part={}", part + 1)
                };
                format!(
                    "{}\n\n[Stopped in page {} of {}. {}]",
                    shown(end),
                    page(end),
                    headings.len(),
                    more(argument)
                )
            }
        };
        text + self.omission()
    }

    /// The start of the text within `max_bytes`, for a first request.
    pub fn opening(&self, max_bytes: usize) -> String {
        let markdown = self.document.markdown.trim_end();
        // A query may need any table, and the preview of a database has a limit of its own.
        let is_database =
            ["postgresql", "sqlite", "duckdb"].contains(&self.document.format.as_str());
        if max_bytes >= PART_BYTES && (!is_database || self.document.complete) {
            return self.part(1).unwrap_or_default();
        }
        if markdown.len() <= max_bytes {
            return markdown.to_owned() + self.omission();
        }
        let (start, whole) = (text::head(markdown, max_bytes), text::size(markdown.len() as u64));
        format!("{start}\n\n[Cut from {whole}. For the rest, `read` {}.]", self.saved.file)
    }

    pub(super) fn omission(&self) -> &'static str {
        let article = !self.document.complete && self.document.format == "html";
        if article {
            "\n\n[This is the page's main content. For all of it, with its links, `read` it with whole=true.]"
        } else {
            ""
        }
    }
}
