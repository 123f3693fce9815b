//! Reading order: a column of prose whole, before the one beside it.

use crate::index::quantile;
use crate::rules::Rules;
use crate::text::lines::{self, Line};
use crate::text::phrases::Phrase;
use crate::text::words::Word;
use crate::text::{direction, kinds};

/// It takes this many lines of prose to make a column.
const COLUMN_LINES: usize = 4;
/// Columns within columns.
const MAX_DEPTH: usize = 5;
/// In ems between baselines.
const PARAGRAPH_GAP: f64 = 1.5;

/// The lines of each part of the page, from the top down.
pub(crate) fn parts(words: Vec<Word>, rules: &Rules) -> Vec<Vec<Line>> {
    split(lines::of_words(words), rules, 0)
}

fn split(lines: Vec<Line>, rules: &Rules, depth: usize) -> Vec<Vec<Line>> {
    let gutters = if depth < MAX_DEPTH { gutters(&lines) } else { Vec::new() };
    let judged = gutters.into_iter().map(|gutter| (gutter, bands(&lines, gutter, rules)));
    let lines_in_columns = |bands: &[Band]| {
        bands.iter().filter(|band| band.has_columns).map(|band| band.lines).sum::<usize>()
    };
    let best = judged.rev().max_by_key(|(_, bands)| lines_in_columns(bands));
    let Some((gutter, bands)) = best.filter(|(_, bands)| lines_in_columns(bands) > 0) else {
        return vec![lines];
    };
    let (mut parts, mut rest) = (Vec::new(), lines.into_iter());
    for group in bands.chunk_by(|a, b| !a.has_columns && !b.has_columns) {
        let lines: Vec<_> = rest.by_ref().take(group.iter().map(|band| band.lines).sum()).collect();
        if !group.iter().any(|band| band.has_columns) {
            parts.extend(split(lines, rules, depth + 1));
            continue;
        }
        let phrases: Vec<_> = lines.into_iter().flat_map(|line| line.phrases).collect();
        let is_reversed =
            direction::is_right_to_left(phrases.iter().map(|phrase| phrase.text.as_str()));
        let sides: (Vec<_>, Vec<_>) =
            phrases.into_iter().partition(|phrase| (phrase.left < gutter) != is_reversed);
        for side in [sides.0, sides.1] {
            let words = side.into_iter().flat_map(|phrase| phrase.words).collect();
            parts.extend(split(lines::of_words(words), rules, depth + 1));
        }
    }
    parts
}

/// Where columns may part: in the clearest place before many lines start, or after they end.
fn gutters(lines: &[Line]) -> Vec<f64> {
    let phrases: Vec<_> = lines.iter().flat_map(|line| &line.phrases).collect();
    let mut prose: Vec<_> = phrases.iter().filter(|phrase| phrase.is_prose()).collect();
    prose.sort_by(|a, b| a.left.total_cmp(&b.left));
    let mut margins: Vec<_> = prose
        .chunk_by(|a, b| b.left - a.left < 2.0)
        .filter(|run| run.len() >= COLUMN_LINES)
        .collect();
    margins.sort_by_key(|run| std::cmp::Reverse(run.len()));
    let mut gutters = Vec::new();
    for margin in margins.into_iter().take(3) {
        let Some(first) = margin.first() else { continue };
        let end = quantile(margin.iter().map(|phrase| phrase.right), 0.7).unwrap_or(first.right);
        for from in [first.left - 3.0 * first.size, end] {
            let crossings = |x: &f64| {
                phrases.iter().filter(|phrase| phrase.left < *x && *x < phrase.right).count()
            };
            let clearest =
                (1..12).map(|step| from + f64::from(step) * first.size / 4.0).min_by_key(crossings);
            let has_sides = |x: &f64| {
                phrases.iter().any(|p| p.right < *x) && phrases.iter().any(|p| p.left > *x)
            };
            gutters.extend(clearest.filter(has_sides));
        }
    }
    gutters
}

struct Band {
    lines: usize,
    has_columns: bool,
}

/// Parts the lines at those that run across the gutter.
fn bands(lines: &[Line], gutter: f64, rules: &Rules) -> Vec<Band> {
    // Tables are drawn row by row and prose column by column, except by some OCR programs.
    let in_rows = lines.iter().filter_map(|line| drawn_across(line, gutter));
    let is_prose_in_rows =
        in_rows.filter(|(left, right)| left.is_prose() && right.is_prose()).count() >= COLUMN_LINES;
    let crosses = |line: &Line| {
        line.phrases.iter().any(|phrase| phrase.left < gutter && gutter < phrase.right)
            || !is_prose_in_rows && drawn_across(line, gutter).is_some()
    };
    let band = |lines: &[Line]| Band {
        lines: lines.len(),
        has_columns: has_columns(lines, gutter, rules),
    };
    let clear = lines.chunk_by(|a, b| !crosses(a) && !crosses(b));
    clear
        .flat_map(
            |lines| if is_prose_in_rows { vec![lines] } else { finished_parts(lines, gutter) },
        )
        .map(band)
        .collect()
}

