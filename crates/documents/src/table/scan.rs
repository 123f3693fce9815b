//! One pass over a table's rows.

use std::collections::HashSet;
use std::hash::BuildHasher;
use std::ops::Range;
use std::rc::Rc;

use foldhash::quality::RandomState;
use sleuth_agent::text::count;

use super::cell::is_typed;
use super::column::ColumnStats;
use super::excerpt::Excerpt;
use super::layout::Layout;
use super::origin::{Lines, Origin};
use super::repairs::Repairs;
use super::rows::{self, Row, cells, extent, filled};
use super::totals::Totals;

/// More skipped rows than this would make the pandas call too long to be of use.
const MAX_SKIPPED: usize = 30;
const MAX_FOOTNOTES: usize = 30;
const MAX_ROWS_COMPARED: u64 = 100_000;

pub(crate) struct Scan<'a> {
    pub(super) origin: &'a Origin,
    pub(super) layout: Layout,
    /// From the file's first column.
    pub(super) columns: Vec<ColumnStats>,
    pub(super) rows: u64,
    pub(super) repairs: Repairs,
    pub(super) totals: Totals,
    pub(crate) excerpt: Excerpt,
    /// Rows inside the table that hold no data: only delimiters, or the header again.
    pub(super) skipped: Vec<usize>,
    /// Blank rows past those, which are dropped after loading.
    pub(super) more_blanks: u64,
    /// The most cells in a row, blank ones included.
    pub(super) longest: usize,
    pub(crate) lines: Rc<Lines>,
    pub(super) has_rows_after: bool,
    pub(super) is_beside_another: bool,
    pub(super) blanks_since_data: usize,
    /// How often data has followed a blank row.
    pub(super) gaps: usize,
    pub(super) repeated_headers: u64,
    /// The index after the last row of data.
    end: usize,
    /// Of the blank rows since then, those that pandas would load: the first few, and how many.
    gap: (Vec<usize>, u64),
    /// What reads like notes at the end so far. They are rows after all if data follows.
    footnotes: Vec<(usize, Row)>,
    titles: Vec<Row>,
    header_rows: Vec<Row>,
    possible_header: Option<usize>,
    short_rows: u64,
    long_rows: u64,
    hasher: RandomState,
    seen: HashSet<u64, RandomState>,
}

impl<'a> Scan<'a> {
    pub(super) fn new(layout: Layout, origin: &'a Origin, room: usize) -> Self {
        Self {
            origin,
            columns: vec![ColumnStats::default(); layout.names.len()],
            rows: 0,
            repairs: Repairs::new(origin, layout.header.end),
            totals: Totals::default(),
            excerpt: Excerpt::new(room, layout.columns.len()),
            skipped: Vec::new(),
            more_blanks: 0,
            longest: 0,
            lines: Rc::default(),
            has_rows_after: false,
            is_beside_another: false,
            blanks_since_data: 0,
            gaps: 0,
            repeated_headers: 0,
            end: layout.header.end,
            gap: (Vec::new(), 0),
            footnotes: Vec::new(),
            titles: Vec::new(),
            header_rows: Vec::new(),
            possible_header: None,
            short_rows: 0,
            long_rows: 0,
            hasher: RandomState::default(),
            seen: HashSet::default(),
            layout,
        }
    }

