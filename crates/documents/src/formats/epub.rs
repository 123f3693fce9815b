//! EPUB books, in the order of their spine.

use std::collections::HashMap;

use roxmltree::Node;
use sleuth_agent::{Problem, text};

use crate::format::{Format, Match};
use crate::input::InputFile;
use crate::office::{self, Parts, xml};
use crate::{Document, html};

pub(super) const FORMAT: Format = Format {
    name: "epub",
    labels: &["epub", "application/epub+zip"],
    is_text: false,
    recognise: |input| Match::sure_if(input.has_member(CONTAINER)),
    read,
};

const CONTAINER: &str = "META-INF/container.xml";
const ENCRYPTION: &str = "META-INF/encryption.xml";
const FACTS: [(&str, &str); 6] = [
    ("title", "Title"),
    ("creator", "Author"),
    ("publisher", "Publisher"),
    ("date", "Date"),
    ("identifier", "Identifier"),
    ("description", "Description"),
];

fn read(input: &InputFile) -> Result<Document, Problem> {
    let mut parts = Parts::open(input, "EPUB book")?;
    let index = parts.read(CONTAINER, |_, root, _| paths(root, "rootfile", "full-path"))?;
    let index = index.first().ok_or_else(|| input.corrupt("EPUB book", "it names no content"))?;
    let (facts, chapters) = parts.read(index, |_, root, _| (facts(root), spine(root, index)))?;
    // Many open books encrypt their fonts, and nothing else.
    let locked = parts.read(ENCRYPTION, |_, root, _| paths(root, "CipherReference", "URI"));
    if locked.is_ok_and(|locked| locked.iter().any(|part| chapters.contains(part))) {
        return Err(input.encrypted());
    }
    let chapters =
        chapters.iter().map(|name| chapter(&mut parts, name).unwrap_or_else(office::unread));
    let markdown = office::join([facts].into_iter().chain(chapters));
    Ok(office::present(input, parts.attachments, markdown))
}

fn paths(root: Node, element: &str, attribute: &str) -> Vec<String> {
    let paths = xml::all(root, element).filter_map(|node| node.attribute(attribute));
    paths.map(|path| office::resolve("", path)).collect()
}

fn facts(root: Node) -> String {
    let lines = FACTS.iter().flat_map(|(element, label)| {
        let values = xml::all(root, element).filter_map(|node| node.text());
        values.map(move |value| format!("{label}: {}", text::one_line(value, 500)))
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// The names of the chapters' parts.
fn spine(root: Node, index: &str) -> Vec<String> {
    let items =
        xml::all(root, "item").filter_map(|item| item.attribute("id").zip(item.attribute("href")));
    let mut items: HashMap<_, _> = items.collect();
    let order =
        xml::all(root, "itemref").filter_map(|entry| items.remove(entry.attribute("idref")?));
    order.map(|href| office::resolve(index, href)).collect()
}

fn chapter(parts: &mut Parts, name: &str) -> Result<String, Problem> {
    let mut chapter = html::Chapter::parse(&parts.text(name)?);
    chapter.rename_media(|path| parts.save(&office::resolve(name, path)));
    Ok(chapter.markdown(&mut parts.attachments))
}
