//! PDF, by page. Scanned pages are drawn and read by OCR.

mod blocks;
mod draw;
mod lines;
mod page;

use pdf_inspector::extractor::extract_text_with_positions_mem_pages;
use pdf_inspector::{PdfError, TextItem};
use sleuth_agent::{Problem, text};

use self::draw::PageRenderer;
use self::page::Page;
use crate::format::{Format, Match};
use crate::input::InputFile;
use crate::{Document, MediaFile, markdown, panics, picture};

/// A preview holds up the first request, and OCR takes seconds for each page.
const MAX_PAGES_PREVIEWED: u32 = 50;
const MAX_SCANS_PREVIEWED: usize = 3;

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
    let image = PageRenderer::new(input)?.draw(page)?;
    picture::save(input, &format!("page-{page}"), &image)
}

fn read(input: &InputFile) -> Result<Document, Problem> {
    let renderer = panics::catch(input.name, || PageRenderer::new(input));
    let mut items = match (panics::catch(input.name, || text_items(input)), &renderer) {
        (Ok(items), _) => items,
        // What can be drawn can still be read, as a scan.
        (Err(_), Ok(renderer)) if renderer.pages() > 0 => Vec::new(),
        (Err(_), Err(locked)) if *locked == input.encrypted() => return Err(locked.clone()),
        (Err(problem), _) => return Err(problem),
    };
    items.sort_by_key(|item| item.page);
    let pages =
        renderer.as_ref().map_or(0, PageRenderer::pages).max(items.last().map_or(0, |i| i.page));
    if pages == 0 {
        return Err(input.corrupt("PDF", "it has no pages"));
    }
    let mut document = Document::new(format!("PDF, {}\n", markdown::count(pages, "page")));
    let mut rest = items.as_slice();
    for number in 1..=pages {
        let items;
        (items, rest) = rest.split_at(rest.partition_point(|item| item.page <= number));
        let (markdown, scan) = Page { input, renderer: &renderer, number, items }.read();
        document.markdown += &format!("\n## Page {number}\n\n{}\n", markdown.trim_end());
        document.media.extend(scan);
        let is_far = document.media.len() == MAX_SCANS_PREVIEWED || number == MAX_PAGES_PREVIEWED;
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

fn text_items(input: &InputFile) -> Result<Vec<TextItem>, Problem> {
    let pages = input.preview.map(|_| (1..=MAX_PAGES_PREVIEWED).collect());
    extract_text_with_positions_mem_pages(&input.bytes()?, pages.as_ref()).map_err(|error| {
        match error {
            PdfError::Encrypted => input.encrypted(),
            error => input.corrupt("PDF", error),
        }
    })
}

/// The first `bytes` or so, and where they stop.
fn start(markdown: &str, bytes: usize, pages: u32) -> String {
    let head = text::head(markdown, bytes);
    let whole_lines = head.rsplit_once('\n').filter(|(kept, _)| kept.len() > bytes / 2);
    let head = whole_lines.map_or(head, |(kept, _)| kept);
    let page = head.matches("\n## Page ").count();
    format!("{head}\n[… stopped in page {page} of {pages}; read the file for the rest …]\n")
}
