//! What is inside a paragraph: text, tracked changes, links, marks of notes, and drawings.

use roxmltree::Node;

use super::controls;
use super::fields::Field;
use super::run_format::RunFormat;
use super::state::Body;
use crate::html::flow::labelled;
use crate::office::runs::{Runs, TextStyle};
use crate::office::{math, xml};
use crate::symbol_fonts::{self, SymbolFont};

const MAX_ANCHOR_BYTES: usize = 1_000;
const MAX_OPEN_FIELDS: usize = 32;

pub(super) struct Paragraph<'b, 'a, 'p> {
    body: &'b mut Body<'a, 'p>,
    /// Reads a text box, which holds paragraphs and tables of its own.
    read_blocks: fn(&mut Body<'a, 'p>, Node) -> String,
    runs: Runs,
    /// Text boxes and charts, which follow the paragraph that holds them.
    floating: Vec<String>,
    style_id: Option<String>,
    /// Of the run being read.
    format: RunFormat,
    /// The innermost is last.
    open_fields: Vec<Field>,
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
            style_id: xml::value(node, "pPr/pStyle").map(str::to_owned),
            format: RunFormat::default(),
            open_fields: Vec::new(),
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
            "t" | "delText" => {
                self.text(style, &self.format.shown(node.text().unwrap_or_default()))
            }
            "tab" | "ptab" => self.text(style, "\t"),
            "br" | "cr" => self.text(style, "\n"),
            "noBreakHyphen" => self.text(style, "-"),
            "sym" | "symEx" => self.text(style, &symbol(attribute("font"), attribute("char"))),
            "r" => {
                self.format = self.body.state.styles.run_format(node, self.style_id.as_deref());
                self.children(node, &self.run_style(node, style));
            }
            "sdt" if let Some(value) = controls::value(node, &self.body.state.data) => {
                self.text(style, &value);
            }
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
            "hyperlink" => {
                let link = self.body.relations.named(node, "id").map(|link| link.target.clone());
                self.children(node, &TextStyle { link, ..style.clone() });
            }
            "fldSimple" => {
                self.begin_field(node);
                self.children(node, style);
                self.end_field(style);
            }
            "instrText" | "delInstrText" => {
                if let Some(field) = self.open_fields.last_mut() {
                    field.instruction += node.text().unwrap_or_default();
                }
            }
            "fldChar" => match attribute("fldCharType") {
                "begin" => self.begin_field(node),
                "end" => self.end_field(style),
                _ => {}
            },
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

    fn begin_field(&mut self, node: Node) {
        if self.open_fields.len() == MAX_OPEN_FIELDS {
            self.open_fields.remove(0);
        }
        self.open_fields.push(Field::begin(node));
    }

    fn end_field(&mut self, style: &TextStyle) {
        if let Some(result) = self.open_fields.pop().and_then(Field::unstored_result) {
            self.text(style, &result);
        }
    }

    fn run_style(&self, run: Node, around: &TextStyle) -> TextStyle {
        let named = xml::value(run, "rPr/rStyle");
        let hidden = (self.format.hidden == Some(true)).then(|| "hidden".to_owned());
        let highlighted = xml::is_on(run, "rPr/highlight").then(|| "highlighted".to_owned());
        TextStyle {
            bold: xml::is_on(run, "rPr/b") || named == Some("Strong"),
            italic: xml::is_on(run, "rPr/i") || named == Some("Emphasis"),
            struck: self.format.struck == Some(true),
            position: self.format.position(run),
            label: around.label.clone().or(hidden).or(highlighted),
            link: around.link.clone().or_else(|| self.open_fields.iter().find_map(Field::link)),
        }
    }

    /// Adds what is not the author's own text.
    fn add(&mut self, mark: &str) {
        self.runs.push(&TextStyle::default(), mark);
    }

    fn text(&mut self, style: &TextStyle, text: &str) {
        if !text.trim().is_empty() {
            self.open_fields.iter_mut().for_each(|field| field.has_result = true);
        }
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

/// The character that `font` has for a code in hexadecimal.
fn symbol(font: &str, code: &str) -> String {
    let known = SymbolFont::named(font);
    match u32::from_str_radix(code, 16).ok().and_then(char::from_u32) {
        Some(c) if known.is_some() || !symbol_fonts::is_private(c) => {
            symbol_fonts::shown(&c.to_string(), |_| known)
        }
        _ => format!("[symbol {font} {code}]"),
    }
}
