//! Which glyphs a person sees on the page.

use hayro::kurbo::Rect;

use super::drawing::{Drawing, Glyph, Visibility};
use crate::index::Index;
use crate::text::words::WORD_GAP;

/// Glyphs compared with each one. More on one spot than this is not text.
const MAX_NEIGHBOURS: usize = 32;

#[derive(Default)]
pub(crate) struct Sorted {
    /// What the page shows, each glyph once. An ellipsis stands where a text is partly hidden.
    pub shown: Vec<Glyph>,
    /// White or transparent, with nothing behind it.
    pub invisible: Vec<Glyph>,
    /// How many letters are clipped away or covered.
    pub hidden: usize,
    /// How many of the shown letters only say what a picture shows.
    pub in_text_layer: usize,
}

pub(crate) fn sort(drawing: &mut Drawing, page: Rect) -> Sorted {
    let index = Index::new(drawing.glyphs.iter().map(Glyph::centre));
    apply_covers(drawing, &index, page);
    let mut glyphs = std::mem::take(&mut drawing.glyphs);
    for glyph in &mut glyphs {
        if glyph.visibility == Visibility::White && drawing.backdrop.is_painted(glyph.centre()) {
            glyph.visibility = Visibility::Visible;
        }
    }
    let repeats: Vec<_> = (0..glyphs.len()).map(|at| is_needless(at, &glyphs, &index)).collect();
    let glyphs =
        glyphs.into_iter().zip(repeats).filter(|(glyph, repeat)| !repeat && !glyph.text.is_empty());
    let mut glyphs = glyphs.map(|(glyph, _)| glyph).peekable();
    let (mut sorted, mut is_in_word) = (Sorted::default(), false);
    while let Some(glyph) = glyphs.next() {
        let is_shown_letter = glyph.visibility == Visibility::Visible && !glyph.is_space();
        match glyph.visibility {
            Visibility::Visible => sorted.shown.push(glyph),
            Visibility::Transparent if drawing.backdrop.is_painted(glyph.centre()) => {
                sorted.in_text_layer += 1;
                sorted.shown.push(glyph);
            }
            Visibility::Transparent | Visibility::White => sorted.invisible.push(glyph),
            Visibility::Hidden if glyph.is_space() => {}
            // A word cut in two is marked, since its rest would pass for a whole one.
            Visibility::Hidden => {
                sorted.hidden += 1;
                let touches = |before: &Glyph, after: &Glyph| {
                    (before.origin + before.direction * before.width).distance(after.origin)
                        < WORD_GAP * glyph.size
                };
                if let Some(last) =
                    sorted.shown.last_mut().filter(|last| is_in_word && touches(last, &glyph))
                {
                    last.text.push('…');
                } else if let Some(next) = glyphs.peek_mut().filter(|next| {
                    next.visibility == Visibility::Visible
                        && !next.is_space()
                        && next.run == glyph.run
                        && touches(&glyph, next)
                }) {
                    next.text.insert(0, '…');
                }
            }
        }
        is_in_word = is_shown_letter;
    }
    sorted
}

fn apply_covers(drawing: &mut Drawing, index: &Index, page: Rect) {
    for cover in &drawing.covers {
        // Some scanners put their text layer under the picture of the page.
        let is_scan = cover.is_picture && cover.area.area() > page.area() / 2.0;
        for at in index.within(cover.area).filter(|at| *at < cover.glyphs_before) {
            let Some(glyph) = drawing.glyphs.get_mut(at) else { continue };
            let (centre, reach) = (glyph.centre(), 0.2 * glyph.size);
            if cover.area.y0 > centre.y - reach || cover.area.y1 < centre.y + reach {
                continue;
            }
            glyph.visibility = match glyph.visibility {
                Visibility::Transparent if cover.is_picture => Visibility::Transparent,
                Visibility::Visible | Visibility::White if is_scan => Visibility::Transparent,
                _ => Visibility::Hidden,
            };
        }
    }
}

/// Whether the glyph is a copy of another, as for false bold or a shadow, or a blank written on.
fn is_needless(at: usize, glyphs: &[Glyph], index: &Index) -> bool {
    let Some(glyph) = glyphs.get(at) else { return false };
    let near = |reach: f64| {
        let area = Rect::from_center_size(glyph.centre(), (2.0 * reach, 2.0 * reach));
        index
            .within(area)
            .take(MAX_NEIGHBOURS)
            .filter_map(|other| Some((other, glyphs.get(other)?)))
    };
    let is_visible = |glyph: &Glyph| glyph.visibility == Visibility::Visible;
    let is_copy_of = |(position, other): (usize, &Glyph)| {
        let is_preferred = if is_visible(other) == is_visible(glyph) {
            position < at && other.visibility != Visibility::Hidden
        } else {
            is_visible(other)
        };
        let offset = other.origin - glyph.origin;
        // A narrow letter's twin in a word is as near, but on the same baseline.
        let is_shadow = offset.cross(glyph.direction).abs() > 0.03 * glyph.size;
        is_preferred
            && other.text == glyph.text
            && (other.size - glyph.size).abs() < 0.15 * glyph.size
            && (offset.dot(glyph.direction).abs() <= 0.6 * glyph.width || is_shadow)
            && (other.run != glyph.run || glyph.width > 0.0)
    };
    let is_written_by = |(_, other): (usize, &Glyph)| {
        let offset = (other.centre() - glyph.centre()).dot(glyph.direction).abs();
        is_visible(other)
            && other.run != glyph.run
            && other.text != "_"
            && offset < 0.4 * (other.width + glyph.width)
    };
    near(0.2 * glyph.size).any(is_copy_of)
        || glyph.text == "_" && near(0.7 * glyph.size).any(is_written_by)
}
