//! Parting a stream of rows into tables, with a bounded look ahead.

use std::collections::VecDeque;
use std::ops::Range;

use super::boundary::{self, Boundary};
use super::layout::Layout;
use super::origin::Origin;
use super::rows::{self, Row, cells, extent, filled};
use super::scan::Scan;

/// How many rows are seen before the first of them is judged.
pub(crate) const SAMPLE_ROWS: usize = 200;
const MAX_TABLES: usize = 100;
/// Gaps that are examined. A file may have one after every row.
const MAX_GAPS: usize = 300;

pub(crate) struct Finder<'a> {
    origin: &'a Origin,
    /// The columns to look in.
    columns: Range<usize>,
    /// The bytes of rows to keep for showing.
    room: usize,
    waiting: VecDeque<Row>,
    /// The index of the first waiting row, or else of the next.
    index: usize,
    gaps_left: usize,
    open: Option<Scan<'a>>,
    done: Vec<Scan<'a>>,
}

impl<'a> Finder<'a> {
    pub(crate) fn new(origin: &'a Origin, columns: Range<usize>, room: usize) -> Self {
        let (waiting, done) = (VecDeque::new(), Vec::new());
        Self { origin, columns, room, waiting, index: 0, gaps_left: MAX_GAPS, open: None, done }
    }

    /// Takes the next row, blank or not.
    pub(crate) fn push(&mut self, row: &[&str]) {
        if self.columns == (0..usize::MAX) {
            return self.push_own(row);
        }
        let mut own: Vec<_> = row.iter().copied().take(self.columns.end).collect();
        own.iter_mut().take(self.columns.start).for_each(|cell| *cell = "");
        // A line that is blank only in these columns is still a row to pandas.
        own.extend((own.len() == 1 && extent(row) > 0).then_some(""));
        self.push_own(&own);
    }

    fn push_own(&mut self, row: &[&str]) {
        if self.waiting.is_empty() && !self.may_start_table(row) {
            return self.pass_on(row);
        }
        self.waiting.push_back(row.iter().map(|cell| (*cell).to_owned()).collect());
        self.judge_waiting(SAMPLE_ROWS);
    }

    pub(crate) fn finish(mut self) -> Vec<Scan<'a>> {
        self.judge_waiting(1);
        self.done.extend(self.open);
        let is_beside_another = self.columns != (0..usize::MAX);
        self.done.iter_mut().for_each(|table| table.is_beside_another = is_beside_another);
        self.done
    }

    fn may_start_table(&self, row: &[impl AsRef<str>]) -> bool {
        let Some(table) = &self.open else { return extent(row) > 0 };
        table.blanks_since_data > 0
            && self.gaps_left > 0
            && self.done.len() + 1 < MAX_TABLES
            && extent(row) > 0
            && (filled(row) == 1 || cells(row).all(|(_, cell)| rows::is_label(cell)))
    }

    fn pass_on(&mut self, row: &[&str]) {
        if let Some(table) = &mut self.open {
            table.push(self.index, row);
        }
        self.index += 1;
    }

    /// Passes waiting rows on, up to one that cannot be judged without `least` rows in view.
    fn judge_waiting(&mut self, least: usize) {
        while let Some(first) = self.waiting.front() {
            if self.may_start_table(first) {
                if self.waiting.len() < least {
                    return;
                }
                self.start_table_if_new();
            }
            let row = self.waiting.pop_front().unwrap_or_default();
            self.pass_on(&row.iter().map(String::as_str).collect::<Vec<_>>());
        }
    }

    fn start_table_if_new(&mut self) {
        let rows = self.waiting.make_contiguous();
        if let Some(table) = &mut self.open {
            self.gaps_left -= 1;
            match boundary::beneath(table, rows, self.index) {
                Boundary::None => return,
                Boundary::Unsure(row) => return table.doubt_header(row),
                Boundary::Sure => table.has_rows_after = true,
            }
        }
        let layout = Layout::of(rows, self.index, self.origin);
        self.done.extend(self.open.replace(Scan::new(layout, self.origin, self.room)));
    }
}
