//! Small questions about a few rows, which finding headers and ends of tables both ask.

use std::collections::HashSet;

use super::cell::{CellType, is_typed, shape};

pub(super) type Row = Vec<String>;

/// How many rows beneath a heading are compared with it.
const BODY_ROWS: usize = 50;

/// The length of a row without its blank end.
pub(super) fn extent(row: &[impl AsRef<str>]) -> usize {
    row.iter().rposition(|cell| !cell.as_ref().trim_ascii().is_empty()).map_or(0, |last| last + 1)
}

/// The cells that are not blank, with their columns.
pub(super) fn cells(row: &[impl AsRef<str>]) -> impl Iterator<Item = (usize, &str)> {
    let trimmed = row.iter().map(|cell| cell.as_ref().trim_ascii());
    trimmed.enumerate().filter(|(_, cell)| !cell.is_empty())
}

pub(super) fn filled(row: &[impl AsRef<str>]) -> usize {
    cells(row).count()
}

pub(super) fn cell(row: &[String], column: usize) -> &str {
    row.get(column).map_or("", |cell| cell.trim_ascii())
}

pub(super) fn after(rows: &[Row], index: usize) -> &[Row] {
    rows.get(index + 1..).unwrap_or_default()
}

/// The columns in which the row has a number, a date or the like.
pub(super) fn typed_cells(row: &[String]) -> Vec<usize> {
    cells(row).filter(|(_, cell)| is_typed(cell)).map(|(column, _)| column).collect()
}

/// The first values of a column.
pub(super) fn values(body: &[Row], column: usize) -> impl Iterator<Item = &str> {
    let all = body.iter().take(BODY_ROWS).map(move |row| cell(row, column));
    all.filter(|cell| !matches!(shape(cell), CellType::Blank | CellType::Missing(_)))
}

/// The columns in which most values are numbers, dates or the like.
pub(super) fn typed_columns(body: &[Row]) -> Vec<usize> {
    let lead = |column| values(body, column).map(|v| if is_typed(v) { 1 } else { -1 }).sum::<i32>();
    let width = body.iter().take(BODY_ROWS).map(|row| extent(row)).max().unwrap_or(0);
    (0..width).filter(|column| lead(*column) > 0).collect()
}

pub(super) fn is_year(cell: &str) -> bool {
    cell.parse().is_ok_and(|year: u16| (1800..2200).contains(&year))
}

pub(super) fn is_date(cell: &str) -> bool {
    matches!(shape(cell), CellType::Date(_))
}

/// Whether the cell could name a column: words, a year or a date.
pub(super) fn is_label(cell: &str) -> bool {
    !is_typed(cell) || is_year(cell) || is_date(cell)
}

/// Whether the row opens as `Made:`, `Source: us` or a comment does.
pub(super) fn is_remark(row: &[impl AsRef<str>]) -> bool {
    cells(row).next().is_some_and(|(_, first)| {
        first.ends_with(':') || first.contains(": ") || first.starts_with("# ")
    })
}

/// Whether the cell starts with a capital, if it starts with a letter that has one.
pub(super) fn is_capitalised(cell: &str) -> Option<bool> {
    let first = cell.chars().next().filter(|c| c.is_uppercase() || c.is_lowercase());
    first.map(char::is_uppercase)
}

/// Whether all cells start in the same case, as names of columns mostly do.
pub(super) fn has_one_case(row: &[String]) -> bool {
    cells(row).filter_map(|(_, cell)| is_capitalised(cell)).collect::<HashSet<_>>().len() < 2
}

/// Whether some cell starts in another case than all the values beneath it.
pub(super) fn differs_in_case(row: &[String], body: &[Row]) -> bool {
    cells(row).any(|(column, name)| {
        let mut cases = values(body, column).filter_map(is_capitalised).peekable();
        cases.peek().is_some()
            && is_capitalised(name).is_some_and(|own| cases.all(|case| case != own))
    })
}

pub(super) fn has_duplicates(row: &[String]) -> bool {
    cells(row).map(|(_, cell)| cell).collect::<HashSet<_>>().len() < filled(row)
}

/// How many different labels `row` has above the typed columns of `body`; `None` if it is data.
pub(super) fn labels_over_values(row: &[String], body: &[Row]) -> Option<usize> {
    let years =
        || cells(row).filter(|(_, c)| is_year(c)).filter_map(|(_, c)| c.parse::<u16>().ok());
    let span = years().max().zip(years().min()).map_or(0, |(last, first)| last - first);
    if filled(row) == 0 || usize::from(span) > 10 * years().count() {
        return None;
    }
    let is_value = |(column, label): (usize, &str)| {
        let is_period = |is: fn(&str) -> bool| is(label) && !values(body, column).any(is);
        if is_typed(label) {
            return !is_period(is_year) && !is_period(is_date);
        }
        let mut same = body.iter().take(BODY_ROWS).filter(|other| cell(other, column) == label);
        same.any(|other| !cells(other).all(|(_, cell)| is_label(cell)))
    };
    if cells(row).any(is_value) {
        return None;
    }
    let labels = typed_columns(body).into_iter().map(|column| cell(row, column));
    let labels =
        labels.filter(|label| !matches!(shape(label), CellType::Blank | CellType::Missing(_)));
    Some(labels.collect::<HashSet<_>>().len())
}
