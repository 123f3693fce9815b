//! Rounds a small model's answer as the question asks, since the model often does not.

use regex::Regex;
use sleuth_agent::Json;

const COUNTS: [&str; 7] = ["zero", "one", "two", "three", "four", "five", "six"];
const ASKED: &str = r"(?x)
    \b(?:to|with|give|use|using)\ (?:exactly\ )?(\d|zero|one|two|three|four|five|six)
        [\ -]?(?:decimals?\b|dp\b|d\.p\.|places\b|digits?\ after)
    | \b(?:nearest|round(?:ed)?\ to\ an?)\ (whole|integer|tenth|hundredth|thousandth|cent)\b";
const AMOUNT: &str = r"(?i)how (?:many|much)|what (?:is|was|are|were) the (?:total )?number of";
/// With these, what is rounded may be a step on the way, or be rounded in one direction.
const DOUBT: &str = r"\b(?:round\w* (?:each|every|all|up|down)|before|truncat\w+|then (?:sum|add|average|take|divide|multiply|count))\b";

/// `json`, with a number bare, and rounded as `question` asks.
pub(crate) fn as_asked(json: &Json, question: &str) -> Json {
    let number = only_number(json.as_str(), question).unwrap_or(json.clone());
    round(number.as_str(), question).unwrap_or(number)
}

/// Arithmetic on a selected row gives a column of one number.
fn only_number(json: &str, question: &str) -> Option<Json> {
    let [number]: [serde_json::Number; 1] = serde_json::from_str(json).ok()?;
    Json::parse(number.to_string().trim_end_matches(".0")).filter(|_| asks_for_amount(question))
}

pub(crate) fn asks_for_amount(question: &str) -> bool {
    Regex::new(AMOUNT).is_ok_and(|amount| amount.is_match(question))
}

pub(crate) fn round(number: &str, question: &str) -> Option<Json> {
    let (decimals, places) = (number.split_once('.')?.1.len(), places(question)?);
    let value: f64 = number.parse().ok().filter(|_| decimals > places)?;
    // Adding zero turns -0 into 0.
    let rounded = format!("{value:.places$}").parse::<f64>().ok()? + 0.0;
    Json::parse(&rounded.to_string())
}

fn places(question: &str) -> Option<usize> {
    let (question, doubt) = (question.to_lowercase(), Regex::new(DOUBT).ok()?);
    let asked = Regex::new(ASKED).ok()?;
    let (sentence, found) = (question.rsplit(['\n', '?']).flat_map(|line| line.rsplit(". ")))
        .find_map(|sentence| Some((sentence, asked.captures_iter(sentence).last()?)))?;
    match found.get(1).or(found.get(2))?.as_str() {
        _ if doubt.is_match(sentence) => None,
        "whole" | "integer" => Some(0),
        "tenth" => Some(1),
        "hundredth" | "cent" => Some(2),
        "thousandth" => Some(3),
        count => count.parse().ok().or(COUNTS.iter().position(|word| *word == count)),
    }
}
