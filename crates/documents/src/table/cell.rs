//! What one cell's text looks like. This runs on every cell of a file, so it seldom allocates.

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

#[derive(Clone, Copy)]
pub(super) struct Date {
    pub pattern: Pattern,
    /// Whether it is a date when read day first, and month first.
    pub orders: [bool; 2],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pattern {
    YearFirst,
    /// The separator, then the `strftime` codes of the year and the time.
    YearLast(u8, &'static str, &'static str),
}

/// Whether the cell is a value that would be an odd name for a column.
pub(crate) fn is_typed(cell: &str) -> bool {
    !matches!(shape(cell.trim()), CellType::Blank | CellType::Missing(_) | CellType::Text)
}

pub(super) fn shape(cell: &str) -> CellType {
    let Some(first) = cell.bytes().next() else { return CellType::Blank };
    if first.is_ascii_digit() || matches!(first, b'-' | b'+' | b'.') {
        if let Some(shape) = numeric(cell).or_else(|| date(cell).map(CellType::Date)) {
            return shape;
        }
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
    let is_sign = |c| matches!(c, '$' | '€' | '£' | '¥' | '₹' | '%' | '(' | ')' | '−' | '-' | ' ');
    let is_spacer = |c| matches!(c, '\u{a0}' | '\u{202f}' | '’');
    let core = cell.trim_matches(|c| is_sign(c) || is_spacer(c));
    (core.len() < cell.len() || core.contains(is_spacer))
        && core.starts_with(|c: char| c.is_ascii_digit())
        && core.chars().all(|c| c.is_ascii_digit() || matches!(c, ',' | '.') || is_spacer(c))
}

fn date(cell: &str) -> Option<Date> {
    let (first, [separator @ (b'-' | b'/' | b'.'), rest @ ..]) = split_digits(cell.as_bytes())
    else {
        return None;
    };
    let (second, rest) = split_digits(rest);
    let (third, rest) = split_digits(rest.strip_prefix(&[*separator])?);
    let valid = |day: &[u8], month: &[u8]| {
        day.len().max(month.len()) <= 2
            && (1.0..=31.0).contains(&value(day))
            && (1.0..=12.0).contains(&value(month))
    };
    if first.len() == 4 {
        let is_date = valid(third, second) && matches!(rest, [] | [b' ' | b'T', ..]);
        return is_date.then_some(Date { pattern: Pattern::YearFirst, orders: [true; 2] });
    }
    let year = match third.len() {
        4 => "%Y",
        // Not `1.2.10`, which is more likely a version.
        2 if *separator != b'.' || first.len() + second.len() == 4 => "%y",
        _ => return None,
    };
    let time = match rest {
        [] => "",
        [b' ', .., b':', _, _, b':', _, _] => " %H:%M:%S",
        [b' ', .., b':', _, _, b':', _, _, b' ', b'A' | b'P', b'M'] => " %I:%M:%S %p",
        [b' ', .., b':', _, _, b' ', b'A' | b'P', b'M'] => " %I:%M %p",
        [b' ', .., b':', _, _] => " %H:%M",
        _ => return None,
    };
    let orders = [valid(first, second), valid(second, first)];
    let pattern = Pattern::YearLast(*separator, year, time);
    orders.contains(&true).then_some(Date { pattern, orders })
}

fn split_digits(bytes: &[u8]) -> (&[u8], &[u8]) {
    bytes.split_at(bytes.iter().take_while(|byte| byte.is_ascii_digit()).count())
}

fn value(digits: &[u8]) -> f64 {
    digits.iter().fold(0.0, |sum, digit| sum * 10.0 + f64::from(digit - b'0'))
}
