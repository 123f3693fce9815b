//! Words that stand together on a line, and their text.

use super::words::{CELL_GAP, WORD_GAP, Word, WordKind};
use super::{direction, kinds};

/// In ems: two numbers this far apart, with no space character, are in different cells.
const NUMBER_GAP: f64 = 0.45;
/// In ems: the most that justification is taken to widen a space.
const JUSTIFIED_GAP: f64 = 2.5;

/// Words from left to right, with no gap or rule that would part two cells.
#[derive(Clone)]
pub(crate) struct Phrase {
    pub words: Vec<Word>,
    pub text: String,
    pub left: f64,
    pub right: f64,
    pub size: f64,
}

impl Phrase {
    pub(crate) fn new(words: Vec<Word>) -> Self {
        Self {
            text: text(&words),
            left: words.first().map_or(0.0, |word| word.left),
            right: words.iter().map(|word| word.right).fold(f64::MIN, f64::max),
            size: words.iter().map(|word| word.size).fold(0.0, f64::max),
            words,
        }
    }

    pub(crate) fn width(&self) -> f64 {
        self.right - self.left
    }

    /// Whether it is long enough to be a line of running text.
    pub(crate) fn is_prose(&self) -> bool {
        self.width() > 9.0 * self.size
            && (self.words.len() > 2 || self.text.contains(kinds::is_unspaced))
    }
}

/// Parts the words of one line, which are sorted from the left.
pub(crate) fn of_words(words: Vec<Word>) -> Vec<Phrase> {
    let widest_space = justified_gap(&words).unwrap_or(CELL_GAP);
    let mut groups: Vec<Vec<Word>> = Vec::new();
    for word in words {
        match groups.last_mut().filter(|group| takes(group, &word, widest_space)) {
            Some(group) => group.push(word),
            None => groups.push(vec![word]),
        }
    }
    // Accounts set a currency sign apart at the left of its cell, close to the cell before.
    let mut phrases: Vec<Vec<Word>> = Vec::new();
    for mut group in groups {
        if let Some(before) = phrases.last_mut()
            && let (Some(sign), Some(first)) = (before.last(), group.first())
            && sign.text.chars().all(kinds::is_currency)
            && (kinds::is_number(&first.text) || matches!(first.text.as_str(), "-" | "–" | "—"))
            && !first.is_ruled_off(sign)
            && (before.iter().rev().nth(1).is_none_or(|word| sign.gap_after(word) > 0.35)
                || before.first().is_some_and(|word| word.text.starts_with(kinds::is_currency)))
        {
            group.splice(..0, before.pop());
            phrases.pop_if(|before| before.is_empty());
        }
        phrases.push(group);
    }
    phrases.into_iter().map(Phrase::new).collect()
}

fn takes(group: &[Word], word: &Word, widest_space: f64) -> bool {
    let Some(last) = group.last() else { return false };
    let gap = word.gap_after(last);
    if word.is_ruled_off(last) {
        return false;
    }
    if group.len() == 1
        && kinds::is_bullet(&last.text)
        && !kinds::is_bullet(&word.text)
        && gap < 3.0
    {
        return true;
    }
    let are_numbers = || kinds::is_number(&last.text) && kinds::is_number(&word.text);
    gap <= NUMBER_GAP || gap <= widest_space && (word.follows_space || !are_numbers())
}

/// A bound on the spaces of a line of running text that has them all equally stretched.
fn justified_gap(words: &[Word]) -> Option<f64> {
    let gaps = words.iter().zip(words.iter().skip(1)).map(|(before, word)| word.gap_after(before));
    let gaps: Vec<_> = gaps.filter(|gap| *gap > WORD_GAP).collect();
    let narrowest = gaps.iter().copied().fold(f64::INFINITY, f64::min);
    let equal = gaps.iter().filter(|gap| **gap < narrowest + 0.1).count();
    let in_lower_case =
        words.iter().filter(|word| word.text.starts_with(char::is_lowercase)).count();
    let is_justified = equal >= 3 && equal * 3 >= gaps.len() * 2 && in_lower_case * 2 > words.len();
    (is_justified && narrowest < JUSTIFIED_GAP).then(|| (narrowest + 0.1).max(CELL_GAP))
}

/// With `^` before raised text, and `~~` around text that is struck out.
fn text(words: &[Word]) -> String {
    if let [Word { kind: WordKind::Turned, text, .. }] = words {
        return text.clone();
    }
    let (mut text, mut before) = (String::new(), None::<&Word>);
    for word in words {
        let was_struck = before.is_some_and(|before| before.is_struck);
        text += if was_struck && !word.is_struck { "~~" } else { "" };
        text += before.map_or("", |before| joint(before, word));
        text += if word.is_struck && !was_struck { "~~" } else { "" };
        text += &word.text;
        before = Some(word);
    }
    text += if before.is_some_and(|last| last.is_struck) { "~~" } else { "" };
    direction::as_read(text)
}

fn joint(before: &Word, word: &Word) -> &'static str {
    let gap = word.gap_after(before);
    let is_after_digit = before.text.ends_with(char::is_numeric);
    let is_alphanumeric = word.text.starts_with(char::is_alphanumeric);
    let is_ordinal =
        || is_after_digit && word.text.len() > 1 && word.text.chars().all(char::is_lowercase);
    // A footnote's own number comes before its text, and so has no word to belong to.
    let is_after_mark =
        before.size < 0.92 * word.size && word.y - before.y > 0.15 * word.size && gap > -0.05;
    match (before.kind, word.kind) {
        (WordKind::Raised, WordKind::Raised) => {}
        (_, WordKind::Raised) if word.text.contains(char::is_alphanumeric) && !is_ordinal() => {
            return "^";
        }
        (_, WordKind::Raised) if word.text.starts_with(['-', '−', '–', '+', '(']) => return "^",
        (WordKind::Plain, WordKind::Lowered) if is_after_digit && is_alphanumeric => return "_",
        (WordKind::Raised, _) if is_alphanumeric => return " ",
        _ if is_after_mark && is_alphanumeric => return " ",
        _ => {}
    }
    let is_unspaced =
        before.text.ends_with(kinds::is_unspaced) && word.text.starts_with(kinds::is_unspaced);
    let has_space = word.follows_space && word.order == before.order + 1 && gap.abs() > 0.02;
    // Numbers that overlap, or were drawn apart, are not one number.
    let are_two_numbers = is_after_digit && word.text.starts_with(char::is_numeric) && gap < -0.3;
    if has_space || are_two_numbers || gap > if is_unspaced { 0.5 } else { WORD_GAP } {
        " "
    } else {
        ""
    }
}
