//! Joining glyphs into words, by the gaps between them.

use hayro::kurbo::{Point, Rect};
use unicode_normalization::UnicodeNormalization;

use crate::content::drawing::{Glyph, Visibility};
use crate::index::{Index, quantile};

/// In ems: kerning stays under this gap, and the thinnest space is over it.
pub(crate) const WORD_GAP: f64 = 0.13;
/// In ems: a gap wider than this parts two cells.
pub(crate) const CELL_GAP: f64 = 0.8;
/// This many dots in a row only lead the eye to the next cell.
const LEADER_DOTS: usize = 5;

#[derive(Clone, Default)]
pub(crate) struct Word {
    /// As it is seen, from the left.
    pub text: String,
    pub left: f64,
    pub right: f64,
    /// The baseline and size; for a raised or lowered word, those of the word that it belongs to.
    pub y: f64,
    pub size: f64,
    /// Its place in the order of drawing.
    pub order: usize,
    pub follows_space: bool,
    pub rule_before: Option<f64>,
    pub is_struck: bool,
    pub kind: WordKind,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum WordKind {
    #[default]
    Plain,
    Raised,
    Lowered,
    /// A whole phrase at an angle, as it is read, placed at its foot.
    Turned,
    /// The top edge of the ruled table with this number.
    Table(usize),
}

impl Word {
    pub(crate) fn centre(&self) -> Point {
        Point::new(self.left.midpoint(self.right), self.y - 0.3 * self.size)
    }

    /// In ems.
    pub(crate) fn gap_after(&self, before: &Self) -> f64 {
        (self.left - before.right) / self.size.max(before.size)
    }

    pub(crate) fn is_ruled_off(&self, before: &Self) -> bool {
        self.rule_before.is_some_and(|x| x > before.right - 0.25 * before.size && x > before.left)
    }

