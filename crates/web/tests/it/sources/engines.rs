//! The four engines behind the `web` source.

use serde_json::{Value, json};
use sleuth_web::sources::{SearchSource::Web, Sources, SourcesConfig};
use sleuth_web::{FetchError, Policy};

use super::{BRAVE_KEY, Reply, StandIn, TAVILY_KEY, ok, silence, urls};
use crate::site::later;

pub(super) const DUCKDUCKGO: &str = r#"<html><body><div id="links">
<div class="result web-result"><h2><a href="https://duckduckgo.com/y.js?ad=1">Buy otters</a></h2></div>
<div class="result web-result"><h2><a href="//duckduckgo.com/l/?uddg=https%3A%2F%2Fa.example%2F%3Fx%3D1%26y%3D2&amp;rut=9">Sea
  <b>otters</b></a></h2><a class="result__snippet">Fur &amp; <b>kelp</b></a></div>
<div class="result web-result"><h2><a href="https://b.example/">River otters</a></h2></div>
<div class="result web-result"><h2><a href="javascript:void(0)">More</a></h2></div>
</div></body></html>"#;

pub(super) fn found(urls: &[&str]) -> Value {
    let item = |url| json!({ "title": "Otters", "url": url, "content": null, "score": 0.5 });
    json!({ "results": urls.iter().map(item).collect::<Value>() })
}

#[tokio::test]
async fn duckduckgo_is_read_without_adverts_or_wrapped_links() {
    let web = StandIn::playing("duckduckgo", [ok(DUCKDUCKGO)]).await;
    assert_eq!(
        web.search(Web, "!w otters & co", 1).await.unwrap().to_string(),
        "1. Sea otters\nhttps://a.example/?x=1&y=2\nFur & kelp\n\n2. River otters\nhttps://b.example/"
    );
    let request = &web.requests("duckduckgo")[0];
    assert_eq!((&*request.target, &*request.body), ("/html/", "q=w+otters+%26+co&b=&kl=wt-wt"));
}

#[tokio::test]
async fn tavily_is_asked_with_its_key_or_in_keyless_mode() {
    for keyed in [true, false] {
        let web = StandIn::with(Policy::default(), keyed).await;
        web.play("tavily", [ok(found(&["https://a.example/"]))]);
        assert_eq!(urls(&web.search(Web, "otters", 1).await.unwrap()), ["https://a.example/"]);
        let request = &web.requests("tavily")[0];
        let header =
            |name| request.headers.get(name).map(|value| value.to_str().unwrap().to_owned());
        assert_eq!(header("authorization"), keyed.then(|| format!("Bearer {TAVILY_KEY}")));
        assert_eq!(header("x-tavily-access-mode"), (!keyed).then(|| "keyless".to_owned()));
        let body = json!({ "query": "otters", "max_results": 10, "search_depth": "basic" });
        assert_eq!((&*request.target, request.json()), ("/search", body));
    }
}

#[tokio::test]
async fn brave_is_asked_within_its_limits() {
    let item =
        json!({ "title": "Otters", "url": "https://a.example/", "description": "It&#x27;s wet" });
    let web = StandIn::playing("brave", [ok(json!({ "web": { "results": [item] } }))]).await;
    let results = web.search(Web, &"sea ".repeat(200), 1).await.unwrap();
    assert_eq!(results.to_string(), "1. Otters\nhttps://a.example/\nIt's wet");
    let request = &web.requests("brave")[0];
    assert_eq!(request.headers["x-subscription-token"], BRAVE_KEY);
    let query = format!("q={}&count=10&offset=0&text_decorations=false", ["sea"; 50].join("+"));
    assert_eq!(request.target, format!("/res/v1/web/search?{query}"));
}

#[tokio::test]
async fn searxng_is_asked_for_json_in_the_language_given() {
    let web = StandIn::playing("searxng", [ok(found(&["https://a.example/"]))]).await;
    let results = web.sources.search(&web.session, "Otter", Web, 0, Some("de-AT"), later()).await;
    assert_eq!(urls(&results.unwrap()), ["https://a.example/"]);
    assert_eq!(
        web.requests("searxng")[0].target,
        "/search?q=Otter&format=json&pageno=1&language=de"
    );
}

#[tokio::test]
async fn nothing_found_by_any_engine_is_no_results() {
    let web = StandIn::start().await;
    assert_eq!(web.search(Web, "zzxq", 1).await.unwrap().to_string(), "No results.");
    assert_eq!(web.search(Web, " \n", 1).await.unwrap_err().message, "the query is empty");
}

#[tokio::test]
async fn each_engine_pages_in_its_own_way() {
    let eleven: Vec<_> = (1..=11).map(|n| format!("https://a.example/{n}")).collect();
    let eleven: Vec<_> = eleven.iter().map(String::as_str).collect();
    let web = StandIn::playing("tavily", [ok(found(&eleven))]).await;
    assert_eq!(
        web.search(Web, "otters", 2).await.unwrap().to_string(),
        "1. Otters\nhttps://a.example/11\n\nNote: DuckDuckGo gives nothing after page 1."
    );
    assert_eq!(web.search(Web, "otters", u32::MAX).await.unwrap().notes.len(), 3);
    let asked = ["duckduckgo", "tavily", "brave", "searxng"].map(|name| web.requests(name).len());
    assert_eq!(asked, [0, 1, 1, 2]);
    assert_eq!(web.requests("tavily")[0].json()["max_results"], 20);
    assert_eq!(web.requests("brave")[0].parameter("offset"), "1");
    assert_eq!(web.requests("searxng")[0].parameter("pageno"), "2");
}

