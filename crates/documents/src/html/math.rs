//! MathML as LaTeX.

use dom_query::NodeRef;

use super::dom::{self, attribute};
use super::flow::Flow;
use super::render::{Inherited, Renderer};

impl Renderer<'_, '_> {
    pub(super) fn formula(&mut self, node: NodeRef, context: Inherited, out: &mut Flow) {
        let annotation = node.descendants_it().find(|node| {
            node.has_name("annotation") && node.attr("encoding").is_some_and(|e| e.ends_with("tex"))
        });
        match attribute(node, "alttext").or_else(|| annotation.map(|node| node.text().into())) {
            Some(tex) => out.exact(&format!("${}$", tex.trim())),
            None => out.exact(&self.mathml(node, context)),
        }
    }

    /// MathML in linear form, so that a fraction's or a power's parts do not run together.
    fn mathml(&mut self, node: NodeRef, context: Inherited) -> String {
        if node.first_element_child().is_none() {
            let mut out = Flow::default();
            self.children(node, context, &mut out);
            return out.line();
        }
        let mut children = node.element_children();
        children.retain(|child| !dom::name(*child).starts_with("annotation"));
        let parts: Vec<_> = children.into_iter().map(|part| self.mathml(part, context)).collect();
        match (&*dom::name(node), parts.as_slice()) {
            ("mfrac", [top, bottom]) => format!("\\frac{{{top}}}{{{bottom}}}"),
            ("msup" | "mover", [base, high]) => format!("{base}^{{{high}}}"),
            ("msub" | "munder", [base, low]) => format!("{base}_{{{low}}}"),
            ("msubsup" | "munderover", [base, low, high]) => format!("{base}_{{{low}}}^{{{high}}}"),
            ("mroot", [base, degree]) => format!("\\sqrt[{degree}]{{{base}}}"),
            ("msqrt", _) => format!("\\sqrt{{{}}}", parts.concat()),
            ("mtr", _) => parts.join(" & "),
            ("mtable", _) => parts.join(" \\\\ "),
            _ => parts.concat(),
        }
    }
}
