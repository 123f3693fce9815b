//! What a call did, made from the worker's untrusted result.

use sleuth_agent::{Answer, Solution, text};
use sleuth_platform::Folder;

use crate::output::Output;
use crate::process::Outcome;

pub(crate) const STATE_LOST: &str = "Variables and imports are lost; files are kept.";
/// Of pictures, of assumptions and of sources.
const MAX_ITEMS: usize = 20;
const MAX_EXPLANATION_BYTES: usize = 4_000;
const MAX_ITEM_BYTES: usize = 2_000;

/// What one call did.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Execution {
    /// What was printed, then the last expression's value or a traceback, then any limit hit.
    pub output: String,
    pub failed: bool,
    /// What the code gave to `answer()`.
    pub solution: Option<Solution>,
    /// Whether that was only constants in the code, so that nothing computed it.
    pub answer_is_literal: bool,
    /// Whether it was the text of an exception that the code had caught.
    pub answer_is_exception: bool,
    pub explanation: Option<String>,
    pub assumptions: Vec<String>,
    /// Each a file or URL, and a quote from it. Either may be empty.
    pub sources: Vec<(String, String)>,
    /// What the code gave to `cannot_answer()`. There is then no `solution`.
    pub cannot_answer: Option<String>,
    /// Whether the call reached the gate or a database server.
    pub used_network: bool,
    /// Pictures that the call saved or showed, as names in the folder.
    pub images: Vec<String>,
    /// The `x` of `answer = x`, written in place of `answer(x)`.
    pub assigned_answer: Option<Answer>,
    /// The value of a final bare expression, if it is a scalar.
    pub last_value: Option<Answer>,
}

pub(crate) fn report(outcome: Outcome, mut output: Output, folder: &Folder) -> Execution {
    let mut result = outcome.result.unwrap_or_default();
    let notice = match (outcome.ended, outcome.interrupted) {
        (Some(why), _) => Some(format!("[Python was stopped: {why}. {STATE_LOST}]")),
        (None, Some(why)) => {
            Some(format!("[The code was interrupted: {why}. Variables are kept.]"))
        }
        (None, None) => None,
    };
    output.push_line(&result.text);
    output.push_line(notice.as_deref().unwrap_or_default());
    let mut checked = |answer: Option<Answer>| {
        if let Some(Answer::File(name)) = &answer
            && let Err(problem) = folder.open(name)
        {
            output.push_line(&problem.message);
            result.failed = true;
            return None;
        }
        answer
    };
    let solution =
        checked(result.answer).map(|answer| Solution { answer, submit_url: result.submit_url });
    let (assigned_answer, last_value) =
        (checked(result.assigned_answer), checked(result.last_value));
    let cut = |item: &str| text::head(item, MAX_ITEM_BYTES).to_owned();
    let cannot_answer = result.cannot_answer.as_deref().filter(|_| solution.is_none()).map(cut);
    let has_ended = solution.is_some() || cannot_answer.is_some();
    let images = result.images.into_iter().take(MAX_ITEMS);
    let execution = Execution {
        output: output.into_text(),
        failed: !has_ended && (result.failed || notice.is_some()),
        images: images.filter(|name| folder.open(name).is_ok()).collect(),
        used_network: outcome.used_network,
        cannot_answer,
        assigned_answer,
        last_value,
        ..Execution::default()
    };
    if solution.is_none() {
        return execution;
    }
    let explanation = text::head(&result.explanation, MAX_EXPLANATION_BYTES).to_owned();
    let sources = result.sources.iter().take(MAX_ITEMS);
    Execution {
        solution,
        answer_is_literal: result.answer_is_literal,
        answer_is_exception: result.answer_is_exception,
        explanation: Some(explanation).filter(|words| !words.is_empty()),
        assumptions: result.assumptions.iter().take(MAX_ITEMS).map(|item| cut(item)).collect(),
        sources: sources.map(|(source, quote)| (cut(source), cut(quote))).collect(),
        ..execution
    }
}
