//! PDF, by page. Scanned pages are drawn and read by OCR.

mod page;

use sleuth_agent::text::count;
use sleuth_agent::{Problem, text};
use sleuth_pdf::{OpenError, Pdf};

use self::page::{PageWriter, needs_ocr};
use crate::format::{Format, Match};
use crate::input::InputFile;
use crate::ocr::{self, Ocr};
use crate::{Document, MediaFile, panics, picture};

/// A preview holds up the first request.
const MAX_PAGES_PREVIEWED: u32 = 50;
/// Tesseract is given one core, so several pages wait for it side by side.
const PAGES_AT_ONCE: usize = 3;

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
    let mut document = Document::new(format!("PDF, {}\n", count(pages, "page")));
    let ends_preview = |bytes, scans, number| {
        let is_far = scans >= ocr::MAX_PAGES_PREVIEWED || number == MAX_PAGES_PREVIEWED;
        input.preview.filter(|_| is_far && number < pages || !input.fits(bytes))
    };
    let (mut numbers, mut scans) = (1..=pages, 0);
    while !numbers.is_empty() {
        let (mut batch, mut bytes, mut likely_scans) = (Vec::new(), document.markdown.len(), scans);
        for number in numbers.by_ref().take(PAGES_AT_ONCE) {
            // A page that fails to parse may still be drawn, and read as a scan.
            let page = panics::catch(input.name, || Ok(reader.read(number))).ok().flatten();
            bytes += page.as_ref().map_or(0, |page| page.markdown.len());
            likely_scans += u32::from(needs_ocr(page.as_ref()));
            batch.push((number, page));
            if ends_preview(bytes, likely_scans, number).is_some() {
                break;
            }
        }
        for page in writer.write_all(batch) {
            let (number, markdown) = (page.number, page.markdown.trim_end());
            document.markdown += &format!("\n## Page {number}\n\n{markdown}\n");
            scans += u32::from(page.needed_ocr && page.picture.is_some());
            document.media.extend(page.picture);
            if let Some(aim) = ends_preview(document.markdown.len(), scans, number) {
                let markdown = start(&document.markdown, aim, pages);
                return Ok(Document { markdown, complete: false, ..document });
            }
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
