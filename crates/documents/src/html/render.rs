//! The walk over a page: blocks, code and hidden parts.

use dom_query::{NodeData, NodeRef};
use url::Url;

use super::asides::Asides;
use super::attachments::Attachments;
use super::dom::{self, attribute};
use super::flow::{self, Flow, Gap};
use super::large_tables::Batches;
use super::links::Links;
use super::styles::{self, Rules};
use crate::symbol_fonts::{self, SymbolFont};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Detail {
    /// All that a page shows or hides.
    Page,
    /// Text, pictures and links that lead out of the book.
    Book,
    /// Text alone.
    Article,
}

/// What an element inherits from those around it.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Inherited {
    /// White space is kept, and nothing is added to the text.
    pub exact: bool,
    pub in_cell: bool,
    pub in_item: bool,
    pub hidden: bool,
    /// Emphasis would add nothing here.
    pub plain: bool,
    /// In a superscript or a subscript.
    pub in_script: bool,
    pub font: Option<SymbolFont>,
}

pub(super) struct Renderer<'a, 'f> {
    pub detail: Detail,
    pub base: Option<Url>,
    pub links: Links,
    pub asides: Asides,
    pub attachments: &'a mut Attachments<'f>,
    pub batches: Batches<'a>,
    /// The page's rules, for its batches.
    pub rules: Rules,
}

impl<'a, 'f> Renderer<'a, 'f> {
    pub(super) fn new(
        detail: Detail,
        base: Option<Url>,
        attachments: &'a mut Attachments<'f>,
    ) -> Self {
        let (links, asides, batches, rules) = Default::default();
        Self { detail, base, links, asides, attachments, batches, rules }
    }

    pub(super) fn markdown(&mut self, root: NodeRef) -> String {
        let mut out = Flow::default();
        self.node(root, Inherited::default(), &mut out);
        self.asides.write_since(0, &mut out);
        if let Some(note) = self.asides.left_out() {
            out.apart(Gap::Paragraph, &note);
        }
        self.attachments.replace_data_uris(&out.text)
    }

    pub(super) fn inner(&mut self, node: NodeRef, context: Inherited) -> Flow {
        let mut out = Flow::default();
        self.children(node, context, &mut out);
        out
    }

    pub(super) fn children(&mut self, node: NodeRef, context: Inherited, out: &mut Flow) {
        let first_aside = self.asides.pending();
        for child in node.children() {
            if !context.exact && dom::is_block(&dom::name(child)) {
                let mut asides = Flow::default();
                self.asides.write_since(first_aside, &mut asides);
                out.apart(Gap::Line, &asides.text);
            }
            self.node(child, context, out);
        }
    }

    pub(super) fn node(&mut self, node: NodeRef, context: Inherited, out: &mut Flow) {
        if node.is_element() {
            return self.element(node, context, out);
        }
        node.query(|tree_node| match &tree_node.data {
            NodeData::Text { contents } if context.font.is_some() => {
                out.words(&symbol_fonts::shown(contents, |_| context.font));
            }
            NodeData::Text { contents } if context.exact => out.exact(contents),
            NodeData::Text { contents } => out.words(contents),
            NodeData::Comment { contents } if self.detail == Detail::Page => {
                self.asides.comment(contents);
            }
            _ => {}
        });
        self.children(node, context, out);
    }

    fn element(&mut self, node: NodeRef, mut context: Inherited, out: &mut Flow) {
        let name = dom::name(node);
        // These are never on show, so to call them hidden would say nothing.
        let unseen = matches!(&*name, "head" | "script" | "style" | "meta" | "title" | "input");
        let hides = !context.hidden && !unseen && dom::is_hidden(node);
        context.hidden |= hides;
        context.font = styles::font(node, context.font);
        let is_block = dom::is_block(&name);
        // Such as a sort key, which would run into the value beside it.
        let is_noise = || !is_block && !node.descendants_it().any(|node| node.has_name("math"));
        if hides && self.detail == Detail::Article && is_noise() {
            return;
        }
        let first_aside = self.asides.pending();
        if self.detail == Detail::Page {
            self.asides.attributes(node, self.attachments);
        }

        let mut own = Flow::default();
        let is_code = matches!(&*name, "pre" | "code");
        let may_shift = !is_block && !context.exact && !context.in_script;
        if let Some(script) = may_shift.then(|| dom::script_name(node)).flatten() {
            self.content(node, &name, Inherited { in_script: true, ..context }, &mut own);
            let (before, after) = dom::neighbours(node);
            own = own.map(|text| match script {
                "sup" => flow::raised(text, &after),
                _ => flow::lowered(&before, text, &after),
            });
        } else if styles::keeps_white_space(node) && !is_code {
            self.content(node, &name, Inherited { exact: true, ..context }, &mut own);
        } else {
            self.content(node, &name, context, &mut own);
        }
        if is_block && !context.exact {
            self.asides.write_since(first_aside, &mut own);
        }
        if !hides || self.detail == Detail::Article {
            return out.append(own);
        }
        let marked = own.map(|text| flow::labelled(&hidden_label(node), text));
        if context.exact || !(is_block || dom::stands_alone(node)) {
            self.asides.defer(marked.text);
        } else {
            out.append(marked);
        }
    }

