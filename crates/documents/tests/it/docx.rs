use crate::office::{Members, PICTURE, part, read_against_xml, relations, survives_damaged_parts};
use crate::support::{Fixture, preview, previewing, read, refusal, zip};

fn run(text: &str) -> String {
    format!("<w:r><w:t>{text}</w:t></w:r>")
}

fn formatted(format: &str, text: &str) -> String {
    format!("<w:r><w:rPr>{format}</w:rPr><w:t>{text}</w:t></w:r>")
}

fn paragraph(format: &str, text: &str) -> String {
    format!("<w:p><w:pPr>{format}</w:pPr>{}</w:p>", run(text))
}

fn members(body: &str) -> Members {
    let level = |depth, format, pattern| {
        format!(
            "<w:lvl w:ilvl='{depth}'><w:start w:val='1'/><w:numFmt w:val='{format}'/>\
            <w:lvlText w:val='{pattern}'/></w:lvl>"
        )
    };
    let levels = level(0, "upperRoman", "%1.")
        + &level(1, "lowerLetter", "%1.%2)")
        + &level(2, "bullet", "o");
    let numbering = format!(
        "<w:abstractNum w:abstractNumId='0'>{levels}</w:abstractNum>
        <w:num w:numId='1'><w:abstractNumId w:val='0'/></w:num>
        <w:num w:numId='2'><w:abstractNumId w:val='0'/>
        <w:lvlOverride w:ilvl='0'><w:startOverride w:val='9'/></w:lvlOverride></w:num>"
    );
    let styles = "<w:style w:styleId='berschrift2'><w:name w:val='heading 2'/></w:style>
        <w:style w:styleId='Mine'><w:basedOn w:val='berschrift2'/></w:style>
        <w:style w:styleId='Loop'><w:basedOn w:val='Loop'/></w:style>";
    let links = [
        ("s", "styles", "styles.xml"),
        ("n", "numbering", "/word/numbering.xml"),
        ("link", "hyperlink", "https://otters.test/"),
        ("picture", "image", "media/../media/otter%201.gif"),
        ("lost", "image", "media/lost.gif"),
    ];
    vec![
        ("word/document.xml", part("w:document", &format!("<w:body>{body}</w:body>"))),
        ("word/_rels/document.xml.rels", relations(&links)),
        ("word/styles.xml", part("w:styles", styles)),
        ("word/numbering.xml", part("w:numbering", &numbering)),
        ("word/media/otter 1.gif", PICTURE.to_owned()),
    ]
}

async fn markdown(body: &str) -> String {
    read("report", zip(&members(body))).await.markdown
}

fn outline() -> String {
    let item = |list, depth, text| {
        paragraph(
            &format!("<w:numPr><w:ilvl w:val='{depth}'/><w:numId w:val='{list}'/></w:numPr>"),
            text,
        )
    };
    let styled = |style, text| paragraph(&format!("<w:pStyle w:val='{style}'/>"), text);
    let items = [item(1, 0, "a"), item(1, 1, "b"), item(1, 2, "c"), item(1, 1, "d")].concat();
    [
        styled("Mine", "Plan"),
        items,
        styled("Loop", "e"),
        item(1, 0, "f"),
        item(1, 1, "g"),
        item(2, 0, "h"),
    ]
    .concat()
}

fn table() -> String {
    let cell =
        |format, text| format!("<w:tc><w:tcPr>{format}</w:tcPr>{}</w:tc>", paragraph("", text));
    let inner =
        format!("<w:tc><w:tbl><w:tr>{}{}</w:tr></w:tbl></w:tc>", cell("", "x"), cell("", "y"));
    let rows = [
        cell("", "a") + &cell("<w:gridSpan w:val='2'/>", "b"),
        cell("<w:vMerge w:val='restart'/>", "1") + &cell("", "2") + &inner,
        format!(
            "{}<w:sdt><w:sdtContent>{}</w:sdtContent></w:sdt>{}",
            cell("<w:vMerge/>", ""),
            cell("", "4"),
            cell("", "5")
        ),
        format!("<w:trPr><w:gridBefore w:val='2'/></w:trPr>{}", cell("", "6")),
    ];
    format!("<w:tbl><w:tr>{}</w:tr></w:tbl>", rows.join("</w:tr><w:tr>"))
}

