//! Scans, faxes and photographs.

use sleuth_documents::Options;

use super::files::{assert_has, at, file, page};
use crate::support::{Fixture, deadline, read, survives_damage};

/// Python that defines `sheet(text)`, a picture of a few printed lines.
const SHEET: &str = "from PIL import Image, ImageDraw, ImageFont
def sheet(text):
    image = Image.new('L', (900, 300), 'white')
    font = ImageFont.load_default(40)
    ImageDraw.Draw(image).text((40, 40), text + '\\nPlease keep this copy', font=font, spacing=20)
    return image
";

async fn by_ocr(fixture: &Fixture, name: &str) -> String {
    fixture.open(name, &Options { ocr: true, ..Options::default() }).await.unwrap().markdown
}

async fn case(name: &str) -> String {
    let fixture = Fixture::new();
    fixture.put(name, file(&format!("scans/{name}")));
    by_ocr(&fixture, name).await
}

#[tokio::test]
async fn a_turned_scan_is_set_upright() {
    assert_has(&case("scan-upside-down.pdf").await, "Crates of plums received: 4821");
    let fixture = Fixture::new();
    let save = "for turn in (90, 270): sheet('The gate code is 5173').rotate(turn, expand=True).save(f'{turn}.png')";
    fixture.python(&format!("{SHEET}{save}")).await;
    for turn in [90, 270] {
        let text = by_ocr(&fixture, &format!("{turn}.png")).await;
        assert_has(&text, &format!("turned by {turn}°"));
        assert_has(&text, "The gate code is 5173\nPlease keep this copy");
    }
}

#[tokio::test]
async fn the_installed_languages_are_used_and_named() {
    let text = case("scan-russian.pdf").await;
    assert_has(&text, "(languages: eng, ");
    assert_has(&text, "Количество ящиков: 48");
    let fixture = Fixture::new();
    fixture
        .put("font.ttf", std::fs::read("/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf").unwrap());
    let draw = SHEET.replace("load_default(40)", "truetype('font.ttf', 40)");
    fixture.python(&format!("{draw}sheet('Общая сумма заказа 5173').save('a.png')")).await;
    assert_has(&by_ocr(&fixture, "a.png").await, "Общая сумма заказа 5173\nPlease keep this copy");
}

#[tokio::test]
async fn a_scan_is_read_from_its_own_text_layer() {
    let picture = "q 600 0 0 100 0 0 cm BI /W 1 /H 1 /CS /G /BPC 8 /F /AHx ID e0> EI Q ";
    let words = at(20, 50, "Total 4821");
    for content in [format!("{picture} 3 Tr {words}"), format!("{words} {picture}")] {
        let expected = "[A scan, read from its own text layer, which may misread]\n\nTotal 4821";
        assert_eq!(page(&content).await, expected);
    }
}

#[tokio::test]
async fn every_page_of_a_tiff_file_is_read() {
    let text = case("fax-two-pages.tif").await;
    let (first, second) = text.split_once("## Page 2").unwrap();
    assert!(
        first.contains("plums received: 4821") && second.contains("Amount due: 9306"),
        "{text}"
    );

    // Group 3, with half as many lines as a square grid has, as a fax machine sends it.
    let fixture = Fixture::new();
    let save = "pages = [sheet(f'The code is {n}').resize((900, 150)).point(lambda v: v > 150 and 255).convert('1') for n in (5173, 6284, 7395)]
pages[0].save('a.tif', save_all=True, append_images=pages[1:], compression='group3', dpi=(204, 98))";
    fixture.python(&format!("{SHEET}{save}")).await;
    let document = fixture.open("a.tif", &Options::default()).await.unwrap();
    for part in ["Image, 3 pages; the first is 900×312 pixels", "5173", "6284", "7395"] {
        assert_has(&document.markdown, part);
    }
    let picture =
        |number| fixture.reader.picture(&fixture.folder, "a.tif", Some(number), deadline());
    assert_eq!(picture(3).await.unwrap().file, document.media[2].file);
    assert_eq!(picture(4).await.unwrap_err().message, "a.tif has no page 4");
}

#[tokio::test]
async fn heic_and_avif_are_read_like_any_picture() {
    for name in ["note.heic", "note.avif"] {
        assert_has(
            &read(name, file(&format!("scans/{name}"))).await.markdown,
            "Image, 1240×600 pixels",
        );
    }
    // Both are stored on their side, as a phone does it.
    for name in ["turned-tiles.heic", "turned.avif"] {
        let text = case(name).await;
        assert!(text.starts_with("Image, 640×200") && !text.contains("turned by"), "{text}");
        assert_has(&text, "Gate code 5173");
        survives_damage(name, &file(&format!("scans/{name}")), 8).await;
    }
}
