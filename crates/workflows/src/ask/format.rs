//! Puts the solver's answer into GAIA's form, with a model call where it is not so already.

use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::value::RawValue;
use sleuth_agent::{
    ActionMode, Answer, Assistant, Events, Json, Message, Model, Problem, Request, ToolChoice,
    ToolSpec, prompts, text,
};
use sleuth_session::RunModels;
use tokio::time::Instant;

use super::findings;
use crate::score::as_written;

const TOOL: &str = "emit_final_answer";
/// A longer text is an explanation, unless it is marked as the answer.
const BARE_ANSWER_BYTES: usize = 200;
/// More words than this may be a sentence with the answer somewhere in it.
const TERSE_WORDS: usize = 3;
const FEW_WORDS: usize = 4;

#[derive(Deserialize, JsonSchema)]
struct Args {
    /// The answer alone; empty if the solver found none
    #[schemars(with = "String")]
    answer: Box<RawValue>,
}

/// `work` is the conversation that led to `answer`.
pub(super) async fn gaia(
    models: &RunModels,
    events: &dyn Events,
    question: &str,
    work: &[Message],
    answer: &Answer,
    deadline: Instant,
) -> Result<Answer, Problem> {
    let model = models.formatter();
    let formatted = if let Some(ready) = in_form(answer, work) {
        ready
    } else if model.profile().action_mode() != ActionMode::ToolCalls {
        // A small model has no tools, and would have to retype an answer that came by value.
        without_model(answer).unwrap_or_else(|| answer.plain())
    } else {
        let reply = model.side_request(&request(question, work, answer, deadline), events).await;
        let emitted = reply.and_then(|reply| {
            let answer = emitted(&reply.message).filter(|_| !reply.cut_off);
            answer.ok_or_else(|| {
                Problem::new("the formatter gave no answer")
                    .hint("name a stronger model in SLEUTH_FORMATTER_MODEL")
            })
        });
        emitted.or_else(|problem| {
            let own = without_model(answer).ok_or_else(|| problem.clone())?;
            events.notice(&format!("The solver's answer is kept as it is: {}", problem.message));
            Ok::<_, Problem>(own)
        })?
    };
    if formatted.is_empty() {
        let said = text::one_line(&answer.plain(), 200);
        return Err(Problem::new(format!("the solver found no answer, and said: {said}")));
    }
    Ok(Answer::Json(Json::string(&formatted)))
}

/// The answer as it is written, if it is a number, a few words or a plain list of those.
fn in_form(answer: &Answer, work: &[Message]) -> Option<String> {
    let Answer::Json(value) = answer else { return None };
    // A reply in prose is a sentence more often than a value that was passed to `answer`.
    let is_prose = matches!(work.last(), Some(Message::Assistant(_)));
    let most_words = if is_prose { 1 } else { FEW_WORDS };
    let is_number = |item: &str| Json::parse(item).is_some() && item.parse::<f64>().is_ok();
    // A figure with a sign, a unit or separators is no plain word.
    let is_words = |item: &str| {
        item.starts_with(char::is_alphabetic)
            && item.ends_with(|c: char| c.is_alphanumeric() || "+#".contains(c))
            && !item.contains(|c: char| c.is_control() || ",;:*`\"()[]{}$%".contains(c))
            && item.split_whitespace().count() <= most_words
    };
    let is_date = |item: &str| {
        ["%Y-%m-%d", "%d %B %Y"].iter().any(|form| jiff::civil::Date::strptime(form, item).is_ok())
    };
    let is_code = |item: &str| !item.is_empty() && item.bytes().all(|byte| byte.is_ascii_digit());
    let written = as_written(value);
    // Python writes a whole number that came from a data frame with a decimal point.
    let whole = |item| str::strip_suffix(item, ".0").filter(|_| value.to_string_value().is_none());
    let items = written.trim().split(", ").map(|item| {
        if is_number(item) {
            Some(whole(item).unwrap_or(item))
        } else {
            (is_words(item) || is_date(item) || is_code(item)).then_some(item)
        }
    });
    let items = items.collect::<Option<Vec<_>>>().filter(|_| value.as_str() != "null")?;
    Some(items.join(", "))
}

