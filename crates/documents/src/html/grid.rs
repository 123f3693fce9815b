//! Tables whose cells span rows and columns.

use sleuth_agent::text;

use crate::markdown;

const MAX_SPAN: usize = 1_000;
/// Past this many, spans are no longer followed.
const MAX_COPIES: usize = 200_000;
const MAX_COPY_CHARS: usize = 120;

pub(crate) struct Cell {
    pub text: String,
    pub columns: usize,
    pub rows: usize,
}

/// A spanning cell is repeated in each place that it covers, so that every row reads alone.
/// One that fills its row is a heading or a note, and is written once.
pub(crate) fn table(rows: Vec<Vec<Cell>>, has_header: bool) -> String {
    let mut grid: Vec<Vec<Option<String>>> = vec![Vec::new(); rows.len()];
    let mut copies = 0;
    for (top, row) in rows.into_iter().enumerate() {
        let is_alone = row.len() == 1 && grid.get(top).is_some_and(Vec::is_empty);
        let mut left = 0;
        for cell in row {
            while grid.get(top).and_then(|row| row.get(left)).is_some_and(Option::is_some) {
                left += 1;
            }
            let most = if copies < MAX_COPIES { MAX_SPAN } else { 1 };
            let width = if is_alone && cell.rows <= 1 { 1 } else { cell.columns.clamp(1, most) };
            let copy = text::one_line(&cell.text, MAX_COPY_CHARS);
            let mut original = Some(cell.text);
            for row in grid.iter_mut().skip(top).take(cell.rows.clamp(1, most)) {
                copies += (left + width).saturating_sub(row.len());
                row.resize(row.len().max(left + width), None);
                for place in row.iter_mut().skip(left).take(width) {
                    *place = original.take().or_else(|| Some(copy.clone()));
                }
            }
            copies = copies.saturating_sub(1);
            left += width;
        }
    }
    let rows = grid.into_iter().map(|row| row.into_iter().map(Option::unwrap_or_default).collect());
    let mut rows: Vec<Vec<String>> = rows.collect();
    rows.retain(|row| row.iter().any(|cell| !cell.trim().is_empty()));
    let width = rows.iter().map(Vec::len).max().unwrap_or(0);
    let mut out = String::new();
    for (index, row) in (!has_header).then_some(&Vec::new()).into_iter().chain(&rows).enumerate() {
        // Padding every row to the widest would let one row multiply a table's size.
        markdown::push_row(&mut out, row, if index == 0 { width } else { 0 });
        if index == 0 {
            markdown::push_rule(&mut out, width);
        }
    }
    if rows.is_empty() { String::new() } else { out.trim_end().to_owned() }
}
