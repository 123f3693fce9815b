//! Parsing, and questions about single nodes.

use dom_query::{Document, NodeRef};

/// Deeper elements are laid side by side, as browsers do, so that walks may recurse.
const MAX_DEPTH: usize = 256;
const MAX_RULES: usize = 20;
const MAX_SELECTOR_BYTES: usize = 300;

pub(super) fn parse(html: &str) -> Document {
    let document = Document::from(html);
    let mut pending = vec![(document.root(), 0)];
    while let Some((node, depth)) = pending.pop() {
        open_template(node);
        if depth < MAX_DEPTH {
            pending.extend(node.element_children().into_iter().map(|child| (child, depth + 1)));
        } else {
            flatten(node);
        }
    }
    drop(pending);
    inline_white_space_rules(&document);
    document
}

/// Copies the style sheets' `white-space: pre` onto elements, as it decides what their text is.
fn inline_white_space_rules(document: &Document) {
    let sheets = document.select("style").text();
    let rules = sheets.split('}').filter_map(|rule| {
        let (before, declarations) = rule.rsplit_once('{')?;
        let selector = before.rsplit(['{', ';']).next()?;
        (is_preformatted(declarations) && selector.len() <= MAX_SELECTOR_BYTES).then_some(selector)
    });
    for selection in rules.take(MAX_RULES).filter_map(|selector| document.try_select(selector)) {
        for node in selection.nodes() {
            let own = node.attr("style").unwrap_or_default();
            node.set_attr("style", &format!("white-space:pre;{own}"));
        }
    }
}

/// The parser keeps a template's content outside the tree.
fn open_template(node: NodeRef) {
    let content = node.element_ref().and_then(|element| element.template_contents);
    if let Some(content) = content {
        node.tree.reparent_children_of(&content, Some(node.id));
    }
}

/// Makes every descendant a child, in order. Innermost elements keep their text.
fn flatten(node: NodeRef) {
    let holds_elements = |parent: NodeRef| parent.first_element_child().is_some();
    let mut moved = node.descendants();
    moved.retain(|descendant| descendant.parent().is_some_and(holds_elements));
    moved.iter().for_each(|descendant| node.append_child(descendant));
}

/// The element's name, or nothing for other nodes.
pub(super) fn name(node: NodeRef) -> String {
    node.node_name().map(String::from).unwrap_or_default()
}

/// An attribute that is there and not blank.
pub(super) fn attribute(node: NodeRef, name: &str) -> Option<String> {
    node.attr(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// The value that CSS declarations give `property`.
fn declared(declarations: &str, property: &str) -> Option<String> {
    let mut pairs = declarations.rsplit(';').filter_map(|declaration| declaration.split_once(':'));
    let (_, value) = pairs.find(|(name, _)| name.trim().eq_ignore_ascii_case(property))?;
    Some(value.to_ascii_lowercase().replace("!important", "").trim().to_owned())
}

fn style(node: NodeRef, property: &str) -> Option<String> {
    declared(&node.attr("style")?, property)
}

fn is_preformatted(declarations: &str) -> bool {
    declared(declarations, "white-space")
        .is_some_and(|value| value.starts_with("pre") || value == "break-spaces")
}

pub(super) fn is_hidden(node: NodeRef) -> bool {
    node.has_attr("data-sleuth-hidden")
        || node.has_attr("hidden")
        || (node.has_name("template") && !node.has_attr("shadowrootmode"))
        || style(node, "display").is_some_and(|value| value == "none")
        || style(node, "visibility").is_some_and(|value| value == "hidden" || value == "collapse")
}

pub(super) fn keeps_white_space(node: NodeRef) -> bool {
    node.attr("style").is_some_and(|style| is_preformatted(&style))
}

pub(super) fn is_styled_inline(node: NodeRef) -> bool {
    style(node, "display").is_some_and(|value| value == "inline")
}

pub(super) fn is_heading(name: &str) -> bool {
    matches!(name, "h1" | "h2" | "h3" | "h4" | "h5" | "h6")
}

/// Whether the element starts and ends a line.
pub(super) fn is_block(name: &str) -> bool {
    const BLOCKS: [&str; 45] = [
        "address",
        "article",
        "aside",
        "blockquote",
        "body",
        "caption",
        "center",
        "dd",
        "details",
        "dialog",
        "div",
        "dl",
        "dt",
        "fieldset",
        "figcaption",
        "figure",
        "footer",
        "form",
        "head",
        "header",
        "hgroup",
        "hr",
        "html",
        "legend",
        "li",
        "listing",
        "main",
        "menu",
        "nav",
        "ol",
        "p",
        "plaintext",
        "pre",
        "section",
        "summary",
        "table",
        "tbody",
        "td",
        "tfoot",
        "th",
        "thead",
        "title",
        "tr",
        "ul",
        "xmp",
    ];
    is_heading(name) || BLOCKS.binary_search(&name).is_ok()
}

/// Whether marks around the element would split no word or address.
pub(super) fn stands_alone(node: NodeRef) -> bool {
    let opens = |text: &str| ends_word(text.chars().rev(), "([\"'“‘");
    let closes = |text: &str| ends_word(text.chars(), ".,:;!?)]\"'”’");
    neighbour(node, NodeRef::prev_sibling).is_none_or(|text| opens(&text))
        && neighbour(node, NodeRef::next_sibling).is_none_or(|text| closes(&text))
}

fn ends_word(mut outwards: impl Iterator<Item = char>, punctuation: &str) -> bool {
    outwards.find(|c| !punctuation.contains(*c)).is_none_or(char::is_whitespace)
}

/// The nearest text on the same line in one direction.
fn neighbour<'a>(
    mut node: NodeRef<'a>,
    step: fn(&NodeRef<'a>) -> Option<NodeRef<'a>>,
) -> Option<String> {
    const MAX_STEPS: usize = 12;
    for _ in 0..MAX_STEPS {
        let sibling = step(&node);
        node = sibling.or_else(|| node.parent())?;
        if is_block(&name(node)) || node.has_name("br") {
            return None;
        }
        if let Some(text) = sibling.map(|node| node.text()).filter(|text| !text.is_empty()) {
            return Some(text.into());
        }
    }
    None
}

/// XHTML as HTML, where `<script/>` or `<title/>` would swallow the rest of the page.
pub(crate) fn close_empty_tags(xhtml: &str) -> String {
    let close = |piece: &str| {
        let (tag, text) = piece.split_once('>')?;
        let tag = tag.strip_suffix('/')?;
        // HTML takes `</br>` for a second break, and ignores the end of other void elements.
        let name = tag.split_whitespace().next().filter(|name| *name != "br")?;
        Some(format!("{tag}></{name}>{text}"))
    };
    let pieces = xhtml.split('<').map(|piece| close(piece).unwrap_or_else(|| piece.to_owned()));
    pieces.collect::<Vec<_>>().join("<")
}
