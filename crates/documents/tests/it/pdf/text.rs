//! Words, from the place, size and visibility of each glyph.

use super::files::{Extras, assert_has, at, case, page, page_with, row, stream};

const LEFT_OUT: &str = "[Some text is cut off or covered on the page, and is left out]";

#[tokio::test]
async fn words_are_parted_by_their_gaps() {
    assert_has(&case("pdf-no-spaces-words").await, "The plum trees gave more fruit this year");
    let kerned = "BT /F 10 Tf 20 50 Td [(A)80(W)60(AY)-250(from)-190(ho)-40(me)] TJ ET";
    assert_eq!(page(kerned).await, "AWAY from home");
    assert_has(&case("browser").await, "SPACED TITLE 1375");
}

#[tokio::test]
async fn text_drawn_several_times_is_read_once() {
    assert_eq!(case("pdf-fake-bold-letters").await, "Amount due: 4821\n\nBalance 1375");
    let copy = |offset| format!("q 1 0 0 1 {offset} cm {} Q ", at(20, 50, "Bill 1100 in full"));
    assert_eq!(
        page(&["0 0", ".4 0", "0 .4", "1.5 -1.5"].map(copy).concat()).await,
        "Bill 1100 in full"
    );
}

#[tokio::test]
async fn clipped_and_covered_text_is_left_out() {
    assert_has(&case("pdf-clipped-cell").await, "| Paid against bill 197 o… | 1074 |");
    let corrected =
        format!("{} 1 g 43 47 19 12 re f 0 g {}", at(20, 50, "Due: 900 pounds"), at(44, 50, "750"));
    assert_eq!(page(&corrected).await, format!("Due: 750 pounds\n\n{LEFT_OUT}"));
    let on_a_box = format!(".8 g 10 40 200 30 re f 1 g {}", at(20, 50, "White on grey"));
    assert_eq!(page(&on_a_box).await, "White on grey");
}

#[tokio::test]
async fn invisible_text_is_kept_apart() {
    let padded = "BT /F 10 Tf 20 50 Td (Total 12) Tj 1 g (00) Tj ET";
    assert_eq!(page(padded).await, "Total 12\n\n[In the file, but invisible on the page:]\n\n00");
}

#[tokio::test]
async fn struck_words_are_marked() {
    let expected = "The rent is ~~900~~ 750 pounds a month.\nThe tenant may ~~not~~ keep a dog.";
    assert_eq!(case("pdf-struck-words").await, expected);
    assert_has(&case("browser").await, "~~not at all~~ usual");
    let marked = "/Annots [<< /Subtype /StrikeOut /Rect [43 46 59 59] >>]";
    let text =
        page_with(&at(20, 50, "Dogs not allowed"), &Extras { page: marked, ..Extras::default() })
            .await;
    assert_eq!(text, "Dogs ~~not~~ allowed");
}

#[tokio::test]
async fn raised_text_stays_with_its_word() {
    let rows = "| Alpha | 250^9 |\n| Beta | 118 |\n| Gamma | 3 x 10^-4 |\n| Delta | 10^6 |";
    assert_has(&case("pdf-exponents-table").await, rows);
    let text = case("browser").await;
    assert_has(&text, "It was 4120^1 on the 21st,");
    assert_has(&text, "for CO2.");
    let drawn_later = format!("{} BT /F 7 Tf 42.5 54 Td (2) Tj ET", at(20, 50, "4120"));
    assert_eq!(page(&drawn_later).await, "4120^2");
}

#[tokio::test]
async fn chinese_japanese_and_korean_encodings_are_text() {
    assert_eq!(case("pdf-chinese-gbk").await, "本年度销售额为4821万元\n\n仓库位于城北");
    assert_eq!(
        case("pdf-japanese-cid").await,
        "今年の売上は4821万円です\n\n倉庫は町の北にあります"
    );
    for (encoding, ordering, codes, expected) in [
        ("KSCms-UHC-H", "Korea1", "c7d1b1b9", "한국"),
        ("ETen-B5-H", "CNS1", "a4a4a4e5", "中文"),
        ("90ms-RKSJ-V", "Japan1", "93fa967b8cea", "日本語"),
    ] {
        let fonts = format!(
            "/C << /Subtype /Type0 /BaseFont /Any /Encoding /{encoding} /DescendantFonts [<< \
             /Subtype /CIDFontType0 /CIDSystemInfo << /Registry (Adobe) /Ordering ({ordering}) \
             /Supplement 2 >> >>] >>"
        );
        let content = format!("BT /C 12 Tf 50 80 Td <{codes}> Tj ET");
        assert_eq!(
            page_with(&content, &Extras { fonts: &fonts, ..Extras::default() }).await,
            expected
        );
    }
}

