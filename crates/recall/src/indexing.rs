//! Adding examples. Only what is new or changed is embedded and written.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;
use sleuth_agent::Problem;

use crate::store::{Change, Row, Vector};
use crate::{Example, Recall};

/// Examples written at a time, so that an indexing that is stopped keeps most of its work.
const BATCH: usize = 32;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Indexed {
    pub added: usize,
    pub updated: usize,
    pub unchanged: usize,
    /// The embedding model, unless vectors are switched off.
    pub model: Option<String>,
}

impl Recall {
    /// An example replaces any with its id. `progress` is told how many are written, of how many.
    pub async fn index(
        &self,
        examples: Vec<Example>,
        progress: impl Fn(usize, usize),
    ) -> Result<Indexed, Problem> {
        let rows = self.store.rows().await?;
        let embedder = if self.config.vectors { Some(self.embedder(&rows).await?) } else { None };
        let model = embedder.map(|embedder| embedder.id().to_owned());
        if let Some(embedder) = embedder
            && rows.iter().any(|row| row.vector == Vector::Unlabelled)
        {
            // This fails if those vectors have another length, before any of ours joins them.
            self.store.nearest(&vec![1.0; embedder.dimensions()], 1, -1.0).await?;
        }

        let vector = model.clone().map_or(Vector::Missing, Vector::Of);
        let known: HashMap<_, _> = rows.iter().map(|row| (&row.example.id, row)).collect();
        let examples: BTreeMap<_, _> = examples.into_iter().map(|e| (e.id.clone(), e)).collect();
        let mut indexed = Indexed { model, ..Indexed::default() };
        let mut changes = Vec::new();
        for example in examples.into_values() {
            let old = known.get(&example.id);
            match old {
                Some(old)
                    if old.example == example && (embedder.is_none() || old.vector == vector) =>
                {
                    indexed.unchanged += 1;
                    continue;
                }
                Some(_) => indexed.updated += 1,
                None => indexed.added += 1,
            }
            let row = Row { example, vector: vector.clone() };
            changes.push(Change { row, values: None, is_new: old.is_none() });
        }

        for (number, batch) in changes.chunks(BATCH).enumerate() {
            progress(number * BATCH, changes.len());
            let mut batch = batch.to_vec();
            if let Some(embedder) = embedder {
                let questions = batch.iter().map(|c| c.row.example.question.clone()).collect();
                for (change, values) in batch.iter_mut().zip(embedder.embed(questions).await?) {
                    change.values = Some(values);
                }
            }
            self.store.write(batch).await?;
        }
        *self.corpus.lock().await = None;
        Ok(indexed)
    }
}
