//! The tolerant scorer: it forgives further decimals, a number's spelling and a list's order.

use std::sync::LazyLock;

use regex::Regex;

use crate::score::{letters, official};

const SEPARATORS: [char; 3] = [',', ';', '\n'];
/// So that a number exactly on a limit is not lost to binary fractions.
const SLACK: f64 = 1.000_000_1;

#[expect(clippy::unwrap_used, reason = "the patterns are constants")]
static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    let number =
        r"^[+-]?(?:[1-9][0-9]{0,2}(?:,[0-9]{3})+|[0-9]*)(?:\.([0-9]*))?(?:[eE]([+-]?[0-9]+))?$";
    let signs = r"\s*[\p{Sc}%]\s*";
    [number, signs].map(|pattern| Regex::new(pattern).unwrap())
});

#[derive(Clone, Copy)]
struct Number {
    value: f64,
    decimals: i32,
}

/// `tolerance` is a share of each true number.
pub(super) fn is_right(answer: &str, truth: &str, tolerance: f64) -> bool {
    let true_number = Number::parse(truth);
    if let Some((answer, truth)) = Number::parse(answer).zip(true_number) {
        return answer.matches(truth, tolerance);
    }
    if official(answer, truth) {
        return true;
    }
    // `795,772` may be one number or two.
    let readings =
        |text| [Items::of(split_around_numbers(text)), Items::of(text.split(SEPARATORS))];
    let (answers, truths) = (readings(answer), readings(truth));
    let truths =
        truths.iter().take(if truth.contains(", ") || true_number.is_some() { 1 } else { 2 });
    { truths }.any(|truth| answers.iter().any(|answer| answer.matches(truth, tolerance)))
}

impl Number {
    fn parse(text: &str) -> Option<Self> {
        let [number, signs] = &*PATTERNS;
        let bare = signs.replace_all(text.trim(), "").replace('\u{2212}', "-");
        // Accounts put a negative amount in brackets.
        let bracketed = bare.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
        let bare = bracketed.map(|amount| format!("-{amount}")).unwrap_or(bare.clone());
        let parts = number.captures(&bare)?;
        let decimals = i32::try_from(parts.get(1).map_or(0, |digits| digits.len())).ok()?;
        let exponent = parts.get(2).map_or(Some(0), |digits| digits.as_str().parse().ok())?;
        let value = bare.replace(',', "").parse().ok().filter(|value: &f64| value.is_finite())?;
        Some(Self { value, decimals: decimals.saturating_sub(exponent).max(0) })
    }

    /// A half may be rounded either way, since those who write true answers do both.
    fn matches(self, truth: Self, tolerance: f64) -> bool {
        let rounding = 0.5 * 10_f64.powi(-truth.decimals);
        (self.value - truth.value).abs() <= rounding.max(truth.value.abs() * tolerance) * SLACK
    }
}

/// Splits a list, but not at a comma between a digit and exactly three more.
fn split_around_numbers(text: &str) -> impl Iterator<Item = &str> {
    let is_digit = |c: char| c.is_ascii_digit();
    let mut start = 0;
    let ends = text.match_indices(SEPARATORS).filter(move |(at, separator)| {
        let (before, after) = text.split_at(*at);
        let digits = after.chars().skip(1).take(4).take_while(|c| is_digit(*c)).count();
        !(*separator == "," && before.ends_with(is_digit) && digits == 3)
    });
    ends.map(|(at, _)| at).chain([text.len()]).filter_map(move |end| {
        let item = text.get(start..end);
        start = end + 1;
        item
    })
}

/// A list's numbers and its other items, each in sorted order.
#[derive(Default)]
struct Items {
    numbers: Vec<Number>,
    words: Vec<String>,
}

impl Items {
    fn of<'a>(list: impl Iterator<Item = &'a str>) -> Self {
        let mut items = Self::default();
        for item in list.map(str::trim).filter(|item| !item.is_empty()) {
            match Number::parse(item) {
                Some(number) => items.numbers.push(number),
                None => items.words.push(letters(without_article(item))),
            }
        }
        items.numbers.sort_by(|a, b| a.value.total_cmp(&b.value));
        items.words.sort();
        items
    }

    fn matches(&self, truth: &Self, tolerance: f64) -> bool {
        let mut pairs = self.numbers.iter().zip(&truth.numbers);
        self.words == truth.words
            && self.numbers.len() == truth.numbers.len()
            && pairs.all(|(answer, truth)| answer.matches(*truth, tolerance))
    }
}

/// GAIA's rules of form tell the solver to leave it out.
fn without_article(item: &str) -> &str {
    let is_article = |word: &str| ["a", "an", "the"].iter().any(|a| word.eq_ignore_ascii_case(a));
    item.split_once(' ').filter(|(first, _)| is_article(first)).map_or(item, |(_, rest)| rest)
}
