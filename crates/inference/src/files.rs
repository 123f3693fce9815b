//! Reading a model's folder, which is laid out as on the hub.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use candle_core::safetensors::MmapedSafetensors;
use candle_core::{DType, Device, Error, Result};
use candle_nn::VarBuilder;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokenizers::Tokenizer;

pub(crate) const CONFIG: &str = "config.json";
pub(crate) const TOKENIZER: &str = "tokenizer.json";
pub(crate) const WEIGHTS: &str = "model.safetensors";
pub(crate) const SHARD_INDEX: &str = "model.safetensors.index.json";

fn in_file(name: &str, error: impl std::fmt::Display) -> Error {
    Error::Msg(format!("{name}: {error}"))
}

pub(crate) fn json<T: DeserializeOwned>(folder: &Path, name: &str) -> Result<T> {
    let bytes = std::fs::read(folder.join(name)).map_err(|error| in_file(name, error))?;
    serde_json::from_slice(&bytes).map_err(|error| in_file(name, error))
}

/// The default if the file does not exist.
pub(crate) fn optional_json<T: DeserializeOwned + Default>(folder: &Path, name: &str) -> Result<T> {
    if folder.join(name).exists() { json(folder, name) } else { Ok(T::default()) }
}

/// The tokenizer, without the padding and truncation that its file may ask for.
pub(crate) fn tokenizer(folder: &Path) -> Result<Tokenizer> {
    let mut tokenizer =
        Tokenizer::from_file(folder.join(TOKENIZER)).map_err(|error| in_file(TOKENIZER, error))?;
    tokenizer.with_padding(None).with_truncation(None).map_err(Error::msg)?;
    Ok(tokenizer)
}

/// The names of the files that hold the weights.
pub(crate) fn shards(folder: &Path) -> Result<BTreeSet<String>> {
    #[derive(Deserialize)]
    struct Index {
        weight_map: BTreeMap<String, String>,
    }
    if !folder.join(SHARD_INDEX).exists() {
        return Ok([WEIGHTS.to_owned()].into());
    }
    let names: BTreeSet<_> = json::<Index>(folder, SHARD_INDEX)?.weight_map.into_values().collect();
    match names.iter().find(|name| Path::new(name).file_name() != Some(name.as_ref())) {
        Some(name) => Err(in_file(SHARD_INDEX, format!("{name} is not a file name"))),
        None => Ok(names),
    }
}

/// The size of all the shards, if their index gives it.
pub(crate) fn sharded_bytes(folder: &Path) -> Option<u64> {
    json::<serde_json::Value>(folder, SHARD_INDEX).ok()?.pointer("/metadata/total_size")?.as_u64()
}

pub(crate) fn shard_paths(folder: &Path) -> Result<Vec<PathBuf>> {
    Ok(shards(folder)?.iter().map(|name| folder.join(name)).collect())
}

pub(crate) fn safetensors(folder: &Path) -> Result<MmapedSafetensors> {
    let paths = shard_paths(folder)?;
    #[expect(unsafe_code, reason = "weights are too large to read whole")]
    // SAFETY: the files must not change while mapped. Ours are put in place by renaming and never
    // written again, and the map lasts only while a model loads.
    unsafe {
        MmapedSafetensors::multi(&paths)
    }
}

/// All weights as 32-bit floats.
pub(crate) fn weights(folder: &Path) -> Result<VarBuilder<'static>> {
    Ok(VarBuilder::from_backend(Box::new(safetensors(folder)?), DType::F32, Device::Cpu))
}

/// Fails unless the model's architecture is among those `supported`, and returns it.
pub(crate) fn require_type(folder: &Path, supported: &[&str]) -> Result<String> {
    #[derive(Deserialize)]
    struct Config {
        model_type: String,
    }
    let Config { model_type } = json(folder, CONFIG)?;
    if !supported.contains(&model_type.as_str()) {
        candle_core::bail!("its architecture is {model_type}, not {}", supported.join(" or "));
    }
    Ok(model_type)
}