fn request(question: &str, work: &[Message], answer: &Answer, deadline: Instant) -> Request {
    let values = [
        ("question", question),
        ("findings", &findings::latest_steps(work)),
        ("answer", &text::clip(&answer.plain(), findings::MAX_BYTES)),
    ];
    let message = Message::user(prompts::fill(prompts::FORMAT_THIS, &values));
    Request {
        tools: vec![ToolSpec::of::<Args>(TOOL, "Gives the final answer.")],
        tool_choice: ToolChoice::Required,
        ..Request::single(prompts::FORMATTER.trim_end(), message, deadline)
    }
}

/// What the formatter's call holds, or its text where the server would not force a call.
fn emitted(reply: &Assistant) -> Option<String> {
    let calls = reply.calls.iter().filter(|call| call.name == TOOL);
    let mut given = calls.filter_map(|call| serde_json::from_str::<Args>(&call.arguments).ok());
    let value =
        given.next().map(|args| Json::from(&*args.answer)).or_else(|| written_call(&reply.text));
    let Some(value) = value else { return in_prose(&reply.text) };
    let answer = if value.as_str() == "null" { String::new() } else { as_written(&value) };
    Some(marked(&answer).unwrap_or(&answer).trim().to_owned())
}

#[expect(clippy::unwrap_used, reason = "the patterns are constants")]
static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    let call = r#"(?-u)("answer"\s*:|emit_final_answer\(\s*(answer\s*[=:])?)\s*"#;
    let marker = r"(?im-u)(final answer(\s+is[*_]*:?|[*_]*\s*:)|^[*_]*answer[*_]*:)[*_]*\s*";
    [call, marker].map(|pattern| Regex::new(pattern).unwrap())
});

/// The argument of a call that was written out, as JSON or as Python.
fn written_call(said: &str) -> Option<Json> {
    let [call, _] = &*PATTERNS;
    let rest = said.get(call.find_iter(said).last()?.end()..)?;
    if let Some(quoted) = rest.strip_prefix('\'') {
        return Some(Json::string(&quoted.rsplit_once("')")?.0.replace("\\'", "'")));
    }
    <&RawValue>::deserialize(&mut serde_json::Deserializer::from_str(rest)).ok().map(Json::from)
}

/// The line that follows the last `FINAL ANSWER:`.
fn marked(said: &str) -> Option<&str> {
    let [_, marker] = &*PATTERNS;
    said.get(marker.find_iter(said).last()?.end()..)?.lines().next()
}

fn in_prose(said: &str) -> Option<String> {
    let said = said.trim();
    let bare = Some(said).filter(|said| said.len() <= BARE_ANSWER_BYTES && !said.contains('\n'));
    let is_decoration = |c: char| c.is_whitespace() || "`\"“”".contains(c);
    let line = marked(said).or(bare)?.replace("**", "");
    let line = line.trim_matches(is_decoration);
    Some(line.strip_suffix('.').unwrap_or(line).trim_matches(is_decoration).to_owned())
        .filter(|line| !line.is_empty())
}

/// The solver's answer in GAIA's form, where that takes no judgement.
fn without_model(answer: &Answer) -> Option<String> {
    let Answer::Json(value) = answer else { return None };
    match value.to_string_value() {
        Some(said) => in_prose(&said).filter(|line| {
            let is_terse = |item: &str| item.split_whitespace().count() <= TERSE_WORDS;
            marked(&said).is_some() || line.split(", ").all(is_terse)
        }),
        None if value.as_str() == "null" => Some(String::new()),
        // Python writes a whole number that came from a data frame with a decimal point.
        None => {
            Some(value.as_str().strip_suffix(".0").map_or_else(|| as_written(value), str::to_owned))
        }
    }
}
