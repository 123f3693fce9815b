//! GAIA's two scorers. The official one is Python, so numbers and spaces follow Python's rules.

use serde_json::value::RawValue;
use sleuth_agent::Json;

const SEPARATORS: [char; 2] = [',', ';'];
/// The digit zero of every script in Unicode 14, where the other nine follow it.
const ZEROS: [u32; 66] = [
    0x30, 0x660, 0x6f0, 0x7c0, 0x966, 0x9e6, 0xa66, 0xae6, 0xb66, 0xbe6, 0xc66, 0xce6, 0xd66,
    0xde6, 0xe50, 0xed0, 0xf20, 0x1040, 0x1090, 0x17e0, 0x1810, 0x1946, 0x19d0, 0x1a80, 0x1a90,
    0x1b50, 0x1bb0, 0x1c40, 0x1c50, 0xa620, 0xa8d0, 0xa900, 0xa9d0, 0xa9f0, 0xaa50, 0xabf0, 0xff10,
    0x104a0, 0x10d30, 0x11066, 0x110f0, 0x11136, 0x111d0, 0x112f0, 0x11450, 0x114d0, 0x11650,
    0x116c0, 0x11730, 0x118e0, 0x11950, 0x11c50, 0x11d50, 0x11da0, 0x16a60, 0x16ac0, 0x16b50,
    0x1d7ce, 0x1d7d8, 0x1d7e2, 0x1d7ec, 0x1d7f6, 0x1e140, 0x1e2f0, 0x1e950, 0x1fbf0,
];

/// The leaderboard's scorer. What it compares depends on the form of the true answer.
pub(crate) fn official(answer: &str, truth: &str) -> bool {
    if let Some(truth) = python_float(truth) {
        return is_number(answer, truth);
    }
    if !truth.contains(SEPARATORS) {
        return letters(answer) == letters(truth);
    }
    let (answers, truths) = (answer.split(SEPARATORS), truth.split(SEPARATORS));
    answers.clone().count() == truths.clone().count()
        && answers.zip(truths).all(|(answer, truth)| match python_float(truth) {
            Some(truth) => is_number(answer, truth),
            None => squeezed(answer) == squeezed(truth),
        })
}

/// The Agents Course's scorer.
pub(crate) fn course(answer: &str, truth: &str) -> bool {
    answer.trim_matches(is_space).to_lowercase() == truth.trim_matches(is_space).to_lowercase()
}

/// One spelling for all the answers that mean the same, with no true answer to go by.
pub(crate) fn normal_form(answer: &str) -> String {
    let is_thousands = |group: &str| group.bytes().take_while(u8::is_ascii_digit).count() == 3;
    let item =
        |text: &str| amount(text).map_or_else(|| letters(text), |number| format!("#{number}"));
    if amount(answer).is_some() && answer.split(',').skip(1).all(is_thousands) {
        return item(answer);
    }
    answer.split(SEPARATORS).map(item).collect::<Vec<_>>().join(",")
}

/// A value as GAIA writes it: a list has commas and no brackets, and a number keeps its digits.
pub(crate) fn as_written(value: &Json) -> String {
    match serde_json::from_str::<Vec<&RawValue>>(value.as_str()) {
        Ok(items) => {
            items.into_iter().map(|item| Json::from(item).plain()).collect::<Vec<_>>().join(", ")
        }
        Err(_) => value.plain(),
    }
}

/// The official scorer reads an answer that is no number as infinity.
fn is_number(answer: &str, truth: f64) -> bool {
    amount(answer).unwrap_or(f64::INFINITY) == truth
}

fn amount(text: &str) -> Option<f64> {
    python_float(&text.replace(['$', '%', ','], ""))
}

fn python_float(text: &str) -> Option<f64> {
    let ascii: String = text.trim().chars().map(|c| ascii_digit(c).unwrap_or(c)).collect();
    let is_digit = |c: char| c.is_ascii_digit();
    let mut around_underscores = ascii.split('_').zip(ascii.split('_').skip(1));
    around_underscores
        .all(|(before, after)| before.ends_with(is_digit) && after.starts_with(is_digit))
        .then(|| ascii.replace('_', "").parse().ok())?
}

fn ascii_digit(c: char) -> Option<char> {
    ZEROS.iter().find_map(|zero| char::from_digit(u32::from(c).checked_sub(*zero)?, 10))
}

fn is_space(c: char) -> bool {
    c.is_whitespace() || ('\x1c'..='\x1f').contains(&c)
}

fn squeezed(text: &str) -> String {
    text.replace(is_space, "").to_lowercase()
}

pub(crate) fn letters(text: &str) -> String {
    squeezed(text).replace(|c: char| c.is_ascii_punctuation(), "")
}
