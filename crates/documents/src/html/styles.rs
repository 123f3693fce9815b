//! The few CSS properties that decide what an element's text is.

use dom_query::{Document, NodeRef};

use crate::symbol_fonts::SymbolFont;

/// For each property.
const MAX_RULES: usize = 20;
const MAX_SELECTOR_BYTES: usize = 300;

/// The rules of a page's style sheets that matter here, each as a selector and a declaration.
#[derive(Default)]
pub(super) struct Rules(Vec<(String, String)>);

impl Rules {
    pub(super) fn of(document: &Document) -> Self {
        let sheets = document.select("style").text();
        let rules = |property: &'static str, matters: fn(&str) -> bool| {
            let rule = move |rule: &str| {
                let (before, declarations) = rule.rsplit_once('{')?;
                let selector = before.rsplit(['{', ';']).next()?;
                let value = declared(declarations, property).filter(|value| matters(value))?;
                (selector.len() <= MAX_SELECTOR_BYTES && !selector.contains('@'))
                    .then(|| (selector.to_owned(), format!("{property}:{value}")))
            };
            sheets.split('}').filter_map(rule).take(MAX_RULES)
        };
        let rules = rules("white-space", is_preformatted)
            .chain(rules("vertical-align", |value| matches!(value, "super" | "sub")))
            .chain(rules("font-family", |value| SymbolFont::named(value).is_some()));
        Self(rules.collect())
    }

    /// Copies each rule into the `style` of its elements.
    pub(super) fn apply(&self, document: &Document) {
        for (selector, declaration) in &self.0 {
            for node in document.try_select(selector).iter().flat_map(|found| found.nodes()) {
                let own = node.attr("style").unwrap_or_default();
                node.set_attr("style", &format!("{declaration};{own}"));
            }
        }
    }
}

/// The value that CSS declarations give `property`.
fn declared(declarations: &str, property: &str) -> Option<String> {
    let mut pairs = declarations.rsplit(';').filter_map(|declaration| declaration.split_once(':'));
    let (_, value) = pairs.find(|(name, _)| name.trim().eq_ignore_ascii_case(property))?;
    Some(value.to_ascii_lowercase().replace("!important", "").trim().to_owned())
}

pub(super) fn style(node: NodeRef, property: &str) -> Option<String> {
    declared(&node.attr("style")?, property)
}

fn is_preformatted(white_space: &str) -> bool {
    white_space.starts_with("pre") || white_space == "break-spaces"
}

pub(super) fn keeps_white_space(node: NodeRef) -> bool {
    style(node, "white-space").is_some_and(|value| is_preformatted(&value))
}

pub(super) fn is_inline(node: NodeRef) -> bool {
    style(node, "display").is_some_and(|value| value == "inline")
}

/// The symbol font of the element's text, where that of the text around it is `inherited`.
pub(super) fn font(node: NodeRef, inherited: Option<SymbolFont>) -> Option<SymbolFont> {
    let family = style(node, "font-family").or_else(|| node.attr("face").map(String::from));
    family.map_or(inherited, |family| SymbolFont::named(&family))
}
