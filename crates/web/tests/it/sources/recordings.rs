//! Replies recorded from the real services, played back by the stand-in.

use std::path::PathBuf;

use serde_json::Value;
use sleuth_agent::Problem;
use sleuth_web::sources::{Results, SearchSource};

use super::{Reply, StandIn, ok, urls};

fn recording(name: &str) -> String {
    let data = PathBuf::from(std::env::var_os("TEST_DATA").expect("TEST_DATA is not set"));
    std::fs::read_to_string(data.join("recordings").join(name)).unwrap()
}

async fn arxiv(name: &str) -> Result<Results, Problem> {
    let recorded: Value = serde_json::from_str(&recording(&format!("arxiv/{name}.json"))).unwrap();
    let status = recorded["status_code"].as_u64().unwrap().try_into().unwrap();
    let reply = Reply::new(status, recorded["body"].as_str().unwrap());
    StandIn::playing("arxiv", [reply]).await.search(SearchSource::Arxiv, "testing", 1).await
}

#[tokio::test]
#[ignore = "needs TEST_DATA"]
async fn recorded_arxiv_replies_are_read() {
    let many = arxiv("q_testing_s0_m10").await.unwrap();
    assert_eq!((many.hits.len(), urls(&many)[0]), (10, "https://arxiv.org/abs/2202.12139v1"));
    let one = arxiv("id_1605.08386_s0_m100").await.unwrap();
    assert_eq!(urls(&one), ["https://arxiv.org/abs/1605.08386v1"]);
    assert!(one.hits[0].snippet.contains(". Submitted 2016-05-26. Graphs"), "{one}");
    assert_eq!(arxiv("id_0000.0000_s0_m100").await, Ok(Results::default()));
    let error = arxiv("id_abc_s0_m100").await.unwrap_err();
    assert_eq!(error.message, "arXiv reported an error: incorrect id format for abc");
}

#[tokio::test]
#[ignore = "needs TEST_DATA"]
async fn a_recorded_tavily_reply_is_read() {
    let recorded: Value = serde_saphyr::from_str(&recording("tavily/basic_search.yaml")).unwrap();
    let body = &recorded["interactions"][0]["response"]["parsed_body"];
    let web = StandIn::playing("tavily", [ok(body)]).await;
    let results = web.search(SearchSource::Web, "agents", 1).await.unwrap();
    let listed: Vec<_> = (0..5).map(|n| body["results"][n]["url"].as_str().unwrap()).collect();
    assert_eq!(urls(&results), listed);
    assert_eq!(results.hits[1].snippet, body["results"][1]["content"]);
}
