//! Finding where a table starts among title rows, and whether it has a header.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use super::cell::{CellType, is_typed, shape};
use super::header::Top;
use super::origin::Origin;
use super::rows::{self, Row, after, cell, cells, extent, filled, typed_cells};

const MAX_TITLE_ROWS: usize = 50;

pub(super) struct Layout {
    /// The indexes of the header's rows. Without one, it is empty, at the first row of data.
    pub header: Range<usize>,
    /// What the header calls each column, from the file's first.
    pub names: Row,
    /// From the first column that is used to the commonest end of a row.
    pub columns: Range<usize>,
    /// Whether each row starts with a name for which the header has no cell, as R writes.
    pub has_row_names: bool,
    /// Whether the first row of data has words above all columns of values.
    pub starts_with_words: bool,
}

impl Layout {
    /// Of the first table in `rows`, the first of which has the index `offset`.
    pub(super) fn of(rows: &[Row], offset: usize, origin: &Origin) -> Self {
        let rows = first_block(rows);
        let columns = columns(rows);
        let start = find_start(rows, &columns);
        let is_data = rows
            .get(start)
            .is_some_and(|first| looks_like_data(first, after(rows, start), columns.start));
        let top = Top { rows, offset, columns: columns.clone(), origin };
        let header = if is_data { start..start } else { top.header(start) };
        let mut names = top.names(header.clone());
        let is_short = |row: &Row| lacks_first_cell(row, after(rows, header.start));
        let has_row_names =
            !origin.is_sheet() && matches!(rows.get(header.clone()), Some([row]) if is_short(row));
        if has_row_names {
            names.insert(0, "row_name".to_owned());
        }
        let starts_with_words = !is_data
            && rows.get(header.end).is_some_and(|first| {
                let body = after(rows, header.end);
                let labels = rows::labels_over_values(first, body).unwrap_or(0);
                labels > 0
                    && labels == rows::typed_columns(body).len()
                    && filled(first) >= columns.len()
                    && rows::has_one_case(first)
            });
        let first_named = cells(&names).next().map_or(usize::MAX, |(column, _)| column);
        let columns = columns.start.min(first_named)..columns.end;
        Self {
            header: header.start + offset..header.end + offset,
            names,
            columns,
            has_row_names,
            starts_with_words,
        }
    }
}

/// The rows before a gap that has a table above it and labels below, which may head another.
fn first_block(rows: &[Row]) -> &[Row] {
    let is_labels = |row: &Row| cells(row).all(|(_, cell)| rows::is_label(cell));
    let (mut is_table, mut run) = (false, Vec::<&Row>::new());
    for (index, pair) in rows.windows(2).enumerate() {
        let [row, next] = pair else { continue };
        if filled(row) == 0 {
            if is_table && filled(next) > 0 && is_labels(next) {
                return rows.get(..index).unwrap_or(rows);
            }
            run.clear();
        } else if rows::is_remark(row) || filled(row) == 1 && is_labels(row) {
            run.clear();
        } else if !is_table {
            run.push(row);
            let is_wide = filled(row) > 2;
            is_table = match run.as_slice() {
                [.., _, _, _, _] => true,
                [_, _, _] if is_wide => true,
                [head, a, b] => {
                    is_labels(head) && !is_labels(a) && typed_cells(a) == typed_cells(b)
                }
                [head, a] => {
                    is_wide && is_labels(head) && !is_labels(a) && extent(head) == extent(a)
                }
                _ => false,
            };
        }
    }
    rows
}

fn columns(rows: &[Row]) -> Range<usize> {
    let count = |wanted: fn(usize) -> bool| rows.iter().filter(|row| wanted(filled(row))).count();
    let (lone, fuller) = (count(|cells| cells == 1), count(|cells| cells > 1));
    // Titles and notes may outnumber the rows of a short table.
    let least = if fuller > 1 && fuller * 6 >= lone { 2 } else { 1 };
    let counted = || rows.iter().filter(move |row| filled(row) >= least);
    let mut extents = BTreeMap::new();
    counted().for_each(|row| *extents.entry(extent(row)).or_insert(0) += 1);
    let end = extents.into_iter().max_by_key(|(_, count)| *count).map_or(0, |(end, _)| end);
    counted().filter_map(|row| Some(cells(row).next()?.0)).min().unwrap_or(0)..end
}

