use base64::Engine;
use sleuth_documents::{Document, LinkKind, MediaFile, MediaKind, Options};

use crate::support::{Fixture, read, survives_damage};

fn task_page() -> Options {
    let url = "https://quiz.test/tasks/one?id=7".parse().ok();
    Options { preview: true, whole_page: true, url, ..Options::default() }
}

async fn page(html: &str) -> Document {
    Fixture::new().read_with("page.html", html, &task_page()).await.unwrap()
}

async fn check(cases: &[(&str, &str)]) {
    for (html, markdown) in cases {
        assert_eq!(page(html).await.markdown, *markdown, "{html}");
    }
}

#[tokio::test]
async fn text_can_be_copied_exactly() {
    check(&[
        ("<p>a_b *c* [d] &lt;e&gt; \\f # 1.</p>", "a_b *c* [d] <e> \\f # 1."),
        (
            "<p>To <span>https://</span><b>q.test</b><code>/sub</code><!-- -->mit.",
            "To https://q.test/submit.",
        ),
        (
            "<p> one\n <i>two </i> <b>three</b>, <code>x  y</code><br>4<br><br>5",
            "one two **three**, `x  y`\n4\n5",
        ),
        ("<pre>\na:\n  b: ${{ x }}\n\n\t```</pre>", "````\na:\n  b: ${{ x }}\n\n\t```\n````"),
        ("<pre>{\"url\": \"<b>/a</b>\",<br> 1}</pre>", "```\n{\"url\": \"/a\",\n 1}\n```"),
        ("<div style='white-space: pre-wrap'>a  b\n c</div>d", "a  b\n c\nd"),
        (
            "<style>#r, pre { white-space: pre }</style><p id=r>a  b<pre>c</pre>",
            "a  b\n\n```\nc\n```",
        ),
        ("<p>See <code>a\n b</code></p>", "See\n\n```\na\n b\n```"),
        ("<ul><li>Run<pre>a\n b</pre></ul>", "- Run\n\n```\na\n b\n```"),
        ("10<sup>2</sup>, 1<sup>st</sup>, <del>5</del> 4", "10^2, 1st, ~~5~~ 4"),
        (
            "<math><mfrac><mn>1</mn><msup><mi>x</mi><mn>2</mn></msup></mfrac></math>",
            "\\frac{1}{x^{2}}",
        ),
    ])
    .await;
}

#[tokio::test]
async fn headings_lists_and_quotes_keep_their_shape() {
    check(&[
        ("<title>T</title><h1>T</h1><h3>U</h3>", "# T\n\n### U"),
        ("<title>T</title><style>p{}</style><script>go()</script>x", "[title: T]\n\nx"),
        ("<ol start=9><li><p>a<li>b<ul><li>c</ul></ol>", "9. a\n10. b\n    - c"),
        ("<ol reversed><li>a<li>b</ol>", "2. a\n1. b"),
        ("<blockquote><p>a<p>b</blockquote>", "> a\n>\n> b"),
    ])
    .await;
}

#[tokio::test]
async fn links_are_absolute_and_keep_what_was_written() {
    check(&[
        ("<a href=../d.csv>data</a>", "[data](https://quiz.test/d.csv \"../d.csv\")"),
        ("<a href=/d.csv>/d.csv</a>", "[/d.csv](https://quiz.test/d.csv)"),
        ("<a href=https://a.test>https://a.test</a>.", "https://a.test."),
        ("<base href=/b/><a href=c>c</a>", "[c](https://quiz.test/b/c)"),
        ("<a href=javascript:go()>go</a> <a href=#x>x</a>", "go [x](#x)"),
        ("<pre>get <a href=/x>/x</a></pre>", "```\nget /x\n```\n[/x](https://quiz.test/x)"),
        ("<img src=a.png alt='A b'>", "![A b](https://quiz.test/tasks/a.png)"),
        ("<audio><source src=/a.opus>Too old</audio>", "[audio](https://quiz.test/a.opus)"),
    ])
    .await;
}

