//! Images: size, main colours and, on request, the text in them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use image::{DynamicImage, RgbaImage};
use sleuth_agent::Problem;

use crate::format::{Format, Match};
use crate::input::InputFile;
use crate::{Document, MediaFile, MediaKind, markdown, picture, program};

const TYPES: &[&str] =
    &["image/png", "image/jpeg", "image/gif", "image/webp", "image/bmp", "image/tiff"];
const MAIN_COLOURS: usize = 5;
/// Tesseract misreads the small letters of a screenshot unless they are enlarged.
const ENLARGE_BELOW: u32 = 1_000;

pub(super) const FORMAT: Format = Format {
    name: "image",
    labels: &[],
    is_text: false,
    recognise: |input| Match::sure_if(input.detected_type().is_some_and(|t| TYPES.contains(&t))),
    read,
};

fn read(input: &InputFile) -> Result<Document, Problem> {
    let (image, _) = picture::decode(input)?;
    let media_type = input.detected_type().unwrap_or_default();
    let (width, height) = (image.width(), image.height());
    let mut out = format!("Image, {width}×{height} pixels. {}.\n", colours(&image.to_rgba8()));
    if matches!(media_type, "image/gif" | "image/tiff") {
        out += "If it has more frames or pages, only the first was read.\n";
    }
    if input.options.ocr {
        out += &match program::ocr(input.context, &legible(&image), program::SNIPPET) {
            Ok(text) if text.is_empty() => "OCR found no text.\n".to_owned(),
            Ok(text) => format!("Text by OCR, which may misread:\n{}", markdown::fence("", &text)),
            Err(problem) => format!("Its text was not read: {}.\n", problem.message),
        };
    }
    let media = vec![MediaFile::new(input.name, media_type, MediaKind::Image)];
    Ok(Document { media, ..Document::new(out) })
}

fn legible(image: &DynamicImage) -> DynamicImage {
    let flat = DynamicImage::from(picture::flatten(image).into_luma8());
    if flat.width().max(flat.height()) >= ENLARGE_BELOW {
        return flat;
    }
    flat.resize(flat.width() * 2, flat.height() * 2, image::imageops::CatmullRom)
}

/// Exact colours for a drawing. A photograph has too many, so like ones are pooled.
fn colours(image: &RgbaImage) -> String {
    // Zeroed pages cost nothing until they are touched.
    let (mut counts, mut seen, mut clear) = (vec![0_u32; 1 << 24], Vec::new(), 0);
    for [red, green, blue, alpha] in image.as_chunks::<4>().0 {
        let colour = u32::from_be_bytes([0, *red, *green, *blue]);
        match counts.get_mut(colour as usize).filter(|_| *alpha > 0) {
            Some(count) => {
                seen.extend((*count == 0).then_some(colour));
                *count = count.saturating_add(1);
            }
            None => clear += 1,
        }
    }
    let count = |colour: u32| counts.get(colour as usize).map_or(0, |count| u64::from(*count));
    let all = u64::from(image.width()) * u64::from(image.height());
    let mut main = commonest(seen.iter().map(|colour| (*colour, count(*colour))).collect());
    let is_drawing = main.iter().map(|(_, pixels)| pixels).sum::<u64>() * 4 >= all - clear;
    if !is_drawing {
        let mut pools = BTreeMap::new();
        for colour in &seen {
            *pools.entry(colour & 0xe0_e0_e0 | 0x10_10_10).or_insert(0) += count(*colour);
        }
        main = commonest(pools.into_iter().collect());
    }
    let share = |pixels: u64| format!("{:.1}%", pixels as f64 * 100.0 / all as f64);
    let named = main.iter().map(|(colour, pixels)| format!("#{colour:06x} {}", share(*pixels)));
    let clear = (clear > 0).then(|| format!("transparent {}", share(clear)));
    let lead = if is_drawing { "commonest" } else { "roughly" };
    let list = named.chain(clear).collect::<Vec<_>>().join(", ");
    format!("{}; {lead} {list}", markdown::count(seen.len(), "colour"))
}

fn commonest(mut counts: Vec<(u32, u64)>) -> Vec<(u32, u64)> {
    counts.sort_unstable_by_key(|(colour, count)| (Reverse(*count), *colour));
    counts.truncate(MAIN_COLOURS);
    counts
}
