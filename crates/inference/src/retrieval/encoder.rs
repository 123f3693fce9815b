//! What embedding and reranking share: texts to tokens, tokens to batches, batches to states.

use std::ops::Range;
use std::path::Path;

use candle_core::{Error, Result, Tensor, bail};
use serde::Deserialize;
use sleuth_agent::text;
use tokenizers::{EncodeInput, Encoding, Tokenizer, TruncationParams};

use super::bert::Bert;
use super::modern_bert::ModernBert;
use super::network::{Batch, Network};
use crate::files;
use crate::work::{Stop, in_parallel};

pub(super) const SENTENCE_CONFIG: &str = "sentence_bert_config.json";
pub(super) const TOKENIZER_CONFIG: &str = "tokenizer_config.json";
/// Enough rows to pay for reading the weights, and few enough to stay in the processor's cache.
const BATCH_TOKENS: usize = 384;
/// Text beyond this many bytes for each token allowed is not even tokenised.
const MAX_TOKEN_BYTES: usize = 64;

#[derive(Deserialize)]
struct Config {
    hidden_size: usize,
    max_position_embeddings: usize,
}

#[derive(Default, Deserialize)]
struct SentenceConfig {
    max_seq_length: Option<usize>,
    #[serde(default)]
    do_lower_case: bool,
}

#[derive(Default, Deserialize)]
struct TokenizerConfig {
    /// Often 10^30, for no limit.
    model_max_length: Option<f64>,
}

pub(super) struct Encoder {
    pub(super) network: Box<dyn Network>,
    pub(super) width: usize,
    tokenizer: Tokenizer,
    max_tokens: usize,
    lower_case: bool,
}

impl Encoder {
    pub(super) fn load(folder: &Path) -> Result<Self> {
        let network: Box<dyn Network> =
            match files::require_type(folder, &["bert", "modernbert"])?.as_str() {
                "bert" => Box::new(Bert::load(folder)?),
                _ => Box::new(ModernBert::load(folder)?),
            };
        let config: Config = files::json(folder, files::CONFIG)?;
        let sentence: SentenceConfig = files::optional_json(folder, SENTENCE_CONFIG)?;
        let TokenizerConfig { model_max_length } = files::optional_json(folder, TOKENIZER_CONFIG)?;
        let asked = sentence.max_seq_length.or(model_max_length.map(|length| length as usize));
        let max_tokens = config.max_position_embeddings.min(asked.unwrap_or(usize::MAX));
        if max_tokens < 8 {
            bail!("it takes only {max_tokens} tokens");
        }
        let mut tokenizer = files::tokenizer(folder)?;
        let truncation = TruncationParams { max_length: max_tokens, ..Default::default() };
        tokenizer.with_truncation(Some(truncation)).map_err(Error::msg)?;
        tokenizer.set_encode_special_tokens(true);
        let lower_case = sentence.do_lower_case;
        Ok(Self { network, width: config.hidden_size, tokenizer, max_tokens, lower_case })
    }

    /// What `finish` makes of the token states of each text, which follows `query` if there is one.
    pub(super) fn encode<T: Send>(
        &self,
        query: Option<&str>,
        texts: &[String],
        stop: Stop<'_>,
        finish: impl Fn(&Tensor) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let run = |batch: &Batch| -> Result<Vec<T>> {
            let states = self.network.states(batch, stop)?;
            let rows = |text: &Range<usize>| states.narrow(0, text.start, text.len());
            batch.texts.iter().map(|text| finish(&rows(text)?)).collect()
        };
        let mut results = Vec::with_capacity(texts.len());
        // A round at a time, so that other models get their turn in the pool.
        for texts in texts.chunks(32 * rayon::current_num_threads()) {
            let encodings = in_parallel(texts, |text| self.tokenise(query, text))?;
            results.extend(in_parallel(&batches(&encodings), run)?.into_iter().flatten());
        }
        Ok(results)
    }

    fn tokenise(&self, query: Option<&str>, text: &str) -> Result<Encoding> {
        let tidy = |text: &str| {
            let text = text::head(text.trim(), self.max_tokens.saturating_mul(MAX_TOKEN_BYTES));
            if self.lower_case { text.to_lowercase() } else { text.to_owned() }
        };
        let input: EncodeInput<'_> = match query {
            Some(query) => (tidy(query), tidy(text)).into(),
            None => tidy(text).into(),
        };
        self.tokenizer.encode_fast(input, true).map_err(Error::msg)
    }
}

fn batches(encodings: &[Encoding]) -> Vec<Batch> {
    let mut batches: Vec<Batch> = Vec::new();
    for encoding in encodings {
        match batches.last_mut() {
            Some(open) if open.token_count() + encoding.len() <= BATCH_TOKENS => {
                open.push(encoding)
            }
            _ => batches.push_mut(Batch::default()).push(encoding),
        }
    }
    batches
}