#[tokio::test]
async fn links_are_listed_in_order_and_once() {
    let document = page(
        "<script src=m.js></script><a href=/a>A</a><a href=/a>again</a><a href=mailto:x@y.test>x</a>
        <video src=/v.mp4></video><form action=/go></form><iframe src=/f></iframe>
        <div data-sleuth-frame=https://other.test/in/><base href=deep/><a href=b>B</a></div>
        <a href=c>C</a>",
    )
    .await;
    let links: Vec<_> = document.links.iter().map(|l| (l.url.as_str(), &*l.text, l.kind)).collect();
    let expected = [
        ("https://quiz.test/tasks/m.js", "", LinkKind::Script),
        ("https://quiz.test/a", "A", LinkKind::Anchor),
        ("https://quiz.test/v.mp4", "", LinkKind::Media),
        ("https://quiz.test/go", "GET", LinkKind::Form),
        ("https://quiz.test/f", "", LinkKind::Frame),
        ("https://other.test/in/", "", LinkKind::Frame),
        ("https://other.test/in/deep/b", "B", LinkKind::Anchor),
        ("https://quiz.test/tasks/c", "C", LinkKind::Anchor),
    ];
    assert_eq!(links, expected);
}

#[tokio::test]
async fn a_form_shows_all_that_it_would_send() {
    let html = "<form method=post action=/go><input type=hidden name=t value=k9 data-sleuth-hidden>
        <p><label>Size <select name=s><option value=1>One<option selected>Two</select></label>
        <p><input type=checkbox name=c checked><textarea name=n>a\n  b</textarea>\
        <button>Go</button></form>";
    let markdown = "[form POST https://quiz.test/go]\n\
        [input type=\"hidden\" name=\"t\" value=\"k9\"]\n\n\
        Size [select name=\"s\": One (value=\"1\"), Two (selected)]\n\n\
        [input type=\"checkbox\" name=\"c\" checked]\n[textarea name=\"n\"]\na\n  b\n[/textarea]\n\
        [button: Go]\n[/form]";
    check(&[(html, markdown)]).await;
}

#[tokio::test]
async fn tables_follow_their_spans() {
    check(&[
        (
            "<table><caption>Sales</caption><tr><th>a<th colspan=2>b<tr><td rowspan=2>1<td>2<td>3
            <tr data-id=5><td>4<td>x|y<tr><td colspan=3>note<tr hidden><td>7<td>8<td>9</table>",
            "Sales\n\n| a | b | b |\n|---|---|---|\n| 1 | 2 | 3 |\n\
            | 1 | 4 | x\\|y {data-id=\"5\"} |\n\
            | note |\n| [hidden: 7] | [hidden: 8] | [hidden: 9] |",
        ),
        ("<table style=white-space:pre><tr><th>a  b<th>c</table>", "| a  b | c |\n|---|---|"),
        ("<table><tr><td>1<td>2</table>", "| | |\n|---|---|\n| 1 | 2 |"),
        ("<table><tr><td>menu<td><h1>A</h1><p>b</table>", "menu\n\n# A\n\nb"),
    ])
    .await;
    let huge = "<tr><td colspan=99999999 rowspan=0>x<td>y".repeat(500);
    assert!(page(&format!("<table>{huge}")).await.markdown.len() < 5_000_000);
}

#[tokio::test]
async fn what_is_out_of_sight_is_kept_and_marked() {
    check(&[
        ("<p>a</p><p id=k style='DISPLAY : none'>7</p>", "a\n\n[hidden #k: 7]"),
        ("<div data-sleuth-hidden><p>a<p hidden>b</div>", "[hidden]\na\n\nb\n[/hidden]"),
        ("<p>12<span hidden>decoy</span>34</p>", "1234 [hidden: decoy]"),
        ("<p>a</p><!-- key --><p>b</p>", "a\n\n<!-- key -->\n\nb"),
        ("<template><p>a</template>", "[hidden: a]"),
        (
            "<p>a<!-- key: 9 -->b<p><i data-key=K data-v-1=x>c</i>d",
            "ab <!-- key: 9 -->\n\ncd {data-key=\"K\"}",
        ),
        ("<meta name=viewport content=x><meta name=code content=42>", "[meta code: 42]"),
        (
            "<script type=application/json id=d>[1]</script>",
            "[script application/json #d]\n```json\n[1]\n```",
        ),
        ("<canvas data-sleuth-canvas>Sum  it\n7</canvas>", "[canvas]\nSum  it\n7\n[/canvas]"),
        ("<svg><path/></svg><svg><text>4<tspan>2</tspan></text></svg>", "[svg: 42]"),
        ("<div data-sleuth-frame=https://f.test/>in</div>", "[frame https://f.test/: in]"),
    ])
    .await;
    let many: String = (0..2000).map(|row| format!("<p data-row={row}>")).collect();
    let markdown = page(&many).await.markdown;
    assert!(markdown.len() < 7_000 && markdown.ends_with("attributes are only in the HTML]"));
}