#[tokio::test]
async fn headings_and_list_numbers_are_those_that_word_shows() {
    let expected = "## Plan\n\nI. a\n  I.a) b\n    - c\n  I.b) d\n\ne\n\nII. f\n  II.a) g\nIX. h";
    assert_eq!(markdown(&outline()).await, expected);
}

#[tokio::test]
async fn merged_cells_fill_their_places() {
    let expected = "| a | b | b |\n|---|---|---|\n| 1 | 2 | x; y |\n| 1 | 4 | 5 |\n| | | 6 |";
    assert_eq!(markdown(&table()).await, expected);
}

#[tokio::test]
async fn runs_are_joined_and_changes_marked() {
    let field = |kind| format!("<w:r><w:fldChar w:fldCharType='{kind}'/></w:r>");
    let instruction = "<w:r><w:instrText> HYPERLINK \"https://f.test/\" </w:instrText></w:r>";
    let bold = |text| formatted("<w:b/>", text);
    let raised = formatted("<w:vertAlign w:val='superscript'/>", "2");
    let deleted = "<w:del w:author='Ann'><w:r><w:delText>5</w:delText></w:r></w:del>";
    let link = format!("<w:hyperlink r:id='link'>{}</w:hyperlink>", run("site"));
    let field_link = field("begin") + instruction + &field("separate") + &run("f") + &field("end");
    let sum = "<m:oMath><m:nary><m:naryPr><m:chr m:val='∑'/></m:naryPr><m:sub><m:t>i</m:t></m:sub>
        <m:sup/><m:e><m:rad><m:deg/><m:e><m:t>x</m:t></m:e></m:rad></m:e></m:nary></m:oMath>";
    let cases = [
        (bold("To") + &bold("tal ") + &formatted("<w:b w:val='0'/>", "a_b"), "**Total** a_b"),
        (run("12") + &formatted("<w:i/>", "34") + &raised, "1234^2"),
        (formatted("<w:vanish/>", "k ") + &formatted("<w:strike/>", "x"), "[hidden: k] ~~x~~"),
        (format!("{deleted}<w:ins>{}</w:ins>", run("6")), "[deleted by Ann: 5][inserted: 6]"),
        (link, "[site](https://otters.test/)"),
        (field_link + &run("."), "[f](https://f.test/)."),
        (sum.to_owned(), "$∑_{i} \\sqrt{x}$"),
    ];
    for (content, expected) in cases {
        assert_eq!(markdown(&format!("<w:p>{content}</w:p>")).await, expected);
    }
}

#[tokio::test]
async fn text_boxes_come_once_and_pictures_are_saved() {
    let text_box = format!("<w:txbxContent>{}</w:txbxContent>", paragraph("", "Boxed"));
    let body = format!(
        "<w:p><w:r><mc:AlternateContent><mc:Choice>{text_box}</mc:Choice>\
        <mc:Fallback>{text_box}</mc:Fallback>
        </mc:AlternateContent><wp:inline><wp:docPr descr='An otter'/><a:blip r:embed='picture'/>\
        </wp:inline>
        <a:blip r:embed='lost'/></w:r></w:p>"
    );
    let fixture = Fixture::new();
    let document = fixture.read_with("a.docx", zip(&members(&body)), &previewing()).await.unwrap();
    assert_eq!(
        document.markdown,
        "![An otter](otter 1.gif)![](not saved: word/media/lost.gif is missing)\n\n[textbox: Boxed]"
    );
    assert_eq!(fixture.folder.read(&document.media[0].file, 99).unwrap(), PICTURE.as_bytes());
}

