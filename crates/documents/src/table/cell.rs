//! What one cell's text looks like. This runs on every cell of a file, so it seldom allocates.

use super::date::Date;

/// What pandas reads as missing unless told otherwise.
pub(super) const PANDAS_MISSING: &[&str] = &[
    "NA", "N/A", "n/a", "NaN", "nan", "-NaN", "-nan", "NULL", "null", "None", "#N/A", "#NA", "<NA>",
];
/// What people write for a missing number.
const PLACEHOLDERS: &[&str] = &["-", "--", "–", "—", "?", ".", "..", "na", "n.a.", "N.A.", "none"];

#[derive(Clone, Copy)]
pub(super) enum CellType {
    Blank,
    /// A mark for a missing value, though in a column of text it may be a word.
    Missing(&'static str),
    /// Its reading with a decimal point, and with a decimal comma.
    Number([Option<Number>; 2]),
    /// Digits that a number would not keep: a leading zero, or too many.
    Code,
    /// A number with a currency sign, a percent sign or the like.
    Amount,
    Boolean,
    Date(Date),
    Text,
}

#[derive(Clone, Copy)]
pub(super) struct Number {
    pub value: f64,
    pub is_whole: bool,
    /// What separates its thousands.
    pub group: Option<u8>,
}

/// Whether the cell is a value that would be an odd name for a column.
pub(crate) fn is_typed(cell: &str) -> bool {
    !matches!(shape(cell.trim()), CellType::Blank | CellType::Missing(_) | CellType::Text)
}

pub(super) fn shape(cell: &str) -> CellType {
    let Some(first) = cell.bytes().next() else { return CellType::Blank };
    if first.is_ascii_digit() || matches!(first, b'-' | b'+' | b'.') {
        let date = || Date::in_digits(cell).or_else(|| Date::with_named_month(cell));
        if let Some(shape) = numeric(cell).or_else(|| date().map(CellType::Date)) {
            return shape;
        }
    } else if let Some(date) = Date::with_named_month(cell) {
        return CellType::Date(date);
    } else if first.is_ascii_alphabetic() && !matches!(first | 0x20, b'n' | b't' | b'f') {
        return CellType::Text;
    }
    if matches!(cell, "true" | "True" | "TRUE" | "false" | "False" | "FALSE") {
        return CellType::Boolean;
    }
    let mut marks = PANDAS_MISSING.iter().chain(PLACEHOLDERS);
    match (cell.len() <= 4).then(|| marks.find(|mark| **mark == cell)).flatten() {
        Some(mark) => CellType::Missing(mark),
        None if !first.is_ascii_alphabetic() && is_amount(cell) => CellType::Amount,
        None => CellType::Text,
    }
}

fn numeric(cell: &str) -> Option<CellType> {
    let unsigned = cell.strip_prefix(['-', '+']).unwrap_or(cell).as_bytes();
    let sign = if cell.starts_with('-') { -1.0 } else { 1.0 };
    let (whole, rest) = split_digits(unsigned);
    if rest.is_empty() && (matches!(whole, [b'0', _, ..]) || whole.len() > 18) {
        return Some(CellType::Code);
    }
    if rest.is_empty() && !whole.is_empty() {
        let number = Number { value: sign * value(whole), is_whole: true, group: None };
        return Some(CellType::Number([Some(number); 2]));
    }
    let read = |mark| number(whole, rest, mark).map(|n| Number { value: sign * n.value, ..n });
    let readings = [read(b'.'), read(b',')];
    readings.iter().any(Option::is_some).then_some(CellType::Number(readings))
}

/// The number that starts with the digits `whole`, if `mark` is the decimal mark.
fn number(whole: &[u8], mut rest: &[u8], mark: u8) -> Option<Number> {
    let mut number = Number { value: value(whole), is_whole: true, group: None };
    while let [separator @ (b',' | b'.' | b' ' | b'\''), after @ ..] = rest
        && *separator != mark
    {
        let (digits, after) = split_digits(after);
        let starts_well = matches!(whole, [b'1'..=b'9', ..]) && whole.len() <= 3;
        if !starts_well
            || digits.len() != 3
            || *number.group.get_or_insert(*separator) != *separator
        {
            return None;
        }
        (number.value, rest) = (number.value * 1000.0 + value(digits), after);
    }
    let mut has_digits = !whole.is_empty();
    if let Some(after) = rest.strip_prefix(&[mark]) {
        let (digits, after) = split_digits(after);
        let kept = digits.get(..18).unwrap_or(digits);
        let scale = 10_u64.pow(kept.len() as u32) as f64;
        number.value = (number.value * scale + value(kept)) / scale;
        (number.is_whole, rest) = (false, after);
        has_digits = !digits.is_empty() || has_digits && mark == b'.';
    }
    if let [b'e' | b'E', exponent @ ..] = rest {
        number.value *= 10_f64.powi(str::from_utf8(exponent).ok()?.parse::<i8>().ok()?.into());
        (number.is_whole, rest) = (false, &[]);
    }
    (has_digits && rest.is_empty()).then_some(number)
}

fn is_amount(cell: &str) -> bool {
    let is_wide_digit = |c| matches!(c, '０'..='９');
    if cell.contains(is_wide_digit) {
        return cell
            .chars()
            .all(|c| is_wide_digit(c) || matches!(c, '．' | '，' | '－' | '.' | ',' | '-'));
    }
    let is_sign = |c| matches!(c, '$' | '€' | '£' | '¥' | '₹' | '%' | '(' | ')' | '−' | '-' | ' ');
    let is_spacer = |c| matches!(c, '\u{a0}' | '\u{202f}' | '’');
    let core = cell.trim_matches(|c| is_sign(c) || is_spacer(c));
    (core.len() < cell.len() || core.contains(is_spacer))
        // `$’000` is a unit.
        && core != "000"
        && core.starts_with(|c: char| c.is_ascii_digit())
        && core.chars().all(|c| c.is_ascii_digit() || matches!(c, ',' | '.') || is_spacer(c))
}

/// The value of an amount such as `$1,200` or `(89)`, with a decimal point and with a decimal comma.
pub(super) fn amount(cell: &str) -> [Option<f64>; 2] {
    let digits = cell.replace(|c: char| !c.is_ascii_digit() && !matches!(c, ',' | '.'), "");
    let sign = if cell.contains(['(', '-', '−']) { -1.0 } else { 1.0 };
    match numeric(&digits) {
        Some(CellType::Number(readings)) => readings.map(|number| Some(sign * number?.value)),
        _ => [None; 2],
    }
}

fn split_digits(bytes: &[u8]) -> (&[u8], &[u8]) {
    let mut rest = bytes;
    while let [b'0'..=b'9', after @ ..] = rest {
        rest = after;
    }
    bytes.split_at(bytes.len() - rest.len())
}

fn value(mut digits: &[u8]) -> f64 {
    let mut sum = 0.0;
    while let [digit, rest @ ..] = digits {
        (sum, digits) = (sum * 10.0 + f64::from(digit - b'0'), rest);
    }
    sum
}
