//! What a column holds, gathered one cell at a time in constant memory.

use sleuth_agent::text::one_line;

use super::cell::{CellType, PANDAS_MISSING, shape};
use super::date::Dates;
use super::notation::{Notation, Numbers, Readings};
use super::repairs::Repair;

const MAX_DISTINCT: usize = 10;
const EARLY_CELLS: u64 = 200;

#[derive(Clone, PartialEq, Eq)]
pub(super) enum ColumnType {
    Empty,
    Integer,
    Number,
    Boolean,
    /// Year first, which sorts and compares rightly even as text.
    IsoDate,
    /// With its `strftime` format.
    Date(String),
    Text,
}

#[derive(Clone, Default)]
pub(super) struct ColumnStats {
    /// Cells that are neither blank nor a mark for a missing value.
    pub values: u64,
    pub marks: Vec<(&'static str, u64)>,
    /// With a decimal point, and with a decimal comma.
    pub numbers: [Numbers; 2],
    pub codes: u64,
    amounts: u64,
    pub booleans: u64,
    dates: Dates,
    words: u64,
    padded: u64,
    starts_filled: bool,
    pub first: String,
    /// The different short values among the first cells.
    pub early: Vec<String>,
    first_word: String,
    first_amount: String,
    /// Each value with its count, until there are too many.
    distinct: Vec<(String, u64)>,
}

pub(super) struct TypedColumn<'a> {
    pub name: String,
    pub kind: ColumnType,
    pub stats: &'a ColumnStats,
    pub repair: Option<&'a Repair>,
}

impl ColumnStats {
    /// `row` counts the rows of data from 0.
    pub(super) fn add(&mut self, raw: &str, row: u64) {
        let cell = raw.trim_ascii();
        let keep_first = |first: &mut String| {
            if first.is_empty() {
                *first = one_line(cell, 40);
            }
        };
        match shape(cell) {
            CellType::Blank if raw.is_empty() => return,
            CellType::Blank => return self.mark(" "),
            CellType::Missing(mark) => return self.mark(mark),
            CellType::Number([point, comma]) => {
                let [points, commas] = &mut self.numbers;
                if let Some(number) = point {
                    points.add(number, row);
                }
                if let Some(number) = comma {
                    commas.add(number, row);
                }
            }
            CellType::Code => self.codes += 1,
            CellType::Boolean => self.booleans += 1,
            CellType::Amount => {
                self.amounts += 1;
                keep_first(&mut self.first_amount);
            }
            CellType::Date(date) => self.dates.add(date, cell),
            CellType::Text => {
                self.words += 1;
                self.padded += u64::from(cell.len() < raw.len());
                keep_first(&mut self.first_word);
            }
        }
        self.values += 1;
        self.starts_filled |= row == 0;
        keep_first(&mut self.first);
        if self.values <= EARLY_CELLS
            && cell.len() <= 80
            && !self.early.iter().any(|known| known == cell)
        {
            self.early.push(cell.to_owned());
        }
        if self.distinct.len() <= MAX_DISTINCT {
            match self.distinct.iter_mut().find(|(known, _)| known == cell) {
                Some((_, count)) => *count += 1,
                None => self.distinct.push((cell.to_owned(), 1)),
            }
        }
    }

    fn mark(&mut self, mark: &'static str) {
        match self.marks.iter_mut().find(|(known, _)| *known == mark) {
            Some((_, count)) => *count += 1,
            None => self.marks.push((mark, 1)),
        }
    }

