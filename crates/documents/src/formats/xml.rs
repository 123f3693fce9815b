//! XML, SVG included. No outside entity is ever fetched.

use roxmltree::{Node, ParsingOptions};
use sleuth_agent::Problem;

use crate::Document;
use crate::format::{Format, Match};
use crate::input::InputFile;
use crate::outline::{self, Outline};

pub(super) const FORMAT: Format = Format {
    name: "xml",
    labels: &["xml", "svg", "rss", "atom", "kml", "gpx", "application/xml", "text/xml"],
    is_text: true,
    recognise: |input| {
        let start = input.head_text.trim_start();
        Match::sure_if(start.starts_with("<?xml") && !start.contains("<html"))
    },
    read,
};

fn read(input: &InputFile) -> Result<Document, Problem> {
    let text = input.text()?;
    Ok(outline::present(input, ("xml", &text), "", || {
        let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
        let tree = roxmltree::Document::parse_with_options(text.trim_start(), options)
            .map_err(|error| error.to_string())?;
        let mut outline = Outline::default();
        add("", tree.root_element(), &mut outline);
        Ok(outline)
    }))
}

fn add(parent: &str, element: Node, outline: &mut Outline) {
    let path = format!("{parent}/{}", element.tag_name().name());
    outline.add(&path, ("element", 1), || element.text().unwrap_or_default().to_owned());
    for attribute in element.attributes() {
        let path = format!("{path}/@{}", attribute.name());
        outline.add(&path, ("attribute", 1), || attribute.value().to_owned());
    }
    element.children().filter(Node::is_element).for_each(|child| add(&path, child, outline));
}
