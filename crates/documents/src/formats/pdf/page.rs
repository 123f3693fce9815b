//! One page as Markdown.

use std::collections::BTreeSet;

use image::DynamicImage;
use pdf_inspector::TextItem;
use pdf_inspector::types::ItemType;
use sleuth_agent::{Problem, text};

use super::draw::PageRenderer;
use super::lines::{self, Piece};
use crate::input::InputFile;
use crate::{MediaFile, markdown, picture, program};

/// In square points. A smaller picture is an icon or a rule; a larger one may be a scanned sheet.
const PICTURE_AREA: f32 = 2_500.0;
const SHEET_AREA: f32 = 100_000.0;
/// A scan may carry this much real text, as a stamp or a page number.
const STAMP_CHARS: usize = 100;
const MAX_PICTURES_READ: usize = 6;

pub(super) struct Page<'a> {
    pub input: &'a InputFile<'a>,
    pub renderer: &'a Result<PageRenderer<'a>, Problem>,
    pub number: u32,
    pub items: &'a [TextItem],
}

impl Page<'_> {
    /// The page's Markdown, and its picture if it is a scan.
    pub(super) fn read(&self) -> (String, Option<MediaFile>) {
        if !self.is_scan() {
            return (self.typeset(), None);
        }
        let drawn = match self.draw() {
            Ok(drawn) => drawn,
            Err(problem) => {
                return (format!("[No text, and not drawn: {}]", problem.message), None);
            }
        };
        if drawn.as_bytes().iter().all(|byte| *byte == u8::MAX) {
            return ("[Blank]".to_owned(), None);
        }
        let markdown = match program::ocr(self.input.context, &drawn, program::PAGE) {
            Ok(text) if text.is_empty() => "[A picture in which OCR found no text]".to_owned(),
            Ok(text) => {
                format!("[A scan, read by OCR, which may misread]\n{}", markdown::fence("", &text))
            }
            Err(problem) => format!("[A scan, not read: {}]\n{}", problem.message, self.typeset()),
        };
        (markdown, picture::save(self.input, &format!("page-{}", self.number), &drawn).ok())
    }

    fn texts(&self) -> impl Iterator<Item = &TextItem> {
        let is_text =
            |item: &&TextItem| matches!(item.item_type, ItemType::Text | ItemType::FormField);
        self.items.iter().filter(is_text).filter(|item| !item.text.trim().is_empty())
    }

    fn pictures(&self, area: f32) -> impl Iterator<Item = &TextItem> {
        let is_picture = |item: &&TextItem| matches!(item.item_type, ItemType::Image);
        self.items.iter().filter(is_picture).filter(move |item| item.width * item.height >= area)
    }

    /// Whether its text is absent, or in a font that does not say which letters it draws.
    fn is_scan(&self) -> bool {
        let letters = || self.texts().flat_map(|item| item.text.chars());
        let is_unknown =
            |c: &char| c.is_control() || matches!(c, '\u{fffd}' | '\u{e000}'..='\u{f8ff}');
        let all = letters().count();
        letters().filter(is_unknown).count() * 4 >= all
            || all < STAMP_CHARS && self.pictures(SHEET_AREA).next().is_some()
    }

    fn draw(&self) -> Result<DynamicImage, Problem> {
        if std::time::Instant::now() >= self.input.context.deadline {
            return Err(Problem::new("there was no time left"));
        }
        self.renderer.as_ref().map_err(Problem::clone)?.draw(self.number)
    }

    fn typeset(&self) -> String {
        let is_level = |item: &&TextItem| !(5.0..355.0).contains(&item.rotation.rem_euclid(360.0));
        let (level, turned): (Vec<_>, Vec<_>) = self.texts().partition(is_level);
        let pieces = level.into_iter().map(|item| Piece {
            text: item.text.clone(),
            left: item.x,
            right: item.x + item.width.max(0.1),
            y: item.y,
            size: item.font_size.abs().max(1.0),
        });
        let mut parts = vec![super::blocks::markdown(&lines::in_reading_order(pieces.collect()))];
        let turned: Vec<_> = turned.iter().map(|item| item.text.trim()).collect();
        parts.extend((!turned.is_empty()).then(|| format!("[At an angle: {}]", turned.join(" "))));
        parts.extend(self.describe_pictures());
        let links: BTreeSet<_> = (self.items.iter())
            .filter_map(
                |item| if let ItemType::Link(url) = &item.item_type { Some(&**url) } else { None },
            )
            .collect();
        parts.extend(
            (!links.is_empty()).then(|| format!("Links: {}", Vec::from_iter(links).join(" "))),
        );
        parts.join("\n\n")
    }

    fn describe_pictures(&self) -> Vec<String> {
        let pictures: Vec<_> = self.pictures(PICTURE_AREA).collect();
        if pictures.is_empty() {
            return Vec::new();
        }
        let count = markdown::count(pictures.len(), "picture");
        let mut notes = vec![format!("[{count}, seen only in the page's image]")];
        if self.input.options.ocr
            && pictures.len() <= MAX_PICTURES_READ
            && let (Ok(renderer), Ok(drawn)) = (self.renderer, self.draw())
        {
            let read = |item: &TextItem| {
                let part = renderer.crop(
                    self.number,
                    &drawn,
                    [item.x, item.y, item.width, item.height],
                )?;
                let words = program::ocr(self.input.context, &part, program::SNIPPET)
                    .ok()?
                    .replace('\n', " / ");
                (!words.is_empty())
                    .then(|| format!("[In a picture, by OCR: {}]", text::one_line(&words, 2_000)))
            };
            notes.extend(pictures.into_iter().filter_map(read));
        }
        notes
    }
}
