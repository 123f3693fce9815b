//! Compares the values that the programs gave, and chooses one.

use std::ops::RangeInclusive;

use regex::Regex;
use serde_json::Value;
use sleuth_agent::Answer;

use crate::rounding::{asks_for_amount, round};

const YEARS: RangeInclusive<f64> = 1000.0..=2999.0;

/// A single value of the kind that is asked for, spelt so that equal ones match.
pub(super) fn value(answer: &Answer, question: &str) -> Option<String> {
    let text = single(answer)?;
    let text = round(&text, question).map_or(text, |it| it.plain());
    let Ok(number) = text.parse::<f64>() else {
        return Some(text).filter(|_| !asks_for_amount(question));
    };
    if Regex::new(r"(?i)\b(?:which|what) year\b").ok()?.is_match(question)
        && !YEARS.contains(&number)
    {
        return None;
    }
    // Sums in another order differ in their last digits. Adding zero turns -0 into 0.
    Some((format!("{number:.11e}").parse::<f64>().ok()? + 0.0).to_string())
}

/// None for a file, and for several values.
pub(super) fn single(answer: &Answer) -> Option<String> {
    let Answer::Json(json) = answer else { return None };
    let value = match serde_json::from_str(json.as_str()).ok()? {
        Value::Array(mut values) if values.len() == 1 => values.pop()?,
        value => value,
    };
    match value {
        Value::String(text) => Some(text),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// The place of the first value that is given twice.
pub(super) fn agreed(values: &[Option<String>]) -> Option<usize> {
    let times = |value| values.iter().filter(|other| *other == value).count();
    values.iter().position(|value| value.is_some() && times(value) > 1)
}

/// Without agreement the query is right most often, then the first program. A zero comes last, since
/// it mostly comes of a filter that matches nothing.
pub(super) fn winner(values: &[Option<String>]) -> Option<usize> {
    let given = [1, 0, 2].into_iter().filter_map(|at| Some((at, values.get(at)?.as_ref()?)));
    agreed(values).or(given.min_by_key(|(_, value)| *value == "0").map(|(at, _)| at))
}

#[cfg(test)]
mod tests {
    use sleuth_agent::Json;

    use super::*;

    #[test]
    fn the_value_that_is_given_twice_wins_or_else_the_query_s() {
        let cases = [
            (["12", "9", "9"], Some(1)),
            (["5", "2", "5"], Some(0)),
            (["5", "2", "3"], Some(1)),
            (["5", "0", "3"], Some(0)),
            (["0", "7", "3"], Some(1)),
            (["0", "7", "0"], Some(0)),
            (["0", "", "3"], Some(2)),
            (["0", "", ""], Some(0)),
            (["", "", "3"], Some(2)),
            (["", "", ""], None),
        ];
        for (values, expected) in cases {
            let values = values.map(|value| (!value.is_empty()).then(|| value.to_owned()));
            assert_eq!(winner(&values), expected, "{values:?}");
        }
    }

    #[test]
    fn equal_values_match_however_they_are_written() {
        let spelt = |json, question| value(&Answer::Json(Json::parse(json).unwrap()), question);
        for same in ["7", "7.0", "[7]", "\"7\"", "7.000000000000001", "7e0"] {
            assert_eq!(spelt(same, "How many?").as_deref(), Some("7"), "{same}");
        }
        assert_eq!(spelt("-0.0", "How many?").as_deref(), Some("0"));
        assert_eq!(spelt("6.666", "The mean, to one decimal?").as_deref(), Some("6.7"));
        assert_eq!(spelt("[\"Ely\"]", "Where?").as_deref(), Some("Ely"));
        assert_eq!(spelt("\"Ely\"", "How many towns?"), None);
        assert_eq!(
            ["9", "2003"].map(|it| spelt(it, "In which year?")),
            [None, Some("2003".into())]
        );
        assert_eq!(["[1,2]", "{\"a\":1}", "[null]"].map(|it| spelt(it, "")), [None, None, None]);
    }
}
