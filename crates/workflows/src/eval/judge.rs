//! The scorer that asks a model.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use serde_json::json;
use sleuth_agent::{Events, Message, Problem, Request, prompts, text};
use sleuth_session::RunModels;
use tokio::time::Instant;

use super::{Cost, Judgement, Row};

const TIME: Duration = Duration::from_secs(600);
const TEXT_BYTES: usize = 6_000;

#[expect(clippy::unwrap_used, reason = "the pattern is a constant")]
static VERDICT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?im)(?:verdict\W*|^\W*)(?:(right|correct)|wrong|incorrect)\W*\z").unwrap()
});

/// Marks the row's answer. `judge` is the name of the model that `models` will ask.
pub(super) async fn mark(
    row: &Row,
    judge: &str,
    models: &RunModels,
    events: &dyn Events,
) -> Result<Judgement, Problem> {
    let clipped = |text: Option<&str>| text::clip(text.unwrap_or_default(), TEXT_BYTES);
    let shown = json!({
        "question": clipped(Some(&row.question)),
        "true_answer": clipped(row.expected.as_deref()),
        "answer": clipped(row.answer.as_deref()),
    });
    let (message, started) = (Message::user(format!("{shown:#}")), Instant::now());
    let request = Request::single(prompts::MARK_ANSWER.trim_end(), message, started + TIME);
    let reply = models.formatter().side_request(&request, events).await?;
    let (right, reason) =
        verdict(&reply.message.text).filter(|_| !reply.cut_off).ok_or_else(|| {
            let said = text::one_line(&reply.message.text, 200);
            Problem::new(format!("the judge gave no verdict, and said: {said}"))
                .hint("name a stronger model in SLEUTH_FORMATTER_MODEL")
        })?;
    let cost =
        Cost { millis: started.elapsed().as_millis() as u64, ..Cost::of(&reply.event(started)) };
    Ok(Judgement { right, reason, judge: judge.to_owned(), model: reply.model, cost })
}

/// Only the reply's end counts, since the reason may quote an answer that holds a verdict.
pub(super) fn verdict(said: &str) -> Option<(bool, String)> {
    let found = VERDICT.captures(said)?;
    let reason = said.get(..found.get(0)?.start())?.trim_end_matches(['*', '`']);
    Some((found.get(1).is_some(), text::one_line(reason, 400)))
}
