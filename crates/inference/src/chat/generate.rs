//! Writing a reply, token by token.

use candle_core::Result;
use sleuth_agent::text;

use super::decoder::Decoder;
use super::template::Template;
use crate::sampling::{self, Sampler};
use crate::work::Stop;

/// With the token before them, one group of rows for the kernels.
const GUESSES: usize = 3;
/// The longest ending that is looked up.
const GUESS_FROM: usize = 4;
/// So many lines that are alike make a loop.
const ALIKE_LINES: usize = 6;
/// Shorter lines, such as `else:`, rightly come again.
const SHORT_LINE: usize = 12;
/// A token that is less likely than this, about 4%, is not worth a draft of its own.
const FORK_LOG_PROB: f32 = -3.2;

/// A reply, or the start of one.
#[derive(Clone, Default)]
pub(super) struct Draft {
    pub(super) tokens: Vec<u32>,
    pub(super) text: String,
    pub(super) log_prob: f32,
    pub(super) ending: Option<Ending>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ending {
    Code,
    EndOfTurn,
    CutOff,
}

pub(super) struct Writer<'a> {
    pub(super) decoder: &'a mut Decoder,
    pub(super) template: &'a Template,
    pub(super) prompt: &'a [u32],
    pub(super) max_tokens: usize,
    pub(super) stop: Stop<'a>,
    /// The tokens of all drafts.
    pub(super) written: u64,
}

impl Writer<'_> {
    pub(super) fn sample(&mut self, seed: u64) -> Result<Draft> {
        let mut draft = Draft::default();
        self.extend(&mut draft, &mut Sampler::new(seed), f32::NEG_INFINITY, &mut Vec::new())?;
        Ok(draft)
    }

    /// Writes on until `draft` ends or its log-probability is below `floor`. Where another token
    /// was likely too, `forks` gains a draft that takes it.
    pub(super) fn extend(
        &mut self,
        draft: &mut Draft,
        sampler: &mut Sampler,
        floor: f32,
        forks: &mut Vec<Draft>,
    ) -> Result<()> {
        while draft.ending.is_none() && draft.log_prob >= floor {
            let context = [self.prompt, &draft.tokens].concat();
            let (rounds, guesses) = match context.split_at(self.decoder.rewind(&context)).1 {
                unread @ [_] => {
                    let guesses = guess(&context);
                    (self.decoder.read_each(&[unread, guesses].concat(), self.stop)?, guesses)
                }
                unread => (vec![self.decoder.read(unread, self.stop)?], [].as_slice()),
            };
            for (index, logits) in rounds.iter().enumerate() {
                let (token, total) = (sampler.pick(logits), sampling::log_sum_exp(logits));
                let before = std::mem::take(draft);
                for (other, log_prob) in (0..).zip(logits.iter().map(|logit| logit - total)) {
                    if other == token {
                        *draft = self.add(&before, token, log_prob)?;
                    } else if log_prob > FORK_LOG_PROB {
                        forks.push(self.add(&before, other, log_prob)?);
                    }
                }
                self.written += u64::from(draft.ending != Some(Ending::EndOfTurn));
                // The further logits follow from a guess, and hold only if it was right.
                if draft.ending.is_some() || guesses.get(index) != Some(&token) {
                    break;
                }
            }
        }
        Ok(())
    }

    fn add(&self, draft: &Draft, token: u32, log_prob: f32) -> Result<Draft> {
        let log_prob = draft.log_prob + log_prob;
        if self.template.ends_reply(token) {
            return Ok(Draft { log_prob, ending: Some(Ending::EndOfTurn), ..draft.clone() });
        }
        let tokens = [draft.tokens.as_slice(), &[token]].concat();
        let text = self.template.decode(&tokens)?;
        let is_runaway = tokens.len() >= self.max_tokens
            || sampling::looping(&tokens).is_some()
            || repeats_lines(&text);
        let ending =
            has_code(&text).then_some(Ending::Code).or(is_runaway.then_some(Ending::CutOff));
        Ok(Draft { tokens, text, log_prob, ending })
    }
}

/// What followed when the context last ended as it does now. Code repeats much of its prompt, and
/// since a pass mostly waits for memory, checking a few guesses in it costs little.
pub(crate) fn guess(context: &[u32]) -> &[u32] {
    let followed = (1..=GUESS_FROM.min(context.len())).rev().find_map(|len| {
        let ending = context.split_at(context.len() - len).1;
        let earlier = context.windows(len + GUESSES).rfind(|window| window.starts_with(ending))?;
        earlier.get(len..)
    });
    followed.unwrap_or_default()
}

/// After its code a small model only makes up the output.
pub(crate) fn has_code(reply: &str) -> bool {
    let is_code =
        |language: String| ["", "sql"].contains(&&*language) || language.starts_with("py");
    text::fences(reply).any(|fence| fence.closed && is_code(fence.language.to_lowercase()))
}

/// Whether the line just finished is one of many that differ only in their numbers and strings.
pub(crate) fn repeats_lines(reply: &str) -> bool {
    let shape = |line: &str| -> String {
        let code = line.trim().split(['\'', '"']).step_by(2);
        code.flat_map(str::chars).filter(|c| !c.is_ascii_digit()).collect()
    };
    let mut shapes = reply.lines().rev().map(shape);
    let last = shapes.next().filter(|last| reply.ends_with('\n') && last.len() >= SHORT_LINE);
    last.is_some_and(|last| shapes.filter(|shape| *shape == last).count() + 1 >= ALIKE_LINES)
}
