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

/// For each set of worked examples, the tokens with which its prompts start.
pub(crate) struct Prefixes {
    pub(crate) all: Vec<Vec<u32>>,
    pub(crate) folder: PathBuf,
}

impl Prefixes {
    pub(super) fn new(template: &Template, context_tokens: usize, folder: &Path) -> Result<Self> {
        let sets = [
            (prompts::QUERY, prompts::query_examples(context_tokens)),
            (prompts::SMALL, prompts::small_examples(context_tokens)),
        ];
        let all = sets.iter().map(|(system, examples)| tokens(template, system, examples));
        Ok(Self { all: all.collect::<Result<_>>()?, folder: folder.to_owned() })
    }

    pub(super) fn start_of(&self, prompt: &[u32]) -> Option<&[u32]> {
        self.all.iter().map(Vec::as_slice).find(|prefix| prompt.starts_with(prefix))
    }

    pub(super) fn unsaved(&self) -> impl Iterator<Item = &Vec<u32>> {
        self.all.iter().filter(|prefix| !self.path(prefix).is_file())
    }

    /// Leaves the decoder as if it had just read `prefix`, unless its cache already starts with it.
    pub(crate) fn read(&self, decoder: &mut Decoder, prefix: &[u32], stop: Stop<'_>) -> Result<()> {
        let path = self.path(prefix);
        if decoder.has_read(prefix) || load(decoder, prefix, &path).is_ok() {
            return Ok(());
        }
        let kept = decoder.rewind(prefix);
        decoder.read(prefix.split_at(kept).1, stop)?;
        // A cache that cannot be written to costs only time.
        self.remove_outdated().and_then(|()| save(decoder, &path)).ok();
        Ok(())
    }

    fn path(&self, prefix: &[u32]) -> PathBuf {
        let name = sha256::of(format!("{prefix:?}"));
        self.folder.join(format!("{STEM}{name:.16}"))
    }

    fn remove_outdated(&self) -> Result<()> {
        let in_use = Vec::from_iter(self.all.iter().map(|prefix| self.path(prefix)));
        for entry in std::fs::read_dir(&self.folder)?.flatten() {
            let is_in_use = in_use.contains(&entry.path());
            if entry.file_name().to_string_lossy().starts_with(STEM) && !is_in_use {
                std::fs::remove_file(entry.path()).ok();
            }
        }
        Ok(())
    }
}

fn tokens(template: &Template, system: &str, examples: &[Message]) -> Result<Vec<u32>> {
    let prompt = |question| {
        template.encode(system.trim_end(), &[examples, &[Message::user(question)]].concat())
    };
    let pairs = prompt("a")?.into_iter().zip(prompt("b")?);
    Ok(pairs.take_while(|(one, other)| one == other).map(|(token, _)| token).collect())
}

fn load(decoder: &mut Decoder, tokens: &[u32], path: &Path) -> Result<()> {
    let saved = safetensors::load(path, &Device::Cpu)?;
    decoder.restore(tokens, |layer| {
        let [keys, values] = PARTS.map(|part| saved.get(&format!("{layer}.{part}")).cloned());
        keys.zip(values).map(Into::into).ok_or_else(|| Error::msg("a layer is missing"))
    })
}

fn save(decoder: &Decoder, path: &Path) -> Result<()> {
    let mut tensors = HashMap::new();
    for (layer, memory) in decoder.memory()?.into_iter().enumerate() {
        tensors.extend(PARTS.map(|part| format!("{layer}.{part}")).into_iter().zip(memory));
    }
    let partial = path.with_added_extension(format!("{}.part", fastrand::u64(..)));
    safetensors::save(&tensors, &partial)?;
    std::fs::File::open(&partial)?.sync_all()?;
    Ok(std::fs::rename(partial, path)?)
}
