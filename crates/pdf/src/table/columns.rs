//! The columns of a table that has no grid.

use std::ops::Range;

use crate::text::kinds;
use crate::text::lines::Line;
use crate::text::phrases::Phrase;

pub(super) const MAX_COLUMNS: usize = 500;

/// Its left and right edges.
pub(super) type Column = (f64, f64);

/// An item of a list has a gap too, after its marker.
pub(super) fn is_row(line: &Line) -> bool {
    match line.phrases.as_slice() {
        [] | [_] => false,
        [marker, text] => !kinds::is_list_marker(&marker.text) || kinds::is_number(&text.text),
        _ => true,
    }
}

pub(super) fn has_figures(line: &Line) -> bool {
    line.phrases
        .iter()
        .skip(1)
        .any(|phrase| kinds::is_number(&phrase.text) && !kinds::is_year(&phrase.text))
}

/// Which of the sorted `columns` lie partly between `left` and `right`.
pub(super) fn met(columns: &[Column], left: f64, right: f64) -> Range<usize> {
    let start = columns.partition_point(|(_, end)| *end <= left);
    start..columns.partition_point(|(start, _)| *start < right).max(start)
}

/// Where each column starts and ends. The fullest rows decide, since their cells span least.
pub(super) fn columns(lines: &[Line]) -> Option<Vec<Column>> {
    let mut fullest_first: Vec<_> = lines.iter().collect();
    fullest_first.sort_by_key(|line| std::cmp::Reverse(line.phrases.len()));
    let mut columns: Vec<Column> = Vec::new();
    for phrase in fullest_first.into_iter().flat_map(|line| &line.phrases) {
        let met = met(&columns, phrase.left, phrase.right);
        match met.len() {
            0 if columns.len() == MAX_COLUMNS => return None,
            0 => columns.insert(met.start, (phrase.left, phrase.right)),
            1 => {
                let (left, right) = columns.get_mut(met.start)?;
                (*left, *right) = (left.min(phrase.left), right.max(phrase.right));
            }
            _ => {}
        }
    }
    (lines_up(lines, &columns) && !is_formula(lines)).then_some(columns)
}

/// Whether the phrases stand as cells do. The gaps in justified prose meet only by chance.
fn lines_up(lines: &[Line], columns: &[Column]) -> bool {
    let mut above: Vec<Option<&Phrase>> = vec![None; columns.len()];
    let (mut rows, mut aligned, mut others) = (0, 0, 0);
    for line in lines.iter().filter(|line| is_row(line)) {
        let mut has_gap = false;
        for (before, phrase) in line.phrases.iter().zip(line.phrases.iter().skip(1)) {
            let own = met(columns, phrase.left, phrase.right);
            let is_number = kinds::is_number(&phrase.text);
            let is_space = phrase.left - before.right < 1.5 * phrase.size
                && (before.is_prose() || phrase.is_prose())
                && !is_number;
            has_gap |= met(columns, before.left, before.right).end <= own.start && !is_space;
            let Some(above) = above.get_mut(own.start).and_then(|above| above.replace(phrase))
            else {
                continue;
            };
            let (left, right) = (phrase.left - above.left, phrase.right - above.right);
            let is_aligned = own.len() == 1 && is_number
                || [left, right, left.midpoint(right)].iter().any(|offset| offset.abs() < 1.5);
            *if is_aligned { &mut aligned } else { &mut others } += 1;
        }
        rows += usize::from(has_gap);
    }
    rows > 1 && aligned * 2 >= others
}

/// The limits, fractions and brackets of a displayed formula overlap from line to line.
fn is_formula(lines: &[Line]) -> bool {
    let overlaps = lines
        .iter()
        .zip(lines.iter().skip(1))
        .filter(|(above, line)| line.step_from(above) < 0.85)
        .count();
    let is_operator =
        |letter| matches!(letter, '=' | '\u{2200}'..='\u{2211}' | '\u{2213}'..='\u{22ff}');
    overlaps * 2 >= lines.len()
        && lines
            .iter()
            .flat_map(|line| &line.phrases)
            .any(|phrase| phrase.text.contains(is_operator))
}

/// Cells that nearly touch look like one phrase. They part where the other rows have their gap.
pub(super) fn split(phrase: &Phrase, columns: &[Column]) -> Vec<Phrase> {
    if met(columns, phrase.left, phrase.right).len() < 2 {
        return vec![phrase.clone()];
    }
    let parts = phrase.words.chunk_by(|before, word| {
        let (one, next) =
            (met(columns, before.left, before.right), met(columns, word.left, word.right));
        let is_at_edge = next.len() == 1
            && columns.get(next.start).is_some_and(|(left, right)| {
                (word.left - left).abs() < 1.0 || (word.right - right).abs() < 1.0
            });
        let is_clear = word.gap_after(before) > 0.4 && !word.follows_space
            || is_at_edge && (!word.follows_space || word.gap_after(before) > 0.4)
            || kinds::is_number(&word.text) && kinds::is_number(&before.text);
        !(one.end <= next.start && one.start < next.start && is_clear)
    });
    parts.map(|words| Phrase::new(words.to_vec())).collect()
}

/// A heading that is not right over its figures seems a column of its own. This joins the two.
pub(super) fn join_heading_columns(lines: &[Line], columns: &mut Vec<Column>) {
    let mut users = vec![Vec::new(); columns.len()];
    for (number, line) in lines.iter().enumerate() {
        for phrase in &line.phrases {
            users
                .get_mut(met(columns, phrase.left, phrase.right))
                .unwrap_or_default()
                .iter_mut()
                .for_each(|lines| lines.push(number));
        }
    }
    let header = lines
        .iter()
        .position(|line| is_row(line) && met(columns, line.left(), line.right()).start == 0)
        .unwrap_or(0)
        .max(1);
    let header =
        lines.iter().take(4).position(has_figures).map_or(header, |first| first.max(header));
    for at in (0..columns.len()).rev() {
        let Some(own) = users.get(at).filter(|own| own.iter().all(|line| *line < header)).cloned()
        else {
            continue;
        };
        let is_free = |other: &usize| {
            users.get(*other).is_some_and(|theirs| {
                !theirs.iter().take_while(|line| **line < header).any(|line| own.contains(line))
            })
        };
        let distance = |other: &usize| {
            columns
                .get(at.max(*other))
                .zip(columns.get(at.min(*other)))
                .map_or(0.0, |(next, one)| next.0 - one.1)
        };
        let shares_a_heading = |other: &usize| {
            let spans_both = |phrase: &Phrase| {
                met(columns, phrase.left, phrase.right) == (at.min(*other)..at.max(*other) + 1)
            };
            lines.iter().take(header).flat_map(|line| &line.phrases).any(spans_both)
        };
        let is_stub = |other: &usize| *other == 0 && at + 1 < columns.len();
        let neighbours = at
            .checked_sub(1)
            .into_iter()
            .chain([at + 1])
            .filter(|other| is_free(other) || shares_a_heading(other))
            .filter(|other| !is_stub(other));
        let Some(other) = neighbours.min_by(|a, b| distance(a).total_cmp(&distance(b))) else {
            continue;
        };
        let (first, second) = (at.min(other), at.max(other));
        let (removed, mut theirs) = (columns.remove(second), users.remove(second));
        if let (Some(column), Some(lines)) = (columns.get_mut(first), users.get_mut(first)) {
            column.1 = removed.1;
            lines.append(&mut theirs);
            lines.sort_unstable();
        }
    }
}
