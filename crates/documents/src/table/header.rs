//! Headers of several rows: which rows belong to one, and the names that they give together.

use std::ops::Range;

use super::origin::Origin;
use super::rows::{self, Row, cell, cells, extent, filled};

const MAX_ROWS: usize = 5;

/// A table's first rows, in which its header is looked for.
pub(super) struct Top<'a> {
    pub rows: &'a [Row],
    /// The index of the first of them in the file.
    pub offset: usize,
    /// The columns that the table fills.
    pub columns: Range<usize>,
    pub origin: &'a Origin,
}

impl Top<'_> {
    /// The header's rows, from one that is either among them or a title right above them.
    pub(super) fn header(&self, first: usize) -> Range<usize> {
        let mut header = first..first + 1;
        while let Some([upper, lower, body @ ..]) = self.rows.get(header.end - 1..)
            && header.len() < MAX_ROWS
            && body.iter().any(|row| filled(row) > 0)
            && let Some(labels) = rows::labels_over_values(lower, body)
        {
            if header.len() == 1 && self.is_title((upper, lower, body), labels) {
                header.start += 1;
            } else if !self.continues(header.end - 1, (upper, lower, body), labels) {
                break;
            }
            header.end += 1;
        }
        while header.len() < MAX_ROWS && header.start > 0 && self.has_groups(header.start - 1) {
            header.start -= 1;
        }
        header
    }

    /// Whether `upper` is a title that delimiters happen to cut into cells.
    fn is_title(&self, (upper, lower, body): (&Row, &Row, &[Row]), labels: usize) -> bool {
        let is_spaced = |row: &[String]| row.iter().skip(1).any(|cell| cell.starts_with(' '));
        let words =
            |row: &Row| cells(row).map(|(_, cell)| cell.split(' ').count()).collect::<Vec<_>>();
        let has_year = cells(upper).any(|(_, cell)| cell.split(' ').any(rows::is_year));
        let is_prose = matches!(words(upper).first(), Some(2..))
            && (has_year || words(upper).iter().any(|count| *count > 2));
        let is_unbroken = filled(upper) + self.columns.start == extent(upper);
        let is_wordier = is_prose
            && words(upper).iter().sum::<usize>() > words(lower).iter().sum()
            && rows::has_one_case(lower);
        let is_longest = body.iter().chain([lower]).all(|row| row.len() < extent(upper));
        let is_plain = !is_units(lower) && !rows::has_duplicates(upper);
        filled(lower) >= self.columns.len()
            && !rows::has_duplicates(lower)
            && (is_spaced(upper)
                && !is_spaced(lower)
                && (labels > 0 || extent(upper) != extent(lower))
                || labels > 0 && (rows::is_remark(upper) || extent(upper) > extent(lower))
                || labels > 0 && is_unbroken && is_plain && extent(upper) < extent(lower)
                || is_unbroken
                    && is_plain
                    && is_wordier
                    && (labels > 1 || is_longest || rows::differs_in_case(lower, body)))
    }

    /// Whether `lower`, with so many `labels` above values, goes on with the header row at `index`.
    fn continues(
        &self,
        index: usize,
        (upper, lower, body): (&Row, &Row, &[Row]),
        labels: usize,
    ) -> bool {
        let only = |a: &Row, b: &Row| cells(a).any(|(column, _)| cell(b, column).is_empty());
        let first = self.columns.start;
        let has_blank_corner = cell(lower, first).is_empty();
        let is_merged_down = self
            .origin
            .merged_in(self.offset + index)
            .any(|(_, (last, _))| last > self.offset + index);
        let has_subheadings =
            cells(lower).any(|(column, _)| column > first && cell(upper, column).is_empty());
        let is_grouped = has_subheadings || rows::has_duplicates(upper);
        if is_merged_down && only(upper, lower) {
            return true;
        } else if labels == 0 {
            return has_subheadings
                && rows::has_duplicates(lower)
                && (has_blank_corner || only(upper, lower));
        }
        let typed = rows::typed_columns(body);
        let covers_all = typed.iter().all(|column| !cell(lower, *column).is_empty());
        is_units(lower) && (has_blank_corner || labels > 1 || typed.contains(&first))
            || is_grouped && filled(lower) > 1 && (has_blank_corner || labels > 1)
            || labels > 1 && covers_all && (has_blank_corner || typed.contains(&first))
    }

    /// Whether the row at `index` names groups of the columns beneath it.
    fn has_groups(&self, index: usize) -> bool {
        let Some([upper, lower, ..]) = self.rows.get(index..) else { return false };
        let first = self.columns.start;
        let spans_some = |(from, (_, to)): (usize, (usize, usize))| {
            to > from && !cell(upper, from).is_empty() && (from > first || filled(upper) > 1)
        };
        let has_corner = cell(upper, first).is_empty() || cell(lower, first).is_empty();
        let has_gap =
            cells(upper).next().is_some_and(|(from, _)| from + filled(upper) < extent(upper));
        let is_apart = cells(upper)
            .all(|(column, text)| rows::is_label(text) && self.columns.contains(&column));
        is_apart
            && !rows::is_remark(upper)
            && (self.origin.merged_in(self.offset + index).any(spans_some)
                || filled(upper) > 1
                    && (has_corner
                        || has_gap && filled(upper) > 2
                        || rows::has_duplicates(lower)
                        || rows::has_duplicates(upper)))
    }

    /// Each column's labels from the top down, as one name.
    pub(super) fn names(&self, header: Range<usize>) -> Row {
        let rows = self.rows.get(header.clone()).unwrap_or_default();
        let width = rows.iter().map(|row| extent(row)).max().unwrap_or(0);
        if let [only] = rows {
            return only.iter().take(width).cloned().collect();
        }
        let mut names = vec![Vec::new(); width];
        // A group ends where one of the row above does.
        let mut starts = vec![false; width];
        for (index, row) in header.clone().zip(rows) {
            let below = self.rows.get(index + 1..header.end).unwrap_or_default();
            cells(row).for_each(|(column, _)| {
                starts.get_mut(column).into_iter().for_each(|start| *start = true)
            });
            for (column, label) in cells(row) {
                let end = self.group_end(index, column, below, &starts);
                for name in names.iter_mut().take(end).skip(column) {
                    name.extend((name.last() != Some(&label)).then_some(label));
                }
            }
        }
        let one_line =
            |labels: Vec<&str>| labels.join(" ").split_whitespace().collect::<Vec<_>>().join(" ");
        names.into_iter().map(one_line).collect()
    }

    /// The column after those that the label at `index` and `column` stands for.
    fn group_end(&self, index: usize, column: usize, below: &[Row], starts: &[bool]) -> usize {
        let mut merged = self.origin.merged_in(self.offset + index).peekable();
        if merged.peek().is_some() {
            return merged.find(|(from, _)| *from == column).map_or(column, |(_, (_, to))| to) + 1;
        }
        let is_headed = |column| below.iter().any(|row| !cell(row, column).is_empty());
        let is_within = |next: &usize| {
            is_headed(column) && is_headed(*next) && starts.get(*next) == Some(&false)
        };
        let end = (column + 1..).take_while(is_within).last().unwrap_or(column) + 1;
        // A last group that repeats the one before it is no wider than that.
        let previous = starts.iter().take(column).rposition(|start| *start);
        let repeats = |from: &usize| {
            let row = below.first().map_or(&[][..], Vec::as_slice);
            column - from > 1
                && (*from..column).all(|at| cell(row, at) == cell(row, at + column - from))
        };
        previous.filter(repeats).map_or(end, |from| end.min(column + column - from))
    }
}

/// Whether the cells read like `(kg)`, `%`, `m/s` or `€m`.
fn is_units(row: &[String]) -> bool {
    let is_unit = |cell: &str| {
        cell.starts_with(['(', '[']) && cell.ends_with([')', ']'])
            || cell.chars().count() <= 6
                && cell.contains(['%', '°', '/', '$', '€', '£', 'µ', '²', '³', '^'])
    };
    let is_short = cells(row).all(|(_, cell)| is_unit(cell) || cell.chars().count() <= 5);
    is_short && cells(row).any(|(_, cell)| is_unit(cell) && !cell.eq_ignore_ascii_case("n/a"))
}
