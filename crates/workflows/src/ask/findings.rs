//! What a conversation found, cut short for another model to read.

use sleuth_agent::{Message, Part, text};

const STEP_BYTES: usize = 1_500;
pub(super) const MAX_BYTES: usize = 6_000;

/// The last steps: what the model said and called, and what came back.
pub(super) fn latest_steps(work: &[Message]) -> String {
    let after_question =
        work.iter().skip_while(|message| !matches!(message, Message::Assistant(_)));
    let steps = after_question.flat_map(|message| match message {
        Message::Assistant(said) => {
            let calls = said.calls.iter().map(|call| format!("{} {}", call.name, call.arguments));
            [said.text.clone()].into_iter().chain(calls).collect::<Vec<_>>()
        }
        Message::Tool { results } => results.iter().map(|result| result.text.clone()).collect(),
        Message::User { parts } => parts.iter().map(Part::as_text).collect(),
    });
    let steps =
        steps.filter(|step| !step.trim().is_empty()).map(|step| text::clip(&step, STEP_BYTES));
    text::tail(&steps.collect::<Vec<_>>().join("\n"), MAX_BYTES).to_owned()
}