    fn content(&mut self, node: NodeRef, name: &str, context: Inherited, out: &mut Flow) {
        match name {
            "style" | "base" | "link" | "rp" | "annotation" | "annotation-xml" => {}
            "br" if context.exact => out.exact("\n"),
            "br" => out.gap(Gap::Line),
            "a" | "area" => self.anchor(node, context, out),
            "img" | "image" => self.image(node, context, out),
            "audio" | "video" | "embed" | "object" | "iframe" | "frame" => {
                self.embed(node, name, context, out);
            }
            "script" => self.script(node, out),
            "meta" => self.meta(node, out),
            "form" => self.form(node, context, out),
            "input" | "select" | "datalist" | "textarea" | "button" => {
                self.field(node, name, context, out);
            }
            "canvas" | "svg" => self.drawing(node, name, context, out),
            "math" => self.formula(node, context, out),
            "title" => self.title(node, out),
            "div" if node.has_attr("data-sleuth-frame") => self.frame(node, context, out),
            "table" => self.table(node, context, out),
            "tr" if let Some(batch) = self.batch(node) => {
                // Its table has been taken for one that only lays the page out.
                for part in batch.body().iter().flat_map(NodeRef::children) {
                    let render = if part.has_name("table") { Self::children } else { Self::node };
                    render(self, part, context, out);
                }
            }
            "pre" | "xmp" | "listing" | "plaintext" if !context.exact => {
                let code = self.inner(node, Inherited { exact: true, ..context });
                if !code.text.trim().is_empty() {
                    let text =
                        if context.in_cell { code.text } else { flow::fenced("", &code.text) };
                    out.apart(Gap::Paragraph, &text);
                }
            }
            "div" | "p" if styles::is_inline(node) => self.children(node, context, out),
            _ if dom::is_block(name) => self.block(node, name, context, out),
            _ => self.inline(node, name, context, out),
        }
    }

    fn block(&mut self, node: NodeRef, name: &str, context: Inherited, out: &mut Flow) {
        let tight = context.exact || context.in_item || context.in_cell;
        let gap = match name {
            "td" | "th" => Gap::Space,
            "div" | "li" | "dt" | "dd" | "tr" | "summary" | "legend" => Gap::Line,
            _ if tight => Gap::Line,
            _ => Gap::Paragraph,
        };
        out.gap(gap);
        match name {
            _ if context.exact => self.children(node, context, out),
            "ul" | "ol" | "menu" => self.list(node, context, out),
            "blockquote" if !context.in_cell => {
                out.append(self.inner(node, context).map(|text| flow::prefixed(text, "> ", "> ")));
            }
            _ if dom::is_heading(name) && !context.in_cell => {
                let level = name.trim_start_matches('h').parse().unwrap_or(1);
                let heading = self.inner(node, Inherited { plain: true, ..context });
                out.append(heading.map(|text| format!("{} {text}", "#".repeat(level))));
            }
            _ => self.children(node, context, out),
        }
        out.gap(gap);
    }

    fn inline(&mut self, node: NodeRef, name: &str, context: Inherited, out: &mut Flow) {
        if context.exact {
            return self.children(node, context, out);
        }
        let marked = match name {
            "code" | "kbd" | "samp" | "tt" => {
                let code = self.inner(node, Inherited { exact: true, ..context });
                if code.text.trim().contains('\n') && !context.in_cell {
                    return out.apart(Gap::Paragraph, &flow::fenced("", &code.text));
                }
                let is_marked = dom::stands_alone(node) && !code.text.contains(['`', '\n']);
                if is_marked { code.map(|code| format!("`{code}`")) } else { code }
            }
            "b" | "strong" if !context.plain && dom::stands_alone(node) => {
                // Stars would be taken for part of an address.
                let keep = |text: &str| text.contains(['/', '\n', '*']);
                (self.inner(node, Inherited { plain: true, ..context }))
                    .map(|text| if keep(text) { text.to_owned() } else { format!("**{text}**") })
            }
            "s" | "del" | "strike" => self.inner(node, context).map(|text| format!("~~{text}~~")),
            // Within another, as in a power of a power.
            "sup" if node.ancestors_it(Some(3)).any(|around| around.has_name("sup")) => {
                self.inner(node, context).map(|text| flow::raised(text, ""))
            }
            "rt" => self.inner(node, context).map(|text| format!("({text})")),
            "q" => self.inner(node, context).map(|text| format!("“{text}”")),
            // SVG sets each text where it likes.
            "text" | "desc" => {
                let text = self.inner(node, context).text;
                return out.apart(Gap::Line, &text);
            }
            _ => return self.children(node, context, out),
        };
        out.append(marked);
    }

    /// The page's title, unless a heading says the same.
    fn title(&mut self, node: NodeRef, out: &mut Flow) {
        let title = self.inner(node, Inherited::default()).text;
        if !node.parent().is_some_and(|parent| parent.has_name("head")) {
            return out.apart(Gap::Line, &title);
        }
        let mut nodes = node.tree.root().descendants_it();
        let heading = nodes.find(|node| dom::is_heading(&dom::name(*node)));
        if !title.is_empty() && heading.is_none_or(|heading| heading.text().trim() != title) {
            out.apart(Gap::Line, &flow::labelled("title", &title));
        }
    }

    fn drawing(&mut self, node: NodeRef, name: &str, context: Inherited, out: &mut Flow) {
        let drawn = self.inner(node, Inherited { exact: name == "canvas", ..context }).text;
        let drawn = if drawn.trim().is_empty() { "" } else { &drawn };
        // An SVG without text is mostly an icon.
        if name == "canvas" || !drawn.is_empty() {
            let gap = if drawn.contains('\n') { Gap::Line } else { Gap::Space };
            out.apart(gap, &flow::labelled(name, drawn));
        }
    }
}

/// Tasks often name a hidden element by its id or class.
fn hidden_label(node: NodeRef) -> String {
    let id = attribute(node, "id").map(|id| format!("#{id}"));
    let class = attribute(node, "class").map(|class| format!(".{}", class.replace(' ', ".")));
    match id.or(class).filter(|selector| selector.len() <= 40) {
        Some(selector) => format!("hidden {selector}"),
        None => "hidden".to_owned(),
    }
}