    /// Takes the next row, blank or not. `index` counts rows as pandas does for `skiprows`.
    pub(super) fn push(&mut self, index: usize, row: &[&str]) {
        let extent = extent(row);
        let owned = || row.iter().take(extent).map(|cell| (*cell).to_owned()).collect();
        if index < self.layout.header.start {
            return self.titles.extend((extent > 0).then(owned));
        }
        self.longest = self.longest.max(row.len());
        if index < self.layout.header.end {
            return self.header_rows.push(owned());
        }
        if extent == 0 {
            self.blanks_since_data += 1;
            // pandas drops an empty line of text by itself.
            if self.origin.is_sheet() || row.len() > 1 {
                let (first, count) = &mut self.gap;
                first.extend((first.len() < MAX_SKIPPED).then_some(index));
                *count += 1;
            }
            return;
        }
        let is_same =
            |header: &Row| header.len() == extent && header.iter().zip(row).all(|(a, b)| a == b);
        // pandas cannot always skip such a row.
        let may_be_unskippable = !self.origin.is_sheet()
            && matches!(row, ["", second, ..] if second.contains([',', ';', '\n', '"']));
        if extent > 1
            && !may_be_unskippable
            && self.header_rows.iter().any(is_same)
            && self.skip(index)
        {
            self.repeated_headers += 1;
        } else if self.is_footnote(row, extent) {
            self.excerpt.push(&cells(row).map(|(_, cell)| cell).collect::<Vec<_>>());
            self.footnotes.push((index, row.iter().map(|cell| (*cell).to_owned()).collect()));
        } else {
            while !self.footnotes.is_empty() {
                let (index, note) = self.footnotes.remove(0);
                self.add(
                    index,
                    &note.iter().map(String::as_str).collect::<Vec<_>>(),
                    rows::extent(&note),
                );
            }
            self.excerpt.push(row.get(self.layout.columns.start..).unwrap_or_default());
            self.add(index, row, extent);
        }
    }

    /// Notes a row that is loaded as data, though it may head another table.
    pub(super) fn doubt_header(&mut self, index: usize) {
        self.possible_header.get_or_insert(index);
    }

    fn skip(&mut self, index: usize) -> bool {
        let has_room = self.skipped.len() < MAX_SKIPPED;
        self.skipped.extend(has_room.then_some(index));
        has_room
    }

    fn is_footnote(&self, row: &[&str], extent: usize) -> bool {
        let columns = &self.layout.columns;
        let is_apart = self.blanks_since_data > 0 || !self.footnotes.is_empty();
        let is_ordinary = extent == columns.end
            && !is_apart
            && !matches!(row, [_, second, ..] if second.starts_with(' '));
        if is_ordinary || columns.len() < 2 || self.footnotes.len() == MAX_FOOTNOTES {
            return false;
        }
        let Some((column, text)) = cells(row).next().filter(|(_, text)| !is_typed(text)) else {
            return false;
        };
        let has_mark = text.starts_with(['#', '*', '`', '^', '†', '(', '[', '¹', '²', '³'])
            || rows::is_remark(row);
        if filled(row) > 1 {
            // A sentence that delimiters cut up, or a label and its words.
            let is_words = |cell: &&str| cell.starts_with(' ') || !is_typed(cell);
            let is_sentence =
                row.iter().take(extent).skip(column + 1).all(|cell| cell.starts_with(' '));
            let words = row.iter().flat_map(|cell| cell.split_whitespace()).count();
            return (has_mark || is_sentence && (is_apart || words > 5))
                && row.iter().all(is_words)
                && (is_sentence || is_apart && filled(row) < columns.len() || text.ends_with(':'));
        }
        let is_bare = row.len() == 1 && text.contains(' ') && !self.origin.is_sheet();
        let is_sentence = text.split(' ').count() > 4
            || text.contains(' ') && text.ends_with('.') && text.len() > 10;
        let is_among_values =
            self.columns.get(column).and_then(ColumnStats::is_typed) == Some(true);
        column <= columns.start
            && (is_apart || has_mark || is_bare || is_sentence || is_among_values)
    }

