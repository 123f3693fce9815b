//! Symbol fonts, raised text and form fields, in Word, slides and HTML.

use crate::office::{part, relations};
use crate::support::{read, zip};

fn run(format: &str, text: &str) -> String {
    format!("<w:r><w:rPr>{format}</w:rPr><w:t>{text}</w:t></w:r>")
}

fn font(name: &str) -> String {
    format!("<w:rFonts w:ascii='{name}' w:hAnsi='{name}'/>")
}

async fn word(body: &str) -> String {
    let styles = format!(
        "<w:style w:styleId='Greek'><w:rPr>{}</w:rPr></w:style>
        <w:style w:styleId='Units'><w:basedOn w:val='Greek'/></w:style>
        <w:style w:styleId='Note'><w:rPr><w:vertAlign w:val='superscript'/></w:rPr></w:style>",
        font("Symbol")
    );
    let links = relations(&[("s", "styles", "styles.xml"), ("x", "customXml", "../item.xml")]);
    let members = [
        ("word/document.xml", part("w:document", body)),
        ("word/_rels/document.xml.rels", links),
        ("word/styles.xml", part("w:styles", &styles)),
        ("item.xml", "<order><size>L</size><by>Ann</by><by>Bo</by></order>".to_owned()),
    ];
    read("a.docx", zip(&members)).await.markdown
}

async fn assert_paragraphs(cases: &[(String, &str)]) {
    for (content, expected) in cases {
        assert_eq!(word(&format!("<w:p>{content}</w:p>")).await, *expected, "{content}");
    }
}

fn field(data: &str, instruction: &str, result: &str) -> String {
    format!(
        "<w:r><w:fldChar w:fldCharType='begin'><w:ffData>{data}</w:ffData></w:fldChar></w:r>
        <w:r><w:instrText> {instruction} </w:instrText></w:r>
        <w:r><w:fldChar w:fldCharType='separate'/></w:r>{}<w:r><w:fldChar w:fldCharType='end'/></w:r>",
        run("", result)
    )
}

