//! What every architecture takes and gives.

use std::ops::Range;

use candle_core::{Device, Result, Tensor};
use candle_nn::VarBuilder;
use serde::Deserialize;
use tokenizers::Encoding;

use crate::work::Stop;

/// The texts of one pass, end to end.
#[derive(Default)]
pub(super) struct Batch {
    tokens: Vec<u32>,
    types: Vec<u32>,
    pub(super) texts: Vec<Range<usize>>,
}

impl Batch {
    pub(super) fn tokens(&self) -> Result<Tensor> {
        Tensor::new(self.tokens.as_slice(), &Device::Cpu)
    }

    /// Whether each token is of the first or the second text of a pair.
    pub(super) fn types(&self) -> Result<Tensor> {
        Tensor::new(self.types.as_slice(), &Device::Cpu)
    }

    pub(super) fn positions(&self) -> impl Iterator<Item = usize> {
        self.texts.iter().flat_map(|text| 0..text.len())
    }

    pub(super) fn token_count(&self) -> usize {
        self.tokens.len()
    }

    pub(super) fn push(&mut self, text: &Encoding) {
        self.texts.push(self.tokens.len()..self.tokens.len() + text.len());
        self.tokens.extend(text.get_ids());
        self.types.extend(text.get_type_ids());
    }
}

/// Turns the states of a text's tokens into one row of logits.
pub(super) type Classifier = Box<dyn Fn(&Tensor) -> Result<Tensor> + Send + Sync>;

/// One architecture.
pub(super) trait Network: Send + Sync {
    /// One row for each token.
    fn states(&self, batch: &Batch, stop: Stop<'_>) -> Result<Tensor>;

    fn classifier(&self, weights: &VarBuilder<'_>) -> Result<Classifier>;
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Pooling {
    #[default]
    Cls,
    Mean,
    Max,
}

impl Pooling {
    pub(super) fn apply(self, states: &Tensor) -> Result<Tensor> {
        match self {
            Self::Cls => states.narrow(0, 0, 1),
            Self::Mean => states.mean_keepdim(0),
            Self::Max => states.max_keepdim(0),
        }
    }
}

/// The only activation that the networks here have.
#[derive(Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum OnlyGelu {
    #[default]
    Gelu,
}

/// The part of the weights under `prefix`, which a model saved without its head leaves out.
pub(super) fn backbone<'a>(weights: VarBuilder<'a>, prefix: &str, probe: &str) -> VarBuilder<'a> {
    if weights.contains_tensor(probe) { weights } else { weights.pp(prefix) }
}
