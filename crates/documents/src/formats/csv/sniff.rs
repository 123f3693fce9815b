//! Guessing a dialect from the start of a file.

use super::quoting;
use super::records::{self, Dialect};
use crate::table::{self, SAMPLE_ROWS};

/// Of two that fit equally well the later wins: a comma is the likelier to stand inside a cell.
const DELIMITERS: [u8; 4] = *b",|;\t";

pub(super) struct Guess {
    pub dialect: Dialect,
    pub rows: Vec<Vec<String>>,
    /// The share of rows that have the commonest number of cells, if that is more than one.
    pub evenness: f64,
    /// The share of cells that are numbers, dates or the like.
    pub typed: f64,
    /// The share of rows with more than one cell.
    divided: f64,
}

pub(super) fn guess(sample: &str) -> Guess {
    let score = |guess: &Guess| guess.evenness + guess.divided + guess.typed;
    let is_present = |delimiter: &u8| sample.as_bytes().contains(delimiter);
    let guesses =
        DELIMITERS.into_iter().filter(is_present).map(|delimiter| try_delimiter(sample, delimiter));
    let best = guesses
        .filter(|g| g.divided >= 0.5 || is_blank(&g.rows) || has_short_table(&g.rows))
        .max_by(|a, b| score(a).total_cmp(&score(b)));
    if let Some(best) = best.filter(|best| best.dialect.delimiter != b',' || !is_one_column(sample))
    {
        return best;
    }
    let spaced = try_delimiter(sample, b' ');
    // R leaves the row names out of the header.
    let lengths: Vec<_> = spaced.rows.iter().map(Vec::len).filter(|length| *length > 1).collect();
    let has_row_names = matches!(lengths.as_slice(), [head, body @ ..]
        if spaced.divided == 1.0 && body.len() > 1 && body.iter().all(|length| *length == head + 1));
    if (spaced.evenness == 1.0 || has_row_names) && spaced.typed >= 0.25 {
        return spaced;
    }
    let unused = DELIMITERS.into_iter().find(|delimiter| !is_present(delimiter));
    try_delimiter(sample, unused.unwrap_or(b'\t'))
}

/// A name above numbers, whose commas are then part of them.
fn is_one_column(sample: &str) -> bool {
    let mut lines = sample.lines().filter(|line| !line.trim().is_empty()).take(SAMPLE_ROWS);
    lines.next().is_some_and(|name| !name.contains(',')) && lines.all(table::is_typed)
}

/// Whether names stand right above values, though titles and notes outnumber the two.
fn has_short_table(rows: &[Vec<String>]) -> bool {
    let has_value = |row: &[String]| row.iter().any(|cell| table::is_typed(cell));
    let is_tight = |row: &[String]| row.len() > 1 && !row.iter().any(|cell| cell.starts_with(' '));
    let is_table = |pair: &[Vec<String>]| matches!(pair, [head, row] if head.len() == row.len() && is_tight(head) && is_tight(row) && !has_value(head) && has_value(row));
    rows.len() < 40 && rows.windows(2).any(is_table)
}

fn try_delimiter(sample: &str, delimiter: u8) -> Guess {
    let with_spaces = |dialect: Dialect| {
        let guess = measure(sample, Dialect { skips_spaces: delimiter == b' ', ..dialect });
        if has_spaces(&guess.rows) {
            measure(sample, Dialect { skips_spaces: true, ..dialect })
        } else {
            guess
        }
    };
    let guess = with_spaces(Dialect {
        delimiter,
        quote: Some(b'"'),
        has_escapes: false,
        skips_spaces: false,
    });
    let quoted =
        quoting::choose(sample, guess.dialect, |dialect| measure(sample, dialect).evenness);
    if quoted == guess.dialect { guess } else { with_spaces(quoted) }
}

/// Whether spaces follow the table's delimiters. In titles and notes they do in any case.
fn has_spaces(rows: &[Vec<String>]) -> bool {
    let divided: Vec<_> = rows.iter().filter(|row| row.len() > 1).collect();
    let is_spaced = |row: &&Vec<String>| row.iter().skip(1).any(|cell| cell.starts_with(' '));
    let is_prose = |row: &&Vec<String>| {
        row.iter().skip(1).all(|cell| cell.starts_with(' ') || cell.is_empty())
    };
    let first = divided.iter().position(|row| !is_spaced(row)).unwrap_or(0);
    let last = divided.iter().rposition(|row| !is_prose(row)).filter(|last| *last > first);
    let mut table = divided.iter().take(last.map_or(usize::MAX, |last| last + 1)).skip(first);
    table.any(is_spaced)
}

fn measure(sample: &str, dialect: Dialect) -> Guess {
    let mut rows: Vec<Vec<String>> = Vec::new();
    // Reading from memory cannot fail.
    let _ = records::split(sample.as_bytes(), dialect, |row| {
        rows.push(row.iter().map(|cell| (*cell).to_owned()).collect());
        rows.len() < SAMPLE_ROWS
    });
    let filled = || rows.iter().filter(|row| !is_blank(std::slice::from_ref(row)));
    let share = |part: usize, all: usize| part as f64 / all.max(1) as f64;
    let lengths: Vec<_> = filled().map(Vec::len).collect();
    let mut divided: Vec<_> = lengths.iter().filter(|length| **length > 1).collect();
    divided.sort_unstable();
    let even = divided.chunk_by(|a, b| a == b).map(<[_]>::len).max();
    let typed = filled().flatten().filter(|cell| table::is_typed(cell)).count();
    Guess {
        dialect,
        evenness: share(even.unwrap_or(0), lengths.len()),
        typed: share(typed, lengths.iter().sum()),
        divided: share(divided.len(), lengths.len()),
        rows,
    }
}

fn is_blank(rows: &[Vec<String>]) -> bool {
    rows.iter().flatten().all(|cell| cell.trim().is_empty())
}