#[tokio::test]
async fn lists_are_fused_by_rank_without_duplicates_or_blocked_sites() {
    let policy = Policy { blocked: vec!["leak.example".into()], ..Policy::default() };
    let web = StandIn::with(policy, true).await;
    let (first, second, both) =
        ("https://a.example/?p=1", "https://a.example/?p=2", "https://b.example/x");
    web.play("tavily", [ok(found(&["https://www.leak.example/", first, first, both]))]);
    web.play("searxng", [ok(found(&[second, "http://www.b.example/x/?utm_source=s#top"]))]);
    assert_eq!(urls(&web.search(Web, "otters", 1).await.unwrap()), [both, first, second]);
}

#[tokio::test]
async fn engines_that_fail_or_hang_become_notes_beside_the_hits_of_the_rest() {
    let web = StandIn::playing("tavily", [ok(found(&["https://a.example/"]))]).await;
    web.play("duckduckgo", [Reply::new(202, "")]);
    web.play("brave", [silence()]);
    let results = web.search(Web, "otters", 1).await.unwrap();
    assert_eq!(urls(&results), ["https://a.example/"]);
    let blocked = "DuckDuckGo is blocking requests from this machine (not asked again for 600 s)";
    assert_eq!(results.notes, [blocked, "Brave was too slow to wait for"]);
}

#[tokio::test]
async fn a_fault_in_the_set_up_names_its_remedy_and_never_the_key() {
    let tavily = json!({ "detail": { "error": format!("Bad key {TAVILY_KEY}.") } });
    let brave = json!({ "error": { "code": "SUBSCRIPTION_TOKEN_INVALID", "detail": BRAVE_KEY } });
    for (name, reply, start, remedy) in [
        (
            "tavily",
            Reply::new(401, tavily),
            "Tavily answered with HTTP 401: Bad key [key] (",
            "set TAVILY_API_KEY",
        ),
        ("tavily", Reply::new(432, ""), "Tavily answered with HTTP 432 (", "is used up"),
        (
            "brave",
            Reply::new(422, brave),
            "Brave answered with HTTP 422: [key] (",
            "set BRAVE_API_KEY",
        ),
        ("searxng", Reply::new(403, ""), "SearXNG refuses to answer in JSON (", "search.formats"),
    ] {
        let web = StandIn::playing(name, [reply]).await;
        let problem = web.search(Web, "otters", 1).await.unwrap_err();
        assert!(problem.message.starts_with(start), "{problem}");
        assert!(problem.hint.unwrap().contains(remedy));
    }
}

#[tokio::test]
async fn a_key_does_not_follow_a_redirect_to_another_origin() {
    let (web, other) = (StandIn::start().await, StandIn::start().await);
    let away = Reply::new(307, "").with("location", other.site.url("/tavily/search").as_str());
    web.play("tavily", [away.clone()]);
    web.play("brave", [away]);
    let problem = web.search(Web, "otters", 1).await.unwrap_err();
    assert_eq!(problem.message.matches("a secret never follows a redirect").count(), 2);
    assert_eq!(other.site.seen(), [""; 0]);
}

#[tokio::test]
async fn a_private_base_url_stays_closed_to_the_run_itself() {
    let web = StandIn::start().await;
    web.search(Web, "otters", 1).await.unwrap();
    let direct = web.session.send(web.site.get("/searxng/search"), later()).await;
    assert!(matches!(direct, Err(FetchError::Refused(_))));
    assert_eq!(web.requests("searxng").len(), 1);
}

/// Makes no request, so sources may be left at their usual addresses.
#[test]
fn an_engine_of_ones_own_keeps_queries_from_those_without_a_key() {
    let engines = |moved: &[&str], brave_key: Option<&str>| {
        let base = |name: &&str| (name.to_string(), "http://127.0.0.1:1".parse().unwrap());
        let sources = Sources::new(SourcesConfig {
            base_urls: moved.iter().map(base).collect(),
            brave_key: brave_key.map(String::from),
            ..SourcesConfig::default()
        });
        let others = ["wikipedia", "arxiv", "youtube", "wayback"];
        sources.names().into_iter().filter(|name| !others.contains(name)).collect::<Vec<_>>()
    };
    assert_eq!(engines(&[], None), ["duckduckgo", "tavily"]);
    assert_eq!(engines(&["wikipedia"], Some(" ")), ["duckduckgo", "tavily"]);
    assert_eq!(engines(&[], Some("key")), ["duckduckgo", "tavily", "brave"]);
    assert_eq!(engines(&["searxng"], None), ["searxng"]);
    assert_eq!(engines(&["searxng"], Some("key")), ["brave", "searxng"]);
}
