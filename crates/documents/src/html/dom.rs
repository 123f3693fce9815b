//! Parsing, and questions about single nodes.

use dom_query::{Document, NodeRef};

use super::styles::{Rules, style};

/// Deeper elements are laid side by side, as browsers do, so that walks may recurse.
const MAX_DEPTH: usize = 256;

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
    Rules::of(&document).apply(&document);
    document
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

pub(super) fn is_hidden(node: NodeRef) -> bool {
    node.has_attr("data-sleuth-hidden")
        || node.has_attr("hidden")
        || (node.has_name("template") && !node.has_attr("shadowrootmode"))
        || style(node, "display").is_some_and(|value| value == "none")
        || style(node, "visibility").is_some_and(|value| value == "hidden" || value == "collapse")
}

/// The text before and after the element on its line.
pub(super) fn neighbours(node: NodeRef) -> (String, String) {
    let text = |step| neighbour(node, step).unwrap_or_default();
    (text(NodeRef::prev_sibling), text(NodeRef::next_sibling))
}

/// `sup` or `sub` for an element that is set as one of those is, whatever its own name.
pub(super) fn script_name(node: NodeRef) -> Option<&'static str> {
    // A link to a note, right after a number, is raised by a style sheet that may not be at hand.
    let is_note_mark = || {
        let is_digit = |c: char| c.is_ascii_digit();
        node.attr("href").is_some_and(|to| to.starts_with('#') && to.len() > 1)
            && node.text().starts_with(is_digit)
            && neighbour(node, NodeRef::prev_sibling).is_some_and(|text| text.ends_with(is_digit))
    };
    match style(node, "vertical-align").as_deref() {
        Some("super") => Some("sup"),
        Some("sub") => Some("sub"),
        _ if node.has_name("sub") => Some("sub"),
        _ => (node.has_name("sup") || is_note_mark()).then_some("sup"),
    }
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
