use std::time::Duration;

use sleuth_web::sources::SearchSource::Arxiv;
use tokio::time::Instant;

use super::{Reply, StandIn, ok, opened, urls};

pub(super) const ENTRY: &str = "<entry><id>http://arxiv.org/abs/2101.00001v2</id>
<title>Otters &amp;\n  kelp</title><summary> They float. </summary>
<published>2021-01-02T10:00:00Z</published><updated>2021-03-04T10:00:00Z</updated>
<author><name>A. One</name></author><author><name>B. Two</name></author></entry>";

pub(super) fn feed(total: u32, entries: &str) -> String {
    format!(
        r#"<?xml version="1.0"?><feed xmlns="http://www.w3.org/2005/Atom" xmlns:o="http://a9.com/-/spec/opensearch/1.1/"><o:totalResults>{total}</o:totalResults>{entries}</feed>"#
    )
}

pub(super) fn error_feed(reason: &str) -> String {
    let id = "<id>https://arxiv.org/api/errors#bad</id>";
    feed(1, &format!("<entry>{id}<title>Error</title><summary>{reason}</summary></entry>"))
}

#[tokio::test]
async fn a_query_is_put_in_arxivs_syntax() {
    for (query, name, sent) in [
        (
            r#"The otters of "Monterey Bay" (2021)"#,
            "search_query",
            r#"all:otters AND all:"Monterey Bay" AND all:2021"#,
        ),
        ("au:One AND ti:kelp", "search_query", "au:One AND ti:kelp"),
        ("arXiv:2101.00001v2", "id_list", "2101.00001v2"),
        ("solv-int/9901001", "id_list", "solv-int/9901001"),
    ] {
        let arxiv = StandIn::playing("arxiv", [ok(feed(1, ENTRY))]).await;
        assert_eq!(
            arxiv.search(Arxiv, query, 1).await.unwrap().to_string(),
            "1. Otters & kelp\nhttps://arxiv.org/abs/2101.00001v2\n\
             A. One, B. Two. Submitted 2021-01-02, revised 2021-03-04. They float."
        );
        assert_eq!(arxiv.requests("arxiv")[0].parameter(name), sent);
    }
}

#[tokio::test]
async fn no_match_says_how_to_widen_the_search() {
    let results = StandIn::playing("arxiv", [ok(feed(0, ""))]).await.search(Arxiv, "x y", 1).await;
    let expected = "No results.\n\nNote: every word has to match, so try fewer.";
    assert_eq!(results.unwrap().to_string(), expected);
}

#[tokio::test]
async fn a_wrongly_empty_page_is_asked_for_again_at_arxivs_pace() {
    let arxiv = StandIn::playing("arxiv", [ok(feed(11, "")), ok(feed(11, ENTRY))]).await;
    let start = Instant::now();
    let results = arxiv.search(Arxiv, "otters", 2).await.unwrap();
    assert_eq!(urls(&results), ["https://arxiv.org/abs/2101.00001v2"]);
    let again = &arxiv.requests("arxiv")[1];
    assert_eq!(again.target, "/api/query?search_query=all%3Aotters&start=10&max_results=10");
    assert!(again.at - start >= Duration::from_secs(3));
}

#[tokio::test]
async fn papers_are_fetched_as_pdf_at_the_same_pace() {
    let arxiv = StandIn::playing("arxiv", [ok("%PDF-1.4")]).await;
    let start = Instant::now();
    let (new, old) = tokio::join!(
        arxiv.locate("https://arxiv.org/abs/2101.00001v2", None),
        arxiv.locate("http://www.arxiv.org/pdf/hep-th/9901001.pdf", None)
    );
    let [url, _, body] = opened(new).await;
    assert_eq!([url, body], ["https://arxiv.org/pdf/2101.00001v2", "%PDF-1.4"]);
    assert_eq!(opened(old).await[0], "https://arxiv.org/pdf/hep-th/9901001");
    let second = &arxiv.requests("arxiv")[1];
    assert_eq!(second.target, "/pdf/hep-th/9901001");
    assert!(second.at - start >= Duration::from_secs(3));
}

#[tokio::test]
async fn a_missing_paper_or_a_page_in_its_place_is_an_error() {
    for (reply, message) in [
        (Reply::new(404, ""), "arXiv answered with HTTP 404"),
        (
            ok("<html>").with("content-type", "text/html"),
            "arXiv sent a web page in place of the PDF of 2101.00001",
        ),
    ] {
        let arxiv = StandIn::playing("arxiv", [reply]).await;
        assert_eq!(arxiv.refusal("https://arxiv.org/abs/2101.00001", None).await, message);
    }
}

#[tokio::test]
async fn endless_nesting_is_refused() {
    let arxiv = StandIn::playing("arxiv", [ok(feed(1, &"<a>".repeat(200_000)))]).await;
    let problem = arxiv.search(Arxiv, "otters", 1).await.unwrap_err();
    assert_eq!(problem.message, "arXiv sent a reply that cannot be read");
}
