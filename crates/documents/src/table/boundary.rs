//! Where one table ends and another starts: beneath it, or beside it.

use std::collections::HashSet;
use std::ops::Range;

use super::cell::is_typed;
use super::layout::Layout;
use super::notation::Notation;
use super::rows::{self, Row, cell, cells, filled, is_capitalised};
use super::scan::Scan;

const ROWS_COMPARED: usize = 40;

pub(super) enum Boundary {
    None,
    /// The row with this index may be a header, or may be data.
    Unsure(usize),
    Sure,
}

/// Whether `rows`, which follow a gap in `table` from the index `offset` on, are another table.
pub(super) fn beneath(table: &Scan, rows: &[Row], offset: usize) -> Boundary {
    let rows = rows.get(..ROWS_COMPARED).unwrap_or(rows);
    let next = Layout::of(rows, offset, table.origin);
    let titles = rows.get(..next.header.start - offset).unwrap_or_default();
    let body = rows.get(next.header.end - offset..).unwrap_or_default();
    let body =
        body.split(|row| filled(row) == 0).find(|block| !block.is_empty()).unwrap_or_default();
    let hides_data = titles.iter().any(|row| filled(row) > 1 && !rows::is_remark(row));
    let header = rows.get(next.header.start - offset).filter(|_| filled(&next.names) > 1);
    let labels = header.and_then(|header| rows::labels_over_values(header, body));
    if table.rows == 0 || hides_data || labels.is_none() || !body.iter().any(|row| filled(row) > 1)
    {
        return Boundary::None;
    }
    let has_title = titles.iter().any(|row| filled(row) > 0);
    if cells(&next.names).eq(cells(&table.layout.names)) {
        return if has_title { Boundary::Sure } else { Boundary::Unsure(next.header.start) };
    }

    let names = || cells(&next.names);
    let is_typed_above =
        |column: usize| table.columns.get(column).and_then(|stats| stats.is_typed());
    let typed_below = rows::typed_columns(body);
    let changes_type = names().any(|(column, _)| {
        let has_values = rows::values(body, column).next().is_some();
        has_values
            && is_typed_above(column).is_some_and(|above| above != typed_below.contains(&column))
    });
    let over_values = names().filter(|(column, _)| is_typed_above(*column) == Some(true));
    let over_values = over_values.map(|(_, name)| name).collect::<HashSet<_>>().len().min(3);
    let old_name = |column| cell(&table.layout.names, column);
    let cases = || {
        names()
            .filter_map(|(column, name)| is_capitalised(name).zip(is_capitalised(old_name(column))))
    };
    let changes_scale = table.columns.iter().enumerate().any(|(column, stats)| {
        let mut below =
            rows::values(body, column).filter_map(|cell| cell.parse::<f64>().ok()).peekable();
        let range = stats.numbers_in(Notation::default()).range.filter(|_| below.peek().is_some());
        range.is_some_and(|(least, most)| {
            below.all(|number| number < least / 2.0 || number > most * 2.0)
        })
    });
    let is_known_value = names().any(|(column, name)| {
        table.columns.get(column).is_some_and(|stats| stats.early.iter().any(|value| value == name))
    });
    let is_bold = |row: usize| table.origin.bold_rows.contains(&row);
    let stands_out = is_bold(next.header.start) && !is_bold(next.header.end);
    let width = table.layout.names.len().max(table.layout.columns.end);
    let shape = [
        (next.columns.start != table.layout.columns.start || next.names.len() > width, 3),
        (next.names.len() < width && next.columns.end < table.layout.columns.end, 2),
        (changes_type, 3),
        (stands_out, 2),
        (rows::differs_in_case(&next.names, body), 2),
        (names().any(|(column, name)| name == old_name(column)), 2),
        (over_values > 0, over_values as i32),
    ];
    let setting = [
        (has_title, 2),
        (table.blanks_since_data > 1, 1),
        (changes_scale, 1),
        (cases().any(|(new, old)| new != old), -2),
        (is_bold(table.layout.header.start) && !is_bold(next.header.start), -2),
        (table.gaps > 0, -1),
        (is_known_value, -4),
    ];
    let sum = |signs: &[(bool, i32)]| {
        signs.iter().filter(|(holds, _)| *holds).map(|(_, weight)| weight).sum::<i32>()
    };
    // A title or a wide gap may just as well open a section of the same table.
    match (sum(&shape), sum(&shape) + sum(&setting)) {
        (1.., 3..) => Boundary::Sure,
        (1.., 1..) | (_, 2..) => Boundary::Unsure(next.header.start),
        _ => Boundary::None,
    }
}

/// The columns of each table, where blank columns part some that stand side by side.
/// `is_used` says whether a column has anything, in `rows` or further down.
pub(crate) fn side_by_side(rows: &[Row], is_used: &[bool]) -> Vec<Range<usize>> {
    let mut blocks = Vec::new();
    let mut start = 0;
    for run in is_used.chunk_by(|a, b| a == b) {
        blocks.extend(run.contains(&true).then_some(start..start + run.len()));
        start += run.len();
    }
    let mut starts = vec![0];
    let mut blocks =
        blocks.iter().filter(|block| block.len() > 1).map(|block| Block::of(rows, block));
    let mut left = blocks.next();
    for right in blocks {
        if left.as_ref().is_some_and(|left| left.is_apart_from(&right)) {
            starts.push(right.start);
            left = Some(right);
        }
    }
    let ends = starts.iter().skip(1).copied().chain([usize::MAX]);
    starts.iter().zip(ends).map(|(start, end)| *start..end).collect()
}

/// Neighbouring columns.
struct Block {
    start: usize,
    /// The indexes of its rows with several cells.
    rows: Vec<usize>,
    /// Whether a column of words comes first, and values later.
    has_labels: bool,
    first_name: String,
}

impl Block {
    fn of(all: &[Row], columns: &Range<usize>) -> Self {
        let part =
            |row: &Row| columns.clone().map(|column| cell(row, column).to_owned()).collect::<Row>();
        let (indexes, rows): (Vec<_>, Vec<_>) =
            all.iter().map(part).enumerate().filter(|(_, row)| filled(row) > 1).unzip();
        let typed = rows::typed_columns(rows::after(&rows, 0));
        let first_name = rows.first().map_or("", |row| cell(row, 0)).to_owned();
        Self {
            start: columns.start,
            rows: indexes,
            has_labels: typed.first().is_some_and(|first| *first > 0),
            first_name,
        }
    }

    /// A blank column within one table leaves the same rows on both sides, and labels on one.
    fn is_apart_from(&self, right: &Self) -> bool {
        let sticks_out =
            |a: &Self, b: &Self| a.rows.iter().any(|row| b.rows.binary_search(row).is_err());
        let differs =
            self.rows.first() != right.rows.first() || self.rows.last() != right.rows.last();
        self.rows.len().min(right.rows.len()) > 1
            && (right.has_labels && (self.has_labels || differs)
                || right.first_name == self.first_name
                    && !is_typed(&self.first_name)
                    && !self.first_name.is_empty()
                || right.rows.last() > self.rows.last() && sticks_out(right, self)
                || differs
                    && right.rows.len() * 4 < self.rows.len() * 3
                    && right.rows.first() != self.rows.first())
    }
}
