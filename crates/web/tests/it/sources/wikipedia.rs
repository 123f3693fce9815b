use serde_json::{Value, json};
use sleuth_web::sources::{Located, SearchSource::Wikipedia};

use super::{Reply, StandIn, ok};
use crate::site::later;

const OTTER: &str = "https://en.wikipedia.org/wiki/Sea_otter";

pub(super) fn found() -> Value {
    let snippet = r#"A <span class="searchmatch">film</span> &amp; a book"#;
    json!({ "query": { "search": [{ "title": "100% Wolf?", "pageid": 1, "snippet": snippet }] } })
}

fn parsed() -> Reply {
    let text = r#"<h2>Diet<span class="mw-editsection">[edit]</span></h2><style>p{}</style><table class="infobox"><tbody><tr><td>45 kg</td></tr></tbody></table><div class="navbox">Mustelids</div>"#;
    ok(json!({ "parse": { "title": "Sea <otter>", "text": text } }))
}

fn history(page: Value) -> Reply {
    ok(json!({ "query": { "pages": [page] } }))
}

#[tokio::test]
async fn a_search_pages_in_any_language_and_says_who_asks() {
    let wiki = StandIn::playing("wikipedia", [ok(found())]).await;
    let search =
        |language| wiki.sources.search(&wiki.session, "a&b", Wikipedia, 3, language, later());
    assert_eq!(
        search(Some("DE")).await.unwrap().to_string(),
        "1. 100% Wolf?\nhttps://de.wikipedia.org/wiki/100%25_Wolf%3F\nA film & a book"
    );
    let request = &wiki.requests("wikipedia")[0];
    assert_eq!(
        request.target,
        "/w/api.php?format=json&formatversion=2&action=query&list=search&srsearch=a%26b&srlimit=10&sroffset=20"
    );
    let agent = format!("Sleuth/{} (ada@example.com)", env!("CARGO_PKG_VERSION"));
    assert_eq!(request.headers["user-agent"], agent);
    let problem = search(Some("a.example/")).await.unwrap_err();
    assert_eq!(problem.message, "`a.example/` is not a language code");
}

#[tokio::test]
async fn no_results_come_with_the_suggested_spelling() {
    let none = json!({ "query": { "searchinfo": { "suggestion": "otter" }, "search": [] } });
    let results =
        StandIn::playing("wikipedia", [ok(none)]).await.search(Wikipedia, "ottr", 1).await;
    assert_eq!(results.unwrap().to_string(), "No results.\n\nNote: Wikipedia suggests: otter.");
}

#[tokio::test]
async fn a_page_keeps_its_tables_and_loses_its_clutter() {
    let wiki = StandIn::playing("wikipedia", [parsed()]).await;
    let located = wiki.locate("https://fr.m.wikipedia.org/wiki/AC/DC_%C3%A9+#x", None).await;
    let Ok(Some(Located::Html { url, html, note })) = located else { panic!("{located:?}") };
    assert_eq!(wiki.requests("wikipedia")[0].parameter("page"), "AC/DC é+");
    assert_eq!(url.as_str(), "https://fr.wikipedia.org/wiki/Sea_%3Cotter%3E");
    assert_eq!(
        html,
        r#"<!DOCTYPE html><html><head><title>Sea &lt;otter&gt;</title></head><body><h1>Sea &lt;otter&gt;</h1><h2>Diet</h2><table class="infobox"><tbody><tr><td>45 kg</td></tr></tbody></table></body></html>"#
    );
    assert_eq!(note, "The current revision, without navigation boxes.");
}

#[tokio::test]
async fn a_date_or_an_oldid_picks_the_revision() {
    let revisions =
        json!({ "revisions": [{ "revid": 1129, "timestamp": "2022-12-20T08:00:00Z" }] });
    let wiki = StandIn::playing("wikipedia", [history(revisions), parsed()]).await;
    let located = wiki.locate(OTTER, Some("2022-12-31")).await;
    let Ok(Some(Located::Html { url, note, .. })) = located else { panic!("{located:?}") };
    assert_eq!(url.query(), Some("oldid=1129"));
    assert!(note.starts_with("Revision 1129 of 2022-12-20T08:00:00Z, the last up to 2022-12-31"));
    wiki.locate("https://en.wikipedia.org/w/index.php?oldid=77", None).await.unwrap().unwrap();

    let requests = wiki.requests("wikipedia");
    let asked = ["titles", "rvstart", "rvdir"].map(|name| requests[0].parameter(name));
    assert_eq!(asked, ["Sea otter", "2022-12-31T23:59:59Z", "older"]);
    assert_eq!([1, 2].map(|n| requests[n].parameter("oldid")), ["1129", "77"]);
}

#[tokio::test]
async fn a_missing_page_is_told_from_one_not_yet_written() {
    let missing = ok(json!({ "error": { "code": "missingtitle", "info": "No such page." } }));
    let replies = [missing, history(json!({ "missing": true })), history(json!({ "pageid": 5 }))];
    let wiki = StandIn::playing("wikipedia", replies).await;
    for as_of in [None, Some("2001-01-01")] {
        assert_eq!(wiki.refusal(OTTER, as_of).await, "Wikipedia (en) has no page called Sea otter");
    }
    let early = wiki.refusal(OTTER, Some("2001-01-01")).await;
    assert_eq!(early, "Wikipedia had no page called Sea otter yet on 2001-01-01");
}

#[tokio::test]
async fn other_pages_are_left_to_an_ordinary_fetch() {
    let wiki = StandIn::start().await;
    for url in [
        "https://en.wikipedia.org/w/index.php?title=Otter&action=history",
        "https://en.wikipedia.org/w/index.php?diff=2&oldid=1",
        "https://en.wikipedia.org/wiki/Category:Otters",
        "https://en.wikipedia.org/",
        "https://notwikipedia.org/wiki/Otter",
        "https://example.com/watch?v=abcdefghijk",
        "https://arxiv.org/list/cs.AI/2022-06",
        "https://www.youtube.com/@otters",
    ] {
        assert!(wiki.locate(url, None).await.unwrap().is_none(), "{url}");
    }
    assert_eq!(wiki.site.seen(), [""; 0]);
}
