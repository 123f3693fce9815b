//! The BERT architecture, which the MiniLM models share.

use std::path::Path;

use candle_core::{Device, Result, Tensor};
use candle_nn::VarBuilder;
use serde::Deserialize;

use super::network::{Batch, Classifier, Network, OnlyGelu, Pooling, backbone};
use crate::files;
use crate::ops::{Activation, Linear, Norm, SelfAttention, View, add};
use crate::work::{Stop, in_parallel};

const WORDS: &str = "embeddings.word_embeddings.weight";

#[derive(Deserialize)]
struct Config {
    num_hidden_layers: usize,
    num_attention_heads: usize,
    layer_norm_eps: f32,
    #[serde(default, rename = "hidden_act")]
    _activation: OnlyGelu,
}

pub(super) struct Bert {
    heads: usize,
    words: Tensor,
    positions: Tensor,
    types: Tensor,
    norm: Norm,
    layers: Vec<Layer>,
}

struct Layer {
    query: Linear,
    key: Linear,
    value: Linear,
    output: Linear,
    attention_norm: Norm,
    up: Linear,
    down: Linear,
    feed_norm: Norm,
}

impl Bert {
    pub(super) fn load(folder: &Path) -> Result<Self> {
        let config: Config = files::json(folder, files::CONFIG)?;
        let weights = backbone(files::weights(folder)?, "bert", WORDS);
        let layer = |index| {
            let layer = weights.pp("encoder.layer").pp(index);
            let linear = |name| Linear::load(&layer.pp(name));
            let norm = |name| Norm::load(&layer.pp(name), config.layer_norm_eps);
            Ok(Layer {
                query: linear("attention.self.query")?,
                key: linear("attention.self.key")?,
                value: linear("attention.self.value")?,
                output: linear("attention.output.dense")?,
                attention_norm: norm("attention.output.LayerNorm")?,
                up: linear("intermediate.dense")?,
                down: linear("output.dense")?,
                feed_norm: norm("output.LayerNorm")?,
            })
        };
        Ok(Self {
            heads: config.num_attention_heads,
            words: weights.get_unchecked(WORDS)?,
            positions: weights.get_unchecked("embeddings.position_embeddings.weight")?,
            types: weights.get_unchecked("embeddings.token_type_embeddings.weight")?,
            norm: Norm::load(&weights.pp("embeddings.LayerNorm"), config.layer_norm_eps)?,
            layers: in_parallel(0..config.num_hidden_layers, layer)?,
        })
    }
}

impl Network for Bert {
    fn states(&self, batch: &Batch, stop: Stop<'_>) -> Result<Tensor> {
        let positions = Tensor::from_iter(batch.positions().map(|at| at as u32), &Device::Cpu)?;
        let words = self.words.index_select(&batch.tokens()?, 0)?;
        let typed = add(&words, &self.types.index_select(&batch.types()?, 0)?)?;
        let embedded = add(&typed, &self.positions.index_select(&positions, 0)?)?;
        let mut state = self.norm.forward(&embedded)?;
        let attention = SelfAttention { texts: &batch.texts, heads: self.heads, view: View::All };
        for layer in &self.layers {
            stop.check()?;
            let (queries, keys) = (layer.query.forward(&state)?, layer.key.forward(&state)?);
            let attended = attention.apply(&queries, &keys, &layer.value.forward(&state)?)?;
            state =
                layer.attention_norm.forward(&add(&state, &layer.output.forward(&attended)?)?)?;
            let inner = layer.up.activated(&state, Activation::Gelu)?;
            state = layer.feed_norm.forward(&add(&state, &layer.down.forward(&inner)?)?)?;
        }
        Ok(state)
    }

    fn classifier(&self, weights: &VarBuilder<'_>) -> Result<Classifier> {
        let last = Linear::load(&weights.pp("classifier"))?;
        let pooler = Linear::load(&weights.pp("bert.pooler.dense"))?;
        Ok(Box::new(move |states| {
            last.forward(&pooler.forward(&Pooling::Cls.apply(states)?)?.tanh()?)
        }))
    }
}
