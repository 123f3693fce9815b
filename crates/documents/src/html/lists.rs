//! Lists, with the numbers that a browser gives their items.

use dom_query::NodeRef;

use super::dom::{self, attribute};
use super::flow::{self, Flow};
use super::render::{Inherited, Renderer};

impl Renderer<'_, '_> {
    pub(super) fn list(&mut self, list: NodeRef, context: Inherited, out: &mut Flow) {
        let integer = |node, name| attribute(node, name).and_then(|n| n.parse::<i64>().ok());
        let items = list.children_it(false).filter(|child| child.has_name("li")).count();
        let (first, step) = if list.has_attr("reversed") { (items as i64, -1) } else { (1, 1) };
        let mut number = integer(list, "start").unwrap_or(first);
        for child in list.children() {
            let mut item = Flow::default();
            self.node(child, Inherited { in_item: true, ..context }, &mut item);
            let mut marker = "  ".to_owned();
            if child.has_name("li") {
                number = integer(child, "value").unwrap_or(number);
                marker = if list.has_name("ol") { format!("{number}. ") } else { "- ".to_owned() };
                number = number.saturating_add(step);
            }
            let is_item = matches!(&*dom::name(child), "li" | "ul" | "ol");
            if is_item && (list.has_name("ol") || !context.in_cell) {
                item = item.map(|text| flow::prefixed(text, &marker, &" ".repeat(marker.len())));
            }
            out.append(item);
        }
    }
}
