//! How well passages answer a query, from a model that reads both together.

use std::path::Path;
use std::sync::Arc;

use candle_core::{Tensor, bail};
use serde_json::Value;
use sleuth_agent::Problem;

use super::encoder::{Encoder, TOKENIZER_CONFIG};
use super::network::Classifier;
use crate::hub::{Kind, Snapshot};
use crate::{Hub, files, work};

const KIND: Kind = Kind {
    name: "reranking",
    defaults: &["cross-encoder/ms-marco-MiniLM-L6-v2"],
    extras: &[TOKENIZER_CONFIG],
    converted: None,
};

#[derive(Clone)]
pub struct Reranker {
    id: String,
    scorer: Arc<Scorer>,
}

struct Scorer {
    encoder: Encoder,
    classifier: Classifier,
    /// Scores are logits, not their sigmoid.
    raw: bool,
}

impl Reranker {
    /// `id` names a model of the hub or a folder.
    pub async fn load(hub: &Hub, id: Option<&str>) -> Result<Self, Problem> {
        let build = |Snapshot { id, folder, .. }: &Snapshot| {
            Ok(Self { id: id.clone(), scorer: Arc::new(Scorer::load(folder)?) })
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

    /// One score for each passage; higher is better. The scale is the model's own: from 0 to 1,
    /// unless its configuration asks for logits, as ms-marco-MiniLM's does.
    pub async fn score(&self, query: &str, passages: Vec<String>) -> Result<Vec<f32>, Problem> {
        let (scorer, query) = (Arc::clone(&self.scorer), query.to_owned());
        work::run("cannot rerank", move |stop| {
            scorer.encoder.encode(Some(&query), &passages, stop, |states| scorer.score(states))
        })
        .await
    }
}

impl Scorer {
    fn load(folder: &Path) -> candle_core::Result<Self> {
        let encoder = Encoder::load(folder)?;
        let weights = files::weights(folder)?;
        if weights.get((1, encoder.width), "classifier.weight").is_err() {
            bail!("it does not give one score for a pair of texts");
        }
        let classifier = encoder.network.classifier(&weights)?;
        let config: Value = files::json(folder, files::CONFIG)?;
        let raw = ["/sentence_transformers/activation_fn", "/sbert_ce_default_activation_function"]
            .iter()
            .find_map(|key| config.pointer(key)?.as_str())
            .is_some_and(|activation| activation.ends_with("Identity"));
        Ok(Self { encoder, classifier, raw })
    }

    fn score(&self, states: &Tensor) -> candle_core::Result<f32> {
        let logit: f32 = (self.classifier)(states)?.reshape(())?.to_scalar()?;
        Ok(if self.raw { logit } else { 1.0 / (1.0 + (-logit).exp()) })
    }
}
