//! An index of examples, with the models that search it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use sleuth_agent::Problem;
use sleuth_inference::{Embedder, Hub, Reranker};
use tokio::sync::{Mutex, OnceCell};
use tokio::time::Instant;

use crate::blocking::blocking;
use crate::corpus::Corpus;
use crate::store::{self, Location, Store};

/// How long a server goes on with the examples it has read, while another process may index more.
const CORPUS_TTL: Duration = Duration::from_secs(60);

#[derive(Debug, Clone)]
pub struct Config {
    pub keywords: bool,
    pub vectors: bool,
    pub rerank: bool,
    /// `None` is the model that the index was built with, or the default for a new index.
    pub embedding_model: Option<String>,
    pub reranker_model: Option<String>,
    /// Hits taken from each retriever, and fused hits given to the reranker.
    pub depth: usize,
    pub min_similarity: f32,
}

/// Reads nothing and loads no model until a search or an indexing needs it.
pub struct Recall {
    pub(crate) config: Config,
    pub(crate) hub: Hub,
    pub(crate) store: Box<dyn Store>,
    pub(crate) corpus: Mutex<Option<(Instant, Arc<Corpus>)>>,
    embedder: OnceCell<Embedder>,
    pub(crate) reranker: OnceCell<Reranker>,
}

impl Recall {
    pub fn new(location: Location, config: Config, hub: Hub) -> Result<Self, Problem> {
        Ok(Self {
            config,
            hub,
            store: store::open(location)?,
            corpus: Mutex::default(),
            embedder: OnceCell::new(),
            reranker: OnceCell::new(),
        })
    }

    /// How many examples there are.
    pub async fn count(&self) -> Result<usize, Problem> {
        Ok(self.corpus().await?.rows().len())
    }

    /// The index, as a message would name it.
    pub fn name(&self) -> String {
        self.store.name()
    }

    pub(crate) async fn corpus(&self) -> Result<Arc<Corpus>, Problem> {
        let mut kept = self.corpus.lock().await;
        if let Some((_, corpus)) = kept.as_ref().filter(|(at, _)| at.elapsed() < CORPUS_TTL) {
            return Ok(corpus.clone());
        }
        let rows = self.store.rows().await?;
        let corpus = Arc::new(blocking(move || Corpus::new(rows)).await?);
        *kept = Some((Instant::now(), corpus.clone()));
        Ok(corpus)
    }

    /// The embedding model, provided that every vector in `rows` is one of its own.
    pub(crate) async fn embedder(&self, rows: &[store::Row]) -> Result<&Embedder, Problem> {
        let named = self.config.embedding_model.as_deref();
        let used: BTreeSet<_> = rows.iter().filter_map(|row| row.vector.model(named)).collect();
        let wanted = named.or(used.first().copied());
        let embedder = self.embedder.get_or_try_init(|| Embedder::load(&self.hub, wanted)).await?;
        match used.into_iter().find(|model| *model != embedder.id()) {
            None => Ok(embedder),
            Some(other) => Err(Problem::new(format!(
                "{} holds vectors of {other}, which cannot be compared with those of {}",
                self.name(),
                embedder.id()
            ))
            .hint("unset SLEUTH_RECALL__EMBEDDING_MODEL, or delete the index and build it again")),
        }
    }
}
