//! A table as Markdown: every row, or its first and last rows when there is no room for all.

use std::collections::VecDeque;

use sleuth_agent::text::count;
use sleuth_agent::text::one_line;

use crate::markdown;

const FIRST_ROWS: usize = 5;
const CELL_CHARS: usize = 60;

pub(crate) struct Excerpt {
    /// Every row so far, until they outgrow `room`.
    all: Option<String>,
    room: usize,
    first: Vec<Vec<String>>,
    last: VecDeque<Vec<String>>,
    rows: usize,
    width: usize,
}

impl Excerpt {
    pub(crate) const LAST_ROWS: usize = 2;

    /// Short rows are padded to `width`.
    pub(crate) fn new(room: usize, width: usize) -> Self {
        let all = Some(String::new());
        Self { all, room, first: Vec::new(), last: VecDeque::new(), rows: 0, width }
    }

    pub(crate) fn push(&mut self, row: &[impl AsRef<str>]) {
        let row = row.get(..super::rows::extent(row)).unwrap_or(row);
        self.rows += 1;
        if let Some(all) = &mut self.all {
            markdown::push_row(all, row, self.width);
        }
        self.all.take_if(|all| all.len() > self.room);
        // The oldest row's strings are reused, so that a long file costs no allocations.
        let is_full = self.last.len() == Self::LAST_ROWS;
        let mut kept = is_full.then(|| self.last.pop_front()).flatten().unwrap_or_default();
        kept.resize_with(row.len(), String::new);
        kept.iter_mut().zip(row).for_each(|(kept, cell)| cell.as_ref().clone_into(kept));
        if self.first.len() < FIRST_ROWS {
            self.first.push(kept)
        } else {
            self.last.push_back(kept)
        }
    }

    /// Whether more rows would add nothing but the last ones. If so, all `total` are counted.
    pub(crate) fn skip_to_end(&mut self, total: u64) -> bool {
        let has_enough = self.all.is_none() && self.first.len() == FIRST_ROWS;
        if has_enough {
            self.rows = self.rows.max(usize::try_from(total).unwrap_or(usize::MAX));
            self.last.clear();
        }
        has_enough
    }

    /// Every row under `header`, if they take no more than `bytes`.
    pub(super) fn whole(&self, header: &[String], bytes: usize) -> Option<String> {
        let head = markdown::table(&[header.to_vec()]);
        let all = self.all.as_ref().filter(|all| head.len() + all.len() <= bytes)?;
        Some(head + all)
    }

    /// The first and last rows, with as many columns as fit in `bytes`.
    pub(super) fn ends(&self, header: &[String], bytes: usize) -> String {
        let rows =
            || std::iter::once(header).chain(self.first.iter().chain(&self.last).map(|r| &**r));
        let cell = |row: &[String], column: usize| {
            row.get(column).map(|cell| one_line(cell, CELL_CHARS)).unwrap_or_default()
        };
        let mut used = 0;
        let fits = |column: &usize| {
            used += rows().map(|row| cell(row, *column).len() + 3).sum::<usize>();
            *column == 0 || used <= bytes
        };
        let width = (0..header.len()).take_while(fits).count();
        let mut table: Vec<Vec<_>> =
            rows().map(|row| (0..width).map(|column| cell(row, column)).collect()).collect();
        if let hidden @ 1.. = self.rows - self.first.len() - self.last.len() {
            table.insert(1 + self.first.len(), vec![format!("… {}", count(hidden, "more row"))]);
        }
        let mut out = markdown::table(&table);
        if width < header.len() {
            out += &format!("[{} not shown]\n", count(header.len() - width, "more column"));
        }
        out
    }
}
