//! Texts to vectors.

use std::path::Path;
use std::sync::Arc;

use candle_core::{Tensor, bail};
use serde::Deserialize;
use serde_json::{Map, Value};
use sleuth_agent::Problem;

use super::encoder::{Encoder, SENTENCE_CONFIG, TOKENIZER_CONFIG};
use super::network::Pooling;
use crate::hub::{Kind, Snapshot};
use crate::{Hub, files, work};

const MODULES: &str = "modules.json";
const POOLING: &str = "1_Pooling/config.json";
const KIND: Kind = Kind {
    name: "embedding",
    defaults: &["sentence-transformers/all-MiniLM-L6-v2"],
    extras: &[MODULES, POOLING, SENTENCE_CONFIG, TOKENIZER_CONFIG],
    converted: None,
};

#[derive(Clone)]
pub struct Embedder {
    id: String,
    encoder: Arc<Encoder>,
    pooling: Pooling,
}

impl Embedder {
    /// `id` names a model of the hub or a folder.
    pub async fn load(hub: &Hub, id: Option<&str>) -> Result<Self, Problem> {
        let build = |Snapshot { id, folder, .. }: &Snapshot| {
            let (pooling, encoder) = (pooling(folder)?, Arc::new(Encoder::load(folder)?));
            Ok(Self { id: id.clone(), encoder, pooling })
        };
        hub.fetch(&KIND, id).await?.load(build).await
    }

    /// Whether `load` has nothing to download.
    pub fn is_cached(hub: &Hub, id: Option<&str>) -> bool {
        hub.cached(&KIND, id).is_some()
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn dimensions(&self) -> usize {
        self.encoder.width
    }

    /// A vector of unit length for each text, which is cut to what the model takes.
    pub async fn embed(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>, Problem> {
        let (encoder, pooling) = (Arc::clone(&self.encoder), self.pooling);
        let finish = move |states: &Tensor| {
            let vector: Vec<f32> = pooling.apply(states)?.squeeze(0)?.to_vec1()?;
            let length = vector.iter().map(|x| x * x).sum::<f32>().sqrt().max(1e-12);
            Ok(vector.iter().map(|x| x / length).collect())
        };
        work::run("cannot embed", move |stop| encoder.encode(None, &texts, stop, finish)).await
    }
}

/// As the model's own files say, or the mean if it has none.
fn pooling(folder: &Path) -> candle_core::Result<Pooling> {
    #[derive(Deserialize)]
    struct Module {
        r#type: String,
    }
    for Module { r#type } in files::optional_json::<Vec<Module>>(folder, MODULES)? {
        if !["Transformer", "Pooling", "Normalize"].iter().any(|known| r#type.ends_with(known)) {
            bail!("the module {type} is not supported");
        }
    }
    let config: Map<String, Value> = files::optional_json(folder, POOLING)?;
    let modes = config.iter().filter_map(|(key, value)| match value {
        Value::Bool(true) => key.strip_prefix("pooling_mode_"),
        Value::String(mode) if key == "pooling_mode" => Some(mode),
        _ => None,
    });
    match modes.collect::<Vec<_>>().as_slice() {
        [] | ["mean" | "mean_tokens"] => Ok(Pooling::Mean),
        ["cls" | "cls_token"] => Ok(Pooling::Cls),
        ["max" | "max_tokens"] => Ok(Pooling::Max),
        modes => bail!("pooling by {} is not supported", modes.join(" and ")),
    }
}