    /// Whether it was drawn straight after `before`, close by on the same line.
    pub(crate) fn continues(&self, before: &Self) -> bool {
        self.order == before.order + 1
            && (self.y - before.y).abs() < 0.2 * self.size
            && (-0.5..CELL_GAP).contains(&self.gap_after(before))
            && !self.is_ruled_off(before)
    }
}

/// The words, in the order of drawing.
pub(crate) fn of_glyphs(mut glyphs: Vec<Glyph>) -> Vec<Word> {
    join_accents(&mut glyphs);
    drop_leaders(&mut glyphs);
    let mut words = Vec::new();
    let is_close = |a: &Glyph, b: &Glyph| {
        (a.origin.y - b.origin.y).abs() < 0.1 * a.size
            && b.origin.x > a.origin.x - 0.5 * a.size
            && gap(a, b) < CELL_GAP
    };
    let (mut follows_space, mut spacing) = (false, 0.0);
    let tokens =
        glyphs.chunk_by(is_close).flat_map(|stretch| stretch.split_inclusive(Glyph::is_space));
    for token in tokens {
        let letters = token.split(Glyph::is_space).next().unwrap_or_default();
        let mut last = None;
        spacing = letter_spacing(letters, spacing);
        for glyph in letters {
            let right = glyph.origin.x + glyph.width + spacing.max(0.0) * glyph.size;
            let is_joined = last.is_some_and(|last| is_same_word(last, glyph, spacing));
            match words.last_mut().filter(|_| is_joined) {
                Some(Word { text, right: end, .. }) => {
                    *text += &glyph.text;
                    *end = end.max(right);
                }
                None => words.push(Word {
                    text: glyph.text.clone(),
                    left: glyph.origin.x,
                    right,
                    y: glyph.origin.y,
                    size: glyph.size,
                    order: words.len(),
                    follows_space,
                    rule_before: glyph.rule_before,
                    is_struck: glyph.is_struck,
                    kind: WordKind::Plain,
                }),
            }
            // A combining mark has no width, and does not move the end of its word.
            last = Some(
                last.filter(|_| is_joined && glyph.width == 0.0 && is_mark(glyph)).unwrap_or(glyph),
            );
            follows_space = false;
        }
        follows_space = letters.len() < token.len();
        // Tesseract's text layer fits a word and the space after it into the width of the word.
        if let ([.., letter, space], Some(word)) = (token, words.last_mut())
            && follows_space
            && space.visibility == Visibility::Transparent
            && space.run == letter.run
        {
            word.right += (space.width - 0.2 * space.size).clamp(0.0, space.size);
        }
    }
    attach_scripts(&mut words);
    words
}

/// In ems.
fn gap(before: &Glyph, glyph: &Glyph) -> f64 {
    (glyph.origin.x - before.origin.x - before.width) / before.size.max(glyph.size)
}

fn is_mark(glyph: &Glyph) -> bool {
    glyph.text.starts_with(unicode_normalization::char::is_combining_mark)
}

fn is_same_word(last: &Glyph, glyph: &Glyph, spacing: f64) -> bool {
    let gap = gap(last, glyph);
    // A rule through the middle of a word is one that the text has overflowed.
    let is_ruled_off = glyph.rule_before.is_some_and(|x| x > last.centre().x)
        && (last.run != glyph.run || gap > 0.05);
    gap - spacing < WORD_GAP
        && (gap > -0.5 || is_mark(glyph))
        && (last.size - glyph.size).abs() < 0.1 * last.size
        && last.is_struck == glyph.is_struck
        && !is_ruled_off
}

/// The gap in ems that stands between all the letters of spaced-out text. `before` is that of the
/// text before.
fn letter_spacing(glyphs: &[Glyph], before: f64) -> f64 {
    let gaps: Vec<_> = glyphs.iter().zip(glyphs.iter().skip(1)).map(|(a, b)| gap(a, b)).collect();
    let (count, Some(spacing)) = (gaps.len(), quantile(gaps, 0.3)) else { return 0.0 };
    let letters = glyphs.iter().filter(|glyph| glyph.text.starts_with(char::is_alphabetic)).count();
    // Single digits that are a space or more apart are separate numbers.
    let most = if letters * 3 > glyphs.len() * 2 { 0.6 } else { 0.22 };
    let is_even = count >= 3 && spacing < most || (spacing - before).abs() < 0.03;
    if is_even && spacing.abs() > 0.03 { spacing.max(-0.08) } else { 0.0 }
}

/// TeX draws an accent as a glyph of its own, over its letter.
fn join_accents(glyphs: &mut Vec<Glyph>) {
    let mark = |glyph: &Glyph| match glyph.text.as_str() {
        "`" => Some('\u{300}'),
        "ˆ" => Some('\u{302}'),
        "ˇ" => Some('\u{30c}'),
        accent if accent.len() == 2 => accent
            .strip_prefix(['´', '¨', '¯', '¸', '˘', '˙', '˚', '˛', '˜', '˝'])
            .and(accent.nfkd().last()),
        _ => None,
    };
    glyphs.retain(|glyph| !glyph.text.is_empty());
    glyphs.dedup_by(|next, kept| {
        let (accent, letter) = match (mark(kept), mark(next)) {
            (Some(accent), None) => (accent, &*next),
            (None, Some(accent)) => (accent, &*kept),
            _ => return false,
        };
        let offset = next.centre() - kept.centre();
        let is_over = offset.x.abs() < 0.4 * letter.width && offset.y.abs() < 0.5 * letter.size;
        if is_over && letter.text.starts_with(char::is_alphabetic) {
            let text = letter.text.replace('ı', "i").chars().chain([accent]).nfc().collect();
            *kept = Glyph { text, ..letter.clone() };
            return true;
        }
        false
    });
}

fn drop_leaders(glyphs: &mut Vec<Glyph>) {
    let is_dot = |glyph: &Glyph| matches!(glyph.text.as_str(), "." | "·" | "…");
    let is_leader = |glyph: &Glyph| is_dot(glyph) || glyph.is_space();
    let in_a_row = |a: &Glyph, b: &Glyph| {
        is_leader(a) && is_leader(b) && (-0.2..CELL_GAP).contains(&gap(a, b))
    };
    for row in glyphs.chunk_by_mut(in_a_row) {
        if row.len() >= LEADER_DOTS
            && row.iter().filter(|glyph| is_dot(glyph)).count() >= LEADER_DOTS
        {
            row.iter_mut().for_each(|glyph| glyph.text.clear());
        }
    }
    glyphs.retain(|glyph| !glyph.text.is_empty());
}

/// Moves superscripts and subscripts to the baseline of the word on their left.
fn attach_scripts(words: &mut [Word]) {
    let ends = Index::new(words.iter().map(|word| Point::new(word.right, word.y)));
    let mut from_the_left: Vec<_> = words.iter().map(|word| word.left).zip(0..).collect();
    from_the_left.sort_by(|a, b| a.0.total_cmp(&b.0));
    for (left, at) in from_the_left {
        let Some(&Word { y, size, .. }) = words.get(at) else { continue };
        let near = Rect::new(left - 0.6 * size, y - size, left + 0.3 * size, y + 1.2 * size);
        let hosts = ends
            .within(near)
            .take(16)
            .filter(|host| *host != at)
            .filter_map(|host| words.get(host));
        let hosts = hosts.filter(|host| {
            host.left < left && words.get(at).is_some_and(|word| !word.is_ruled_off(host))
        });
        let Some(host) = hosts.min_by(|a, b| (a.y - y).abs().total_cmp(&(b.y - y).abs())) else {
            continue;
        };
        let (rise, scale) = ((host.y - y) / host.size, size / host.size);
        let touches = left - host.right < WORD_GAP * size;
        let kind = match rise {
            0.15..0.7 if (0.4..0.92).contains(&scale) => WordKind::Raised,
            0.25..0.6 if (0.92..1.05).contains(&scale) && touches => WordKind::Raised,
            -0.55..-0.06 if (0.4..0.92).contains(&scale) && touches => WordKind::Lowered,
            _ => continue,
        };
        let (y, size) = (host.y, host.size);
        if let Some(word) = words.get_mut(at) {
            (word.y, word.size, word.kind) = (y, size, kind);
        }
    }
}
