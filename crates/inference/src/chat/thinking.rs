//! Has a model think before it writes its program. That is slow, so it is for when it is unsure.

use std::time::Duration;

use candle_core::Result;
use sleuth_agent::{Message, prompts};
use tokio::time::Instant;

use super::generate::{Draft, Ending, Writer};
use super::template::THOUGHT_END;

/// Left to itself, the model goes on doubting for minutes.
const THOUGHT_TOKENS: usize = 256;
const CODE_TOKENS: usize = 200;
/// The conversation is read again, since the worked examples make thinking slower and worse.
const MAX_PROMPT_TOKENS: usize = 1_200;
const TIME_NEEDED: Duration = Duration::from_secs(75);

/// None if the model cannot think, or there is no room or time for it.
pub(super) fn prompt(
    writer: &Writer<'_>,
    messages: &[Message],
    deadline: Instant,
) -> Result<Option<Vec<u32>>> {
    let prompt = writer.template.encode_thinking(prompts::SMALL_THINKING.trim_end(), messages)?;
    let has_time = Instant::now() + TIME_NEEDED < deadline;
    Ok(prompt.filter(|prompt| has_time && prompt.len() <= MAX_PROMPT_TOKENS))
}

/// The program that follows the thought which `prompt` opens. The thought is not kept.
pub(super) fn program(writer: &mut Writer<'_>, prompt: &[u32]) -> Result<Option<Draft>> {
    let template = writer.template;
    let mut thought = writer.continue_from(prompt, Draft::default(), THOUGHT_TOKENS)?;
    if thought.ending != Some(Ending::EndOfTurn) {
        // Half a sentence would be finished in the code.
        let ends_sentence =
            |token: &u32| template.decode(&[*token]).is_ok_and(|it| it.trim_end().ends_with('.'));
        thought
            .tokens
            .truncate(thought.tokens.iter().rposition(ends_sentence).map_or(0, |at| at + 1));
    }
    let closing = template.tokens(&format!("\n{THOUGHT_END}\n"))?;
    let opening = Draft { tokens: template.tokens("```python\n")?, ..Draft::default() };
    let prompt = [prompt, &thought.tokens, &closing].concat();
    let program = writer.continue_from(&prompt, opening, CODE_TOKENS)?;
    Ok(Some(program).filter(|program| program.ending == Some(Ending::Code)))
}