    fn add(&mut self, index: usize, row: &[&str], extent: usize) {
        if self.gap.1 > 0 {
            let (first, count) = std::mem::take(&mut self.gap);
            self.more_blanks +=
                count - first.into_iter().filter(|row| self.skip(*row)).count() as u64;
        }
        let follows_gap = std::mem::take(&mut self.blanks_since_data) > 0;
        self.gaps += usize::from(follows_gap);
        if extent > self.columns.len() {
            self.columns.resize_with(extent, ColumnStats::default);
        }
        let repaired =
            self.repairs.apply(self.origin, (index, self.rows), row, self.layout.columns.start);
        let repaired: Option<Vec<_>> =
            repaired.as_ref().map(|row| row.iter().map(String::as_str).collect());
        let row = repaired.as_deref().unwrap_or(row);
        for (stats, cell) in self.columns.iter_mut().zip(row) {
            stats.add(cell, self.rows);
        }
        self.totals.push(row, follows_gap, || self.origin.bold_rows.contains(&index));
        (self.rows, self.end) = (self.rows + 1, index + 1);
        let width = if self.layout.header.is_empty() {
            self.layout.columns.end
        } else {
            self.layout.names.len()
        };
        self.short_rows += u64::from(row.len() < width);
        self.long_rows += u64::from(extent > width);
        if self.rows <= MAX_ROWS_COMPARED {
            self.seen.insert(self.hasher.hash_one(row));
        }
    }

    /// Whether the call must stop before the file does.
    pub(super) fn ends_early(&self) -> bool {
        !self.lines.are_partial
            && (self.has_rows_after || self.gap.1 > 0 || !self.footnotes.is_empty())
    }

    /// The indexes of its rows, from the header on, and of its columns.
    pub(crate) fn area(&self) -> (Range<usize>, Range<usize>) {
        let is_unused = |stats: &&ColumnStats| stats.values == 0 && stats.marks.is_empty();
        let first =
            self.columns.iter().take(self.layout.columns.start).take_while(is_unused).count();
        (self.layout.header.start..self.end, first..self.columns.len())
    }

    pub(crate) fn cells(&self) -> u64 {
        self.rows * self.columns.len() as u64
    }

    pub(super) fn notes(&self) -> Vec<String> {
        let (is_text, header) = (!self.origin.is_sheet(), &self.layout.header);
        let duplicates = self.rows - self.seen.len() as u64;
        let rows = |number: u64, what: &str| {
            (number > 0).then(|| format!("{} {what}", count(number, "row")))
        };
        let line = |row: &Row| cells(row).map(|(_, cell)| cell).collect::<Vec<_>>().join(" ");
        let titles: Vec<_> = self.titles.iter().map(line).collect();
        let wide_titles =
            self.titles.iter().filter(|row| filled(row) > 1 && !rows::is_remark(row)).count()
                as u64;
        let notes = [
            self.lines.are_partial.then(|| "Time ran out before the last row: the call reads all, but what follows may not hold for the rest".into()),
            (is_text && !titles.is_empty()).then(|| format!("Above the table: {}", titles.join(" / "))),
            rows(wide_titles, "above the header, not loaded, may be another table").filter(|_| wide_titles > 1),
            header.is_empty().then(|| "No header: the first row looks like data".into()),
            (header.len() > 1).then(|| format!("The header's {} rows are joined into one name for each column", header.len())),
            self.layout.has_row_names.then(|| {
                "The header is one cell short, so the first column is taken to hold row names".into()
            }),
            self.layout.starts_with_words.then(|| {
                "AMBIGUOUS: the first row of data has words where others have values, so it may be a header".into()
            }),
            self.possible_header.map(|index| {
                format!("AMBIGUOUS: row {} follows a blank one and may head another table, but all is loaded as one", index + 1)
            }),
            rows(if is_text { self.short_rows } else { 0 }, "with too few cells, padded"),
            rows(self.long_rows, "with more cells than the header, kept in extra columns"),
            rows(self.repeated_headers, "repeating the header, skipped"),
            rows(self.footnotes.len() as u64, "of notes at the end, not loaded"),
            rows(duplicates, "the same as an earlier one, kept")
                .filter(|_| self.rows <= MAX_ROWS_COMPARED && self.area().1.len() > 1),
        ];
        notes.into_iter().flatten().collect()
    }
}
