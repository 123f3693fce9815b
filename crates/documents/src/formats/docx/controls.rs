//! Content controls, whose value is not always the text that they hold.

use std::collections::HashMap;

use roxmltree::Node;

use super::fields::check_box;
use crate::html::flow::labelled;
use crate::office::xml;

/// The document's own XML data, which Word puts into the controls that are bound to it.
#[derive(Default)]
pub(super) struct BoundData {
    /// By paths such as `/order[1]/size[1]`. `None` where two parts disagree.
    values: HashMap<String, Option<String>>,
}

impl BoundData {
    pub(super) fn learn(&mut self, root: Node) {
        self.add(root, &format!("/{}[1]", xml::name(root)));
    }

    fn add(&mut self, node: Node, path: &str) {
        let mut counts = HashMap::new();
        for child in node.children().filter(Node::is_element) {
            let place = counts.entry(xml::name(child)).and_modify(|place| *place += 1).or_insert(1);
            self.add(child, &format!("{path}/{}[{place}]", xml::name(child)));
        }
        if let Some(text) = node.text().map(str::trim).filter(|text| !text.is_empty()) {
            let known = self.values.entry(path.to_owned()).or_insert_with(|| Some(text.to_owned()));
            known.take_if(|known| known != text);
        }
    }

    fn get(&self, xpath: &str) -> Option<&str> {
        let step = |step: &str| {
            let name = step.rsplit(':').next().unwrap_or(step);
            format!("/{name}{}", if name.ends_with(']') { "" } else { "[1]" })
        };
        self.values.get(&xpath.split('/').skip(1).map(step).collect::<String>())?.as_deref()
    }
}

/// What the control shows, or `None` if that is its content as it stands.
pub(super) fn value(control: Node, data: &BoundData) -> Option<String> {
    let settings = xml::at(control, "sdtPr")?;
    let xpath = xml::at(settings, "dataBinding").and_then(|node| xml::attribute(node, "xpath"));
    let bound = xpath.and_then(|xpath| data.get(xpath));
    if let Some(node) = xml::at(settings, "checkbox") {
        let is_checked = bound.map(|value| !xml::is_false(value));
        return Some(check_box(is_checked.unwrap_or_else(|| xml::is_on(node, "checked"))));
    }
    let texts = || xml::all(control, "t").filter_map(|node| node.text());
    let has_text = texts().any(|text| !text.trim().is_empty());
    let is_placeholder = has_text && xml::is_on(settings, "showingPlcHdr");
    let is_unset = is_placeholder || !has_text;

    let list = xml::at(settings, "dropDownList").or_else(|| xml::at(settings, "comboBox"));
    let stored = if let Some(list) = list {
        let last = xml::attribute(list, "lastValue").filter(|last| !has_text && !last.is_empty());
        bound.or(last).map(|value| {
            let mut items = xml::all(list, "listItem");
            let item = items.find(|item| xml::attribute(*item, "value") == Some(value));
            item.and_then(|item| xml::attribute(item, "displayText")).unwrap_or(value)
        })
    } else if let Some(date) = xml::at(settings, "date") {
        let full = bound.or(xml::attribute(date, "fullDate").filter(|_| !has_text));
        full.filter(|_| is_unset).map(|full| full.trim_end_matches("T00:00:00Z"))
    } else {
        // Only plain text is stored as it is shown.
        bound.filter(|_| xml::at(settings, "text").is_some())
    };
    let text = || texts().collect::<String>();
    match stored {
        Some(stored) => (is_unset || stored != text().trim()).then(|| stored.to_owned()),
        None => is_placeholder.then(|| labelled("placeholder", text().trim())),
    }
}
