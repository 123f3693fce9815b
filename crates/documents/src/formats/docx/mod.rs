//! Word documents: headers, the body in reading order, footers, then notes and comments.

mod body;
mod controls;
mod fields;
mod paragraph;
mod run_format;
mod state;
mod styles;

use roxmltree::Node;
use sleuth_agent::{Problem, text};

use self::state::{Body, DocumentState};
use crate::Document;
use crate::format::{Format, Match};
use crate::html::flow::labelled;
use crate::input::InputFile;
use crate::office::{self, Parts, Relations, xml};

pub(super) const FORMAT: Format = Format {
    name: "docx",
    labels: &["docx", "docm", "dotx"],
    is_text: false,
    recognise: |input| {
        Match::sure_if([MAIN, "word/styles.xml"].iter().any(|m| input.has_member(m)))
    },
    read,
};

const MAIN: &str = "word/document.xml";
const MAX_ANCHOR_CHARS: usize = 200;

fn read(input: &InputFile) -> Result<Document, Problem> {
    let mut parts = Parts::open(input, "Word document")?;
    let main = parts.main(MAIN)?;
    let markdown = parts.read(&main, document)?;
    Ok(office::present(input, parts.attachments, markdown))
}

fn document(parts: &mut Parts, root: Node, relations: &Relations) -> String {
    let mut state = DocumentState::default();
    let mut blocks = Vec::new();
    for part in relations.targets("styles").chain(relations.targets("numbering")) {
        blocks.extend(
            parts.read(part, |_, root, _| state.styles.learn(root)).err().map(office::unread),
        );
    }
    for part in relations.targets("customXml") {
        // Without it, a control is read by the text that it holds.
        let _ = parts.read(part, |_, root, _| state.data.learn(root));
    }
    let body = Body { parts, relations, state: &mut state }.blocks(root);
    blocks.extend(margins("header", root, parts, relations, &mut state));
    blocks.push(body);
    blocks.extend(margins("footer", root, parts, relations, &mut state));
    for part in
        ["footnotes", "endnotes", "comments"].iter().flat_map(|kind| relations.targets(kind))
    {
        blocks.push(parts.convert(part, |parts, root, relations| {
            notes(&mut Body { parts, relations, state: &mut state }, root)
        }));
    }
    office::join(blocks)
}

/// Each different header or footer, once.
fn margins(
    kind: &str,
    root: Node,
    parts: &mut Parts,
    relations: &Relations,
    state: &mut DocumentState,
) -> Vec<String> {
    let reference = format!("{kind}Reference");
    let mut found = Vec::new();
    for relation in xml::all(root, &reference).filter_map(|node| relations.named(node, "id")) {
        let text = parts.convert(&relation.target, |parts, root, relations| {
            Body { parts, relations, state }.blocks(root)
        });
        let marked = labelled(kind, &text);
        if !text.is_empty() && !found.contains(&marked) {
            found.push(marked);
        }
    }
    found
}

/// Footnotes, endnotes or comments, each under the mark that the body has for it.
fn notes(body: &mut Body, root: Node) -> String {
    let mut lines = Vec::new();
    for note in xml::children(root) {
        let (kind, id) = (xml::name(note), xml::attribute(note, "id").unwrap_or_default());
        let mut text = body.blocks(note).replace("\n\n", "\n");
        if kind == "comment" {
            let author = xml::attribute(note, "author").unwrap_or("someone");
            let day =
                xml::attribute(note, "date").map(|date| format!(", {}", text::head(date, 10)));
            let anchor =
                body.state.anchors.get(id).map(|text| text::one_line(text, MAX_ANCHOR_CHARS));
            let anchor =
                anchor.filter(|text| !text.is_empty()).map(|text| format!(", on \"{text}\""));
            text = format!(
                "{author}{}{}: {text}",
                day.unwrap_or_default(),
                anchor.unwrap_or_default()
            );
        }
        if !text.is_empty() {
            let (number, mark) = body.state.mark(kind, id);
            lines.push((number, format!("{mark}: {text}")));
        }
    }
    lines.sort();
    lines.into_iter().map(|(_, line)| line).collect::<Vec<_>>().join("\n")
}