    pub(super) fn readings(&self) -> Readings<'_> {
        (&self.numbers, self.values, &self.first)
    }

    /// Whether most of its values are numbers, dates or the like, if it has any.
    pub(super) fn is_typed(&self) -> Option<bool> {
        (self.values > 0).then_some(self.words * 2 < self.values)
    }

    /// Whether it looks like labels that are written once for a group of rows.
    pub(super) fn labels_groups(&self, rows: u64) -> bool {
        let is_unique = self.early.len() as u64 == self.values.min(EARLY_CELLS);
        let is_sparse = self.values > 1 && self.values * 3 <= rows * 2 && self.marks.is_empty();
        self.starts_filled && self.words == self.values && is_unique && is_sparse
    }

    pub(super) fn numbers_in(&self, notation: Notation) -> &Numbers {
        let [point, comma] = &self.numbers;
        if notation.decimal_comma { comma } else { point }
    }

    pub(super) fn kind(&self, notation: Notation) -> ColumnType {
        let numbers = self.numbers_in(notation);
        let groups_fit = numbers.group.is_none_or(|group| Some(group) == notation.thousands);
        match self.values {
            0 if self.marks.iter().all(|(mark, _)| *mark == " ") => ColumnType::Empty,
            0 => ColumnType::Text,
            all if all == numbers.count && groups_fit && !numbers.has_mixed_groups => {
                if numbers.has_fractions { ColumnType::Number } else { ColumnType::Integer }
            }
            all if all == self.booleans => ColumnType::Boolean,
            all if all == self.dates.count && self.dates.are_year_first() => ColumnType::IsoDate,
            all if all == self.dates.count => {
                self.dates.format().map_or(ColumnType::Text, ColumnType::Date)
            }
            _ => ColumnType::Text,
        }
    }

    /// The marks that stand for a missing value. Among words, `NA` may be Namibia, and `NULL` a name.
    pub(super) fn missing_marks(
        &self,
        kind: &ColumnType,
    ) -> impl Iterator<Item = (&'static str, u64)> {
        let is_text = *kind == ColumnType::Text;
        self.marks.iter().copied().filter(move |(mark, _)| {
            let is_word = matches!(*mark, "NA" | "None" | "NULL" | "null" | "nan");
            !is_text || *mark == " " || !is_word && PANDAS_MISSING.contains(mark)
        })
    }

    /// How many of `rows` cells load as missing.
    pub(super) fn missing(&self, kind: &ColumnType, rows: u64) -> u64 {
        let marked: u64 = self.marks.iter().map(|(_, count)| count).sum();
        let blank = rows.saturating_sub(self.values + marked);
        blank + self.missing_marks(kind).map(|(_, count)| count).sum::<u64>()
    }

    /// The range or the values of the column, which a model need not be told if it sees every row.
    pub(super) fn spread(&self, kind: &ColumnType, notation: Notation) -> Option<String> {
        if let (ColumnType::Integer | ColumnType::Number, Some((least, most))) =
            (kind, self.numbers_in(notation).range)
        {
            // Fifteen digits are all that the reading above is sure of.
            let sure = |value: f64| format!("{value:.14e}").parse().unwrap_or(value);
            let about = if least.abs().max(most.abs()) >= 1e15 { "about " } else { "" };
            return Some(format!("{about}{} to {}", sure(least), sure(most)));
        }
        let is_short = |(value, _): &(String, u64)| value.len() <= 40;
        let is_list = (1..=MAX_DISTINCT).contains(&self.distinct.len());
        (is_list && self.distinct.iter().all(is_short)).then(|| {
            let each = self.distinct.iter().map(|(value, count)| format!("{value:?} ×{count}"));
            each.collect::<Vec<_>>().join(", ")
        })
    }

    /// What is dirty or ambiguous.
    pub(super) fn warnings(&self, kind: &ColumnType, notation: Notation, rows: u64) -> Vec<String> {
        let mut warnings = Vec::new();
        if let missing @ 1.. = self.missing(kind, rows)
            && *kind != ColumnType::Empty
        {
            warnings.push(format!("{missing} missing"));
        }
        warnings.extend(self.dates.century_warning(*kind != ColumnType::Text));
        if *kind != ColumnType::Text {
            return warnings;
        }
        let is_missing = |mark| self.missing_marks(kind).any(|(missing, _)| missing == mark);
        for (mark, count) in self.marks.iter().filter(|(mark, _)| !is_missing(*mark)) {
            warnings.push(format!("{mark:?} ×{count} kept as text"));
        }
        warnings.extend(self.why_text(notation));
        if self.padded > 0 {
            warnings.push(format!("{} with outer spaces", self.padded));
        }
        let values = || self.distinct.iter().map(|(value, _)| value);
        let twin = |a: &String| values().any(|b| a != b && a.eq_ignore_ascii_case(b));
        if values().any(twin) {
            warnings.push("some values differ only in case".to_owned());
        }
        warnings
    }

    fn why_text(&self, notation: Notation) -> Option<String> {
        let numbers = self.values - self.words - self.dates.count - self.booleans;
        let mostly = |count: u64| count * 2 > self.values;
        let others = format!("{} like {:?}", self.words, self.first_word);
        let also = if self.words > 0 { format!(", and {others}") } else { String::new() };
        // Other spellings of a date may be counted as words or numbers.
        let has_open_dates = self.dates.has_open_order() && self.dates.count * 10 >= self.values;
        Some(if mostly(self.dates.count) || has_open_dates {
            self.dates.why_text() + &also
        } else if !mostly(numbers) {
            return None;
        } else if self.amounts > 0 {
            format!("numbers written like {:?}{also}: clean before arithmetic", self.first_amount)
        } else if self.words > 0 {
            format!("numbers, but {others}")
        } else if self.codes > 0 {
            "digits, kept as text so that none is lost".to_owned()
        } else if self.numbers_in(notation).count < numbers {
            "numbers with other decimal marks: clean before arithmetic".to_owned()
        } else {
            "numbers in mixed formats".to_owned()
        })
    }
}
