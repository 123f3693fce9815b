//! Tables that have no grid, found from the gaps that their lines share.

use std::ops::Range;

use hayro::kurbo::Rect;

use super::columns::{
    Column, MAX_COLUMNS, columns, has_figures, is_row, join_heading_columns, met, split,
};
use super::rows::{self, PrintedLine};
use crate::block::Table;
use crate::rules::Rules;
use crate::text::lines::Line;

/// In ems between baselines: the widest step within a table, and one within a cell.
const TABLE_GAP: f64 = 3.4;
const LINE_SPACING: f64 = 1.6;
/// Lines with one phrase each, between two rows.
const MAX_LONE_LINES: usize = 8;

/// Each table with the lines that it takes, from the top down.
pub(crate) fn find(lines: &[Line], rules: &Rules) -> Vec<(Range<usize>, Table)> {
    let (mut tables, mut at, mut free) = (Vec::new(), 0, 0);
    while let Some(rest) = lines.get(at..).filter(|rest| !rest.is_empty()) {
        let (start, end) = (at, at + length(rest));
        at = end.max(at + 1);
        let Some(columns) = lines.get(start..end).and_then(columns) else { continue };
        let is_near = |above: &Line, below: &Line| {
            let between =
                Rect::new(below.left(), above.y, below.right(), below.y - 0.5 * below.size);
            above.table().is_none()
                && below.table().is_none()
                && below.step_from(above) < LINE_SPACING
                && rules.share_across(between) < 0.9
        };
        let pair = |upper: usize| lines.get(upper).zip(lines.get(upper + 1));
        let is_heading = |upper: &usize| {
            pair(*upper).is_some_and(|(line, below)| {
                let is_beside = below.step_from(line) < 0.85
                    && met(&columns, line.left(), line.right()).start > 0;
                is_near(line, below)
                    && line.size < 1.05 * below.size
                    && (is_beside || own_column(line, &columns).is_some_and(|column| column > 0))
            })
        };
        let start = (free..start).rev().take(3).take_while(is_heading).last().unwrap_or(start);
        let is_tail = |lower: &usize| {
            pair(lower - 1).is_some_and(|(above, line)| {
                let reads_on = line.text().starts_with(char::is_lowercase);
                let is_indented =
                    met(&columns, line.left(), line.right()).start > 0 && !is_row(line);
                let is_aligned =
                    above.phrases.iter().any(|phrase| (phrase.left - line.left()).abs() < 1.0);
                is_near(above, line)
                    && (is_indented && is_aligned
                        || own_column(line, &columns).is_some_and(|column| column > 0 || reads_on))
            })
        };
        let end = end + (end..lines.len()).take(MAX_LONE_LINES).take_while(is_tail).count();
        let taken = lines.get(start..end).unwrap_or_default();
        tables.push((start..end, table(taken, self::columns(taken).unwrap_or(columns), rules)));
        (at, free) = (end, end);
    }
    tables
}

/// How many of `lines`, from the first, may form a table. The last of them is a row.
fn length(lines: &[Line]) -> usize {
    let Some(mut row) = lines.first().filter(|top| is_row(top)) else { return 0 };
    let (mut length, mut left) = (1, row.left());
    // The widest step between the rows so far, and the widest since the last of them.
    let (mut pitch, mut widest) = (None::<f64>, 1.0_f64);
    for (number, (above, line)) in (1..).zip(lines.iter().zip(lines.iter().skip(1))) {
        let step = line.step_from(above);
        let most = pitch.map_or(TABLE_GAP, |pitch| TABLE_GAP.min(1.0 + 1.3 * pitch));
        if !(-0.5..most).contains(&step)
            || line.table().is_some()
            || number > length + MAX_LONE_LINES
        {
            break;
        }
        widest = widest.max(step);
        if !is_row(line) {
            continue;
        }
        let lone = lines.get(length..number).unwrap_or_default();
        left = left.min(line.left());
        let is_title =
            |line: &Line| line.left() > left + 2.0 * line.size && line.step_from(row) > 2.0;
        // After a wider step, words or other columns start another table.
        let starts_another = match pitch {
            None => lone.first().is_some_and(is_title),
            Some(pitch) => {
                widest > 1.3 * pitch && !has_figures(line)
                    || widest > 1.05 * pitch && !share_a_gap(row, line)
            }
        };
        if starts_another
            || is_running_head(row, line)
            || is_running_head(line, row)
            || !lone.iter().all(|lone| is_inside(lone, row, line, left))
        {
            break;
        }
        pitch = Some(pitch.map_or(widest, |pitch| pitch.max(widest.min(1.3 * pitch))));
        (row, length, widest) = (line, number + 1, 1.0);
    }
    length
}

/// A page's header or footer is smaller than the row next to it, and wider on both sides.
fn is_running_head(line: &Line, row: &Line) -> bool {
    line.size < 0.9 * row.size
        && line.left() < row.left() - 2.0
        && line.right() > row.right() + 2.0
        && line.phrases.len() <= 3
}

/// Whether a line with one phrase is a cell or a label between two rows, and not prose or a title.
fn is_inside(line: &Line, above: &Line, below: &Line, left: f64) -> bool {
    let stops_short = |row: &Line| {
        row.phrases
            .iter()
            .filter(|phrase| phrase.left < line.right() && line.left() < phrase.right)
            .count()
            < 2
            && row.phrases.last().is_some_and(|last| line.right() < last.left)
    };
    let is_indented = line.left() > left + 2.0 * line.size;
    let overlaps = line.step_from(above) < 0.8 || below.step_from(line) < 0.8;
    line.size < 1.1 * above.size.max(below.size)
        && (is_indented || overlaps || stops_short(above) && stops_short(below))
}

fn share_a_gap(above: &Line, below: &Line) -> bool {
    let gaps = |line: &Line| {
        Vec::from_iter(
            line.phrases
                .iter()
                .zip(line.phrases.iter().skip(1))
                .take(MAX_COLUMNS)
                .map(|(a, b)| (a.right, b.left)),
        )
    };
    let theirs = gaps(below);
    gaps(above).into_iter().any(|(from, to)| !met(&theirs, from, to).is_empty())
}

/// The one column that a line lies in.
fn own_column(line: &Line, columns: &[Column]) -> Option<usize> {
    Some(met(columns, line.left(), line.right()))
        .filter(|met| met.len() == 1 && !is_row(line))
        .map(|met| met.start)
}

fn table(lines: &[Line], mut columns: Vec<Column>, rules: &Rules) -> Table {
    join_heading_columns(lines, &mut columns);
    let (left, right) =
        columns.first().zip(columns.last()).map_or((0.0, 0.0), |(first, last)| (first.0, last.1));
    let (mut printed, mut above) = (Vec::new(), None);
    for line in lines {
        let mut cells = PrintedLine::new(line, columns.len());
        cells.ruled_above = above.map_or(0.0, |y| {
            rules.share_across(Rect::new(left, y, right, line.y - 0.5 * line.size))
        });
        for phrase in line.phrases.iter().flat_map(|phrase| split(phrase, &columns)) {
            let met = met(&columns, phrase.left, phrase.right);
            cells.has_span |= met.len() > 1;
            cells.put(met.start.min(columns.len().saturating_sub(1)), &phrase);
        }
        printed.push(cells);
        above = Some(line.y);
    }
    Table { rows: rows::join_wrapped(&printed, true), columns }
}