#[tokio::test]
async fn right_to_left_text_comes_as_it_is_read() {
    assert_eq!(case("pdf-hebrew-price").await, "המחיר הוא 250 שקלים לכל ארגז");
    let text = case("browser").await;
    assert_has(&text, "המחיר הוא 1,250.50 שקלים (כולל משלוח) עבור Model 15 בשנת 2024.");
    assert_has(&text, "السعر هو 250 دولارا (لا يشمل الضريبة) في السنة.");
}

#[tokio::test]
async fn the_symbol_font_gives_its_own_letters() {
    let dose = "BT /F 10 Tf 20 50 Td (Take 50 ) Tj /S 10 Tf (m) Tj /F 10 Tf (g) Tj ET";
    // Any font program will do, since the file's name for it says what it draws.
    let program = std::fs::read("/usr/share/fonts/truetype/dejavu/DejaVuSansMono.ttf").unwrap();
    let program: String = program.iter().map(|byte| format!("{byte:02x}")).collect();
    let private = "begincmap 1 begincodespacerange <00> <ff> endcodespacerange \
                   1 beginbfchar <6d> <f06d> endbfchar endcmap";
    let objects = [stream("/Filter /ASCIIHexDecode", &program), stream("", private)];
    let named = "/Subtype /TrueType /BaseFont /SymbolMT /Encoding /WinAnsiEncoding";
    let embedded = format!(
        "{named} /FirstChar 109 /LastChar 109 /Widths [576] /FontDescriptor << /Flags 32 /FontFile2 4 0 R >>"
    );
    let warned = "Take 50 mg\n\n[The file lacks its font SymbolMT, whose signs may be read as letters: m for µ]";
    for (font, expected) in [
        ("/Subtype /Type1 /BaseFont /Symbol", "Take 50 µg"),
        ("/Subtype /Type1 /BaseFont /Symbol /Encoding /WinAnsiEncoding", "Take 50 µg"),
        (&embedded, "Take 50 µg"),
        (&format!("{embedded} /ToUnicode 5 0 R"), "Take 50 µg"),
        (named, warned),
    ] {
        let fonts = format!("/S << {font} >>");
        let extras = Extras { fonts: &fonts, objects: &objects, ..Extras::default() };
        assert_eq!(page_with(dose, &extras).await, expected, "{font}");
    }
}

#[tokio::test]
async fn a_page_set_sideways_reads_like_any_other() {
    let table = row(&[10, 50], 80, &["Item", "Count"]) + &row(&[10, 50], 66, &["Tea", "12"]);
    let expected = "| Item | Count |\n|---|---|\n| Tea | 12 |";
    assert_eq!(page(&format!("0 1 -1 0 200 0 cm {table}")).await, expected);
    assert_eq!(
        page_with(&table, &Extras { page: "/Rotate 270", ..Extras::default() }).await,
        expected
    );
}

/// Whatever the layout makes of scattered words and rules, each word is given.
#[tokio::test]
async fn no_word_is_lost() {
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut content, mut words) = (String::new(), Vec::new());
        for place in (0..60).filter(|_| random.bool()).collect::<Vec<u32>>() {
            let word = format!("{}{}", ["", "w", "Q"][random.usize(..3)], 7100 + place);
            content += &at(10 + place % 10 * 58 + random.u32(..22), 85 - place / 10 * 14, &word);
            words.push(word);
        }
        for _ in 0..random.usize(..24) {
            let (x, y) = (5 + random.u32(..11) * 58, 96 - random.u32(..7) * 14);
            let (right, bottom) =
                (x + random.u32(1..6) * 58, y.saturating_sub(random.u32(1..4) * 14).max(12));
            content += &format!("{x} {y} m {right} {y} l {right} {bottom} l S\n");
        }
        let text = page(&content).await;
        words.iter().for_each(|word| assert_has(&text, word));
    }
}
