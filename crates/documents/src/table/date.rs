//! Dates written as text, and what a column of them leaves open.

use sleuth_agent::text::one_line;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
/// Python takes two digits up to 68 for this century. From here on, the last is as likely.
const FIRST_UNSURE_YEAR: u16 = 2035;

#[derive(Clone, Copy)]
pub(super) struct Date {
    pattern: Pattern,
    /// Whether it is a date when read day first, and month first.
    orders: [bool; 2],
    /// The year that Python makes of two digits.
    short_year: Option<u16>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Pattern {
    YearFirst,
    /// The separator, then the `strftime` codes of the year and, if it has a usual form, the time.
    YearLast(u8, &'static str, Option<&'static str>),
    NamedMonth,
}

impl Date {
    /// Of a cell that starts with a digit.
    pub(super) fn in_digits(cell: &str) -> Option<Self> {
        let (first, [separator @ (b'-' | b'/' | b'.'), rest @ ..]) = number(cell.as_bytes()) else {
            return None;
        };
        let (second, rest) = number(rest);
        let (third, rest) = number(rest.strip_prefix(&[*separator])?);
        let valid = |(day, day_digits): (u16, usize), (month, month_digits): (u16, usize)| {
            let days = match month {
                2 => 29,
                4 | 6 | 9 | 11 => 30,
                _ => 31,
            };
            day_digits.max(month_digits) <= 2
                && (1..=days).contains(&day)
                && (1..=12).contains(&month)
        };
        if first.1 == 4 {
            let is_date = valid(third, second) && matches!(rest, [] | [b' ' | b'T', ..]);
            return is_date.then_some(Self {
                pattern: Pattern::YearFirst,
                orders: [true; 2],
                short_year: None,
            });
        }
        let year = match third.1 {
            4 => "%Y",
            // Not `1.2.10`, which is more likely a version.
            2 if *separator != b'.' || first.1 + second.1 == 4 => "%y",
            _ => return None,
        };
        let time = match rest {
            [] => Some(""),
            [b' ', b'0'..=b'9', .., b':', _, _, b':', _, _] => Some(" %H:%M:%S"),
            [b' ', b'0'..=b'9', .., b':', _, _, b':', _, _, b' ', b'A' | b'P', b'M'] => {
                Some(" %I:%M:%S %p")
            }
            [b' ', b'0'..=b'9', .., b':', _, _, b' ', b'A' | b'P', b'M'] => Some(" %I:%M %p"),
            [b' ', b'0'..=b'9', b':', _, _] | [b' ', b'0'..=b'9', _, b':', _, _] => Some(" %H:%M"),
            [b' ' | b',' | b'T', ..] if rest.contains(&b':') => None,
            _ => return None,
        };
        let orders = [valid(first, second), valid(second, first)];
        let pattern = Pattern::YearLast(*separator, year, time);
        orders.contains(&true).then_some(Self { pattern, orders, short_year: short_year(third) })
    }

