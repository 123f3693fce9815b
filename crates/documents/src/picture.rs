//! Fitting images for a vision model.

use std::io::Cursor;

use image::{DynamicImage, ImageFormat, Rgb, RgbImage};
use sleuth_agent::Problem;

use crate::input::InputFile;
use crate::pixels::Pages;
use crate::{MediaFile, MediaKind};

/// Within what the hosted models accept, and about what they scale a picture down to.
pub(crate) const MAX_SIDE: u32 = 2_000;
pub(crate) const MAX_BYTES: u64 = 3_500_000;
/// A PNG larger than this is a photograph or a scan, which JPEG suits.
const MAX_PNG_BYTES: usize = 1_000_000;

/// The image, or that page of a TIFF file, as a PNG or JPEG file that a model accepts.
pub(crate) fn fit(input: &InputFile, page: Option<u32>) -> Result<MediaFile, Problem> {
    let mut pages = Pages::open(input)?;
    if let Some(number) = page.filter(|_| pages.count() > 1) {
        return save(input, &format!("page-{number}"), &flatten(&pages.decode(number)?.0));
    }
    let (image, was_turned) = pages.decode(1)?;
    let is_small = image.width().max(image.height()) <= MAX_SIDE && input.size <= MAX_BYTES;
    let is_opaque =
        !image.has_alpha() || image.to_rgba8().pixels().all(|p| matches!(p.0, [.., 255]));
    match input.detected_type() {
        Some(known @ ("image/png" | "image/jpeg")) if is_small && is_opaque && !was_turned => {
            Ok(MediaFile::new(input.name, known, MediaKind::Image))
        }
        _ => save(input, "picture", &flatten(&image)),
    }
}

/// The image on white, or on black if all that it draws is light.
pub(crate) fn flatten(image: &DynamicImage) -> DynamicImage {
    if !image.has_alpha() {
        return image.to_rgb8().into();
    }
    let rgba = image.to_rgba8();
    let is_light = rgba
        .pixels()
        .all(|pixel| matches!(pixel.0, [_, _, _, 0] | [200..=255, 200..=255, 200..=255, _]));
    let ground = if is_light { 0 } else { 255 };
    let flat = RgbImage::from_fn(rgba.width(), rgba.height(), |x, y| {
        let [red, green, blue, alpha] = rgba.get_pixel(x, y).0.map(u16::from);
        Rgb([red, green, blue].map(|part| ((part * alpha + ground * (255 - alpha)) / 255) as u8))
    });
    flat.into()
}

/// Saves an opaque image as a part of the file, scaled down if need be.
pub(crate) fn save(
    input: &InputFile,
    stem: &str,
    image: &DynamicImage,
) -> Result<MediaFile, Problem> {
    let is_large = image.width().max(image.height()) > MAX_SIDE;
    let scaled = is_large.then(|| image.resize(MAX_SIDE, MAX_SIDE, image::imageops::Triangle));
    let encode = |format| {
        let mut bytes = Cursor::new(Vec::new());
        (scaled.as_ref().unwrap_or(image).write_to(&mut bytes, format))
            .map(|()| bytes.into_inner())
            .map_err(|error| Problem::caused(format!("cannot draw {}", input.name), &error))
    };
    let (bytes, extension, media_type) = match encode(ImageFormat::Png)? {
        png if png.len() <= MAX_PNG_BYTES => (png, "png", "image/png"),
        _ => (encode(ImageFormat::Jpeg)?, "jpg", "image/jpeg"),
    };
    let file = input.save_part(&format!("{stem}.{extension}"), &bytes)?;
    Ok(MediaFile::new(&file, media_type, MediaKind::Image))
}
