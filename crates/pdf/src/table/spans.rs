//! The text of each cell of a grid. What looks like one merged cell may be several with no rules.

use std::collections::BTreeMap;
use std::ops::Range;

use super::grid::{Cell, Grid};
use crate::text::kinds;
use crate::text::lines::{self, Line};
use crate::text::phrases::Phrase;
use crate::text::words::{Word, WordKind};

/// A cell that has text.
pub(super) struct Filled {
    pub rows: Range<usize>,
    pub columns: Range<usize>,
    pub lines: Vec<Line>,
}

/// Sorted by row, then by column.
pub(super) fn fill(grid: &Grid, words: Vec<Word>) -> Vec<Filled> {
    let mut by_cell: BTreeMap<usize, Vec<Word>> = BTreeMap::new();
    let mut last = None;
    for word in words {
        // Text that overflows its cell stays with its start.
        let is_overflow = |cell: &usize| {
            let before = by_cell.get(cell).and_then(|words| words.last());
            before.is_some_and(|before| word.continues(before) && word.gap_after(before) < 0.4)
        };
        last = last.filter(is_overflow).or_else(|| grid.cell_at(word.centre()));
        by_cell.entry(last.unwrap_or_default()).or_default().push(word);
    }
    let mut filled = Vec::new();
    for (cell, words) in
        by_cell.into_iter().filter_map(|(cell, words)| Some((grid.cells.get(cell)?, words)))
    {
        let Cell { rows, columns } = cell;
        let whole =
            Filled { rows: rows.clone(), columns: columns.clone(), lines: cell_lines(words) };
        filled.extend(split_columns(grid, whole));
    }
    let mut baselines: Vec<_> = filled
        .iter()
        .filter(|cell| cell.rows.len() == 1)
        .flat_map(|cell| &cell.lines)
        .map(|line| line.y)
        .collect();
    baselines.sort_by(f64::total_cmp);
    let mut filled: Vec<_> =
        filled.into_iter().flat_map(|cell| split_rows(grid, cell, &baselines)).collect();
    filled.sort_by_key(|cell| (cell.rows.start, cell.columns.start));
    filled
}

/// Turned text comes last, in its own order.
fn cell_lines(words: Vec<Word>) -> Vec<Line> {
    let (turned, level): (Vec<_>, Vec<_>) =
        words.into_iter().partition(|word| word.kind == WordKind::Turned);
    let mut lines = lines::of_words(level);
    let whole = turned.into_iter().reduce(|mut whole, word| {
        kinds::append_line(&mut whole.text, &word.text);
        whole
    });
    lines.extend(whole.map(|word| Line {
        y: word.y,
        size: word.size,
        phrases: vec![Phrase::new(vec![word])],
    }));
    lines
}

/// Text that keeps to the columns of other rows is in those columns.
fn split_columns(grid: &Grid, cell: Filled) -> Vec<Filled> {
    let column = |phrase: &Phrase| {
        let inset = (0.3 * phrase.size).min(phrase.width() / 2.0);
        Some(grid.column_at(phrase.left + inset))
            .filter(|column| *column == grid.column_at(phrase.right - inset))
    };
    let is_row = |line: &Line| {
        line.phrases.len() > 1
            && line.phrases.first().map(column) != line.phrases.last().map(column)
    };
    let phrases = || cell.lines.iter().flat_map(|line| &line.phrases);
    let crossing = phrases().filter(|phrase| column(phrase).is_none()).count();
    let rows = cell.lines.iter().filter(|line| is_row(line)).count();
    if cell.columns.len() == 1 || rows == 0 || crossing * 3 > rows {
        return vec![cell];
    }
    let mut by_column: BTreeMap<usize, Vec<Word>> = BTreeMap::new();
    for phrase in cell.lines.into_iter().flat_map(|line| line.phrases) {
        let column = column(&phrase).unwrap_or_else(|| grid.column_at(phrase.left));
        by_column
            .entry(column.clamp(cell.columns.start, cell.columns.end - 1))
            .or_default()
            .extend(phrase.words);
    }
    let part = |(column, words)| Filled {
        rows: cell.rows.clone(),
        columns: column..column + 1,
        lines: cell_lines(words),
    };
    by_column.into_iter().map(part).collect()
}

/// Lines that are each level with the text of a row are in those rows, unless they read on.
fn split_rows(grid: &Grid, cell: Filled, baselines: &[f64]) -> Vec<Filled> {
    let row = |line: &Line| {
        grid.row_at(line.y - 0.3 * line.size).clamp(cell.rows.start, cell.rows.end - 1)
    };
    let is_level = |line: &Line| {
        let next = baselines.get(baselines.partition_point(|y| *y < line.y - 0.2 * line.size));
        next.is_some_and(|y| *y < line.y + 0.2 * line.size)
    };
    let groups: Vec<_> = cell.lines.chunk_by(|a, b| row(a) == row(b)).collect();
    let starts_anew = |lines: &&[Line]| {
        lines.iter().any(is_level)
            && lines.first().is_some_and(|line| !line.text().starts_with(char::is_lowercase))
    };
    let is_heading = cell.rows.start == 0
        && cell.rows.len() <= 3
        && !cell.lines.iter().any(|line| kinds::is_number(&line.text()));
    if groups.len() < 2
        || is_heading
        || groups.iter().filter(|lines| starts_anew(lines)).count() * 5 < groups.len() * 4
    {
        return vec![cell];
    }
    let part = |lines: &[Line]| {
        let row = lines.first().map_or(0, row);
        Filled { rows: row..row + 1, columns: cell.columns.clone(), lines: lines.to_vec() }
    };
    groups.into_iter().map(part).collect()
}
