//! Cuts Markdown into passages that can be ranked, and understood alone.

use std::ops::Range;

use sleuth_agent::text;
use sleuth_recall::Terms;

use super::paging::split;

const CONTEXT_BYTES: usize = 300;

pub(crate) struct Passage<'a> {
    pub(crate) range: Range<usize>,
    pub(crate) text: &'a str,
    /// The last heading before it.
    heading: &'a str,
    /// The first row of the table in which it starts.
    header_row: Option<&'a str>,
}

pub(crate) fn passages(whole: &str, max_bytes: usize) -> Vec<Passage<'_>> {
    let (mut start, mut heading, mut header_row) = (0, "", None);
    let passage = |text| {
        let range = start..start + str::len(text);
        start = range.end;
        let passage = Passage { range, text, heading, header_row };
        for line in text.lines() {
            if line.starts_with('#') {
                heading = text::head(line, CONTEXT_BYTES);
            }
            let row = text::head(line, CONTEXT_BYTES);
            header_row = line.starts_with('|').then(|| header_row.unwrap_or(row));
        }
        passage
    };
    split(whole, max_bytes).map(passage).collect()
}

impl Passage<'_> {
    /// The words of its heading and of `title` count as its own.
    pub(crate) fn terms(&self, title: &str) -> Terms {
        Terms::of(&[title, self.heading, self.text].join("\n"))
    }

    /// The heading and the header row, as lines, where `shown` lacks them.
    pub(crate) fn context(&self, shown: &str) -> String {
        let lines = [Some(self.heading), self.header_row].into_iter().flatten();
        lines.filter(|line| !shown.contains(line)).map(|line| format!("{line}\n")).collect()
    }
}
