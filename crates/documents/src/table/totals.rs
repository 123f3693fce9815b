//! Finding rows that add up other rows, in whatever language they are labelled.

use sleuth_agent::text::count;

use super::cell::{CellType, amount, shape};
use super::column::ColumnStats;
use super::notation::Notation;
use super::sums::{Line, Search};

/// Past this, only a last row, or one labelled in English, is found.
const MAX_CELLS: usize = 50_000;
const MAX_LISTED: usize = 40;
const WORDS: [&str; 6] = ["total", "totals", "grand total", "subtotal", "subtotals", "sum"];

#[derive(Default)]
pub(super) struct Totals {
    kept: Vec<Line>,
    cells: usize,
    rows: usize,
    /// Rows labelled as totals, whether or not they add up.
    labelled: Vec<usize>,
}

impl Totals {
    pub(super) fn push(&mut self, row: &[&str], follows_gap: bool, is_bold: impl Fn() -> bool) {
        let is_word = |text: &str| {
            text.len() <= 11 && WORDS.iter().any(|word| text.eq_ignore_ascii_case(word))
        };
        let label =
            row.iter().map(|cell| cell.trim_ascii()).find(|cell| !cell.is_empty()).unwrap_or("");
        let may_be = matches!(label.bytes().next(), Some(b'T' | b't' | b'G' | b'g' | b'S' | b's'));
        if may_be
            && is_word(label.trim_end_matches(':'))
            && super::rows::filled(row) > 1
            && self.labelled.len() <= MAX_CELLS
        {
            self.labelled.push(self.rows);
        }
        self.rows += 1;
        if self.cells > MAX_CELLS {
            return;
        }
        self.cells += row.len();
        let mut line = Line {
            numbers: Vec::new(),
            filled: 0,
            has_words: false,
            is_marked: is_bold(),
            follows_gap,
        };
        for cell in row.iter().map(|cell| cell.trim_ascii()) {
            line.filled += usize::from(!cell.is_empty());
            line.numbers.push(match shape(cell) {
                CellType::Number(readings) => readings.map(|number| Some(number?.value)),
                CellType::Amount => amount(cell),
                CellType::Text => {
                    line.has_words = true;
                    line.is_marked |= cell.split([' ', ':', '-']).any(is_word);
                    [None; 2]
                }
                _ => [None; 2],
            });
        }
        self.kept.push(line);
    }

    pub(super) fn note(&self, columns: &[ColumnStats], notation: Notation) -> Option<String> {
        let is_whole = self.kept.len() == self.rows;
        let lines: Vec<_> = self.kept.iter().enumerate().collect();
        let mut rows = Search::new(columns.len(), notation, is_whole).run(&lines);
        if rows.is_empty() && is_whole {
            // Totals may stand above their rows.
            let reversed: Vec<_> = lines.into_iter().rev().collect();
            rows = Search::new(columns.len(), notation, is_whole).run(&reversed);
        }
        let may_be_more = !is_whole && !rows.is_empty();
        let ends_in_total =
            |stats: &ColumnStats| stats.numbers_in(notation).ends_in_total(self.rows as u64);
        rows.extend((!is_whole && columns.iter().any(ends_in_total)).then(|| self.rows - 1));
        rows.extend(&self.labelled);
        rows.sort_unstable();
        rows.dedup();
        let list = |from: usize| {
            let listed = rows.iter().take(MAX_LISTED).map(|row| (row + from).to_string());
            listed.collect::<Vec<_>>().join(", ")
        };
        let (numbers, indexes) = (list(1), list(0));
        Some(match rows.len() {
            0 => return None,
            1 if !may_be_more => {
                format!("Data row {numbers} looks like a total, and is loaded with the rest")
            }
            ..=MAX_LISTED if !may_be_more => format!(
                "Data rows {numbers} look like totals, and are loaded with the rest; `.drop(index=[{indexes}])` leaves them out"
            ),
            found => format!(
                "Totals are loaded with the rest, in at least {}, starting with data rows {numbers}; filter them out by label",
                count(found, "row")
            ),
        })
    }
}
