//! Chooses between the value of the embedded model's query and that of its pandas program.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use regex::Regex;
use serde_json::Value;
use sleuth_agent::{Answer, Outcome, text};

use crate::rounding::{asks_for_amount, round};

const YEARS: RangeInclusive<f64> = 1000.0..=2999.0;
const STEM_CHARS: usize = 3;
const ASKS_FOR_NAME: &str = r"(?i)(?:^|[.?:,] )(?:\w+ )?(?:which|who|what year)\b";
const ASKS_FOR_EACH: &str = r"(?i)\b(?:per|each|every|by)\b";

/// A reply of the model's that holds code.
#[derive(Clone, Copy, Default)]
pub(crate) struct Written<'a> {
    pub(crate) text: &'a str,
    pub(crate) is_unsure: bool,
}

/// A single value that may be the answer.
pub(crate) struct Candidate {
    /// Spelt so that equal ones match.
    value: String,
    /// False for a zero, which mostly comes of a filter that matches nothing, and for a value of
    /// another kind than was asked for.
    is_plausible: bool,
    has_unasked_filter: bool,
    is_unsure: bool,
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Choice {
    pub(crate) takes_query: bool,
    pub(crate) warning: Option<String>,
}

impl Candidate {
    /// None for a file, and for several values.
    pub(super) fn new(answer: &Answer, code: Written<'_>, question: &str) -> Option<Self> {
        let Answer::Json(json) = answer else { return None };
        let text = match serde_json::from_str(json.as_str()).ok()? {
            Value::Array(mut values) if values.len() == 1 => scalar(values.pop()?)?,
            value => scalar(value)?,
        };
        let text = round(&text, question).map_or(text, |it| it.plain());
        let (value, is_plausible) = match text.parse::<f64>() {
            Ok(number) => {
                let wants_name = matches(ASKS_FOR_NAME, question) && !asks_for_amount(question);
                // Sums in another order differ in their last digits. Adding zero turns -0 into 0.
                let value = format!("{number:.11e}").parse::<f64>().ok()? + 0.0;
                (value.to_string(), number != 0.0 && (!wants_name || YEARS.contains(&number)))
            }
            Err(_) => (text, !asks_for_amount(question)),
        };
        let has_unasked_filter = has_unasked_filter(code.text, question);
        Some(Self { value, is_plausible, has_unasked_filter, is_unsure: code.is_unsure })
    }

