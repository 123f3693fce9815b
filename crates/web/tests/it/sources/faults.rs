//! What can go wrong with any source, tried on each.

use std::time::Duration;

use futures::future::join_all;
use serde_json::json;
use sleuth_agent::Problem;
use sleuth_web::Policy;
use sleuth_web::sources::{Located, SOURCE_NAMES, SearchSource, Sources, SourcesConfig};
use tokio::time::Instant;

use super::{Reply, StandIn, arxiv, engines, ok, silence, urls, wayback, wikipedia, youtube};
use crate::site::later;

/// Uses the source called `name` as a tool would. A video without a transcript counts as a fault.
async fn ask(stand_in: &StandIn, name: &str, deadline: Instant) -> Result<(), Problem> {
    let StandIn { sources, session, .. } = stand_in;
    let source = match name {
        "wayback" => {
            let dead = "https://gone.example/".parse().unwrap();
            return sources.archived(session, &dead, deadline).await.map(drop);
        }
        "youtube" => {
            let video = youtube::VIDEO.parse().unwrap();
            return match sources.locate(session, &video, None, deadline).await? {
                Some(Located::Video { why, .. }) => Err(Problem::new(why)),
                _ => Ok(()),
            };
        }
        "wikipedia" => SearchSource::Wikipedia,
        "arxiv" => SearchSource::Arxiv,
        _ => SearchSource::Web,
    };
    sources.search(session, "otters", source, 1, None, deadline).await.map(drop)
}

/// Asks twice: both must fail with `words`, the second without a request.
async fn assert_rests(name: &str, reply: Reply, words: &str) {
    let stand_in = StandIn::playing(name, [reply]).await;
    for _ in 0..2 {
        let problem = ask(&stand_in, name, later()).await.unwrap_err();
        assert!(problem.message.to_lowercase().contains(name), "{problem}");
        assert!(problem.message.contains(words), "{problem}");
    }
    assert_eq!(stand_in.requests(name).len(), 1, "{name}");
}

#[tokio::test]
async fn a_rate_limit_rests_the_source() {
    let limited = || Reply::new(429, "").with("retry-after", "900");
    join_all(SOURCE_NAMES.map(|name| assert_rests(name, limited(), "is limiting the rate"))).await;
    let keyless = Reply::new(429, json!({ "error": { "retry_after_seconds": 900 } }));
    let problem =
        StandIn::playing("tavily", [keyless]).await.search(SearchSource::Web, "a", 1).await;
    assert!(problem.unwrap_err().message.contains("not asked again for 900 s"));
    assert_rests("wikipedia", ok(json!({ "error": { "code": "ratelimited" } })), "limiting").await;
}

#[tokio::test]
async fn a_short_rate_limit_is_waited_out_once() {
    let limited = Reply::new(429, "").with("retry-after", "1");
    let hit = ok(engines::found(&["https://a.example/"]));
    let web = StandIn::playing("searxng", [limited.clone(), hit, limited]).await;
    assert_eq!(
        urls(&web.search(SearchSource::Web, "otters", 1).await.unwrap()),
        ["https://a.example/"]
    );
    web.search(SearchSource::Web, "otters", 1).await.unwrap_err();
    assert_eq!(web.requests("searxng").len(), 4);
}

#[tokio::test]
async fn a_block_page_is_never_taken_for_no_results() {
    let page = r#"<!DOCTYPE html><form id="challenge-form"><div class="g-recaptcha"></div></form>"#;
    join_all(SOURCE_NAMES.map(|name| assert_rests(name, ok(page), "is blocking requests"))).await;
}

#[tokio::test]
async fn an_error_inside_a_200_is_reported() {
    let error = ok(json!({ "error": { "code": "internal", "message": "it broke" } }));
    let unresponsive = json!({ "results": [], "unresponsive_engines": [["bing", "it broke"]] });
    let mut cases = vec![
        ("searxng", vec![ok(unresponsive)]),
        ("arxiv", vec![ok(arxiv::error_feed("it broke"))]),
        ("youtube", vec![ok(youtube::WATCH), error.clone()]),
    ];
    let others = SOURCE_NAMES.into_iter().filter(|name| *name != "youtube");
    cases.extend(others.map(|name| (name, vec![error.clone()])));
    for (name, replies) in cases {
        let problem = ask(&StandIn::playing(name, replies).await, name, later()).await.unwrap_err();
        assert!(problem.message.contains("it broke"), "{name}: {problem}");
    }
}

#[tokio::test]
async fn a_silent_source_ends_at_the_deadline() {
    let time_out = async |name| {
        let stand_in = StandIn::playing(name, [silence()]).await;
        let deadline = Instant::now() + Duration::from_millis(300);
        let problem = ask(&stand_in, name, deadline).await.unwrap_err();
        assert!(problem.message.contains("did not finish its reply within"), "{name}: {problem}");
    };
    join_all(SOURCE_NAMES.map(time_out)).await;
}

