//! From a recording to its text, clip by clip.

use std::collections::HashMap;
use std::path::Path;

use candle_core::{Error, Result};
use serde::Deserialize;
use tokenizers::Tokenizer;

use super::clips;
use super::network::Network;
use crate::work::Stop;
use crate::{files, sampling};

pub(super) const GENERATION_CONFIG: &str = "generation_config.json";
/// Whisper was trained on no more for one clip.
const MAX_TOKENS: usize = 224;
/// Whisper's authors' rule: a clip holds no speech if the model says so and is unsure of its words.
const NO_SPEECH: f32 = 0.6;
const UNSURE: f32 = -1.0;

/// The tokens that steer the decoder. English-only models have no languages and no tasks.
#[derive(Deserialize)]
struct Tokens {
    decoder_start_token_id: u32,
    /// All tokens after this one are special.
    eos_token_id: u32,
    no_timestamps_token_id: u32,
    #[serde(default)]
    lang_to_id: HashMap<String, u32>,
    #[serde(default)]
    task_to_id: HashMap<String, u32>,
    suppress_tokens: Vec<u32>,
    begin_suppress_tokens: Vec<u32>,
}

pub(super) struct Transcriber {
    network: Network,
    tokenizer: Tokenizer,
    tokens: Tokens,
}

struct Words {
    tokens: Vec<u32>,
    /// The model ended them itself, and did not loop or run out of room.
    finished: bool,
}

impl Transcriber {
    pub(super) fn load(folder: &Path) -> Result<Self> {
        Ok(Self {
            network: Network::load(folder)?,
            tokenizer: files::tokenizer(folder)?,
            tokens: files::json(folder, GENERATION_CONFIG)?,
        })
    }

    pub(super) fn transcribe(&self, samples: Vec<f32>, stop: Stop<'_>) -> Result<String> {
        let samples = clips::without_long_pauses(samples);
        let mut waiting: Vec<_> = clips::split(&samples).into_iter().rev().collect();
        let mut texts = Vec::new();
        while let Some(clip) = waiting.pop() {
            let words = self.transcribe_clip(clip, stop)?;
            match clips::halve(clip).filter(|_| !words.finished) {
                Some((first, second)) => waiting.extend([second, first]),
                None => texts.push(self.tokenizer.decode(&words.tokens, true).map_err(Error::msg)?),
            }
        }
        Ok(texts.iter().flat_map(|text| text.split_whitespace()).collect::<Vec<_>>().join(" "))
    }

    fn transcribe_clip(&self, clip: &[f32], stop: Stop<'_>) -> Result<Words> {
        let special = &self.tokens;
        let mut decoding = self.network.encode(clip, stop)?;
        let opening = self.network.decode(&mut decoding, &[special.decoder_start_token_id])?;
        let no_speech =
            log_chance(&opening, special.no_timestamps_token_id.saturating_sub(1)).exp();
        let language = (special.lang_to_id.values())
            .filter_map(|&token| Some((token, opening.get(token as usize)?)))
            .max_by(|a, b| a.1.total_cmp(b.1));
        let task = special.task_to_id.get("transcribe").copied();
        let prompt = [language.map(|(token, _)| token), task, Some(special.no_timestamps_token_id)];
        let mut unread: Vec<u32> = prompt.into_iter().flatten().collect();
        let (mut tokens, mut sureness) = (Vec::new(), 0.0);
        let finished = loop {
            stop.check()?;
            let mut logits = self.network.decode(&mut decoding, &unread)?;
            self.suppress(&mut logits, tokens.is_empty());
            let (token, _) = sampling::likeliest(&logits);
            sureness += log_chance(&logits, token);
            if token == special.eos_token_id {
                break true;
            }
            tokens.push(token);
            if tokens.len() == MAX_TOKENS || sampling::looping(&tokens).is_some() {
                break false;
            }
            unread = vec![token];
        };
        if no_speech > NO_SPEECH && sureness / ((tokens.len() + 1) as f32) < UNSURE {
            return Ok(Words { tokens: Vec::new(), finished: true });
        }
        tokens.truncate(sampling::looping(&tokens).unwrap_or(MAX_TOKENS));
        Ok(Words { tokens, finished })
    }

    fn suppress(&self, logits: &mut Vec<f32>, at_start: bool) {
        logits.truncate(self.tokens.eos_token_id as usize + 1);
        let first = self.tokens.begin_suppress_tokens.iter().filter(|_| at_start);
        for &token in self.tokens.suppress_tokens.iter().chain(first) {
            if let Some(logit) = logits.get_mut(token as usize) {
                *logit = f32::NEG_INFINITY;
            }
        }
    }
}

fn log_chance(logits: &[f32], token: u32) -> f32 {
    let total = sampling::log_sum_exp(logits);
    logits.get(token as usize).map_or(f32::NEG_INFINITY, |logit| logit - total)
}