#[tokio::test]
async fn data_uris_become_files() {
    let png = [&b"\x89PNG\r\n\x1a\n"[..], &[7; 300]].concat();
    let uri = format!("data:image/png;base64,{}", base64::prelude::BASE64_STANDARD.encode(&png));
    let html = format!("<img src={uri}><p>{uri}<p><a download=../t.csv href='data:,a%2Cb'>t</a>");
    let fixture = Fixture::new();
    for _ in 0..2 {
        let document = fixture.read_with("page.html", &html, &task_page()).await.unwrap();
        assert_eq!(
            document.markdown,
            "![](embedded.png)\n\n[data URI: embedded.png]\n\n[t](t.csv)"
        );
        let (file, media_type) = ("embedded.png".into(), "image/png".into());
        assert_eq!(document.media, [MediaFile { file, media_type, kind: MediaKind::Image }]);
    }
    assert_eq!(fixture.folder.read("embedded.png", 999).unwrap(), png);
    assert_eq!(fixture.folder.read("t.csv", 999).unwrap(), b"a,b");
}

#[tokio::test]
async fn a_page_is_known_without_an_extension_and_in_its_own_encoding() {
    let document = read("page", b"<!-- x --><HTML><meta charset='koi8-r'><p>\xc4\xc1").await;
    assert_eq!((&*document.format, &*document.markdown), ("html", "<!-- x -->\n\nда"));
}

#[tokio::test]
async fn a_preview_is_not_cut() {
    let document = page(&"<p>word".repeat(3000)).await;
    assert_eq!((document.markdown.matches("word").count(), document.complete), (3000, true));
}

#[tokio::test]
async fn deep_nesting_loses_no_text() {
    let html = format!("{}a <a href=/b>/b</a><script>c</script>", "<span>".repeat(100_000));
    check(&[(&html, "a [/b](https://quiz.test/b)")]).await;
}

#[tokio::test]
async fn any_soup_of_tags_keeps_its_words() {
    let tags: Vec<_> =
        "p div b code pre a|href=/x ul ol li table tr td|rowspan=2 th|colspan=3 caption \
        h2 blockquote span|hidden form button sup template canvas br img|src=x tbody|hidden"
            .split(' ')
            .collect();
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut html = String::new();
        for word in 0..30 {
            let (slash, tag) = (["", "", "/"][random.usize(..3)], random.choice(&tags).unwrap());
            html += &format!("<{slash}{}>w{word}x ", tag.replace('|', " "));
        }
        let markdown = page(&html).await.markdown;
        let lost = (0..30).find(|word| !markdown.contains(&format!("w{word}x")));
        assert_eq!(lost, None, "{html}\n{markdown}");
        survives_damage("page.html", html.as_bytes(), 1).await;
    }
}

#[tokio::test]
async fn a_very_long_table_reads_as_a_short_one_does() {
    let rows = "<TR title='<tr>'><td rowspan=2>a<td>1<span class=n>2</span><!-- <tr> -->\
        <tr><td><script>'</table>'</script><table><tr><td>in<td>ner</table>";
    let page = |copies: usize| {
        let table =
            format!("<table><tr><th>k<th>v{}<tfoot><tr><td>sum<td>9</table>", rows.repeat(copies));
        format!(
            "<style>.n{{vertical-align:super}}</style><table><tr><td><h1>Top</h1>{table}</table>End"
        )
    };
    let read = async |copies| {
        let markdown = crate::support::read("a.html", page(copies)).await.markdown;
        let rows =
            markdown.lines().map(|line| line.split([' ']).take(4).collect::<Vec<_>>().join(" "));
        rows.filter(|line| !line.is_empty() && !line.starts_with('[')).collect::<Vec<_>>()
    };
    let (short, long) = (read(1).await, read(4_000).await);
    let pair = short.iter().position(|line| line == "| a | 1^2").unwrap();
    let middle = short[pair..pair + 2].iter().cycle().take(8_000);
    let expected: Vec<_> = short[..pair].iter().chain(middle).chain(&short[pair + 2..]).collect();
    assert!(long.iter().eq(expected), "{short:?}");
}
