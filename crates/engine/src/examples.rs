//! Which index of worked examples the settings call for.

use sleuth_agent::Problem;
use sleuth_inference::Hub;
use sleuth_recall::{Config, Location, Recall};

use crate::Settings;

/// Reads nothing until it is used.
pub(crate) fn index(settings: &Settings, hub: &Hub) -> Result<Recall, Problem> {
    let config = Config {
        keywords: settings.recall_keywords,
        vectors: settings.recall_vectors,
        rerank: settings.recall_rerank,
        embedding_model: settings.embedding_model.clone(),
        reranker_model: settings.reranker_model.clone(),
        depth: settings.recall_depth.0 as usize,
        min_similarity: settings.recall_min_similarity,
    };
    Recall::new(location(settings)?, config, hub.clone())
}

fn location(settings: &Settings) -> Result<Location, Problem> {
    let or_embedded = "set SLEUTH_RECALL__SUPABASE=false to use the embedded index";
    match (
        settings.supabase_url.clone().filter(|_| settings.recall_supabase),
        &settings.supabase_key,
    ) {
        (None, _) => Ok(Location::File(settings.home()?.join("recall.sqlite"))),
        (Some(_), None) => {
            Err(Problem::new("SUPABASE_URL is set, but SUPABASE_SERVICE_KEY is not")
                .hint(format!("set the key, or {or_embedded}")))
        }
        (Some(_), _) if settings.offline => {
            Err(Problem::new("Supabase is not used while the network is switched off")
                .hint(or_embedded))
        }
        (Some(url), Some(key)) => Ok(Location::Supabase {
            url,
            key: key.expose().to_owned(),
            table: settings.supabase_table.clone(),
            function: settings.supabase_function.clone(),
        }),
    }
}
