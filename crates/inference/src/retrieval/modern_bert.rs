//! The ModernBERT architecture.

use std::num::NonZeroUsize;
use std::path::Path;

use candle_core::{Result, Tensor};
use candle_nn::VarBuilder;
use serde::Deserialize;

use super::network::{Batch, Classifier, Network, OnlyGelu, Pooling, backbone};
use crate::files;
use crate::ops::{Activation, Linear, Norm, Rotary, SelfAttention, View, add, multiply};
use crate::work::{Stop, in_parallel};

const WORDS: &str = "embeddings.tok_embeddings.weight";

#[derive(Deserialize)]
struct Config {
    hidden_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: NonZeroUsize,
    norm_eps: f32,
    /// The whole width of a local layer's window.
    local_attention: usize,
    global_attn_every_n_layers: Option<usize>,
    global_rope_theta: Option<f32>,
    local_rope_theta: Option<f32>,
    /// These two are how transformers 5 writes the three above.
    layer_types: Option<Vec<String>>,
    rope_parameters: Option<serde_json::Value>,
    #[serde(default)]
    classifier_pooling: Pooling,
    #[serde(default, rename = "hidden_activation")]
    _activation: OnlyGelu,
    #[serde(default, rename = "classifier_activation")]
    _classifier_activation: OnlyGelu,
}

impl Config {
    fn is_global(&self, layer: usize) -> bool {
        match self.layer_types.as_ref().and_then(|types| types.get(layer)) {
            Some(kind) => kind == "full_attention",
            None => layer.is_multiple_of(self.global_attn_every_n_layers.unwrap_or(3)),
        }
    }

    fn rotary(&self, kind: &str, theta: f32, batch: &Batch) -> Rotary {
        let nested = || self.rope_parameters.as_ref()?.get(kind)?.get("rope_theta")?.as_f64();
        let head_size = self.hidden_size / self.num_attention_heads;
        Rotary::new(nested().map_or(theta, |theta| theta as f32), head_size, batch.positions())
    }
}

pub(super) struct ModernBert {
    config: Config,
    words: Tensor,
    first_norm: Norm,
    layers: Vec<Layer>,
    last_norm: Norm,
}

struct Layer {
    /// The first layer has none.
    attention_norm: Option<Norm>,
    query_key_value: [Linear; 3],
    output: Linear,
    feed_norm: Norm,
    gate_up: [Linear; 2],
    down: Linear,
}

impl ModernBert {
    pub(super) fn load(folder: &Path) -> Result<Self> {
        let config: Config = files::json(folder, files::CONFIG)?;
        let weights = backbone(files::weights(folder)?, "model", WORDS);
        let norm = |layer: VarBuilder<'_>| Norm::load(&layer, config.norm_eps);
        let layer = |index| {
            let layer = weights.pp("layers").pp(index);
            Ok(Layer {
                attention_norm: (index > 0).then(|| norm(layer.pp("attn_norm"))).transpose()?,
                query_key_value: Linear::load_fused(&layer.pp("attn.Wqkv"))?,
                output: Linear::load(&layer.pp("attn.Wo"))?,
                feed_norm: norm(layer.pp("mlp_norm"))?,
                gate_up: Linear::load_fused(&layer.pp("mlp.Wi"))?,
                down: Linear::load(&layer.pp("mlp.Wo"))?,
            })
        };
        Ok(Self {
            words: weights.get_unchecked(WORDS)?,
            first_norm: norm(weights.pp("embeddings.norm"))?,
            layers: in_parallel(0..config.num_hidden_layers, layer)?,
            last_norm: norm(weights.pp("final_norm"))?,
            config,
        })
    }
}

impl Network for ModernBert {
    fn states(&self, batch: &Batch, stop: Stop<'_>) -> Result<Tensor> {
        let config = &self.config;
        let global_theta = config.global_rope_theta.unwrap_or(160_000.0);
        let global = (config.rotary("full_attention", global_theta, batch), View::All);
        let local_theta = config.local_rope_theta.unwrap_or(10_000.0);
        let window = View::Near(config.local_attention / 2);
        let local = (config.rotary("sliding_attention", local_theta, batch), window);
        let heads = config.num_attention_heads.get();
        let mut state = self.first_norm.forward(&self.words.index_select(&batch.tokens()?, 0)?)?;
        for (index, layer) in self.layers.iter().enumerate() {
            stop.check()?;
            let (rotary, view) = if config.is_global(index) { &global } else { &local };
            let attention = SelfAttention { texts: &batch.texts, heads, view: *view };
            state = layer.forward(&state, rotary, &attention)?;
        }
        self.last_norm.forward(&state)
    }

    fn classifier(&self, weights: &VarBuilder<'_>) -> Result<Classifier> {
        let last = Linear::load(&weights.pp("classifier"))?;
        let dense = Linear::load(&weights.pp("head.dense"))?;
        let norm = Norm::load(&weights.pp("head.norm"), self.config.norm_eps)?;
        let pooling = self.config.classifier_pooling;
        Ok(Box::new(move |states| {
            last.forward(
                &norm.forward(&dense.activated(&pooling.apply(states)?, Activation::Gelu)?)?,
            )
        }))
    }
}

impl Layer {
    fn forward(
        &self,
        state: &Tensor,
        rotary: &Rotary,
        attention: &SelfAttention<'_>,
    ) -> Result<Tensor> {
        let normed = self.attention_norm.as_ref().map(|norm| norm.forward(state)).transpose()?;
        let input = normed.as_ref().unwrap_or(state);
        let [queries, keys, values] =
            self.query_key_value.each_ref().map(|part| part.forward(input));
        let attended =
            attention.apply(&rotary.turn(&queries?)?, &rotary.turn(&keys?)?, &values?)?;
        let state = add(state, &self.output.forward(&attended)?)?;
        let (input, [gate, up]) = (self.feed_norm.forward(&state)?, &self.gate_up);
        let gated = multiply(&gate.activated(&input, Activation::Gelu)?, &up.forward(&input)?)?;
        add(&state, &self.down.forward(&gated)?)
    }
}
