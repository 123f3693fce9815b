//! One sheet: its tables, each with its part of the grid, and its annotations.

use std::borrow::Cow;

use calamine::{Data, Range};

use super::annotations::{Annotations, Position, span};
use super::grid::{self, Grid};
use crate::Document;
use crate::table::{self, Finder, Origin, SAMPLE_ROWS, Summary};

pub(super) struct Sheet {
    title: String,
    annotations: Annotations,
    tables: Vec<SheetTable>,
}

struct SheetTable {
    /// Such as `A1:C4`.
    address: String,
    summary: Summary,
    /// With the titles above it, and for the last one the notes below.
    grid: Grid,
}

/// `call` opens the pandas call. Rows are kept as long as they fit in `room`.
fn tables(
    call: &str,
    values: &Range<Data>,
    annotations: &Annotations,
    room: usize,
) -> Vec<SheetTable> {
    let Some(((top, left), (bottom, right))) = values.start().zip(values.end()) else {
        return Vec::new();
    };
    let index = |(row, column): Position| (row as usize, column as usize);
    let mut origin = Origin {
        merged: annotations
            .merged
            .iter()
            .map(|(first, last)| (index(*first), index(*last)))
            .collect(),
        bold_rows: annotations.bold_rows.clone(),
        corrected: annotations.raised.keys().copied().map(index).collect(),
        ..Origin::default()
    };
    let mut is_used = vec![false; right as usize + 1];
    for (_, column, value) in values.used_cells() {
        is_used.get_mut(left as usize + column).into_iter().for_each(|is_used| *is_used = true);
        origin.has_fractions |= matches!(value, Data::Float(number) if number.fract() != 0.0);
    }
    let rows = || {
        values
            .rows()
            .zip(top..)
            .map(|(row, index)| grid::as_loaded(row, (index, left), annotations))
    };
    let owned = |row: Vec<Cow<str>>| row.into_iter().map(Cow::into_owned).collect();
    let sample: Vec<_> = rows().take(SAMPLE_ROWS).map(owned).collect();

    let mut tables = Vec::new();
    for band in table::side_by_side(&sample, &is_used) {
        let columns = left.max(band.start as u32)..band.end.min(is_used.len()) as u32;
        let mut finder = Finder::new(&origin, band, 0);
        // pandas counts from A1.
        (0..top).for_each(|_| finder.push(&[]));
        rows().for_each(|row| finder.push(&row.iter().map(|cell| &**cell).collect::<Vec<_>>()));
        let (mut scans, mut start) = (finder.finish().into_iter().peekable(), top);
        while let Some(scan) = scans.next() {
            let (down, across) = scan.area();
            let last = |end: usize| end.saturating_sub(1) as u32;
            let address = span((
                (down.start as u32, across.start as u32),
                (last(down.end), last(across.end)),
            ));
            let end =
                if scans.peek().is_some() { down.end as u32 } else { bottom.saturating_add(1) };
            let grid = Grid::new(values, annotations, (start..end, columns.clone()), room);
            tables.push(SheetTable { address, summary: scan.for_pandas(call), grid });
            start = end;
        }
    }
    tables
}

impl Sheet {
    pub(super) fn new(
        name: &str,
        call: &str,
        values: &Range<Data>,
        annotations: Annotations,
        room: usize,
    ) -> Self {
        let tables = tables(call, values, &annotations, room);
        let extent = values.start().zip(values.end()).filter(|_| !tables.is_empty());
        let extent = extent.map_or("no values".to_owned(), span);
        let warning = annotations.calculation_warning().unwrap_or_default();
        Self { title: format!("## Sheet {name}, {extent}\n{warning}"), annotations, tables }
    }

    /// All of the sheet if that takes at most `room` bytes, or else a part in about `aim`.
    pub(super) fn present(&self, (room, aim): (usize, usize)) -> Document {
        let (mut lists, mut is_whole) = (self.lists(usize::MAX), true);
        if lists.len() > room / 3 * 2 {
            (lists, is_whole) = (self.lists(aim / 3), false);
        }
        let left = |bytes: usize| match bytes {
            usize::MAX => bytes,
            _ => bytes.saturating_sub(self.title.len() + lists.len()),
        };
        let present = |SheetTable { summary, grid, .. }: &SheetTable, share| {
            summary.present(&grid.excerpt, Some(&grid.header), share)
        };
        let address = |table: &SheetTable| table.address.clone();
        let grid = table::present_all(&self.tables, (left(room), left(aim)), address, present);
        let markdown = format!("{}{}{lists}", self.title, grid.markdown);
        Document { markdown, complete: grid.complete && is_whole, ..grid }
    }

    /// The annotations, a line for each kind, in about `bytes`.
    fn lists(&self, bytes: usize) -> String {
        let lists = self.annotations.lists();
        let mut out = String::from(if self.tables.iter().any(|table| table.grid.shows_formats) {
            "\nBrackets show a number as displayed."
        } else {
            ""
        });
        for (title, items) in &lists {
            let mut used = 0;
            let fits = |item: &&String| {
                used += item.len() + 2;
                used <= bytes / lists.len()
            };
            let shown: Vec<_> = items.iter().take_while(fits).map(String::as_str).collect();
            out += &format!("\n{title}: {}", shown.join("; "));
            if shown.len() < items.len() {
                out += &format!(" … {} more", items.len() - shown.len());
            }
        }
        if out.is_empty() { out } else { out + "\n" }
    }
}
