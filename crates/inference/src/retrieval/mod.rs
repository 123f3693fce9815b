//! Embedding and reranking with BERT and ModernBERT, as sentence-transformers does it.

mod bert;
mod embedder;
mod encoder;
mod modern_bert;
mod network;
mod reranker;

pub use embedder::Embedder;
pub use reranker::Reranker;
