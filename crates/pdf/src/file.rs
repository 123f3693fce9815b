//! Opening a PDF, and drawing its pages.

use hayro::hayro_syntax::{self, LoadPdfError};
use hayro::vello_cpu::color::palette::css::WHITE;
use hayro::{PixmapSettings, RenderCache, RenderSettings};

use crate::page::PageReader;

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum OpenError {
    #[error("it is encrypted")]
    Encrypted,
    #[error("its pages cannot be found")]
    Invalid,
}

pub struct Pdf(hayro_syntax::Pdf);

/// A drawn page, on white.
pub struct Bitmap {
    pub width: u32,
    pub height: u32,
    pub rgba: Vec<u8>,
}

impl Pdf {
    pub fn open(bytes: Vec<u8>) -> Result<Self, OpenError> {
        match hayro_syntax::Pdf::new(bytes) {
            Ok(pdf) if !pdf.pages().is_empty() => Ok(Self(pdf)),
            Ok(_) | Err(LoadPdfError::Invalid) => Err(OpenError::Invalid),
            Err(LoadPdfError::Decryption(_)) => Err(OpenError::Encrypted),
        }
    }

    pub fn pages(&self) -> u32 {
        self.0.pages().len().try_into().unwrap_or(u32::MAX)
    }

    pub fn reader(&self) -> PageReader<'_> {
        PageReader::new(&self.0)
    }

    /// The page `number`, counted from 1, with its longer side `pixels` long.
    pub fn draw(&self, number: u32, pixels: u32) -> Option<Bitmap> {
        let page = self.0.pages().get(number.checked_sub(1)? as usize)?;
        let (width, height) = page.render_dimensions();
        let scale = pixels as f32 / width.max(height);
        let size = PixmapSettings { x_scale: scale, y_scale: scale, bg_color: WHITE };
        // OCR misreads a coarse scan whose pixels are enlarged as blocks.
        let smooth = RenderSettings { force_image_interpolation: true, ..Default::default() };
        let drawn = hayro::render(page, &RenderCache::new(), &Default::default(), &smooth, &size);
        let rgba = drawn.data_as_u8_slice().to_vec();
        Some(Bitmap { width: drawn.width().into(), height: drawn.height().into(), rgba })
    }
}
