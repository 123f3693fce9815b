//! The models that Hugging Face's router serves. They change too often for a default to be trusted.

use std::time::Duration;

use tokio::sync::OnceCell;

use crate::fault::{Fault, Kind};
use crate::http::Server;
use crate::node::Node;

const FETCH_TIME: Duration = Duration::from_secs(5);
const MOST_SUGGESTED: usize = 3;

/// Fetched once, before the first request. If that fails, every model counts as served.
#[derive(Default)]
pub(crate) struct ModelList(OnceCell<Vec<Served>>);

struct Served {
    id: String,
    takes_tools: bool,
    sees: bool,
}

impl ModelList {
    /// A fault if the model is not served, which names some that could replace it.
    pub(crate) async fn check(&self, server: &Server, id: &str, sees: bool) -> Result<(), Fault> {
        let fetch = async || {
            let response = server.get("models", FETCH_TIME).await;
            response.map(|response| parse(&response.body)).unwrap_or_default()
        };
        let served = self.0.get_or_init(fetch).await;
        if served.is_empty() || served.iter().any(|model| model.id == id) {
            return Ok(());
        }
        let suitable =
            served.iter().filter(|model| if sees { model.sees } else { model.takes_tools });
        let names: Vec<_> = suitable.take(MOST_SUGGESTED).map(|m| format!("hf:{}", m.id)).collect();
        let others = match names.as_slice() {
            [] => String::new(),
            names => format!(", which has {}", names.join(", ")),
        };
        Err(Fault::new(Kind::NoSuchModel, format!("the model is not in the router's list{others}")))
    }
}

fn parse(body: &str) -> Vec<Served> {
    let served = |model: Node<'_>| {
        let providers = model.get("providers").items();
        let live: Vec<_> = providers.iter().filter(|p| p.get("status").text() != "error").collect();
        let inputs = model.get("architecture").get("input_modalities").items();
        (providers.is_empty() || !live.is_empty()).then(|| Served {
            id: model.get("id").text(),
            takes_tools: live.iter().any(|p| p.get("supports_tools").read() == Some(true)),
            sees: inputs.iter().any(|input| input.text() == "image"),
        })
    };
    Node::parse(body).get("data").items().into_iter().filter_map(served).collect()
}
