//! From the glyphs and rules of a page to its blocks, in reading order.

use hayro::kurbo::Rect;

use crate::block::{Block, Table};
use crate::content::drawing::Glyph;
use crate::index::quantile;
use crate::rules::Rules;
use crate::table::{aligned, ruled};
use crate::text::lines::Line;
use crate::text::words::{self, Word, WordKind};
use crate::{prose, reading_order, turned};

/// Turned text of this many glyphs is laid out like a page, since it may be a table set sideways.
const SIDEWAYS_GLYPHS: usize = 100;

pub(crate) fn blocks(glyphs: Vec<Glyph>, strokes: &[Rect], markup: &[Rect]) -> Vec<Block> {
    let mut directions = turned::by_direction(glyphs).into_iter();
    let Some(mut level) = directions.next() else { return Vec::new() };
    let rotation = turned::levelling(&level);
    level.iter_mut().for_each(|glyph| glyph.rotate(rotation));
    let rotated = |areas: &[Rect]| {
        Vec::from_iter(areas.iter().map(|area| rotation.transform_rect_bbox(*area)))
    };
    let mut rules = Rules::new(&rotated(strokes));
    rules.mark(&mut level, &rotated(markup));
    let body_size = quantile(level.iter().map(|glyph| glyph.size), 0.5).unwrap_or_default();
    let mut words = words::of_glyphs(level);

    let mut others = Vec::new();
    for glyphs in directions {
        let mut copy = glyphs.clone();
        copy.iter_mut().for_each(|glyph| glyph.rotate(rotation));
        let first = words.last().map_or(0, |word| word.order + 2);
        let phrases = turned::phrases(copy, first);
        others.push((glyphs, phrases.iter().map(|word| word.order).collect::<Vec<_>>()));
        words.extend(phrases);
    }
    // Large turned text is a watermark or a stamp, and belongs to no cell.
    let mut stamps: Vec<_> =
        words.extract_if(.., |word| is_turned(word) && word.size > 1.5 * body_size).collect();
    let mut tables = ruled::extract(&mut words, &rules);
    let mut loose: Vec<_> = words.extract_if(.., |word| is_turned(word)).collect();
    turned::place_headings(&mut loose, &mut words);
    loose.append(&mut stamps);

    let mut blocks = Vec::new();
    let parts = reading_order::parts(words, &rules);
    let mut above = None;
    for lines in &parts {
        above = add_lines(&mut blocks, above, lines, &mut tables, &rules, body_size);
    }
    for (glyphs, orders) in others {
        let phrases: Vec<_> =
            loose.extract_if(.., |word| orders.binary_search(&word.order).is_ok()).collect();
        if phrases.len() == orders.len() && phrases.len() > 3 && glyphs.len() >= SIDEWAYS_GLYPHS {
            blocks.push(Block::Note("At an angle:".into()));
            blocks.extend(self::blocks(glyphs, strokes, markup));
        } else if !phrases.is_empty() {
            let texts: Vec<_> = phrases.into_iter().map(|word| word.text).collect();
            blocks.push(Block::Note(format!("At an angle: {}", texts.join("  "))));
        }
    }
    blocks
}

fn is_turned(word: &Word) -> bool {
    word.kind == WordKind::Turned
}

/// Gives the last line if it is prose, since its sentence may go on in the next column.
fn add_lines<'a>(
    blocks: &mut Vec<Block>,
    mut above: Option<&'a Line>,
    lines: &'a [Line],
    ruled: &mut [Table],
    rules: &Rules,
    body_size: f64,
) -> Option<&'a Line> {
    let mut aligned = aligned::find(lines, rules).into_iter().peekable();
    let mut at = 0;
    while let Some(line) = lines.get(at) {
        let table = match (aligned.next_if(|(range, _)| range.start == at), line.table()) {
            (Some((range, table)), _) => Some((range.end, table)),
            (None, Some(number)) => {
                ruled.get_mut(number).map(|table| (at + 1, std::mem::take(table)))
            }
            (None, None) => None,
        };
        if let Some((end, table)) = table {
            blocks.push(Block::Table(table));
            (at, above) = (end, None);
        } else {
            prose::add(blocks, above, line, body_size);
            (at, above) = (at + 1, Some(line));
        }
    }
    above
}
