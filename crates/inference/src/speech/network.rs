//! Whisper's encoder and decoder.

use std::num::NonZeroUsize;
use std::path::Path;

use candle_core::{Device, Result, Tensor};
use candle_nn::VarBuilder;
use serde::Deserialize;

use super::mel::Spectrogram;
use crate::files;
use crate::ops::{Activation, KvCache, Linear, Norm, View, add};
use crate::work::{Stop, in_parallel, on_pool};

const EPSILON: f32 = 1e-5;

#[derive(Deserialize)]
struct Config {
    num_mel_bins: NonZeroUsize,
    d_model: usize,
    encoder_layers: usize,
    encoder_attention_heads: usize,
    decoder_layers: usize,
    decoder_attention_heads: NonZeroUsize,
}

pub(crate) struct Network {
    config: Config,
    spectrogram: Spectrogram,
    convolutions: [Convolution; 2],
    encoder: Stack,
    decoder: Stack,
    /// One for each layer of the decoder.
    cross_attentions: Vec<Attention>,
    embeddings: Tensor,
    head: Linear,
}

/// Each decoder layer's keys and values for one clip: of its audio, and of the text so far.
pub(crate) struct DecoderState {
    audio_cache: Vec<KvCache>,
    text_cache: Vec<KvCache>,
    tokens: usize,
}

impl Network {
    pub(crate) fn load(folder: &Path) -> Result<Self> {
        files::require_type(folder, &["whisper"])?;
        let config: Config = files::json(folder, files::CONFIG)?;
        let weights = files::weights(folder)?;
        let (encoder, decoder) = (weights.pp("model.encoder"), weights.pp("model.decoder"));
        let embeddings = decoder.get_unchecked("embed_tokens.weight")?;
        Ok(Self {
            spectrogram: Spectrogram::new(config.num_mel_bins.get())?,
            convolutions: [
                Convolution::load(&encoder.pp("conv1"), 1)?,
                Convolution::load(&encoder.pp("conv2"), 2)?,
            ],
            encoder: Stack::load(&encoder, config.encoder_layers)?,
            decoder: Stack::load(&decoder, config.decoder_layers)?,
            cross_attentions: in_parallel(0..config.decoder_layers, |index| {
                Attention::load(&decoder.pp("layers").pp(index), "encoder_attn")
            })?,
            head: Linear::new(&embeddings, None)?,
            embeddings,
            config,
        })
    }

    pub(crate) fn encode(&self, clip: &[f32], stop: Stop<'_>) -> Result<DecoderState> {
        let [first, second] = &self.convolutions;
        let sound = on_pool(|| second.forward(&first.forward(&self.spectrogram.of(clip)?)?))?;
        let mut state = add(&sound, &self.encoder.positions)?;
        for Layer { attention, feed } in &self.encoder.layers {
            stop.check()?;
            state = on_pool(|| {
                let input = attention.norm.forward(&state)?;
                let cache = attention.project(&input, self.config.encoder_attention_heads)?;
                feed.forward(&add(&state, &attention.attend_to(&input, &cache, View::All)?)?)
            })?;
        }
        let state = self.encoder.norm.forward(&state)?;
        let heads = self.config.decoder_attention_heads;
        let audio_cache =
            self.cross_attentions.iter().map(|cross| cross.project(&state, heads.get()));
        let text_cache = (self.decoder.layers.iter())
            .map(|_| KvCache::new(heads.get(), self.config.d_model / heads));
        Ok(DecoderState {
            audio_cache: audio_cache.collect::<Result<_>>()?,
            text_cache: text_cache.collect(),
            tokens: 0,
        })
    }