/// Parts the lines at each gap where both columns were drawn before anything below them.
fn finished_parts(mut lines: &[Line], gutter: f64) -> Vec<&[Line]> {
    let orders = |line: &Line| {
        Vec::from_iter(line.phrases.iter().flat_map(|phrase| &phrase.words).map(|word| word.order))
    };
    let mut first_below = vec![usize::MAX];
    for line in lines.iter().rev() {
        first_below.extend(orders(line).into_iter().chain(first_below.last().copied()).min());
    }
    let (mut parts, mut last, mut sides, mut length) = (Vec::new(), 0, (false, false), 0);
    for ((line, next), first) in
        lines.iter().zip(lines.iter().skip(1)).zip(first_below.into_iter().rev().skip(1))
    {
        last = orders(line).into_iter().fold(last, usize::max);
        (sides, length) =
            ((sides.0 || line.left() < gutter, sides.1 || line.right() > gutter), length + 1);
        if sides == (true, true) && last < first && next.step_from(line) > PARAGRAPH_GAP {
            parts.extend(lines.split_off(..length));
            (sides, length) = ((false, false), 0);
        }
    }
    parts.push(lines);
    parts
}

/// The phrases on either side of the gutter, if one was drawn straight after the other.
fn drawn_across(line: &Line, gutter: f64) -> Option<(&Phrase, &Phrase)> {
    let at = line.phrases.partition_point(|phrase| phrase.left < gutter);
    let (left, right) = (line.phrases.get(at.checked_sub(1)?)?, line.phrases.get(at)?);
    (left.words.last()?.order + 1 == right.words.first()?.order).then_some((left, right))
}

fn has_columns(band: &[Line], gutter: f64, rules: &Rules) -> bool {
    let (left, right): (Vec<_>, Vec<_>) =
        band.iter().flat_map(|line| &line.phrases).partition(|phrase| phrase.left < gutter);
    let (Some(top), Some(bottom)) = (band.first(), band.last()) else { return false };
    let across = hayro::kurbo::Rect::new(gutter - 1.0, top.y, gutter + 1.0, bottom.y);
    if left.is_empty() || right.is_empty() || rules.share_across(across) > 2.5 {
        return false;
    }
    let in_rows = band.iter().filter(|line| drawn_across(line, gutter).is_some()).count();
    let is_beside = |other: &[&Phrase]| {
        let numbers = other.iter().filter(|phrase| kinds::is_number(&phrase.text)).count();
        let shared =
            band.iter().filter(|line| line.left() < gutter && gutter < line.right()).count();
        let own = band
            .iter()
            .filter(|line| {
                other.first().is_some_and(|p| {
                    if p.left < gutter { line.left() < gutter } else { line.right() > gutter }
                })
            })
            .count();
        // Figures or labels that are level with the lines of prose belong to those lines.
        let is_level = shared * 10 >= own * 9;
        in_rows == 0
            && (!is_level
                || numbers * 4 < other.len() && other.iter().any(|phrase| phrase.is_prose()))
    };
    match (is_column(&left), is_column(&right)) {
        (true, true) => true,
        (true, false) => is_beside(&right),
        (false, true) => is_beside(&left),
        (false, false) => in_rows == 0 && is_mostly_prose(&left) && is_mostly_prose(&right),
    }
}

fn is_mostly_prose(phrases: &[&Phrase]) -> bool {
    let prose = phrases.iter().filter(|phrase| phrase.is_prose()).count();
    prose >= 2 * COLUMN_LINES || prose >= 2 && prose * 2 > phrases.len()
}

/// Whether most of the text is in long lines that fill the width, as a table's cells do not.
fn is_column(phrases: &[&Phrase]) -> bool {
    let prose = || phrases.iter().filter(|phrase| phrase.is_prose()).map(|phrase| phrase.width());
    let wide = quantile(prose(), 0.8).unwrap_or(0.0);
    let full = || prose().filter(|width| *width > 0.75 * wide);
    full().count() >= COLUMN_LINES
        && full().sum::<f64>() * 2.0 > phrases.iter().map(|phrase| phrase.width()).sum()
}
