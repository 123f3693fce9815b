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
const ASKS_FOR_DIFFERENCE: &str = r"(?i)\bdifference\b.*\bbetween\b.*\band\b";
const ASKS_FOR_SIGN: &str = r"(?i)\b(?:minus|subtract|sign|negative)";

/// A reply of the model's that holds code.
#[derive(Clone, Copy, Default)]
pub(crate) struct ModelCode<'a> {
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
    /// None for several values.
    pub(super) fn new(value: Value, code: ModelCode<'_>, question: &str) -> Option<Self> {
        let text = match value {
            Value::Array(mut values) if values.len() == 1 => scalar(values.pop()?)?,
            value => scalar(value)?,
        };
        let text = round(&text, question).map_or(text, |it| it.plain());
        let (value, is_plausible) = match text.parse::<f64>() {
            Ok(number) => {
                let wants_name = matches(ASKS_FOR_NAME, question) && !asks_for_amount(question);
                // Sums in another order differ in their last digits. Adding zero turns -0 into 0.
                let value = format!("{number:.11e}").parse::<f64>().ok()? + 0.0;
                let has_right_sign = number > 0.0 || (number < 0.0 && !is_unsigned(question));
                (value.to_string(), has_right_sign && (!wants_name || YEARS.contains(&number)))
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

/// "The difference between A and B" does not say which is taken from which.
pub(super) fn is_unsigned(question: &str) -> bool {
    matches(ASKS_FOR_DIFFERENCE, question) && !matches(ASKS_FOR_SIGN, question)
}

/// The program wins, unless the query fits the question better.
pub(crate) fn choose(
    query: Option<&Candidate>,
    outcome: &Outcome,
    code: ModelCode<'_>,
    question: &str,
) -> Choice {
    let program = match outcome {
        Outcome::Answered(solution, how) if how.computed => {
            let value = match &solution.answer {
                Answer::Json(json) => serde_json::from_str(json.as_str()).ok(),
                Answer::File(_) => None,
            };
            let program = value.and_then(|value| Candidate::new(value, code, question));
            let wants_one = asks_for_amount(question) && !matches(ASKS_FOR_EACH, question);
            if program.is_none() && !wants_one && solution.answer.plain() != "[]" {
                return Choice::default();
            }
            program
        }
        // An amount that the model states without code is a guess.
        Outcome::Answered(..) if asks_for_amount(question) => None,
        Outcome::Answered(..) | Outcome::GaveUp(_) => return Choice::default(),
        Outcome::Unanswered(_) | Outcome::ModelFailed(_) => None,
    };
    compare(query, program.as_ref())
}

fn compare(query: Option<&Candidate>, program: Option<&Candidate>) -> Choice {
    let (takes_query, doubt) = match (query, program) {
        (Some(query), Some(program)) => {
            let fits_better = (query.is_plausible && !program.is_plausible)
                || (program.has_unasked_filter && !query.has_unasked_filter);
            let [one, other] = [query, program].map(|it| text::one_line(&it.value, 60));
            let doubt = format!("The model's query gave {one} and its program {other}");
            (fits_better, (query.value != program.value).then_some(doubt))
        }
        (only, None) | (None, only) => {
            let doubt = "The model was unsure of its code".to_owned();
            (query.is_some(), only.is_some_and(|it| it.is_unsure).then_some(doubt))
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

    fn value(json: &str) -> Value {
        serde_json::from_str(json).unwrap()
    }

    /// An empty text stands for no answer.
    fn chosen(query: &str, program: &str, question: &str) -> Choice {
        let unsure = ModelCode { text: "", is_unsure: true };
        let query = Json::parse(query).and_then(|_| Candidate::new(value(query), unsure, question));
        let outcome = match Json::parse(program).map(|json| Ending::from(Answer::Json(json))) {
            Some(Ending::Answer(solution, mut how)) => {
                how.computed = true;
                Outcome::Answered(solution, how)
            }
            _ => Outcome::Unanswered(Problem::new("it failed")),
        };
        choose(query.as_ref(), &outcome, ModelCode::default(), question)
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
            ("7", "-7", "The difference in rent between Ely and Rye?", true),
            ("7", "-7", "The difference between Ely and Rye, as Ely minus Rye?", false),
            ("7", "-7", "The change in rent?", false),
            ("\"Ely\"", "9", "How many shops, which are open, are there?", false),
        ];
        for (query, program, question, takes_query) in cases {
            let choice = chosen(query, program, question);
            assert_eq!(choice.takes_query, takes_query, "{query} {program} {question}");
        }
    }

    #[test]
    fn the_query_replaces_prose_only_where_an_amount_is_asked_for() {
        let Ending::Answer(solution, how) = Ending::from(Answer::Json(Json::string("A few.")))
        else {
            panic!()
        };
        let prose = Outcome::Answered(solution, how);
        for (question, takes_query) in [("How many towns?", true), ("Describe it.", false)] {
            let query = Candidate::new(value("5"), ModelCode::default(), question);
            let choice = choose(query.as_ref(), &prose, ModelCode::default(), question);
            assert_eq!(choice.takes_query, takes_query, "{question}");
        }
    }

    #[test]
    fn a_program_loses_if_it_alone_filters_on_a_value_that_was_not_asked_for() {
        let takes_query = |sql, pandas, question| {
            let [query, program] = [(sql, "0"), (pandas, "9")].map(|(text, json)| {
                Candidate::new(value(json), ModelCode { text, is_unsure: true }, question)
            });
            compare(query.as_ref(), program.as_ref()).takes_query
        };
        let pandas = "df[df['Land'] == 'Belgium']";
        assert!(takes_query("WHERE Land = 'Peru'", pandas, "How many are from Peru?"));
        assert!(!takes_query("WHERE Land = 'belgian'", pandas, "How many Belgians?"));
        assert!(!takes_query("WHERE Land = 'BE'", pandas, "How many are Flemish?"));
        assert!(takes_query("WHERE MONTH(Day) = 3", pandas, "How many in March?"));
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
            Candidate::new(value(json), ModelCode::default(), question).map(|it| it.value)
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