    /// Reads further tokens, at least one, and returns the logits of the one to follow.
    pub(crate) fn decode(&self, decoding: &mut DecoderState, tokens: &[u32]) -> Result<Vec<f32>> {
        on_pool(|| {
            let words = self.embeddings.index_select(&Tensor::new(tokens, &Device::Cpu)?, 0)?;
            let mut state =
                add(&words, &self.decoder.positions.narrow(0, decoding.tokens, tokens.len())?)?;
            let layers = self.decoder.layers.iter().zip(&self.cross_attentions);
            let caches = decoding.text_cache.iter_mut().zip(&decoding.audio_cache);
            for ((Layer { attention, feed }, cross), (text_cache, audio_cache)) in
                layers.zip(caches)
            {
                let input = attention.norm.forward(&state)?;
                text_cache
                    .push(&attention.key.forward(&input)?, &attention.value.forward(&input)?)?;
                state = add(&state, &attention.attend_to(&input, text_cache, View::Past)?)?;
                let attended =
                    cross.attend_to(&cross.norm.forward(&state)?, audio_cache, View::All)?;
                state = feed.forward(&add(&state, &attended)?)?;
            }
            decoding.tokens += tokens.len();
            let last = self.decoder.norm.forward(&state.narrow(0, tokens.len() - 1, 1)?)?;
            self.head.forward(&last)?.squeeze(0)?.to_vec1()
        })
    }
}

/// Three frames wide, and followed by GELU.
struct Convolution {
    linear: Linear,
    stride: usize,
}

impl Convolution {
    fn load(layer: &VarBuilder<'_>, stride: usize) -> Result<Self> {
        let weight = layer.get_unchecked("weight")?.transpose(1, 2)?.flatten_from(1)?;
        Ok(Self { linear: Linear::new(&weight, Some(&layer.get_unchecked("bias")?))?, stride })
    }

    fn forward(&self, frames: &Tensor) -> Result<Tensor> {
        let starts = (0..frames.dim(0)? as u32).step_by(self.stride);
        let picks = Tensor::from_iter(starts.flat_map(|start| start..start + 3), &Device::Cpu)?;
        let windows = frames.pad_with_zeros(0, 1, 1)?.index_select(&picks, 0)?;
        self.linear.activated(&windows.reshape(((), 3 * frames.dim(1)?))?, Activation::Gelu)
    }
}

struct Stack {
    positions: Tensor,
    layers: Vec<Layer>,
    norm: Norm,
}

struct Layer {
    attention: Attention,
    feed: FeedForward,
}

impl Stack {
    fn load(stack: &VarBuilder<'_>, layers: usize) -> Result<Self> {
        let layer = |index| {
            let layer = stack.pp("layers").pp(index);
            let feed = FeedForward {
                norm: Norm::load(&layer.pp("final_layer_norm"), EPSILON)?,
                up: Linear::load(&layer.pp("fc1"))?,
                down: Linear::load(&layer.pp("fc2"))?,
            };
            Ok(Layer { attention: Attention::load(&layer, "self_attn")?, feed })
        };
        Ok(Self {
            positions: stack.get_unchecked("embed_positions.weight")?,
            layers: in_parallel(0..layers, layer)?,
            norm: Norm::load(&stack.pp("layer_norm"), EPSILON)?,
        })
    }
}

struct Attention {
    norm: Norm,
    query: Linear,
    key: Linear,
    value: Linear,
    output: Linear,
}

impl Attention {
    fn load(layer: &VarBuilder<'_>, name: &str) -> Result<Self> {
        let linear = |part| Linear::load(&layer.pp(name).pp(part));
        Ok(Self {
            norm: Norm::load(&layer.pp(format!("{name}_layer_norm")), EPSILON)?,
            query: linear("q_proj")?,
            key: linear("k_proj")?,
            value: linear("v_proj")?,
            output: linear("out_proj")?,
        })
    }

    fn project(&self, source: &Tensor, heads: usize) -> Result<KvCache> {
        KvCache::holding(heads, &self.key.forward(source)?, &self.value.forward(source)?)
    }

    fn attend_to(&self, input: &Tensor, cache: &KvCache, view: View) -> Result<Tensor> {
        self.output.forward(&cache.attend(&self.query.forward(input)?, view)?)
    }
}

struct FeedForward {
    norm: Norm,
    up: Linear,
    down: Linear,
}

impl FeedForward {
    fn forward(&self, state: &Tensor) -> Result<Tensor> {
        let inner = self.up.activated(&self.norm.forward(state)?, Activation::Gelu)?;
        add(state, &self.down.forward(&inner)?)
    }
}