#[tokio::test]
async fn offline_closes_every_source() {
    let stand_in = StandIn::with(Policy { offline: true, ..Policy::default() }, true).await;
    for name in SOURCE_NAMES {
        let problem = ask(&stand_in, name, later()).await.unwrap_err();
        assert!(problem.hint.unwrap().contains("SLEUTH_NETWORK__OFFLINE"), "{name}");
    }
    assert_eq!(stand_in.site.seen(), [""; 0]);
}

/// The replies with which each source succeeds.
fn sound_replies() -> [(&'static str, Vec<Reply>); 8] {
    let found = engines::found(&["https://a.example/"]);
    [
        ("wikipedia", vec![ok(wikipedia::found())]),
        ("arxiv", vec![ok(arxiv::feed(1, arxiv::ENTRY))]),
        ("duckduckgo", vec![ok(engines::DUCKDUCKGO)]),
        ("tavily", vec![ok(&found)]),
        ("brave", vec![ok(json!({ "web": found }))]),
        ("searxng", vec![ok(&found)]),
        ("youtube", youtube::captioned().into()),
        ("wayback", vec![wayback::index("20041231000000", "https://gone.example/"), ok("page")]),
    ]
}

#[tokio::test]
async fn the_check_tries_each_source() {
    let stand_in = StandIn::start().await;
    sound_replies().into_iter().for_each(|(name, replies)| stand_in.play(name, replies));
    stand_in.play("searxng", [Reply::new(500, "")]);
    let report = stand_in.sources.check(&stand_in.session, later()).await;
    let expected = [
        ("wikipedia", Ok("1 result".to_owned())),
        ("arxiv", Ok("1 result".to_owned())),
        ("duckduckgo", Ok("2 results".to_owned())),
        ("tavily", Ok("1 result".to_owned())),
        ("brave", Ok("1 result".to_owned())),
        ("searxng", Err(Problem::new("SearXNG answered with HTTP 500"))),
        ("youtube", Ok("a transcript".to_owned())),
        ("wayback", Ok("a capture stamped 20041231000000".to_owned())),
    ];
    assert_eq!(report, expected);
}

#[tokio::test]
async fn cut_and_garbled_replies_end_in_a_result_or_a_short_message() {
    let mut rng = fastrand::Rng::with_seed(4);
    for _ in 0..12 {
        let stand_in = StandIn::start().await;
        for (name, mut replies) in sound_replies() {
            let index = rng.usize(..replies.len());
            let mut body: Vec<_> = replies[index].body.chars().collect();
            let at = rng.usize(..body.len());
            match rng.bool() {
                true => body.truncate(at),
                false => body[at] = rng.choice("<>\"/&9é\0".chars().collect::<Vec<_>>()).unwrap(),
            }
            replies[index].body = body.into_iter().collect();
            stand_in.play(name, replies);
        }
        let asked = ["tavily", "wikipedia", "arxiv", "youtube", "wayback"];
        for outcome in join_all(asked.map(|name| ask(&stand_in, name, later()))).await {
            assert!(outcome.err().is_none_or(|problem| problem.message.len() < 1000));
        }
    }
}

/// Tools run on any thread.
#[tokio::test]
async fn every_call_can_be_spawned() {
    let stand_in = StandIn::playing("wikipedia", [ok(wikipedia::found())]).await;
    let work = tokio::spawn(async move {
        ask(&stand_in, "wikipedia", later()).await.unwrap();
        stand_in.sources.check(&stand_in.session, later()).await.len()
    });
    assert_eq!(work.await.unwrap(), SOURCE_NAMES.len());
}

#[tokio::test]
async fn a_406_is_a_rate_limit_at_arxiv_alone() {
    assert_rests("arxiv", Reply::new(406, ""), "is limiting the rate").await;
    let paper = StandIn::playing("arxiv", [Reply::new(406, "")]).await;
    assert!(paper.refusal("https://arxiv.org/abs/1605.08386", None).await.contains("limiting"));
    let other = StandIn::playing("wikipedia", [Reply::new(406, "")]).await;
    let problem = ask(&other, "wikipedia", later()).await.unwrap_err();
    assert_eq!(problem.message, "Wikipedia answered with HTTP 406");
}

#[tokio::test]
async fn wikipedia_gets_ten_requests_a_minute_unless_a_contact_is_set() {
    let eleventh = async |contact: Option<&str>| {
        let mut stand_in = StandIn::playing("wikipedia", [ok(wikipedia::found())]).await;
        stand_in.sources = Sources::new(SourcesConfig {
            base_urls: SOURCE_NAMES.map(|name| (name.to_owned(), stand_in.site.url(name))).into(),
            contact: contact.map(str::to_owned),
            ..SourcesConfig::default()
        });
        for _ in 0..10 {
            ask(&stand_in, "wikipedia", later()).await.unwrap();
        }
        (ask(&stand_in, "wikipedia", later()).await, stand_in.requests("wikipedia").len())
    };
    let (known, (refused, sent)) = tokio::join!(eleventh(Some("ada@example.com")), eleventh(None));
    assert_eq!((known, sent), ((Ok(()), 11), 10));
    assert!(refused.unwrap_err().hint.unwrap().contains("SLEUTH_NETWORK__CONTACT"));
}
