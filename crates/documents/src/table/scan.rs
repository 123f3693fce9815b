//! One pass over a table's rows.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

use super::column::ColumnStats;
use super::layout::{Layout, extent, filled};
use crate::markdown::count;

/// More skipped rows than this would make the pandas call too long to be of use.
const MAX_SKIPPED: usize = 30;
const MAX_FOOTNOTES: usize = 10;
const MAX_ROWS_COMPARED: u64 = 100_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    Text { delimiter: u8 },
    Sheet,
}

pub(crate) struct Scan {
    pub(super) origin: Origin,
    pub(super) layout: Layout,
    /// The index of the next row, counted as pandas counts for `skiprows`.
    index: usize,
    pub(super) header: Vec<String>,
    pub(super) columns: Vec<ColumnStats>,
    pub(super) rows: u64,
    /// Rows inside the table that hold no data: only delimiters, or the header again.
    pub(super) skipped: Vec<usize>,
    /// Blank rows past those, which are dropped after loading.
    pub(super) more_blanks: u64,
    /// Blank rows since the last row of data: the first few, and how many.
    pub(super) gap: (Vec<usize>, u64),
    /// The most cells in a row, blank ones included.
    pub(super) longest: usize,
    /// Lone cells at the end so far. They are rows after all if a fuller one follows.
    pub(super) footnotes: Vec<String>,
    is_after_gap: bool,
    titles: Vec<String>,
    repeated_headers: u64,
    short_rows: u64,
    long_rows: u64,
    total_row: Option<u64>,
    hasher: RandomState,
    seen: HashSet<u64>,
}

impl Scan {
    pub(crate) fn new(layout: Layout, origin: Origin) -> Self {
        Self {
            origin,
            layout,
            index: 0,
            header: Vec::new(),
            columns: Vec::new(),
            rows: 0,
            skipped: Vec::new(),
            more_blanks: 0,
            gap: (Vec::new(), 0),
            longest: 0,
            footnotes: Vec::new(),
            is_after_gap: false,
            titles: Vec::new(),
            repeated_headers: 0,
            short_rows: 0,
            long_rows: 0,
            total_row: None,
            hasher: RandomState::new(),
            seen: HashSet::new(),
        }
    }

    /// Takes the next row, blank or not, and says whether it belongs under the header.
    pub(crate) fn push(&mut self, row: &[&str]) -> bool {
        let (index, extent) = (self.index, extent(row));
        self.index += 1;
        if index < self.layout.start {
            let cells: Vec<_> = row.iter().map(|c| c.trim()).filter(|c| !c.is_empty()).collect();
            self.titles.extend((extent > 0).then(|| cells.join(" ")));
            return false;
        }
        self.longest = self.longest.max(row.len());
        if index == self.layout.start && self.layout.has_header {
            self.header = row.iter().take(extent).map(|cell| (*cell).to_owned()).collect();
            self.columns.resize_with(extent, ColumnStats::default);
            return false;
        }
        if extent == 0 {
            self.is_after_gap = true;
            // pandas drops an empty line of text by itself.
            if self.origin == Origin::Sheet || row.len() > 1 {
                let (first, count) = &mut self.gap;
                first.extend((first.len() < MAX_SKIPPED).then_some(index));
                *count += 1;
            }
            return false;
        }
        let repeats_header = extent > 1
            && extent == self.header.len()
            && self.header.iter().zip(row).all(|(name, cell)| name == cell);
        if repeats_header && self.skip(index) {
            self.repeated_headers += 1;
            return false;
        }
        match row.first().filter(|first| extent == 1 && self.is_footnote(first, row.len())) {
            Some(note) => self.footnotes.push((*note).to_owned()),
            None => {
                for note in std::mem::take(&mut self.footnotes) {
                    self.add(&[&note], 1);
                }
                self.add(row, extent);
                self.is_after_gap = false;
            }
        }
        true
    }

    fn skip(&mut self, index: usize) -> bool {
        let has_room = self.skipped.len() < MAX_SKIPPED;
        self.skipped.extend(has_room.then_some(index));
        has_room
    }

    fn is_footnote(&self, cell: &str, cells: usize) -> bool {
        let reads_like_one = cell.starts_with(['#', '*', '`']) || cell.contains(": ");
        let is_bare = cells == 1 && cell.contains(' ') && self.origin != Origin::Sheet;
        self.layout.width > 1
            && self.footnotes.len() < MAX_FOOTNOTES
            && (self.is_after_gap || reads_like_one || is_bare)
            && !super::is_typed(cell)
    }

    fn add(&mut self, row: &[&str], extent: usize) {
        self.rows += 1;
        if self.gap.1 > 0 {
            let (first, count) = std::mem::take(&mut self.gap);
            self.more_blanks +=
                count - first.into_iter().filter(|row| self.skip(*row)).count() as u64;
        }
        if extent > self.columns.len() {
            self.columns.resize_with(extent, ColumnStats::default);
        }
        self.columns.iter_mut().zip(row).for_each(|(stats, cell)| stats.add(cell));
        let width = if self.layout.has_header { self.header.len() } else { self.layout.width };
        self.short_rows += u64::from(row.len() < width);
        self.long_rows += u64::from(extent > width);
        let label = row.iter().map(|cell| cell.trim_ascii()).find(|cell| !cell.is_empty());
        let is_total = |label: &str| {
            let words = ["total", "totals", "grand total", "subtotal", "sum"];
            words.iter().any(|word| label.trim_end_matches(':').eq_ignore_ascii_case(word))
        };
        if label.is_some_and(is_total) && filled(row) > 1 {
            self.total_row = Some(self.rows);
        }
        if self.rows <= MAX_ROWS_COMPARED {
            self.seen.insert(self.hasher.hash_one(row));
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.columns.is_empty()
    }

    pub(super) fn notes(&self) -> Vec<String> {
        let is_text = self.origin != Origin::Sheet;
        let duplicates = self.rows - self.seen.len() as u64;
        let rows = |number: u64, what: &str| {
            (number > 0).then(|| format!("{} {what}", count(number, "row")))
        };
        let notes = [
            (is_text && !self.titles.is_empty())
                .then(|| format!("Above the table: {}", self.titles.join(" / "))),
            (!self.layout.has_header).then(|| "No header: the first row looks like data".into()),
            rows(if is_text { self.short_rows } else { 0 }, "with too few cells, padded"),
            rows(self.long_rows, "with more cells than the header, kept in extra columns"),
            rows(self.repeated_headers, "repeating the header, skipped"),
            rows(self.footnotes.len() as u64, "of notes at the end, not loaded"),
            rows(duplicates, "the same as an earlier one, kept")
                .filter(|_| self.rows <= MAX_ROWS_COMPARED && self.columns.len() > 1),
            (self.total_row).map(|row| {
                format!("Data row {row} looks like a total, and is loaded with the rest")
            }),
        ];
        notes.into_iter().flatten().collect()
    }
}
