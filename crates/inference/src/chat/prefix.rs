//! Keeps on disk what the model made of the worked examples, which take longer to read than a
//! question does. Nothing of a user's is in them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use candle_core::{Device, Error, Result, safetensors};
use sleuth_agent::{Message, prompts};
use sleuth_platform::sha256;

use super::decoder::Decoder;
use super::template::Template;
use crate::work::Stop;

const STEM: &str = "examples-";
const PARTS: [&str; 2] = ["keys", "values"];

/// The tokens with which every task's prompt starts.
pub(super) fn tokens(template: &Template, context_tokens: usize) -> Result<Vec<u32>> {
    let prompt = |question| {
        let mut messages = prompts::small_examples(context_tokens);
        messages.push(Message::user(question));
        template.encode(prompts::SMALL.trim_end(), &messages)
    };
    let pairs = prompt("a")?.into_iter().zip(prompt("b")?);
    Ok(pairs.take_while(|(one, other)| one == other).map(|(token, _)| token).collect())
}

pub(super) fn path(tokens: &[u32], folder: &Path) -> PathBuf {
    let name = sha256::of(format!("{tokens:?}"));
    folder.join(format!("{STEM}{name:.16}"))
}

/// Leaves the decoder as if it had just read `tokens`, unless its cache already starts with them.
pub(crate) fn read(
    decoder: &mut Decoder,
    tokens: &[u32],
    folder: &Path,
    stop: Stop<'_>,
) -> Result<()> {
    let path = path(tokens, folder);
    if decoder.has_read(tokens) || load(decoder, tokens, &path).is_ok() {
        return Ok(());
    }
    let kept = decoder.rewind(tokens);
    decoder.read(tokens.split_at(kept).1, stop)?;
    // A cache that cannot be written to costs only time.
    save(decoder, folder, &path).ok();
    Ok(())
}

fn load(decoder: &mut Decoder, tokens: &[u32], path: &Path) -> Result<()> {
    let saved = safetensors::load(path, &Device::Cpu)?;
    decoder.restore(tokens, |layer| {
        let [keys, values] = PARTS.map(|part| saved.get(&format!("{layer}.{part}")).cloned());
        keys.zip(values).map(Into::into).ok_or_else(|| Error::msg("a layer is missing"))
    })
}

fn save(decoder: &Decoder, folder: &Path, path: &Path) -> Result<()> {
    for entry in std::fs::read_dir(folder)?.flatten() {
        if entry.file_name().to_string_lossy().starts_with(STEM) {
            std::fs::remove_file(entry.path()).ok();
        }
    }
    let mut tensors = HashMap::new();
    for (layer, memory) in decoder.memory()?.into_iter().enumerate() {
        tensors.extend(PARTS.map(|part| format!("{layer}.{part}")).into_iter().zip(memory));
    }
    let partial = path.with_added_extension(format!("{}.part", fastrand::u64(..)));
    safetensors::save(&tensors, &partial)?;
    std::fs::File::open(&partial)?.sync_all()?;
    Ok(std::fs::rename(partial, path)?)
}
