//! Forms, with all that is needed to send one.

use dom_query::NodeRef;

use super::asides::pair;
use super::dom::attribute;
use super::flow::{self, Flow, Gap};
use super::render::{Detail, Inherited, Renderer};
use crate::LinkKind;

const VALUED: [&str; 9] =
    ["type", "name", "value", "placeholder", "min", "max", "pattern", "accept", "formaction"];
const FLAGS: [&str; 4] = ["checked", "multiple", "required", "disabled"];

impl Renderer<'_, '_> {
    pub(super) fn form(&mut self, node: NodeRef, context: Inherited, out: &mut Flow) {
        // Some sites wrap the whole page in a form.
        if self.detail == Detail::Article {
            return self.children(node, context, out);
        }
        let method = attribute(node, "method").unwrap_or_else(|| "get".to_owned()).to_uppercase();
        let action = attribute(node, "action").map(|to| self.address(&to, LinkKind::Form, &method));
        let label = ["form".to_owned(), method].into_iter().chain(action);
        let label: Vec<_> = label.chain(attribute(node, "enctype")).collect();
        let fields = self.inner(node, context);
        out.apart(Gap::Paragraph, &flow::labelled(&label.join(" "), &fields.text));
    }

    pub(super) fn field(&mut self, node: NodeRef, name: &str, context: Inherited, out: &mut Flow) {
        if self.detail == Detail::Article {
            return;
        }
        let mut label = vec![name.to_owned()];
        if !node.has_attr("name") {
            label.extend(attribute(node, "id").map(|id| format!("#{id}")));
        }
        label.extend(VALUED.iter().filter_map(|key| node.attr(key).map(|value| pair(key, &value))));
        label.extend(FLAGS.iter().filter(|flag| node.has_attr(flag)).map(|&flag| flag.to_owned()));
        let content = match name {
            "textarea" => node.text().into(),
            "button" => self.inner(node, Inherited { plain: true, ..context }).line(),
            _ => options(node),
        };
        let gap = if content.contains('\n') { Gap::Line } else { Gap::Space };
        out.apart(gap, &flow::labelled(&label.join(" "), &content));
    }
}

fn options(select: NodeRef) -> String {
    let options = select.descendants_it().filter(|node| node.has_name("option")).map(|option| {
        let mut shown = Flow::default();
        shown.words(&option.text());
        if let Some(value) = option.attr("value").filter(|value| **value != shown.text) {
            shown.annotate(&format!("({})", pair("value", &value)));
        }
        if option.has_attr("selected") {
            shown.annotate("(selected)");
        }
        shown.text
    });
    options.collect::<Vec<_>>().join(", ")
}
