//! Text at an angle to the rest of its page.

use std::collections::BTreeMap;

use hayro::kurbo::{Affine, Point, Rect};

use crate::content::drawing::Glyph;
use crate::index::{Index, quantile};
use crate::text::kinds;
use crate::text::lines;
use crate::text::words::{Word, WordKind};

/// Directions within about this many degrees count as one.
const DEGREES: f64 = 10.0;
/// In ems between the baselines of one wrapped heading.
const LINE_SPACING: f64 = 1.35;

/// The glyphs by their direction, the commonest first.
pub(crate) fn by_direction(glyphs: Vec<Glyph>) -> Vec<Vec<Glyph>> {
    let mut groups: BTreeMap<i32, Vec<Glyph>> = BTreeMap::new();
    for glyph in glyphs {
        let step = (glyph.direction.atan2().to_degrees() / DEGREES).round() as i32;
        groups.entry(step.rem_euclid((360.0 / DEGREES) as i32)).or_default().push(glyph);
    }
    let mut groups: Vec<_> = groups.into_iter().collect();
    // Level text leads unless it is far less, since a table's headings may outweigh its cells.
    groups.sort_by_key(|(step, glyphs)| {
        std::cmp::Reverse(glyphs.len() * if *step == 0 { 8 } else { 1 })
    });
    groups.into_iter().map(|(_, glyphs)| glyphs).collect()
}

/// The rotation that makes glyphs of one direction level.
pub(crate) fn levelling(glyphs: &[Glyph]) -> Affine {
    let Some(first) = glyphs.first().map(|glyph| glyph.direction) else { return Affine::IDENTITY };
    let offset =
        quantile(glyphs.iter().map(|glyph| first.cross(glyph.direction)), 0.5).unwrap_or(0.0);
    Affine::rotate(-first.atan2() - offset.asin())
}

/// Each phrase of these glyphs as one word, at its lower end. They are numbered from `order`.
pub(crate) fn phrases(mut glyphs: Vec<Glyph>, order: usize) -> Vec<Word> {
    let rotation = levelling(&glyphs);
    glyphs.iter_mut().for_each(|glyph| glyph.rotate(rotation));
    let mut words: Vec<Word> = Vec::new();
    for line in lines::of_glyphs(glyphs) {
        for phrase in line.phrases {
            let (y, size) = (line.y - 0.3 * phrase.size, phrase.size);
            let [start, end] = [phrase.left + size / 2.0, phrase.right - size / 2.0]
                .map(|x| rotation.inverse() * Point::new(x, y));
            let foot = if start.y > end.y { start } else { end };
            words.push(Word {
                text: phrase.text,
                left: foot.x - size / 2.0,
                right: foot.x + size / 2.0,
                y: foot.y + 0.3 * size,
                size,
                order: order + 2 * words.len(),
                rule_before: Some(foot.x),
                kind: WordKind::Turned,
                ..Word::default()
            });
        }
    }
    words
}

/// Moves the turned words that head columns of `words` onto one line among them.
pub(crate) fn place_headings(turned: &mut Vec<Word>, words: &mut Vec<Word>) {
    if turned.len() < 2 {
        return;
    }
    let index = Index::new(words.iter().map(Word::centre));
    let heads_a_column = |word: &Word| {
        let below = Rect::new(
            word.left - 2.0 * word.size,
            word.y,
            word.right + 2.0 * word.size,
            word.y + 6.0 * word.size,
        );
        index.within(below).next().is_some()
    };
    let mut rest = std::mem::take(turned);
    rest.sort_by(|a, b| a.y.total_cmp(&b.y));
    for row in rest.chunk_by(|a, b| b.y - a.y < 3.0 * a.size) {
        let y = row.last().map_or(0.0, |lowest| lowest.y);
        let mut headings: Vec<_> = row.iter().map(|word| Word { y, ..word.clone() }).collect();
        headings.sort_by_key(|word| word.order);
        headings.dedup_by(|next, kept| {
            let is_wrapped = (next.centre().x - kept.centre().x).abs()
                < LINE_SPACING * kept.size + (kept.right - kept.left - kept.size) / 2.0;
            if is_wrapped {
                kinds::append_line(&mut kept.text, &next.text);
                (kept.left, kept.right) = (kept.left.min(next.left), kept.right.max(next.right));
            }
            is_wrapped
        });
        if headings.len() > 1
            && headings.iter().filter(|word| heads_a_column(word)).count() * 3 >= headings.len() * 2
        {
            words.extend(headings);
        } else {
            turned.extend_from_slice(row);
        }
    }
    turned.sort_by_key(|word| word.order);
}
