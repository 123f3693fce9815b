//! One page as Markdown: its own text where it has any, or else what OCR finds.

use std::time::Instant;

use image::{DynamicImage, RgbaImage};
use sleuth_agent::{Problem, text};
use sleuth_pdf::{Page, Pdf, Rect, TextOrigin};

use crate::input::InputFile;
use crate::ocr::{self, Ocr};
use crate::{MediaFile, markdown, panics, picture, pixels};

const MAX_PICTURES_READ: usize = 6;

pub(super) struct PageWriter<'a> {
    pub input: &'a InputFile<'a>,
    pub pdf: &'a Pdf,
    pub ocr: Ocr<'a>,
}

impl PageWriter<'_> {
    /// The page's Markdown, and its picture if it is a scan. What could not be parsed is `None`.
    pub(super) fn write(&self, number: u32, page: Option<Page>) -> (String, Option<MediaFile>) {
        match page {
            Some(page) if page.origin == TextOrigin::Typeset => (self.typeset(number, page), None),
            Some(page) if page.origin == TextOrigin::TextLayer => {
                let note = "[A scan, read from its own text layer, which may misread]";
                // Drawing takes far longer than reading, and any page can be asked for.
                let drawn = (number <= ocr::MAX_PAGES_PREVIEWED).then(|| self.draw(number).ok());
                (
                    format!("{note}\n\n{}", page.markdown),
                    drawn.flatten().and_then(|drawn| self.save(number, &drawn)),
                )
            }
            page => self.scan(number, &page.map(|page| page.markdown).unwrap_or_default()),
        }
    }

    /// `typeset` is the little that the page says in text: a stamp, or fields and comments.
    fn scan(&self, number: u32, typeset: &str) -> (String, Option<MediaFile>) {
        let is_legible = !typeset.contains(char::REPLACEMENT_CHARACTER);
        let typeset = if is_legible && !typeset.is_empty() {
            format!("{typeset}\n\n")
        } else {
            String::new()
        };
        let mut drawn = match self.draw(number) {
            Ok(drawn) => drawn,
            Err(problem) => {
                return (format!("{typeset}[No text, and not drawn: {}]", problem.message), None);
            }
        };
        if drawn.as_bytes().iter().all(|byte| *byte == u8::MAX) {
            return (format!("{typeset}[Blank]"), None);
        }
        let markdown = match self.ocr.read(&drawn, ocr::PAGE) {
            Ok(found) if found.text.is_empty() => {
                "[A picture in which OCR found no text]".to_owned()
            }
            Ok(found) => {
                drawn.apply_orientation(found.turn);
                format!("[A scan, read by {}]\n{}", found.method, markdown::fence("", &found.text))
            }
            Err(problem) => format!("[A scan, not read: {}]", problem.message),
        };
        (typeset + &markdown, self.save(number, &drawn))
    }

    fn typeset(&self, number: u32, page: Page) -> String {
        let mut parts = vec![page.markdown.clone()];
        if !page.pictures.is_empty() {
            let count = markdown::count(page.pictures.len(), "picture");
            parts.push(format!("[{count}, seen only in the page's image]"));
            if self.input.options.ocr
                && page.pictures.len() <= MAX_PICTURES_READ
                && let Ok(drawn) = self.draw(number)
            {
                parts.extend(
                    page.pictures
                        .iter()
                        .filter_map(|area| self.read_picture(&drawn, *area, &page.markdown)),
                );
            }
        }
        parts.extend((!page.links.is_empty()).then(|| format!("Links: {}", page.links.join(" "))));
        parts.join("\n\n")
    }

    fn read_picture(&self, drawn: &DynamicImage, area: Rect, around: &str) -> Option<String> {
        let [x, width] =
            [area.x0, area.width()].map(|share| (share * f64::from(drawn.width())) as u32);
        let [y, height] =
            [area.y0, area.height()].map(|share| (share * f64::from(drawn.height())) as u32);
        let (words, languages) =
            self.ocr.read_within(&drawn.crop_imm(x, y, width, height), around).ok()?;
        let words = text::one_line(&words.replace('\n', " / "), 2_000);
        (!words.is_empty()).then(|| format!("[In a picture, by OCR ({languages}): {words}]"))
    }

    fn draw(&self, number: u32) -> Result<DynamicImage, Problem> {
        if Instant::now() >= self.input.context.deadline {
            return Err(Problem::new("there was no time left"));
        }
        draw(self.input, self.pdf, number)
    }

    fn save(&self, number: u32, drawn: &DynamicImage) -> Option<MediaFile> {
        picture::save(self.input, &format!("page-{number}"), drawn).ok()
    }
}

/// The page `number`, counted from 1, at the size for a vision model, which suits OCR too.
pub(super) fn draw(input: &InputFile, pdf: &Pdf, number: u32) -> Result<DynamicImage, Problem> {
    let drawn = panics::catch(input.name, || Ok(pdf.draw(number, picture::MAX_SIDE)))?;
    let drawn = drawn.ok_or_else(|| pixels::no_such_page(input, number, pdf.pages()))?;
    let image = RgbaImage::from_raw(drawn.width, drawn.height, drawn.rgba)
        .filter(|image| !image.is_empty());
    let image = image.ok_or_else(|| input.corrupt("PDF", "the page has no area"))?;
    Ok(DynamicImage::from(image).into_rgb8().into())
}