fn annotated() -> Members {
    let body = format!(
        "<w:p>{}<w:commentRangeStart w:id='4'/>{}<w:commentRangeEnd w:id='4'/>
        <w:r><w:commentReference w:id='4'/><w:footnoteReference w:id='7'/></w:r></w:p>
        <w:sectPr><w:headerReference r:id='h'/><w:headerReference r:id='h'/>\
        <w:footerReference r:id='f'/></w:sectPr>",
        run("It costs "),
        run("40 euros")
    );
    let links = [
        ("h", "header", "h.xml"),
        ("f", "footer", "f.xml"),
        ("n", "footnotes", "n.xml"),
        ("e", "endnotes", "e.xml"),
        ("c", "comments", "c.xml"),
    ];
    let notes = format!(
        "<w:footnote w:id='0'><w:p/></w:footnote><w:footnote w:id='7'>{}</w:footnote>",
        paragraph("", "Net.")
    );
    let comment = format!(
        "<w:comment w:id='4' w:author='Ann' w:date='2024-05-06T07:08:09Z'>{}</w:comment>",
        paragraph("", "Sure?")
    );
    vec![
        ("word/document.xml", part("w:document", &body)),
        ("word/_rels/document.xml.rels", relations(&links)),
        ("word/h.xml", part("w:hdr", &paragraph("", "Draft"))),
        ("word/f.xml", part("w:ftr", &paragraph("", "Page"))),
        ("word/n.xml", part("w:footnotes", &notes)),
        ("word/c.xml", part("w:comments", &comment)),
    ]
}

#[tokio::test]
async fn notes_and_comments_follow_the_body() {
    assert_eq!(
        read("a.docx", zip(&annotated())).await.markdown,
        "[header: Draft]\n\nIt costs 40 euros[^comment1][^1]\n\n[footer: Page]\n\n[^1]: Net.\n\n\
        [not read: a.docx is not a valid Word document: word/e.xml is missing]\n\n\
        [^comment1]: Ann, 2024-05-06, on \"40 euros\": Sure?"
    );
}

#[tokio::test]
async fn a_preview_names_the_headings_that_it_leaves_out() {
    let section = |n| {
        paragraph("<w:outlineLvl w:val='0'/>", &format!("Part {n}"))
            + &paragraph("", &"é word ".repeat(100))
    };
    let document =
        preview("a.docx", zip(&members(&(1..400).map(section).collect::<String>()))).await;
    assert!(!document.complete && document.markdown.len() < 4_100);
    assert!(
        document.markdown.contains("\n[395 headings left out: Part 5; Part 6;"),
        "{}",
        document.markdown
    );
}

#[tokio::test]
async fn a_bad_file_is_refused_with_its_cause() {
    let deep = "<w:sdt>".repeat(5_000) + &"</w:sdt>".repeat(5_000);
    assert_eq!(
        refusal("a.docx", zip(&members(&deep))).await,
        "a.docx is not a valid Word document: word/document.xml: nested more than 256 deep"
    );
    assert!(
        refusal("a.docx", &zip(&annotated())[..200])
            .await
            .starts_with("a.docx is damaged or cut short")
    );
    survives_damaged_parts("a.docx", &members(&(outline() + &table()))).await;
    survives_damaged_parts("a.docx", &annotated()).await;
}

#[tokio::test]
#[ignore = "needs TEST_DATA"]
async fn public_documents_lose_no_text() {
    let plain = read_against_xml("test.docx", &["word/document.xml"]).await;
    assert!(plain.contains("\n# Abstract\n") && plain.ends_with("](image1.png)"));
    assert!(plain.contains("\n| 7 | 8 | 9 | 10 | 11 | 12 |\n"));
    let parts = ["word/document.xml", "word/comments.xml"];
    let commented = read_against_xml("test_with_comment.docx", &parts).await;
    assert!(commented.contains("| 23[^comment2] |"));
    let equations = read_against_xml("equations.docx", &["word/document.xml"]).await;
    assert!(equations.contains("$sin θ=\\frac{mλ}{a}=\\frac{(1)(550×10^{-6}"));
}
