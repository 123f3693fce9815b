//! What is inside a paragraph: text, tracked changes, links, marks of notes, and drawings.

use roxmltree::Node;

use super::state::Body;
use crate::html::flow::labelled;
use crate::office::runs::{Runs, TextStyle};
use crate::office::{math, xml};

const MAX_ANCHOR_BYTES: usize = 1_000;

pub(super) struct Paragraph<'b, 'a, 'p> {
    body: &'b mut Body<'a, 'p>,
    /// Reads a text box, which holds paragraphs and tables of its own.
    read_blocks: fn(&mut Body<'a, 'p>, Node) -> String,
    runs: Runs,
    /// Text boxes and charts, which follow the paragraph that holds them.
    floating: Vec<String>,
    /// The instruction of the field being read, such as `HYPERLINK "…"`.
    field: String,
}

impl<'b, 'a, 'p> Paragraph<'b, 'a, 'p> {
    pub(super) fn read(
        body: &'b mut Body<'a, 'p>,
        node: Node,
        read_blocks: fn(&mut Body<'a, 'p>, Node) -> String,
    ) -> (Runs, Vec<String>) {
        let mut this = Self {
            body,
            read_blocks,
            runs: Runs::default(),
            floating: Vec::new(),
            field: String::new(),
        };
        this.children(node, &TextStyle::default());
        this.extend_anchors(" ");
        (this.runs, this.floating)
    }

    fn children(&mut self, node: Node, style: &TextStyle) {
        for child in xml::children(node) {
            self.element(child, style);
        }
    }

    fn element(&mut self, node: Node, style: &TextStyle) {
        let attribute = |name| xml::attribute(node, name).unwrap_or_default();
        match xml::name(node) {
            "pPr" | "rPr" | "sdtPr" => {}
            "t" | "delText" => self.text(style, node.text().unwrap_or_default()),
            "tab" | "ptab" => self.text(style, "\t"),
            "br" | "cr" => self.text(style, "\n"),
            "noBreakHyphen" => self.text(style, "-"),
            "sym" => self.add(&format!("[symbol {} {}]", attribute("font"), attribute("char"))),
            "r" => self.children(node, &self.run_style(node, style)),
            "rt" => self.add(&format!(
                "({})",
                xml::all(node, "t").filter_map(|t| t.text()).collect::<String>()
            )),
            change @ ("ins" | "moveTo" | "del" | "moveFrom") => {
                let verb = if matches!(change, "ins" | "moveTo") { "inserted" } else { "deleted" };
                let by = xml::attribute(node, "author").map(|author| format!(" by {author}"));
                let label = Some(format!("{verb}{}", by.unwrap_or_default()));
                self.children(node, &TextStyle { label, ..style.clone() });
            }
            "hyperlink" | "fldSimple" => {
                let link = self.body.relations.named(node, "id").map(|link| link.target.clone());
                let link = link.or_else(|| field_link(attribute("instr")));
                self.children(node, &TextStyle { link, ..style.clone() });
            }
            "instrText" => self.field.push_str(node.text().unwrap_or_default()),
            "fldChar" if attribute("fldCharType") != "separate" => {
                self.field.clear();
                if let Some(check_box) = xml::at(node, "ffData/checkBox") {
                    let state =
                        if xml::at(check_box, "checked").is_some() { "checked" } else { "default" };
                    self.add(if xml::is_on(check_box, state) { "☒" } else { "☐" });
                }
            }
            name @ ("footnoteReference" | "endnoteReference" | "commentReference") => {
                let (_, mark) =
                    self.body.state.mark(name.trim_end_matches("Reference"), attribute("id"));
                self.add(&mark);
            }
            "oMath" => {
                let follows_another =
                    node.prev_sibling_element().is_some_and(|n| xml::name(n) == "oMath");
                self.text(style, if follows_another { "\n" } else { "" });
                self.text(style, &math::equation(node));
            }
            "txbxContent" => {
                let text = (self.read_blocks)(self.body, node);
                self.floating.extend((!text.is_empty()).then(|| labelled("textbox", &text)));
            }
            "textpath" => self.add(attribute("string")),
            _ => match self.body.parts.object(node, self.body.relations) {
                Some(object) if object.contains('\n') => self.floating.push(object),
                Some(object) => self.add(&object),
                None => {
                    self.body.note_comment_range(node);
                    self.children(node, style);
                }
            },
        }
    }

    fn run_style(&self, run: Node, around: &TextStyle) -> TextStyle {
        let named = xml::value(run, "rPr/rStyle");
        let hidden = xml::is_on(run, "rPr/vanish").then(|| "hidden".to_owned());
        let highlighted = xml::is_on(run, "rPr/highlight").then(|| "highlighted".to_owned());
        TextStyle {
            bold: xml::is_on(run, "rPr/b") || named == Some("Strong"),
            italic: xml::is_on(run, "rPr/i") || named == Some("Emphasis"),
            struck: xml::is_on(run, "rPr/strike") || xml::is_on(run, "rPr/dstrike"),
            raised: xml::value(run, "rPr/vertAlign") == Some("superscript"),
            label: around.label.clone().or(hidden).or(highlighted),
            link: around.link.clone().or_else(|| field_link(&self.field)),
        }
    }

    /// Adds what is not the author's own text.
    fn add(&mut self, mark: &str) {
        self.runs.push(&TextStyle::default(), mark);
    }

    fn text(&mut self, style: &TextStyle, text: &str) {
        self.runs.push(style, text);
        self.extend_anchors(text);
    }

    fn extend_anchors(&mut self, text: &str) {
        let state = &mut *self.body.state;
        state.open_comments.retain(|id| {
            let anchor = state.anchors.entry(id.clone()).or_default();
            anchor.push_str(sleuth_agent::text::head(text, MAX_ANCHOR_BYTES));
            anchor.len() < MAX_ANCHOR_BYTES
        });
    }
}

/// Where a `HYPERLINK` field leads, unless that is a place in the document.
fn field_link(instruction: &str) -> Option<String> {
    let target = instruction.trim_start().strip_prefix("HYPERLINK")?.trim_start();
    Some(target.strip_prefix('"')?.split('"').next()?.to_owned())
}
