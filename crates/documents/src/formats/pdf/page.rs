//! One page as Markdown: its own text where it has any, or else what OCR finds.

use std::time::Instant;

use image::{DynamicImage, RgbaImage};
use sleuth_agent::text::count;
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

pub(super) struct WrittenPage {
    pub number: u32,
    pub markdown: String,
    pub needed_ocr: bool,
    /// Of a scan.
    pub picture: Option<MediaFile>,
}

type Drawn = Result<DynamicImage, Problem>;

/// A page that could not be parsed is `None`.
pub(super) fn needs_ocr(page: Option<&Page>) -> bool {
    page.is_none_or(|page| page.origin == TextOrigin::Missing)
}

impl PageWriter<'_> {
    /// Drawing stays on this thread, whose stack is deep enough for it.
    pub(super) fn write_all(&self, pages: Vec<(u32, Option<Page>)>) -> Vec<WrittenPage> {
        let (input, ocr) = (self.input, &self.ocr);
        std::thread::scope(|scope| {
            let start = |(number, page): (u32, Option<Page>)| {
                let drawn = self.needs_drawing(number, page.as_ref()).then(|| self.draw(number));
                scope.spawn(move || PageText { input, ocr, number }.write(page, drawn))
            };
            let threads: Vec<_> = pages.into_iter().map(start).collect();
            let written = threads.into_iter().map(|thread| thread.join());
            written.map(|it| it.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
        })
    }

    fn needs_drawing(&self, number: u32, page: Option<&Page>) -> bool {
        page.is_none_or(|page| match page.origin {
            TextOrigin::Typeset => {
                self.input.options.ocr && (1..=MAX_PICTURES_READ).contains(&page.pictures.len())
            }
            // Drawing takes far longer than reading, and any page can be asked for.
            TextOrigin::TextLayer => number <= ocr::MAX_PAGES_PREVIEWED,
            TextOrigin::Missing => true,
        })
    }

    fn draw(&self, number: u32) -> Drawn {
        if Instant::now() >= self.input.context.deadline {
            return Err(Problem::new("there was no time left"));
        }
        draw(self.input, self.pdf, number)
    }
}

struct PageText<'a> {
    input: &'a InputFile<'a>,
    ocr: &'a Ocr<'a>,
    number: u32,
}

impl PageText<'_> {
    fn write(&self, page: Option<Page>, drawn: Option<Drawn>) -> WrittenPage {
        let needed_ocr = needs_ocr(page.as_ref());
        let (markdown, picture) = match (page, drawn) {
            (page, Some(drawn)) if needed_ocr => {
                self.scan(&page.map(|page| page.markdown).unwrap_or_default(), drawn)
            }
            (Some(page), drawn) if page.origin == TextOrigin::TextLayer => {
                let note = "[A scan, read from its own text layer, which may misread]";
                let picture = drawn.and_then(|drawn| self.save(&drawn.ok()?));
                (format!("{note}\n\n{}", page.markdown), picture)
            }
            (page, drawn) => {
                let drawn = drawn.and_then(Result::ok);
                (page.map(|page| self.typeset(page, drawn)).unwrap_or_default(), None)
            }
        };
        WrittenPage { number: self.number, markdown, needed_ocr, picture }
    }

    /// `typeset` is the little that the page says in text: a stamp, or fields and comments.
    fn scan(&self, typeset: &str, drawn: Drawn) -> (String, Option<MediaFile>) {
        let is_legible = !typeset.contains(char::REPLACEMENT_CHARACTER);
        let typeset = if is_legible && !typeset.is_empty() {
            format!("{typeset}\n\n")
        } else {
            String::new()
        };
        let mut drawn = match drawn {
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
        (typeset + &markdown, self.save(&drawn))
    }

    fn typeset(&self, page: Page, drawn: Option<DynamicImage>) -> String {
        let mut parts = vec![page.markdown.clone()];
        if !page.pictures.is_empty() {
            let count = count(page.pictures.len(), "picture");
            parts.push(format!("[{count}, seen only in the page's image]"));
            if let Some(drawn) = drawn {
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

    fn save(&self, drawn: &DynamicImage) -> Option<MediaFile> {
        picture::save(self.input, &format!("page-{}", self.number), drawn).ok()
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
