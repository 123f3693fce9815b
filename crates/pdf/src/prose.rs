//! Lines that are in no table, as headings and paragraphs.

use crate::block::Block;
use crate::text::kinds;
use crate::text::lines::Line;

/// In ems between baselines. A sentence that runs on may be double-spaced.
const PARAGRAPH_GAP: f64 = 1.6;
const DOUBLE_SPACING: f64 = 2.5;
const HEADING_SCALE: f64 = 1.15;

/// Adds `line`, which follows the line `above` if that was prose too.
pub(crate) fn add(blocks: &mut Vec<Block>, above: Option<&Line>, line: &Line, body_size: f64) {
    let text = line.text();
    let is_large = line
        .phrases
        .iter()
        .flat_map(|phrase| &phrase.words)
        .all(|word| word.size > HEADING_SCALE * body_size);
    if is_large && text.len() < 100 {
        return blocks.push(Block::Heading(text));
    }
    if let (Some(above), Some(Block::Paragraph(paragraph, y))) = (above, blocks.last_mut()) {
        let step = line.step_from(above);
        if step < DOUBLE_SPACING && runs_on(above, &text) {
            *y = line.y;
            return kinds::append_line(paragraph, &text);
        }
        if (-0.5..PARAGRAPH_GAP).contains(&step) {
            *y = line.y;
            return paragraph.extend(["\n", &text]);
        }
    }
    blocks.push(Block::Paragraph(text, line.y));
}

fn runs_on(above: &Line, text: &str) -> bool {
    let before = above.text();
    let is_long = before.len() > 28 || before.ends_with('-') && before.len() > 15;
    let is_item = text.split(' ').next().is_some_and(kinds::is_list_marker);
    is_long
        && text.starts_with(char::is_lowercase)
        && !is_item
        && !before.ends_with(char::is_numeric)
}
