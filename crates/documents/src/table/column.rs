//! What a column holds, gathered one cell at a time in constant memory.

use sleuth_agent::text::one_line;

use super::cell::{CellType, Date, Number, Pattern, shape};

const MAX_DISTINCT: usize = 10;
const EARLY_CELLS: u64 = 200;

/// How a file writes its numbers.
#[derive(Clone, Copy, Default)]
pub(super) struct Notation {
    pub decimal_comma: bool,
    pub thousands: Option<u8>,
}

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

/// The cells that are numbers under one decimal mark.
#[derive(Clone, Default)]
pub(super) struct Numbers {
    pub count: u64,
    pub has_fractions: bool,
    pub group: Option<u8>,
    has_mixed_groups: bool,
    pub range: Option<(f64, f64)>,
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
    dates: u64,
    /// What all its dates have in common; no order if their patterns differ.
    date: Option<Date>,
    words: u64,
    padded: u64,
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
}

impl Numbers {
    fn add(&mut self, number: Number) {
        self.count += 1;
        self.has_fractions |= !number.is_whole;
        if let Some(group) = number.group {
            self.has_mixed_groups |= *self.group.get_or_insert(group) != group;
        }
        let (least, most) = self.range.unwrap_or((number.value, number.value));
        self.range = Some((least.min(number.value), most.max(number.value)));
    }
}

impl ColumnStats {
    pub(super) fn add(&mut self, raw: &str) {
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
            CellType::Number(readings) => {
                for (numbers, reading) in self.numbers.iter_mut().zip(readings) {
                    reading.into_iter().for_each(|number| numbers.add(number));
                }
            }
            CellType::Code => self.codes += 1,
            CellType::Boolean => self.booleans += 1,
            CellType::Amount => {
                self.amounts += 1;
                keep_first(&mut self.first_amount);
            }
            CellType::Date(date) => {
                self.dates += 1;
                let shared = self.date.get_or_insert(date);
                for (order, valid) in shared.orders.iter_mut().zip(date.orders) {
                    *order &= valid && shared.pattern == date.pattern;
                }
            }
            CellType::Text => {
                self.words += 1;
                self.padded += u64::from(cell.len() < raw.len());
                keep_first(&mut self.first_word);
            }
        }
        self.values += 1;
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
            all if all == self.dates => self.date.and_then(date_kind).unwrap_or(ColumnType::Text),
            _ => ColumnType::Text,
        }
    }

    /// The marks that stand for a missing value. Among words, `NA` may be Namibia.
    pub(super) fn missing_marks(
        &self,
        kind: &ColumnType,
    ) -> impl Iterator<Item = (&'static str, u64)> {
        let is_text = *kind == ColumnType::Text;
        self.marks.iter().copied().filter(move |(mark, _)| {
            let is_word = matches!(*mark, "NA" | "None");
            !is_text || *mark == " " || !is_word && super::cell::PANDAS_MISSING.contains(mark)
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
        let numbers = self.values - self.words - self.dates - self.booleans;
        let mostly = |count: u64| count * 2 > self.values;
        let others = format!("{} like {:?}", self.words, self.first_word);
        let also = if self.words > 0 { format!(", and {others}") } else { String::new() };
        Some(if mostly(self.dates) {
            match self.date? {
                Date { pattern: Pattern::YearLast(..), orders: [true, true] } => {
                    format!("AMBIGUOUS dates: day first or month first{also}")
                }
                Date { orders: [false, false], .. } => format!("dates in mixed formats{also}"),
                _ => format!("dates, not parsed{also}"),
            }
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

fn date_kind(date: Date) -> Option<ColumnType> {
    let Pattern::YearLast(separator, year, time) = date.pattern else {
        return date.orders.contains(&true).then_some(ColumnType::IsoDate);
    };
    let (first, second) = match date.orders {
        [true, false] => ("%d", "%m"),
        [false, true] => ("%m", "%d"),
        _ => return None,
    };
    let separator = char::from(separator);
    Some(ColumnType::Date(format!("{first}{separator}{second}{separator}{year}{time}")))
}

/// The notation that makes numbers of the most columns, and a warning if it could be the other.
pub(super) fn notation(columns: &[ColumnStats], expect_comma: bool) -> (Notation, Option<String>) {
    let numeric = |decimal_comma| {
        let notation = Notation { decimal_comma, thousands: None };
        let is_numeric =
            move |t: &&ColumnStats| t.values > 0 && t.numbers_in(notation).count == t.values;
        columns.iter().filter(is_numeric).map(move |stats| (stats, stats.numbers_in(notation)))
    };
    let (points, commas) = (numeric(false).count(), numeric(true).count());
    let has_fractions = |decimal_comma| numeric(decimal_comma).any(|(_, n)| n.has_fractions);
    let decimal_comma = commas > points || commas == points && expect_comma && has_fractions(true);
    let thousands = numeric(decimal_comma).find_map(|(_, numbers)| numbers.group);

    let reads_both_ways = |(stats, _): &(&ColumnStats, _)| {
        let [point, comma] = &stats.numbers;
        point.count == comma.count && point.range != comma.range
    };
    // With no comma anywhere, nobody takes `1.234` for a thousand.
    let is_open = points == commas && (expect_comma || has_fractions(true));
    let warning = numeric(decimal_comma).find(reads_both_ways).filter(|_| is_open).map(|(t, _)| {
        let mark = if decimal_comma { "comma" } else { "point" };
        format!(
            "AMBIGUOUS numbers in the column starting {:?}: read with a decimal {mark}",
            t.first
        )
    });
    (Notation { decimal_comma, thousands }, warning)
}
