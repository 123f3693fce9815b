//! Making small PDFs, and reading the ones in `tests/files`.

use crate::support::read;

/// Text at a place, in points from the foot of the page.
pub(super) fn at(x: u32, y: u32, text: &str) -> String {
    format!("BT /F 10 Tf {x} {y} Td ({text}) Tj ET\n")
}

/// One line of a table, its cells starting at `columns`.
pub(super) fn row(columns: &[u32], y: u32, cells: &[&str]) -> String {
    columns.iter().zip(cells).map(|(x, text)| at(*x, y, text)).collect()
}

/// Rules at each of `xs` and each of `ys`, which all meet.
pub(super) fn grid(xs: &[u32], ys: &[u32]) -> String {
    let down = xs.iter().map(|x| format!("{x} {} m {x} {} l S\n", ys[0], ys[ys.len() - 1]));
    let across = ys.iter().map(|y| format!("{} {y} m {} {y} l S\n", xs[0], xs[xs.len() - 1]));
    down.chain(across).collect()
}

/// What a PDF has besides its pages' content.
#[derive(Default)]
pub(super) struct Extras<'a> {
    /// Entries of each page's fonts, of each page, and of the trailer.
    pub fonts: &'a str,
    pub page: &'a str,
    pub trailer: &'a str,
    /// Numbered from 4.
    pub objects: &'a [String],
}

pub(super) fn stream(entries: &str, content: &str) -> String {
    format!("<< {entries} /Length {} >>\nstream\n{content}\nendstream", content.len())
}

/// A PDF with these content streams as its pages, which are 600 by 100 points.
pub(super) fn build(pages: &[String], extras: &Extras) -> Vec<u8> {
    let Extras { fonts, page, trailer, objects: more } = extras;
    let kids: String =
        (0..pages.len()).map(|page| format!("{} 0 R ", 4 + more.len() + 2 * page)).collect();
    let mut objects = vec![
        "<< /Type /Catalog /Pages 2 0 R >>".to_owned(),
        format!("<< /Type /Pages /MediaBox [0 0 600 100] /Kids [{kids}] /Count {} >>", pages.len()),
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>".to_owned(),
    ];
    objects.extend_from_slice(more);
    for content in pages {
        objects.push(format!(
            "<< /Type /Page /Parent 2 0 R /Contents {} 0 R {page} \
             /Resources << /Font << /F 3 0 R {fonts} >> >> >>",
            objects.len() + 2
        ));
        objects.push(stream("", content));
    }
    let (mut file, mut index) = ("%PDF-1.4\n".to_owned(), "0000000000 65535 f \n".to_owned());
    for (object, number) in objects.iter().zip(1..) {
        index += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    let (size, start) = (objects.len() + 1, file.len());
    let trailer =
        format!("trailer\n<< /Size {size} /Root 1 0 R {trailer} >>\nstartxref\n{start}\n%%EOF");
    format!("{file}xref\n0 {size}\n{index}{trailer}").into_bytes()
}

pub(super) fn pdf_with(pages: &[String], trailer: &str) -> Vec<u8> {
    build(pages, &Extras { trailer, ..Extras::default() })
}

pub(super) fn pdf(pages: &[String]) -> Vec<u8> {
    pdf_with(pages, "")
}

/// The Markdown of a PDF of one page.
pub(super) async fn page_with(content: &str, extras: &Extras<'_>) -> String {
    text_of(build(&[content.to_owned()], extras)).await
}

pub(super) async fn page(content: &str) -> String {
    page_with(content, &Extras::default()).await
}

pub(super) fn file(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/files/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// The Markdown of a PDF in `tests/files/pdf`.
pub(super) async fn case(name: &str) -> String {
    text_of(file(&format!("pdf/{name}.pdf"))).await
}

async fn text_of(bytes: Vec<u8>) -> String {
    let markdown = read("a.pdf", bytes).await.markdown;
    markdown.split_once("## Page 1\n").unwrap().1.trim().to_owned()
}

#[track_caller]
pub(super) fn assert_has(markdown: &str, part: &str) {
    assert!(markdown.contains(part), "no {part:?} in:\n{markdown}");
}