    /// Such as `1 Feb 2024`, `01-Feb-24` or `February 1st, 2024`.
    pub(super) fn with_named_month(cell: &str) -> Option<Self> {
        let [
            b'0'..=b'9' | b'A' | b'D' | b'F' | b'J' | b'M' | b'N' | b'O' | b'S',
            _,
            _,
            _,
            _,
            _,
            ..,
            b'0'..=b'9',
            b'0'..=b'9',
        ] = cell.as_bytes()
        else {
            return None;
        };
        let mut parts = cell
            .as_bytes()
            .split(|byte| matches!(byte, b' ' | b'-' | b'/' | b',' | b'.'))
            .filter(|part| !part.is_empty());
        let (first, second, (year, [])) = (parts.next()?, parts.next()?, number(parts.next()?))
        else {
            return None;
        };
        let (day, month) =
            if first.first()?.is_ascii_digit() { (first, second) } else { (second, first) };
        let is_month = |name: &&str| {
            name.as_bytes()
                .get(..month.len())
                .is_some_and(|start| start.eq_ignore_ascii_case(month))
        };
        let is_day = matches!(number(day), ((1..=31, _), [] | b"st" | b"nd" | b"rd" | b"th"));
        let is_date =
            is_day && matches!(year.1, 2 | 4) && month.len() > 2 && MONTHS.iter().any(is_month);
        let date =
            Self { pattern: Pattern::NamedMonth, orders: [true; 2], short_year: short_year(year) };
        (is_date && parts.next().is_none_or(|time| time.contains(&b':'))).then_some(date)
    }
}

/// The value and the count of the digits that `bytes` start with, and the rest.
fn number(bytes: &[u8]) -> ((u16, usize), &[u8]) {
    let (mut value, mut count, mut rest) = (0, 0, bytes);
    while let [digit @ b'0'..=b'9', after @ ..] = rest {
        (value, count, rest) = (
            if count < 4 { value * 10 + u16::from(digit - b'0') } else { value },
            count + 1,
            after,
        );
    }
    ((value, count), rest)
}

fn short_year((year, digits): (u16, usize)) -> Option<u16> {
    (digits == 2).then(|| year + if year < 69 { 2000 } else { 1900 })
}

#[derive(Clone, Default)]
pub(super) struct Dates {
    pub count: u64,
    pattern: Option<Pattern>,
    is_mixed: bool,
    /// For each separator of dates that end in their year: the orders that fit them all, and one
    /// that reads both ways. One program's way of writing proves nothing about another's.
    orders: Vec<(u8, [bool; 2], Option<String>)>,
    /// The earliest and the latest of the years written with two digits.
    short_years: Option<(u16, u16)>,
}

impl Dates {
    pub(super) fn add(&mut self, date: Date, cell: &str) {
        self.count += 1;
        self.is_mixed |= *self.pattern.get_or_insert(date.pattern) != date.pattern;
        if let Some(year) = date.short_year {
            let (first, last) = self.short_years.unwrap_or((year, year));
            self.short_years = Some((first.min(year), last.max(year)));
        }
        let Pattern::YearLast(separator, ..) = date.pattern else { return };
        if !self.orders.iter().any(|(known, ..)| *known == separator) {
            self.orders.push((separator, [true; 2], None));
        }
        let [day_first, month_first] = date.orders;
        for (_, orders, example) in self.orders.iter_mut().filter(|(known, ..)| *known == separator)
        {
            *orders = [orders[0] && day_first, orders[1] && month_first];
            if day_first && month_first && example.is_none() {
                *example = Some(one_line(cell, 40));
            }
        }
    }

    pub(super) fn are_year_first(&self) -> bool {
        !self.is_mixed && self.pattern == Some(Pattern::YearFirst)
    }

    /// The `strftime` format that reads them all, if nothing is left open.
    pub(super) fn format(&self) -> Option<String> {
        let Pattern::YearLast(separator, year, Some(time)) = self.pattern? else { return None };
        let (first, second) = match self.orders.as_slice() {
            [(_, [true, false], _)] => ("%d", "%m"),
            [(_, [false, true], _)] => ("%m", "%d"),
            _ => return None,
        };
        let separator = char::from(separator);
        let is_settled = !self.is_mixed && self.unsure_year().is_none();
        is_settled.then(|| format!("{first}{separator}{second}{separator}{year}{time}"))
    }

    fn unsure_year(&self) -> Option<u16> {
        Some(self.short_years?.1).filter(|year| *year >= FIRST_UNSURE_YEAR)
    }

    pub(super) fn century_warning(&self, is_parsed: bool) -> Option<String> {
        let (first, last) = self.short_years?;
        Some(match self.unsure_year() {
            Some(year) => format!(
                "AMBIGUOUS century: two-digit years, so {} may be {} or {year}",
                year % 100,
                year - 100
            ),
            None if !is_parsed => "two-digit years".to_owned(),
            None if first == last => format!("two-digit years, read as {first}"),
            None => format!("two-digit years, read as {first} to {last}"),
        })
    }

    pub(super) fn has_open_order(&self) -> bool {
        self.orders.iter().any(|(_, [day, month], example)| day == month && example.is_some())
    }

    /// Why they are left as text.
    pub(super) fn why_text(&self) -> String {
        let both_ways = || {
            self.orders.iter().filter_map(|(_, orders, example)| Some((*orders, example.as_ref()?)))
        };
        let open = both_ways().find(|([day, month], _)| day == month);
        let conflicts = self.orders.iter().any(|(_, orders, _)| *orders == [false; 2]);
        let what =
            if self.is_mixed || conflicts { "dates in mixed formats" } else { "dates, not parsed" };
        match open.or_else(|| both_ways().next()) {
            Some(([true, true], _)) if !self.is_mixed => {
                "AMBIGUOUS dates: day first or month first".to_owned()
            }
            Some(([true, false], example)) => {
                format!("{what}; day first in those like {example:?}")
            }
            Some(([false, true], example)) => {
                format!("{what}; month first in those like {example:?}")
            }
            Some((_, example)) => {
                format!("AMBIGUOUS {what}: day first or month first in {example:?}")
            }
            None => what.to_owned(),
        }
    }
}
