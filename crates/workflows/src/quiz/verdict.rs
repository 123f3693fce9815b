//! Parses what a grader sends back.

use serde_json::Value;
use sleuth_agent::{Problem, text};
use url::Url;

use sleuth_agent::mask::Mask;

pub(super) struct Verdict {
    pub(super) correct: bool,
    pub(super) reason: Option<String>,
    pub(super) next: Option<String>,
    pub(super) delay: Option<f64>,
}

pub(super) enum GraderReply {
    Verdict(Verdict),
    /// The same request may work in a moment.
    Transient(Problem),
    /// HTTP 500: a transient fault too, unless the answer's type is what breaks the grader.
    Crashed(Problem),
    WrongUrl(Problem),
    Forbidden(Problem),
}

/// An address that is `unconfirmed` may be some other API, so only a plain verdict counts as one.
pub(super) fn interpret(
    endpoint: &Url,
    unconfirmed: bool,
    status: u16,
    body: &str,
    mask: &Mask,
) -> GraderReply {
    let json: Value = serde_json::from_str(body.trim_start_matches('\u{feff}')).unwrap_or_default();
    let field = |name: &str| json.get(name).filter(|value| !value.is_null() && *value != "");
    let words = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let reason = ["reason", "message", "error", "detail"].into_iter().find_map(field);
    // Masked before anything is cut, so that no part of an echoed secret is left.
    let reason = reason.map(|value| mask.masked(&words(value)));
    let correct = field("correct").and_then(|value| words(value).to_lowercase().parse().ok());
    let next = field("url").and_then(Value::as_str).map(|url| url.trim().to_owned());

    let says = text::one_line(&reason.clone().unwrap_or_else(|| mask.masked(body)), 200);
    let problem = Problem::new(format!("{endpoint} answered HTTP {status} {says}").trim_end());
    match (status, correct) {
        (500, _) => GraderReply::Crashed(problem),
        (408 | 429 | 502.., _) => GraderReply::Transient(problem),
        (404 | 405 | 501, None) => GraderReply::WrongUrl(problem),
        (_, None) if unconfirmed && (status >= 400 || !json.is_null()) => {
            GraderReply::WrongUrl(problem)
        }
        (401 | 403, _) if correct.is_none() || next.is_none() => GraderReply::Forbidden(
            problem.hint("check that EMAIL and SECRET are the ones the quiz knows"),
        ),
        (_, None) if reason.is_none() && status != 413 => GraderReply::Transient(problem),
        _ => GraderReply::Verdict(Verdict {
            correct: correct.unwrap_or(false),
            reason,
            next,
            delay: field("delay").and_then(Value::as_f64),
        }),
    }
}
