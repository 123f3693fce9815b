//! The network of the Llama, SmolLM3 and Qwen3 families, with a cache that can be cut back.

use std::num::NonZeroUsize;
use std::path::Path;

use candle_core::quantized::QTensor;
use candle_core::{Device, Result, Tensor, bail};
use serde::Deserialize;

use super::quantise::Quantised;
use crate::files;
use crate::ops::{Activation, KvCache, Linear, Norm, Rotary, View, add, multiply};
use crate::work::{Stop, in_parallel, on_pool};

/// Tokens read in one pass. Finished passes stay cached when a request is given up.
const CHUNK: usize = 96;
const EMBEDDINGS: &str = "model.embed_tokens";

#[derive(Deserialize)]
pub(crate) struct Config {
    model_type: String,
    hidden_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: NonZeroUsize,
    num_key_value_heads: Option<usize>,
    head_dim: Option<usize>,
    rms_norm_eps: f32,
    pub(crate) max_position_embeddings: usize,
    rope_theta: Option<f32>,
    /// Where transformers 5 puts the theta.
    rope_parameters: Option<Rope>,
    rope_scaling: Option<Rope>,
    /// For each of SmolLM3's layers, 0 if it has no rotary embedding.
    no_rope_layers: Option<Vec<u8>>,
    no_rope_layer_interval: Option<NonZeroUsize>,
    #[serde(default)]
    use_sliding_window: bool,
    #[serde(default)]
    attention_bias: bool,
    #[serde(default)]
    mlp_bias: bool,
}

#[derive(Deserialize)]
struct Rope {
    rope_theta: Option<f32>,
    #[serde(alias = "type")]
    rope_type: Option<String>,
}

impl Config {
    pub(crate) fn read(folder: &Path) -> Result<Self> {
        files::require_type(folder, &["llama", "qwen3", "smollm3"])?;
        let config: Self = files::json(folder, files::CONFIG)?;
        let mut ropes = config.rope_parameters.iter().chain(&config.rope_scaling);
        if ropes.any(|rope| rope.rope_type.as_ref().is_some_and(|kind| kind != "default")) {
            bail!("scaled rotary embeddings are not supported");
        }
        if config.attention_bias || config.mlp_bias {
            bail!("layers with biases are not supported");
        }
        if config.use_sliding_window {
            bail!("sliding windows are not supported");
        }
        Ok(config)
    }

    fn rotates(&self, layer: usize) -> bool {
        let interval = self.no_rope_layer_interval.map_or(4, NonZeroUsize::get);
        let listed = self.no_rope_layers.as_ref().and_then(|layers| layers.get(layer));
        self.model_type != "smollm3"
            || listed.map_or(!(layer + 1).is_multiple_of(interval), |&flag| flag != 0)
    }

    fn head_size(&self) -> usize {
        self.head_dim.unwrap_or(self.hidden_size / self.num_attention_heads)
    }

    fn theta(&self) -> f32 {
        let nested = self.rope_parameters.as_ref().and_then(|rope| rope.rope_theta);
        nested.or(self.rope_theta).unwrap_or(10_000.0)
    }
}

pub(crate) struct Decoder {
    config: Config,
    embeddings: QTensor,
    layers: Vec<Layer>,
    norm: Norm,
    head: Linear,
    /// The tokens whose keys and values every layer holds.
    seen: Vec<u32>,
}

struct Layer {
    attention_norm: Norm,
    query: Linear,
    key: Linear,
    value: Linear,
    /// Qwen3 normalises each head's queries and keys.
    query_norm: Option<Norm>,
    key_norm: Option<Norm>,
    rotates: bool,
    output: Linear,
    feed_norm: Norm,
    gate: Linear,
    up: Linear,
    down: Linear,
    memory: KvCache,
}

impl Decoder {
    pub(crate) fn load(config: Config, weights: &Path) -> Result<Self> {
        let weights = Quantised::open(weights)?;
        let linear = |name: &str| weights.linear(name);
        let norm = |name: &str| {
            Norm::rms(&weights.tensor(name)?.dequantize(&Device::Cpu)?, config.rms_norm_eps)
        };
        let heads = config.num_key_value_heads.unwrap_or(config.num_attention_heads.get());
        let layer = |index| {
            let linear = |name| linear(&format!("model.layers.{index}.{name}"));
            let norm = |name| norm(&format!("model.layers.{index}.{name}"));
            let head_norm = |name| (config.model_type == "qwen3").then(|| norm(name)).transpose();
            Ok(Layer {
                attention_norm: norm("input_layernorm")?,
                query: linear("self_attn.q_proj")?,
                key: linear("self_attn.k_proj")?,
                value: linear("self_attn.v_proj")?,
                query_norm: head_norm("self_attn.q_norm")?,
                key_norm: head_norm("self_attn.k_norm")?,
                rotates: config.rotates(index),
                output: linear("self_attn.o_proj")?,
                feed_norm: norm("post_attention_layernorm")?,
                gate: linear("mlp.gate_proj")?,
                up: linear("mlp.up_proj")?,
                down: linear("mlp.down_proj")?,
                memory: KvCache::new(heads, config.head_size()),
            })
        };
        let layers = in_parallel(0..config.num_hidden_layers, layer)?;
        let embeddings = weights.tensor(EMBEDDINGS)?;
        let head = linear(if weights.has("lm_head") { "lm_head" } else { EMBEDDINGS })?;
        Ok(Self { norm: norm("model.norm")?, config, embeddings, layers, head, seen: Vec::new() })
    }

