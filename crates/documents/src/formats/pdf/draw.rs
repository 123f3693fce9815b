//! Drawing a page.

use hayro::hayro_syntax::{LoadPdfError, Pdf};
use hayro::vello_cpu::color::palette::css::WHITE;
use hayro::{PixmapSettings, RenderCache, RenderSettings};
use image::{DynamicImage, RgbaImage};
use sleuth_agent::Problem;

use crate::input::InputFile;
use crate::markdown::count;
use crate::picture::MAX_SIDE;

pub(super) struct PageRenderer<'a> {
    input: &'a InputFile<'a>,
    pdf: Pdf,
}

impl<'a> PageRenderer<'a> {
    pub(super) fn new(input: &'a InputFile<'a>) -> Result<Self, Problem> {
        let pdf = Pdf::new(input.bytes()?).map_err(|error| match error {
            LoadPdfError::Decryption(_) => input.encrypted(),
            LoadPdfError::Invalid => input.corrupt("PDF", "its pages cannot be found"),
        })?;
        Ok(Self { input, pdf })
    }

    pub(super) fn pages(&self) -> u32 {
        self.pdf.pages().len().try_into().unwrap_or(u32::MAX)
    }

    /// The part of a `drawn` page that lies at `[x, y, width, height]`, in points from its foot.
    pub(super) fn crop(
        &self,
        number: u32,
        drawn: &DynamicImage,
        area: [f32; 4],
    ) -> Option<DynamicImage> {
        let page = self.pdf.pages().get(number.checked_sub(1)? as usize)?;
        let scale = drawn.height() as f32 / page.render_dimensions().1;
        let [x, y, width, height] = area.map(|points| (points * scale) as u32);
        let top = drawn.height().saturating_sub(y.saturating_add(height));
        Some(drawn.crop_imm(x, top, width, height)).filter(|part| !part.as_bytes().is_empty())
    }

    /// The page `number`, counted from 1, at the size for a vision model, which suits OCR too.
    pub(super) fn draw(&self, number: u32) -> Result<DynamicImage, Problem> {
        let (name, pages) = (self.input.name, self.pdf.pages());
        let page = number.checked_sub(1).and_then(|index| pages.get(index as usize));
        let page = page.ok_or_else(|| {
            let hint = format!("it has {}, counted from 1", count(pages.len(), "page"));
            Problem::new(format!("{name} has no page {number}")).hint(hint)
        })?;
        let (width, height) = page.render_dimensions();
        let scale = MAX_SIDE as f32 / width.max(height);
        let size = PixmapSettings { x_scale: scale, y_scale: scale, bg_color: WHITE };
        // OCR misreads a coarse scan whose pixels are enlarged as blocks.
        let smooth = RenderSettings { force_image_interpolation: true, ..Default::default() };
        let cache = RenderCache::new();
        let render = || Ok(hayro::render(page, &cache, &Default::default(), &smooth, &size));
        let drawn = crate::panics::catch(name, render)?;
        let pixels = drawn.data_as_u8_slice().to_vec();
        let image = RgbaImage::from_raw(drawn.width().into(), drawn.height().into(), pixels);
        let image = image.filter(|image| !image.is_empty());
        let image = image.ok_or_else(|| self.input.corrupt("PDF", "the page has no area"))?;
        Ok(DynamicImage::from(image).into_rgb8().into())
    }
}