fn find_start(rows: &[Row], columns: &Range<usize>) -> usize {
    let is_used = |column: &usize| rows.iter().any(|row| !cell(row, *column).is_empty());
    let used = columns.clone().filter(is_used).count();
    let typed = rows::typed_columns(rows.get(rows.len() / 2..).unwrap_or_default());
    let is_data = |row: &Row| {
        !typed.is_empty()
            && extent(row) >= columns.end
            && typed_cells(row) == typed
            && !rows::is_remark(row)
    };
    // No header is looked for beneath two rows of data.
    let data = rows.windows(2).position(|pair| pair.iter().all(is_data));
    let most = data.map_or(MAX_TITLE_ROWS, |data| MAX_TITLE_ROWS.min(data + 1));
    let top = || rows.iter().enumerate().take(most).filter(|(_, row)| filled(row) > 0);
    let names_columns = |(index, row): &(usize, &Row)| {
        let labels = rows::labels_over_values(row, after(rows, *index)).unwrap_or(0);
        labels > 1 || labels == 1 && rows::has_one_case(row)
    };
    // The corner above row labels is often left blank.
    let is_full = |(_, row): &(usize, &Row)| {
        filled(row) + usize::from(cell(row, columns.start).is_empty()) >= used
    };
    let follows_gap = |(index, _): &(usize, &Row)| {
        let above = rows.get(..*index).unwrap_or_default();
        let last = above.iter().rfind(|row| filled(row) > 0);
        above.last().is_some_and(|row| filled(row) == 0) && !last.is_some_and(is_data)
    };
    let is_wide = |(_, row): &(usize, &Row)| {
        let first = cell(row, 0);
        filled(row) * 2 > used && !first.ends_with(':') && !first.starts_with("# ")
    };
    let after_gap = top().take(5).filter(follows_gap).filter(is_full).find(names_columns);
    let is_text = |(_, row): &(usize, &Row)| typed.is_empty() || typed_cells(row).is_empty();
    let start = after_gap
        .or_else(|| top().find(is_full).filter(names_columns))
        .or_else(|| top().filter(is_full).filter(is_text).take(1).find(names_columns))
        .or_else(|| top().find(is_wide))
        .or_else(|| top().next());
    start.map_or(0, |(index, _)| index)
}

/// Whether `first` is typed just as the rows below it are, and is not a run of years.
fn looks_like_data(first: &[String], body: &[Row], corner: usize) -> bool {
    let below = |column| rows::values(body, column);
    let tops = rows::typed_columns(body).into_iter().map(|column| (column, cell(first, column)));
    let tops: Vec<_> = tops
        .filter(|(_, top)| !matches!(shape(top), CellType::Blank | CellType::Missing(_)))
        .collect();
    let is_alike = |(column, top): &(usize, &str)| {
        is_typed(top) && below(*column).any(|cell| rows::is_date(cell) == rows::is_date(top))
    };
    let is_year_heading =
        |(column, top): &(usize, &str)| rows::is_year(top) && !below(*column).all(rows::is_year);
    let has_blank_corner =
        cell(first, corner).is_empty() && body.iter().all(|row| !cell(row, corner).is_empty());
    tops.iter().all(is_alike) && tops.iter().any(|top| !is_year_heading(top)) && !has_blank_corner
}

/// Whether every row has one cell more than `header`, and starts with a name of its own.
fn lacks_first_cell(header: &[String], body: &[Row]) -> bool {
    let body: Vec<_> = body.iter().filter(|row| filled(row) > 1).collect();
    let names: HashSet<_> =
        body.iter().map(|row| cell(row, 0)).filter(|name| !name.is_empty()).collect();
    header.len() > 1
        && body.iter().all(|row| row.len() == header.len() + 1)
        && body.iter().filter(|row| extent(row) > header.len()).count() * 2 > body.len()
        && names.len() == body.len()
}