#[tokio::test]
async fn a_symbol_font_is_read_as_it_is_drawn() {
    let dose = read("a.docx", include_bytes!("../cases/docx-symbol-micro.docx")).await;
    assert_eq!(dose.markdown, "Give 50 µg each morning.");
    let symbol = |font, code| format!("<w:r><w:sym w:font='{font}' w:char='{code}'/></w:r>");
    assert_paragraphs(&[
        (run(&font("SymbolMT"), "a £ 5, \u{f057} μ"), "α ≤ 5, Ω μ"),
        (run("<w:rStyle w:val='Units'/>", "m") + &run("", "m"), "µm"),
        (
            format!(
                "<w:pPr><w:pStyle w:val='Units'/></w:pPr>{}{}",
                run("", "D"),
                run(&font("Arial"), "T")
            ),
            "ΔT",
        ),
        (run("<w:rFonts w:cs='Symbol'/>", "m") + &run(&font("Segoe UI Symbol"), "g"), "mg"),
        (run(&font("Wingdings"), "þ¨üû") + &run(&font("Wingdings 2"), "R"), "☑☐✓✗☑"),
        (symbol("Symbol", "F0B1") + &symbol("Symbol", "006D") + &symbol("Arial", "2264"), "±µ≤"),
        (field("", r#"SYMBOL 109 \f "Symbol" \s 12"#, ""), "µ"),
        (
            symbol("Runes", "F041") + &run(&font("MT Extra"), "l"),
            "[symbol Runes F041][symbol MT Extra 6C]",
        ),
    ])
    .await;
}

#[tokio::test]
async fn raised_and_lowered_text_joins_no_number() {
    let (up, down) = ("<w:rStyle w:val='Note'/>", "<w:vertAlign w:val='subscript'/>");
    assert_paragraphs(&[
        (run("", "4120") + &run(up, "1"), "4120^1"),
        (run(up, "1") + &run("", "4120"), "^(1)4120"),
        (run("", "4120") + &run("<w:position w:val='6'/>", "*2"), "4120^(*2)"),
        (
            run("", "101") + &run(down, "2") + &run("", " H") + &run(down, "2") + &run("", "O"),
            "101_2 H2O",
        ),
    ])
    .await;
}

#[tokio::test]
async fn form_fields_and_content_controls_give_their_values() {
    let parcel = read("a.docx", include_bytes!("../cases/docx-dropdown.docx")).await;
    assert_eq!(parcel.markdown, "Parcel size: Large");
    let list = |chosen: &str| {
        format!("<w:ddList>{chosen}<w:listEntry w:val='S'/><w:listEntry w:val='M'/></w:ddList>")
    };
    let control = |settings: &str, content: &str| {
        format!(
            "<w:sdt><w:sdtPr>{settings}</w:sdtPr><w:sdtContent>{content}</w:sdtContent></w:sdt>"
        )
    };
    let sizes = "<w:dropDownList w:lastValue='L'><w:listItem w:displayText='Large' w:value='L'/></w:dropDownList>";
    let bound = |path| format!("<w:dataBinding w:xpath='/n:order[1]/n:{path}'/>");
    let (prompt, unset) = (run("", "Choose"), "<w:showingPlcHdr/>");
    assert_paragraphs(&[
        (field(&list(""), "FORMDROPDOWN", ""), "S"),
        (field(&list("<w:default w:val='1'/>"), "FORMDROPDOWN", "M"), "M"),
        (
            field(
                "<w:checkBox><w:default w:val='0'/><w:checked/></w:checkBox>",
                "FORMCHECKBOX",
                "",
            ),
            "☒",
        ),
        (
            field("<w:textInput/>", "FORMTEXT", "Ann") + &field("<w:textInput/>", "FORMTEXT", ""),
            "Ann[blank]",
        ),
        (control(sizes, ""), "Large"),
        (control(&format!("{unset}{sizes}"), &prompt), "[placeholder: Choose]"),
        (control(&format!("{unset}{sizes}{}", bound("size")), &prompt), "Large"),
        (control(&format!("<w:text/>{}", bound("by[2]")), &run("", "Old")), "Bo"),
        (
            control(
                "<w:checkbox><w:checked w:val='1'/></w:checkbox>",
                &run(&font("Wingdings"), "x"),
            ),
            "☒",
        ),
        (control("<w:date w:fullDate='2024-02-01T00:00:00Z'/>", ""), "2024-02-01"),
    ])
    .await;
    let cell = control(unset, &format!("<w:tc><w:p>{prompt}</w:p></w:tc>"));
    let blocks = control(unset, &format!("<w:p>{prompt}</w:p>"))
        + &format!("<w:tbl><w:tr>{cell}</w:tr></w:tbl>");
    assert_eq!(word(&blocks).await, "[placeholder: Choose]\n\n| [placeholder: Choose] |\n|---|");
}

#[tokio::test]
async fn slides_and_pages_do_the_same() {
    let run = |format: &str, text: &str| format!("<a:r>{format}<a:t>{text}</a:t></a:r>");
    let runs = run("<a:rPr><a:latin typeface='Symbol'/></a:rPr>", "m")
        + &run("<a:rPr><a:sym typeface='Wingdings'/></a:rPr>", "g \u{f0fc} 101")
        + &run("<a:rPr baseline='-25000'/>", "2");
    let members = [
        ("ppt/presentation.xml", part("p:presentation", "<p:sldId r:id='s'/>")),
        ("ppt/_rels/presentation.xml.rels", relations(&[("s", "slide", "s.xml")])),
        ("ppt/s.xml", part("p:sld", &format!("<p:txBody><a:p>{runs}</a:p></p:txBody>"))),
    ];
    assert_eq!(read("a.pptx", zip(&members)).await.markdown, "## Slide 1\n\nµg ✓ 101_2");

    let cases = [
        (
            "50 <font face=Symbol>m</font>g <span style='font-family:\"Wingdings\"'>ü</span>",
            "50 µg ✓",
        ),
        ("<style>.n{vertical-align:super}</style>4120<span class=n>1</span>", "4120^1"),
        ("<sup>1</sup>4120, log<sub>2</sub>8, CO<sub>2</sub>", "^(1)4120, log_(2)8, CO2"),
        ("2<sup>3<sup>4</sup></sup>", "2^(3^4)"),
    ];
    for (html, expected) in cases {
        assert_eq!(read("a.html", html).await.markdown, expected);
    }
    let prose = "<p>The harbour handled more ships this year than in any year before it, by a wide margin, its master said on the quay, where the cranes had not stood still for a single day since spring.</p>";
    let page = format!(
        "<article>{}<p>In all it took in 4120<a href='#n1'>1</a> ships from every port of the coast.</p>{0}</article>",
        prose.repeat(10)
    );
    assert!(read("a.html", page).await.markdown.contains("4120^1 ships"));
}

#[tokio::test]
async fn an_older_format_says_what_it_may_have_misread() {
    let rtf = read("a.rtf", r"{\rtf1{\fonttbl{\f1\fcharset2 Symbol;}}50 {\f1 m}g\par}").await;
    assert!(rtf.markdown.contains("Symbol font may read as a Latin one (mg for µg)"));
}
