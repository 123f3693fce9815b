//! Writing a reply, token by token.

use candle_core::Result;
use sleuth_agent::{Usage, text};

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

pub(super) struct Generated {
    pub(super) text: String,
    pub(super) cut_off: bool,
    pub(super) usage: Usage,
}

pub(super) fn generate(
    decoder: &mut Decoder,
    template: &Template,
    prompt: &[u32],
    (max_tokens, seed): (usize, u64),
    stop: Stop<'_>,
) -> Result<Generated> {
    let cached = decoder.rewind(prompt);
    let mut rounds = vec![decoder.read(prompt.split_at(cached).1, stop)?];
    let mut sampler = Sampler::new(seed);
    let (mut reply, mut text, mut guesses) = (Vec::new(), String::new(), Vec::new());
    let cut_off = 'writing: loop {
        for (index, logits) in rounds.iter().enumerate() {
            let token = sampler.pick(logits);
            if template.ends_reply(token) {
                break 'writing false;
            }
            reply.push(token);
            text = template.decode(&reply)?;
            if has_code(&text) {
                break 'writing false;
            }
            if reply.len() >= max_tokens
                || sampling::looping(&reply).is_some()
                || repeats_lines(&text)
            {
                break 'writing true;
            }
            // The further logits follow from a guess, and hold only if it was right.
            if guesses.get(index) != Some(&token) {
                break;
            }
        }
        let context = [prompt, &reply].concat();
        let unread = context.split_at(decoder.rewind(&context)).1;
        guesses = guess(&context).to_vec();
        rounds = decoder.read_each(&[unread, &guesses].concat(), stop)?;
    };
    let usage = Usage {
        input_tokens: prompt.len() as u64,
        cached_tokens: cached as u64,
        output_tokens: reply.len() as u64,
    };
    Ok(Generated { text, cut_off, usage })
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
    let is_python =
        |language: &str| language.is_empty() || language.to_lowercase().starts_with("py");
    text::fences(reply).any(|fence| fence.closed && is_python(fence.language))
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
