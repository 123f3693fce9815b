//! What the readers of blocks and of paragraphs share.

use std::collections::HashMap;

use roxmltree::Node;

use super::controls::BoundData;
use super::styles::Styles;
use crate::office::{Parts, Relations, xml};

/// What carries over from one paragraph, and one part, to the next.
#[derive(Default)]
pub(super) struct DocumentState {
    pub styles: Styles,
    pub data: BoundData,
    /// The text that each comment is about.
    pub anchors: HashMap<String, String>,
    pub open_comments: Vec<String>,
    /// For each kind of note, the number that each id has been given.
    numbers: HashMap<String, HashMap<String, usize>>,
}

impl DocumentState {
    /// A note's number and its mark. Notes of a kind are numbered as they are met.
    pub(super) fn mark(&mut self, kind: &str, id: &str) -> (usize, String) {
        let numbers = self.numbers.entry(kind.to_owned()).or_default();
        let next = numbers.len() + 1;
        let number = *numbers.entry(id.to_owned()).or_insert(next);
        (number, format!("[^{}{number}]", kind.trim_start_matches("footnote")))
    }
}

pub(super) struct Body<'a, 'p> {
    pub parts: &'a mut Parts<'p>,
    pub relations: &'a Relations,
    pub state: &'a mut DocumentState,
}

impl Body<'_, '_> {
    pub(super) fn note_comment_range(&mut self, node: Node) {
        let id = || xml::attribute(node, "id").unwrap_or_default();
        match xml::name(node) {
            "commentRangeStart" => self.state.open_comments.push(id().to_owned()),
            "commentRangeEnd" => self.state.open_comments.retain(|open| open != id()),
            _ => {}
        }
    }
}
