//! The annotations of an OpenDocument sheet.

use roxmltree::{Document, Node};

use super::annotations::Annotations;
use super::raised::Raised;
use crate::office::xml::{all, attribute};

/// A blank row may claim to repeat a million times; one with content seldom repeats at all.
const MAX_REPEATS: u32 = 1_000;

pub(super) fn annotations(content: &Document, name: &str) -> Annotations {
    let mut annotations = Annotations::default();
    let sheet = all(content.root(), "table").find(|sheet| attribute(*sheet, "name") == Some(name));
    let raises = |style: &Node| {
        let position =
            style.children().find_map(|properties| attribute(properties, "text-position"));
        position.is_some_and(|position| {
            position.starts_with(['s', '1', '2', '3', '4', '5']) && !position.starts_with("sub")
        })
    };
    let styles = all(content.root(), "style").filter(raises);
    let raising: Vec<_> = styles.filter_map(|style| attribute(style, "name")).collect();
    let mut top = 0_u32;
    for row in sheet.into_iter().flat_map(|sheet| all(sheet, "table-row")) {
        let repeats = number(row, "number-rows-repeated");
        for index in top..top.saturating_add(repeats.min(MAX_REPEATS)) {
            add_row(row, index, &raising, &mut annotations);
        }
        top = top.saturating_add(repeats);
    }
    annotations
}

/// `raising` names the styles of raised text.
fn add_row(row: Node, index: u32, raising: &[&str], annotations: &mut Annotations) {
    if matches!(attribute(row, "visibility"), Some("collapse" | "filter")) {
        annotations.hidden.push(format!("row {}", u64::from(index) + 1));
    }
    let mut left = 0_u32;
    for cell in row.children().filter(Node::is_element) {
        let repeats = number(cell, "number-columns-repeated");
        let [down, across] = ["number-rows-spanned", "number-columns-spanned"]
            .map(|name| number(cell, name).saturating_sub(1));
        if down > 0 || across > 0 {
            let end = (index.saturating_add(down), left.saturating_add(across));
            annotations.merged.push(((index, left), end));
        }
        annotations
            .comments
            .extend(all(cell, "annotation").map(|note| ((index, left), text(note))));
        if attribute(cell, "value").is_some() {
            let columns = left..left.saturating_add(repeats.min(MAX_REPEATS));
            annotations.shown.extend(columns.map(|column| ((index, column), text(cell))));
        }
        if !raising.is_empty()
            && let Some(raised) = raised(cell, raising)
        {
            let columns = left..left.saturating_add(repeats.min(MAX_REPEATS));
            annotations.raised.extend(columns.map(|column| ((index, column), raised.clone())));
        }
        left = left.saturating_add(repeats);
    }
}

fn raised(cell: Node, raising: &[&str]) -> Option<Raised> {
    let is_raised =
        |span| attribute(span, "style-name").is_some_and(|name| raising.contains(&name));
    let paragraphs = cell.children().filter(|child| child.tag_name().name() == "p");
    let texts = paragraphs.flat_map(|paragraph| paragraph.descendants()).filter(Node::is_text);
    let run = |text: Node<'_, '_>| Some(text.text()?.to_owned());
    let runs = texts.filter_map(|text| Some((text.parent().is_some_and(is_raised), run(text)?)));
    Raised::of(&runs.collect::<Vec<_>>())
}

/// The text of the paragraphs right under `node`.
fn text(node: Node) -> String {
    let paragraphs = node.children().filter(|child| child.tag_name().name() == "p");
    let words = |p: Node| p.descendants().filter(Node::is_text).filter_map(|n| n.text()).collect();
    paragraphs.map(words).collect::<Vec<String>>().join(" ")
}

fn number(node: Node, name: &str) -> u32 {
    attribute(node, name).and_then(|value| value.parse().ok()).unwrap_or(1)
}
