//! Images: size, main colours and, on request, the text in them.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Instant;

use image::metadata::Orientation;
use image::{DynamicImage, RgbaImage};
use sleuth_agent::Problem;

use crate::format::{Format, Match};
use crate::input::InputFile;
use crate::ocr::{self, Ocr};
use crate::pixels::Pages;
use crate::{Document, MediaFile, MediaKind, markdown, picture};

const MAIN_COLOURS: usize = 5;
/// Tesseract misreads the small letters of a screenshot unless they are enlarged.
const ENLARGE_BELOW: u32 = 1_000;

pub(super) const FORMAT: Format = Format {
    name: "image",
    labels: &[],
    is_text: false,
    recognise: |input| {
        Match::sure_if(input.detected_type().is_some_and(|t| t.starts_with("image/")))
    },
    read,
};

fn read(input: &InputFile) -> Result<Document, Problem> {
    let (mut pages, ocr) = (Pages::open(input)?, Ocr::new(input.context));
    let (image, _) = pages.decode(1)?;
    let media_type = input.detected_type().unwrap_or_default();
    let size = format!("{}×{} pixels", image.width(), image.height());
    if pages.count() > 1 {
        let mut document =
            Document::new(format!("Image, {} pages; the first is {size}.\n", pages.count()));
        add_pages(&mut document, input, &mut pages, &ocr);
        return Ok(document);
    }
    let mut out = format!("Image, {size}. {}.\n", colours(&image.to_rgba8()));
    if media_type == "image/gif" || input.head.get(8..12) == Some(b"avis") {
        out += "If it has more frames, only the first was read.\n";
    }
    if input.options.ocr {
        out += &text(&ocr, &image, ocr::SNIPPET).0;
    }
    let media = vec![MediaFile::new(input.name, media_type, MediaKind::Image)];
    Ok(Document { media, ..Document::new(out) })
}

/// A file of several pages is a scan or a fax, so its text is always read.
fn add_pages(document: &mut Document, input: &InputFile, pages: &mut Pages, ocr: &Ocr) {
    for number in 1..=pages.count() {
        let is_late = Instant::now() >= input.context.deadline;
        if is_late || input.preview.is_some() && number > ocr::MAX_PAGES_PREVIEWED {
            let remedy =
                if is_late { "there was no time left" } else { "read the file for the rest" };
            document.markdown +=
                &format!("\n[… stopped before page {number} of {}; {remedy} …]\n", pages.count());
            document.complete = false;
            return;
        }
        document.markdown += &format!("\n## Page {number}\n\n");
        match pages.decode(number) {
            Ok((image, _)) => {
                let (text, turn) = text(ocr, &image, ocr::PAGE);
                let mut upright = picture::flatten(&image);
                upright.apply_orientation(turn);
                document.markdown += &text;
                document
                    .media
                    .extend(picture::save(input, &format!("page-{number}"), &upright).ok());
            }
            Err(problem) => document.markdown += &format!("[Not read: {}]\n", problem.message),
        }
    }
}

/// What to say of the image's text, and the turn that sets it upright.
fn text(ocr: &Ocr, image: &DynamicImage, modes: &[&str]) -> (String, Orientation) {
    match ocr.read(&legible(image), modes) {
        Ok(found) if found.text.is_empty() => ("OCR found no text.\n".to_owned(), found.turn),
        Ok(found) => {
            (format!("Text by {}:\n{}", found.method, markdown::fence("", &found.text)), found.turn)
        }
        Err(problem) => {
            (format!("Its text was not read: {}.\n", problem.message), Orientation::NoTransforms)
        }
    }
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
    format!("{}; {lead} {list}", sleuth_agent::text::count(seen.len(), "colour"))
}

fn commonest(mut counts: Vec<(u32, u64)>) -> Vec<(u32, u64)> {
    counts.sort_unstable_by_key(|(colour, count)| (Reverse(*count), *colour));
    counts.truncate(MAIN_COLOURS);
    counts
}
