//! A task's page skips the browser only where the model is shown the same without it.

use crate::support::Sleuth;
use crate::support::model::{Model, answer};
use crate::support::quiz::{SUBMIT_HERE, Site};

const QUESTION: &str = "<p>This question asks for a one, and no more.</p>";
const PLAIN: [&str; 6] = [
    "<h1>Café ☕</h1><pre>\n  two  spaces\n</pre><!-- a comment --><p data-key=k>&lt;b&gt; &amp; 4<sup>2</sup>",
    "<table><tr><th>a<th>b<tr><td colspan=2>both</table><ul><li>one<li><b>two</ul>",
    "<p hidden id=clue>unseen</p><p style='color: red; white-space: pre'>a   b</p>",
    "<style>p { display: block; font: 600 1.05rem/1.6 serif; justify-content: center }</style>",
    "<link rel=\"icon\" href=\"data:,\"><img src=chart.png alt='a chart'><a href=data.csv>data</a>",
    "<audio src=clip.opus controls></audio>",
];
/// Each with what only the browser shows.
const NOT_PLAIN: [(&str, &str); 13] = [
    ("<SCRIPT>document.write(6 * 7)</SCRIPT>", "42"),
    ("<p id=p></p><img src=x\nONERROR = 'p.append(6 * 7)'>", "42"),
    ("<iframe srcdoc='inner &#119;ords'></iframe>", "inner words"),
    ("<style>.a { DISPLAY : none }</style><p class=a>clue", "[hidden .a: clue]"),
    ("<style>.a { display/**/:none }</style><p class=a>clue", "[hidden .a: clue]"),
    (r"<style>.a { displa\79: none }</style><p class=a>clue", "[hidden .a: clue]"),
    ("<style>.a { font: 0/0 a }</style><p class=a>clue", "[hidden .a: clue]"),
    ("<p class=a style='opacit&#121;:0'>clue", "[hidden .a: clue]"),
    ("<style>p::after { content: ' added' }</style>", "no more. added"),
    (
        "<link rel=stylesheet href='data:text/css,.a{opacity:0}'><p class=a>clue",
        "[hidden .a: clue]",
    ),
    ("<dialog class=a>clue</dialog>", "[hidden .a: clue]"),
    ("<p class=a popover>clue", "[hidden .a: clue]"),
    ("<svg width=300 height=300><circle r=99 /></svg>", "A screenshot of the page"),
];

/// The text of each task's page, as it was logged, and how many screenshots were taken.
async fn read(site: &Site, screenshots: Option<&str>) -> (Vec<String>, usize) {
    let model = Model::playing([answer(1)]).await;
    let mut sleuth = Sleuth::with(&model).await;
    if let Some(value) = screenshots {
        sleuth = sleuth.env("SLEUTH_BROWSER__SCREENSHOTS", value);
    }
    let server = sleuth.serve().await;
    sleuth.finished(&server.solve(&site.url("/1")).await).await;
    let log = sleuth.last_log().await;
    let pages = log.iter().filter(|event| event["type"] == "evidence" && event["format"] == "html");
    (
        pages.map(|event| event["text"].as_str().unwrap().to_owned()).collect(),
        log.iter().filter(|event| event["type"] == "screenshot").count(),
    )
}

async fn chain_of(pages: &[&str]) -> Site {
    let pages: Vec<_> = pages.iter().map(|page| format!("{QUESTION}{SUBMIT_HERE}{page}")).collect();
    Site::chain(&pages.iter().map(|page| (page.as_str(), "1")).collect::<Vec<_>>()).await
}

#[tokio::test]
async fn a_plain_page_reads_the_same_without_the_browser() {
    let site = chain_of(&PLAIN).await;
    let (plain, rendered) = (read(&site, None).await, read(&site, Some("true")).await);
    assert_eq!((plain.0.len(), &plain.0), (PLAIN.len(), &rendered.0));
    assert_eq!((plain.1, rendered.1), (0, PLAIN.len()));
}

#[tokio::test]
async fn any_other_page_goes_through_the_browser_and_is_fetched_once() {
    let site = chain_of(&NOT_PLAIN.map(|(page, _)| page)).await;
    let (texts, _) = read(&site, Some("false")).await;
    assert_eq!(texts.len(), NOT_PLAIN.len());
    for (text, (page, shown)) in texts.iter().zip(NOT_PLAIN) {
        assert!(text.contains(shown), "{page}\n{text}");
    }
    assert_eq!(site.hits().iter().filter(|hit| hit.path == "/1").count(), 1);
}
