//! Hugging Face's defaults are checked against the router's list.

use serde_json::{Value, json};
use sleuth_providers::{Config, Models};

use crate::settings::with_keys;
use crate::stand_in::*;

fn listed(id: &str, status: &str, supports_tools: bool) -> Value {
    json!({ "id": id, "providers": [{ "status": status, "supports_tools": supports_tools }] })
}

async fn router(list: Play) -> (StandIn, Models) {
    let server = StandIn::with(
        move |_, seen| if seen.path == "/v1/models" { list.clone() } else { says("ok") },
    )
    .await;
    let config = Config { base_url: Some(server.url.clone()), ..with_keys(&["HF_INFERENCE_KEY"]) };
    (server, models(config))
}

#[tokio::test]
async fn a_default_that_is_not_served_is_never_asked() {
    let list =
        [listed("Qwen/Qwen3-32B", "error", true), listed("openai/gpt-oss-120b", "live", true)];
    let (server, models) = router(status(200, json!({ "data": list }))).await;
    for _ in 0..2 {
        assert_eq!(ask(&models, &request()).await.unwrap().model, "hf:openai/gpt-oss-120b");
    }
    let paths: Vec<_> = server.seen().into_iter().map(|seen| seen.path).collect();
    assert_eq!(paths, ["/v1/models", "/v1/chat/completions", "/v1/chat/completions"]);
    assert_eq!(models.status()[0].calls_today, 0);
}

#[tokio::test]
async fn with_no_default_left_the_error_names_models_that_take_tools() {
    let list = [listed("a/plain", "live", false), listed("b/agent", "live", true)];
    let (server, models) = router(status(200, json!({ "data": list }))).await;
    let said = outcome(ask(&models, &request()).await);
    assert!(
        said.contains("not in the router's list, which has hf:b/agent\nhint: name a"),
        "{said}"
    );
    assert_eq!(outcome(ask(&server.models(&["hf:c/named"]), &request()).await), "ok");
}

#[tokio::test]
async fn without_the_list_the_default_is_asked() {
    for list in [error(500, "oops"), status(200, "<html>"), Play::Reset] {
        let (_server, models) = router(list).await;
        assert_eq!(ask(&models, &request()).await.unwrap().model, "hf:Qwen/Qwen3-32B");
    }
}
