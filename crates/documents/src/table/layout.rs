//! Finding where a table starts among title rows, and whether it has a header.

use std::collections::BTreeMap;

use super::cell::{CellType, is_typed, shape};

/// How many rows `Layout::of` should be shown.
pub(crate) const SAMPLE_ROWS: usize = 200;
const MAX_TITLE_ROWS: usize = 50;

#[derive(Clone, Copy)]
pub(crate) struct Layout {
    /// The index of the header, or of the first row of data if there is none.
    pub start: usize,
    pub has_header: bool,
    /// The commonest length of a row, without its blank end.
    pub width: usize,
}

impl Layout {
    pub(crate) fn of(rows: &[Vec<String>]) -> Self {
        let width = commonest(rows.iter().map(|row| extent(row)).filter(|extent| *extent > 0));
        let start = find_start(rows, width);
        let has_header = match rows.get(start..) {
            Some([first, body @ ..]) => !looks_like_data(first, body),
            _ => true,
        };
        Self { start, has_header, width }
    }
}

/// The length of a row without its blank end.
pub(super) fn extent(row: &[impl AsRef<str>]) -> usize {
    row.iter().rposition(|cell| !cell.as_ref().trim_ascii().is_empty()).map_or(0, |last| last + 1)
}

pub(super) fn filled(row: &[impl AsRef<str>]) -> usize {
    row.iter().filter(|cell| !cell.as_ref().trim_ascii().is_empty()).count()
}

/// Of equally common values, the largest.
fn commonest(values: impl Iterator<Item = usize>) -> usize {
    let mut counts = BTreeMap::new();
    values.for_each(|value| *counts.entry(value).or_insert(0) += 1);
    counts.into_iter().max_by_key(|(_, count)| *count).map_or(0, |(value, _)| value)
}

fn find_start(rows: &[Vec<String>], width: usize) -> usize {
    let is_used = |column: &usize| rows.iter().any(|row| !cell(row, *column).is_empty());
    let used = (0..width).filter(is_used).count();
    let top = || rows.iter().enumerate().take(MAX_TITLE_ROWS).filter(|(_, row)| filled(row) > 0);
    let names_columns = |(index, row): &(usize, &Vec<String>)| {
        let body = rows.get(index + 1..).unwrap_or_default();
        !row.iter().any(|cell| is_typed(cell)) && typed_columns(body).next().is_some()
    };
    // The corner above row labels is often left blank.
    let is_full = |(_, row): &(usize, &Vec<String>)| {
        filled(row) + usize::from(cell(row, 0).is_empty() && is_used(&0)) >= used
    };
    let follows_gap = |(index, _): &(usize, _)| {
        index.checked_sub(1).and_then(|above| rows.get(above)).is_some_and(|row| filled(row) == 0)
    };
    let is_wide = |(_, row): &(usize, &Vec<String>)| {
        let first = cell(row, 0);
        filled(row) * 2 > used && !first.ends_with(':') && !first.starts_with("# ")
    };
    let after_gap = top().take(5).filter(follows_gap).filter(is_full).find(names_columns);
    let start = after_gap
        .or_else(|| top().find(is_full).filter(names_columns))
        .or_else(|| top().find(is_wide))
        .or_else(|| top().next());
    start.map_or(0, |(index, _)| index)
}

fn cell(row: &[String], column: usize) -> &str {
    row.get(column).map_or("", |cell| cell.trim())
}

/// The columns in which most values are numbers, dates or the like.
fn typed_columns(body: &[Vec<String>]) -> impl Iterator<Item = usize> {
    (0..body.iter().map(Vec::len).max().unwrap_or(0)).filter(|column| {
        let values = || body.iter().map(|row| cell(row, *column)).filter(|cell| !cell.is_empty());
        values().filter(|cell| is_typed(cell)).count() * 2 > values().count()
    })
}

/// Whether `first` is typed just as the rows below it are, and is not a run of years.
fn looks_like_data(first: &[String], body: &[Vec<String>]) -> bool {
    let is_date = |cell: &str| matches!(shape(cell), CellType::Date(_));
    let is_year = |cell: &str| cell.parse().is_ok_and(|year: u16| (1800..2200).contains(&year));
    let below = |column| body.iter().map(move |row| cell(row, column)).filter(|c| !c.is_empty());
    let tops: Vec<_> = (typed_columns(body).map(|column| (column, cell(first, column))))
        .filter(|(_, top)| !matches!(shape(top), CellType::Blank | CellType::Missing(_)))
        .collect();
    let is_alike = |(column, top): &(usize, &str)| {
        is_typed(top) && below(*column).any(|cell| is_date(cell) == is_date(top))
    };
    let is_year_heading =
        |(column, top): &(usize, &str)| is_year(top) && !below(*column).all(is_year);
    let has_blank_corner = cell(first, 0).is_empty() && below(0).count() == body.len();
    tops.iter().all(is_alike) && tops.iter().any(|top| !is_year_heading(top)) && !has_blank_corner
}