    /// Keeps what the cache shares with the start of `prompt`, and returns how many tokens that
    /// is. The last token is always left to read, since its logits are wanted.
    pub(crate) fn rewind(&mut self, prompt: &[u32]) -> usize {
        let shared = self.seen.iter().zip(prompt).take_while(|(seen, new)| seen == new).count();
        self.seen.truncate(shared.min(prompt.len().saturating_sub(1)));
        self.seen.len()
    }

    /// The cache's keys and values, as two tensors for each layer.
    pub(super) fn memory(&self) -> Result<Vec<[Tensor; 2]>> {
        self.layers.iter().map(|layer| layer.memory.rows(self.seen.len())).collect()
    }

    /// Takes the `memory` of a decoder that had read `tokens`.
    pub(super) fn restore(
        &mut self,
        tokens: &[u32],
        memory: impl Fn(usize) -> Result<[Tensor; 2]>,
    ) -> Result<()> {
        self.seen.clear();
        for (index, layer) in self.layers.iter_mut().enumerate() {
            let [keys, values] = memory(index)?;
            if keys.dim(0)? != tokens.len() {
                bail!("the saved cache is of other tokens");
            }
            layer.memory.truncate(0);
            layer.memory.push(&keys, &values)?;
        }
        self.seen.extend(tokens);
        Ok(())
    }

    pub(super) fn has_read(&self, tokens: &[u32]) -> bool {
        self.seen.starts_with(tokens)
    }

    /// Reads further tokens and returns the logits of the one to follow.
    pub(crate) fn read(&mut self, tokens: &[u32], stop: Stop<'_>) -> Result<Vec<f32>> {
        let mut last = None;
        for chunk in tokens.chunks(CHUNK) {
            last = Some(on_pool(|| self.pass(chunk, stop))?.narrow(0, chunk.len() - 1, 1)?);
        }
        let Some(last) = last else { bail!("there are no tokens to read") };
        on_pool(|| self.logits(&last))?.squeeze(0)?.to_vec1()
    }

    /// Reads a few further tokens and returns the logits that follow each.
    pub(crate) fn read_each(&mut self, tokens: &[u32], stop: Stop<'_>) -> Result<Vec<Vec<f32>>> {
        on_pool(|| self.pass(tokens, stop).and_then(|states| self.logits(&states)))?.to_vec2()
    }

    fn logits(&self, states: &Tensor) -> Result<Tensor> {
        self.head.forward(&self.norm.forward(states)?)
    }

    fn pass(&mut self, tokens: &[u32], stop: Stop<'_>) -> Result<Tensor> {
        let start = self.seen.len();
        let positions = start..start + tokens.len();
        let rotary = Rotary::new(self.config.theta(), self.config.head_size(), positions);
        let mut state = self.embeddings.embedding(&Tensor::new(tokens, &Device::Cpu)?)?;
        for layer in &mut self.layers {
            stop.check()?;
            layer.memory.truncate(start);
            state = layer.forward(&state, &rotary, self.config.head_size())?;
        }
        self.seen.extend(tokens);
        Ok(state)
    }
}

impl Layer {
    fn forward(&mut self, state: &Tensor, rotary: &Rotary, head_size: usize) -> Result<Tensor> {
        let input = self.attention_norm.forward(state)?;
        let placed = |linear: &Linear, norm: &Option<Norm>| {
            let mut rows = linear.forward(&input)?;
            if let Some(norm) = norm {
                rows = norm.forward(&rows.reshape(((), head_size))?)?.reshape(rows.shape())?;
            }
            if self.rotates { rotary.turn(&rows) } else { Ok(rows) }
        };
        self.memory.push(&placed(&self.key, &self.key_norm)?, &self.value.forward(&input)?)?;
        let attended = self.memory.attend(&placed(&self.query, &self.query_norm)?, View::Past)?;
        let state = add(state, &self.output.forward(&attended)?)?;
        let input = self.feed_norm.forward(&state)?;
        let gate = self.gate.activated(&input, Activation::Silu)?;
        add(&state, &self.down.forward(&multiply(&gate, &self.up.forward(&input)?)?)?)
    }
}
