//! Pages, previews and refusals.

use sleuth_documents::MediaKind;

use super::files::{at, pdf, pdf_with};
use crate::support::{Fixture, deadline, preview, read, refusal, survives_damage};

fn table() -> String {
    let cells = [
        (20, 85, "Stock list"),
        (20, 60, "Item"),
        (120, 60, "Count"),
        (240, 60, "Note"),
        (20, 46, "Green tea"),
        (190, 46, "12"),
        (20, 32, "Jam"),
        (195, 18, "7"),
        (240, 18, "sold out"),
    ];
    cells.map(|(x, y, text)| at(x, y, text)).concat()
}

#[tokio::test]
async fn a_sparse_table_keeps_each_value_in_its_row_and_column() {
    let expected = "PDF, 2 pages\n\n## Page 1\n\nStock list\n\n| Item | Count | Note |\n|---|---|---|\n\
                    | Green tea | 12 | |\n| Jam | | |\n| | 7 | sold out |\n\n## Page 2\n\n2\n";
    assert_eq!(read("download", pdf(&[table(), at(300, 10, "2")])).await.markdown, expected);
}

#[tokio::test]
async fn columns_of_prose_are_read_one_after_the_other() {
    let line = |n: u32| format!("line {n} of a text that goes on and on, and on again");
    let page: String = (0..8).map(|n| at(20 + n / 4 * 280, 80 - n % 4 * 12, &line(n))).collect();
    let text = (0..8).map(line).collect::<Vec<_>>().join(" ");
    assert_eq!(
        read("a.pdf", pdf(&[page])).await.markdown,
        format!("PDF, 1 page\n\n## Page 1\n\n{text}\n")
    );
}

#[tokio::test]
async fn a_preview_names_the_page_where_it_stops() {
    let document = preview("a.pdf", pdf(&vec![table(); 100])).await;
    let shown = document.markdown.matches("## Page").count();
    let end = format!("[… stopped in page {shown} of 100; read the file for the rest …]\n");
    assert!(document.markdown.ends_with(&end) && !document.complete && shown > 20);
}

#[tokio::test]
async fn a_page_is_drawn_and_a_scan_of_it_is_read() {
    let fixture = Fixture::new();
    fixture.put("a.pdf", pdf(&[table(), at(20, 50, "The code is 4821")]));
    let page = |number| fixture.reader.picture(&fixture.folder, "a.pdf", Some(number), deadline());
    let picture = page(2).await.unwrap();
    assert_eq!((&*picture.file, &*picture.media_type), ("a_pdf/page-2.png", "image/png"));
    assert_eq!(image::load_from_memory(&picture.bytes).unwrap().width(), 2000);
    assert_eq!(page(3).await.unwrap_err().message, "a.pdf has no page 3");

    fixture.python("from PIL import Image\nImage.open('a_pdf/page-2.png').save('scan.pdf')").await;
    let scan = fixture.open("scan.pdf", &Default::default()).await.unwrap();
    assert!(
        scan.markdown.ends_with("may misread]\n```\nThe code is 4821\n```\n"),
        "{}",
        scan.markdown
    );
    assert_eq!(
        (&*scan.media[0].file, scan.media[0].kind),
        ("scan_pdf/page-1.png", MediaKind::Image)
    );
}

#[tokio::test]
async fn a_locked_or_broken_pdf_says_so() {
    let key = "11".repeat(32);
    let lock = format!(
        "/ID [<01> <01>] /Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{key}> /U <{key}> >>"
    );
    assert_eq!(refusal("a.pdf", pdf_with(&[table()], &lock)).await, "a.pdf is encrypted");
    assert!(refusal("a.pdf", "%PDF-1.4\nno more").await.starts_with("a.pdf is not a valid PDF"));
    survives_damage("a.pdf", &pdf(&[table()]), 30).await;
}
