//! Reading one page after another.

use hayro::hayro_interpret::{
    Context, InterpreterCache, InterpreterSettings, RenderContent, TransformExt, interpret_page,
};
use hayro::hayro_syntax::{self, Pdf};
use hayro::kurbo::Rect;

use crate::block::Block;
use crate::content::annotations::{self, Annotations};
use crate::content::device::Recorder;
use crate::content::drawing::Drawing;
use crate::content::fonts::{self, Fonts};
use crate::content::visibility::{self, Sorted};
use crate::layout;
use crate::table::continued::PageEnd;

/// In square points. A smaller picture is an icon; pictures of this much may be a scanned sheet.
const PICTURE_AREA: f64 = 2_500.0;
const SHEET_AREA: f64 = 100_000.0;
/// A scan may carry this much real text, as a stamp or a page number.
const STAMP_LETTERS: usize = 100;

pub struct Page {
    pub markdown: String,
    pub origin: TextOrigin,

    /// Where the pictures are, in shares of the page's width and height from its top left.
    pub pictures: Vec<Rect>,
    pub links: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TextOrigin {
    Typeset,
    /// A scan, with the text that some OCR program left in it.
    TextLayer,
    /// Absent, or in a font that does not say which letters it draws. The page needs OCR.
    Missing,
}

/// Keeps the fonts, and a table that may go on, from one page to the next.
pub struct PageReader<'a> {
    pdf: &'a Pdf,
    cache: InterpreterCache<'a>,
    fonts: Fonts<'a>,
    previous: PageEnd,
}

impl<'a> PageReader<'a> {
    pub(crate) fn new(pdf: &'a Pdf) -> Self {
        Self {
            pdf,
            cache: InterpreterCache::new(),
            fonts: Fonts::new(pdf),
            previous: PageEnd::default(),
        }
    }

    /// The page `number`, counted from 1.
    pub fn read(&mut self, number: u32) -> Option<Page> {
        let page = self.pdf.pages().get(number.checked_sub(1)? as usize)?;
        let (width, height) = page.render_dimensions();
        let area = Rect::new(0.0, 0.0, width.into(), height.into());
        let (mut drawing, annotations) = self.record(page, area);
        let text = visibility::sort(&mut drawing, area);
        let origin = origin(&text, &drawing);

        let mut blocks = layout::blocks(text.shown, &drawing.strokes, &drawing.markup);
        self.previous =
            std::mem::take(&mut self.previous).carry_over(&mut blocks, number, area.height());
        let invisible = layout::blocks(text.invisible, &[], &[]);
        if !invisible.is_empty() {
            blocks.push(Block::Note("In the file, but invisible on the page:".into()));
            blocks.extend(invisible);
        }
        let fields = annotations.fields.join("; ");
        let notes = [
            (!fields.is_empty()).then(|| format!("Form fields: {fields}")),
            (text.hidden > 0)
                .then(|| "Some text is cut off or covered on the page, and is left out".into()),
            fonts::missing_symbol_font(page).map(|name| {
                format!(
                    "The file lacks its font {name}, whose signs may be read as letters: m for µ"
                )
            }),
            drawing.is_cut_short.then(|| "The page draws too much to be read whole".into()),
        ];
        blocks.extend(notes.into_iter().flatten().chain(annotations.comments).map(Block::Note));

        let share =
            hayro::kurbo::Affine::scale_non_uniform(area.width().recip(), area.height().recip());
        let pictures =
            drawing.pictures.into_iter().filter(|picture| picture.area() >= PICTURE_AREA);
        Some(Page {
            markdown: blocks.iter().map(Block::markdown).collect::<Vec<_>>().join("\n\n"),
            origin,

            pictures: pictures.map(|picture| share.transform_rect_bbox(picture)).collect(),
            links: annotations.links.into_iter().collect(),
        })
    }

    fn record(
        &mut self,
        page: &hayro_syntax::page::Page<'a>,
        area: Rect,
    ) -> (Drawing, Annotations) {
        let transform = page.initial_transform(true).to_kurbo();
        let mut recorder = Recorder::new(area, &mut self.fonts);
        let draw = |render_content, recorder: &mut Recorder<'_, 'a>| {
            let settings = InterpreterSettings { render_content, ..Default::default() };
            interpret_page(
                page,
                &mut Context::new(transform, area, &self.cache, page.xref(), settings),
                recorder,
            );
        };
        draw(RenderContent::PAGE, &mut recorder);
        let (glyphs, strokes) = (recorder.drawing.glyphs.len(), recorder.drawing.strokes.len());
        draw(RenderContent::ANNOTATIONS, &mut recorder);
        let mut drawing = recorder.drawing;
        drawing.markup = drawing.strokes.split_off(strokes);
        let annotations = annotations::read(page, transform, &mut drawing, glyphs);
        (drawing, annotations)
    }
}

fn origin(text: &Sorted, drawing: &Drawing) -> TextOrigin {
    let letters = || text.shown.iter().filter(|glyph| !glyph.is_space());
    let is_unknown = |letter| matches!(letter, '\u{fffd}' | '\u{e000}'..='\u{f8ff}');
    let (all, unknown) =
        (letters().count(), letters().filter(|glyph| glyph.text.starts_with(is_unknown)).count());
    let is_sheet = drawing.pictures.iter().map(Rect::area).sum::<f64>() >= SHEET_AREA;
    let has_layer = text.in_text_layer * 2 > all && !drawing.pictures.is_empty();
    match () {
        () if all == 0 && drawing.pictures.is_empty() && !text.invisible.is_empty() => {
            TextOrigin::Typeset
        }
        () if unknown * 4 >= all => TextOrigin::Missing,
        () if has_layer => TextOrigin::TextLayer,
        () if is_sheet && all < STAMP_LETTERS => TextOrigin::Missing,
        () => TextOrigin::Typeset,
    }
}