    pub(crate) fn needs_check(&self) -> bool {
        self.is_unsure || !self.is_plausible
    }
}

/// The program wins, unless the query fits the question better.
pub(crate) fn choose(
    query: Option<&Candidate>,
    outcome: &Outcome,
    code: Written<'_>,
    question: &str,
) -> Choice {
    let program = match outcome {
        Outcome::Answered(solution, how) if how.computed => {
            let program = Candidate::new(&solution.answer, code, question);
            let wants_one = asks_for_amount(question) && !matches(ASKS_FOR_EACH, question);
            if program.is_none() && !wants_one && solution.answer.plain() != "[]" {
                return Choice::default();
            }
            program
        }
        Outcome::Answered(..) | Outcome::GaveUp(_) => return Choice::default(),
        Outcome::Unanswered(_) | Outcome::ModelFailed(_) => None,
    };
    compare(query, program.as_ref())
}

fn compare(query: Option<&Candidate>, program: Option<&Candidate>) -> Choice {
    let takes_query = match (query, program) {
        (Some(query), Some(program)) => {
            (query.is_plausible && !program.is_plausible)
                || (program.has_unasked_filter && !query.has_unasked_filter)
        }
        _ => query.is_some(),
    };
    let doubt = match (query, program) {
        (Some(query), Some(program)) => (query.value != program.value).then(|| {
            let [query, program] = [query, program].map(|it| text::one_line(&it.value, 60));
            format!("The model's query gave {query} and its program {program}")
        }),
        (only, None) | (None, only) => {
            only.filter(|it| it.is_unsure).map(|_| "The model was unsure of its code".to_owned())
        }
    };
    Choice { takes_query, warning: doubt.map(|doubt| format!("{doubt}, so check the answer.")) }
}

/// Whether the code compares with a text of which the question has no word, in any form.
fn has_unasked_filter(code: &str, question: &str) -> bool {
    let stems = |text: &str| -> HashSet<String> {
        let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        words.map(|word| word.to_lowercase().chars().take(STEM_CHARS).collect()).collect()
    };
    let asked = stems(question);
    let mut compared = code.split("= '").skip(1).filter_map(|rest| rest.split('\'').next());
    compared.any(|text| stems(text).is_disjoint(&asked))
}

fn scalar(value: Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

fn matches(pattern: &str, question: &str) -> bool {
    Regex::new(pattern).is_ok_and(|pattern| pattern.is_match(question))
}

#[cfg(test)]
mod tests {
    use sleuth_agent::{Ending, Json, Problem};

    use super::*;

    fn answer(json: &str) -> Answer {
        Answer::Json(Json::parse(json).unwrap())
    }

    /// An empty text stands for no answer.
    fn chosen(query: &str, program: &str, question: &str) -> Choice {
        let unsure = Written { text: "", is_unsure: true };
        let query =
            Json::parse(query).and_then(|_| Candidate::new(&answer(query), unsure, question));
        let outcome = match Json::parse(program).map(|json| Ending::from(Answer::Json(json))) {
            Some(Ending::Answer(solution, mut how)) => {
                how.computed = true;
                Outcome::Answered(solution, how)
            }
            _ => Outcome::Unanswered(Problem::new("it failed")),
        };
        choose(query.as_ref(), &outcome, Written::default(), question)
    }

    #[test]
    fn the_query_replaces_only_an_answer_that_does_not_fit() {
        let cases = [
            ("5", "2", "How many?", false),
            ("5", "0", "How many?", true),
            ("0", "0", "How many?", false),
            ("0", "", "How many?", true),
            ("", "0", "How many?", false),
            ("5", "\"Ely\"", "How many towns?", true),
            ("5", "[2,3]", "How many towns?", true),
            ("5", "[2,3]", "How many shops has each town?", false),
            ("\"Ely\"", "[\"Ely\",\"Rye\"]", "Name the towns.", false),
            ("\"Ely\"", "[]", "Name the towns.", true),
            ("\"Ely\"", "9", "Thanks. Which town has most?", true),
            ("2003", "9", "In what year?", true),
            ("7", "9", "Which month number?", false),
            ("\"Ely\"", "9", "How many shops, which are open, are there?", false),
        ];
        for (query, program, question, takes_query) in cases {
            let choice = chosen(query, program, question);
            assert_eq!(choice.takes_query, takes_query, "{query} {program} {question}");
        }
    }

    #[test]
    fn a_program_loses_if_it_alone_filters_on_a_value_that_was_not_asked_for() {
        let takes_query = |sql, pandas, question| {
            let [query, program] = [(sql, "0"), (pandas, "9")].map(|(text, value)| {
                Candidate::new(&answer(value), Written { text, is_unsure: true }, question)
            });
            compare(query.as_ref(), program.as_ref()).takes_query
        };
        let pandas = "df[df['Land'] == 'Belgium']";
        assert!(takes_query("WHERE Land = 'Peru'", pandas, "How many are from Peru?"));
        assert!(!takes_query("WHERE Land = 'belgian'", pandas, "How many Belgians?"));
        assert!(!takes_query("WHERE Land = 'BE'", pandas, "How many are Flemish?"));
    }

    #[test]
    fn a_value_that_is_neither_sure_nor_confirmed_has_a_warning() {
        let warning = |query, program| chosen(query, program, "How many?").warning;
        let differ = "The model's query gave 5 and its program 2, so check the answer.";
        assert_eq!(warning("5", "2").unwrap(), differ);
        assert!(warning("5", "").unwrap().contains("was unsure"));
        assert_eq!([warning("5", "5.0"), warning("", "5"), warning("", "")], [None, None, None]);
    }

    #[test]
    fn equal_values_match_however_they_are_written() {
        let spelt = |json, question| {
            Candidate::new(&answer(json), Written::default(), question).map(|it| it.value)
        };
        for same in ["7", "7.0", "[7]", "\"7\"", "7.000000000000001", "7e0"] {
            assert_eq!(spelt(same, "How many?").as_deref(), Some("7"), "{same}");
        }
        assert_eq!(spelt("-0.0", "How many?").as_deref(), Some("0"));
        assert_eq!(spelt("6.666", "The mean, to one decimal?").as_deref(), Some("6.7"));
        assert_eq!(spelt("[\"Ely\"]", "Where?").as_deref(), Some("Ely"));
        assert_eq!(["[1,2]", "{\"a\":1}", "[null]"].map(|it| spelt(it, "")), [None, None, None]);
    }
}
