//! PDF, by page. Scanned pages are drawn and read by OCR.

mod page;

use sleuth_agent::{Problem, text};
use sleuth_pdf::{OpenError, Pdf, TextOrigin};

use self::page::PageWriter;
use crate::format::{Format, Match};
use crate::input::InputFile;
use crate::ocr::{self, Ocr};
use crate::{Document, MediaFile, markdown, panics, picture};

/// A preview holds up the first request.
const MAX_PAGES_PREVIEWED: u32 = 50;

pub(super) const FORMAT: Format = Format {
    name: "pdf",
    labels: &["pdf", "application/pdf"],
    is_text: false,
    recognise: |input| Match::sure_if(is_pdf(input)),
    read,
};

pub(super) fn is_pdf(input: &InputFile) -> bool {
    input.head.trim_ascii_start().starts_with(b"%PDF-")
}

pub(super) fn page_picture(input: &InputFile, page: u32) -> Result<MediaFile, Problem> {
    let image = page::draw(input, &open(input)?, page)?;
    picture::save(input, &format!("page-{page}"), &image)
}

fn open(input: &InputFile) -> Result<Pdf, Problem> {
    Pdf::open(input.bytes()?).map_err(|error| match error {
        OpenError::Encrypted => input.encrypted(),
        OpenError::Invalid => input.corrupt("PDF", error),
    })
}

fn read(input: &InputFile) -> Result<Document, Problem> {
    let pdf = open(input)?;
    let (pages, mut reader) = (pdf.pages(), pdf.reader());
    let writer = PageWriter { input, pdf: &pdf, ocr: Ocr::new(input.context) };
    let mut document = Document::new(format!("PDF, {}\n", markdown::count(pages, "page")));
    let mut scans = 0;
    for number in 1..=pages {
        // A page that fails to parse may still be drawn, and read as a scan.
        let page = panics::catch(input.name, || Ok(reader.read(number))).ok().flatten();
        let needs_ocr = page.as_ref().is_none_or(|page| page.origin == TextOrigin::Missing);
        let (markdown, scan) = writer.write(number, page);
        document.markdown += &format!("\n## Page {number}\n\n{}\n", markdown.trim_end());
        scans += u32::from(needs_ocr && scan.is_some());
        document.media.extend(scan);
        let is_far = scans == ocr::MAX_PAGES_PREVIEWED || number == MAX_PAGES_PREVIEWED;
        let is_slow = is_far && number < pages;
        if let Some(aim) = input.preview.filter(|_| is_slow || !input.fits(document.markdown.len()))
        {
            return Ok(Document {
                markdown: start(&document.markdown, aim, pages),
                complete: false,
                ..document
            });
        }
    }
    Ok(document)
}

/// The first `bytes` or so, and where they stop.
fn start(markdown: &str, bytes: usize, pages: u32) -> String {
    let head = text::head(markdown, bytes);
    let whole_lines = head.rsplit_once('\n').filter(|(kept, _)| kept.len() > bytes / 2);
    let head = whole_lines.map_or(head, |(kept, _)| kept);
    let page = head.matches("\n## Page ").count();
    format!("{head}\n[… stopped in page {page} of {pages}; read the file for the rest …]\n")
}
