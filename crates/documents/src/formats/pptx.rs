//! PowerPoint decks, slide by slide.

use std::collections::HashMap;

use roxmltree::Node;
use sleuth_agent::Problem;

use crate::Document;
use crate::format::{Format, Match};
use crate::html::flow::labelled;
use crate::html::grid::{self, Cell};
use crate::input::InputFile;
use crate::office::numbering::numeral;
use crate::office::runs::{Position, Runs, TextStyle};
use crate::office::{self, Parts, Relations, math, xml};
use crate::symbol_fonts::{self, SymbolFont};

pub(super) const FORMAT: Format = Format {
    name: "pptx",
    labels: &["pptx", "pptm", "ppsx", "potx"],
    is_text: false,
    recognise: |input| Match::sure_if(input.has_member(MAIN)),
    read,
};

const MAIN: &str = "ppt/presentation.xml";

/// The names of those who wrote comments, by their ids.
type Authors = HashMap<String, String>;

fn read(input: &InputFile) -> Result<Document, Problem> {
    let mut parts = Parts::open(input, "PowerPoint file")?;
    let main = parts.main(MAIN)?;
    let markdown = parts.read(&main, |parts, root, relations| {
        let list = relations.targets("commentAuthors").chain(relations.targets("authors")).next();
        let authors = list.and_then(|list| parts.read(list, |_, root, _| authors(root)).ok());
        let authors = authors.unwrap_or_default();
        let slides = xml::all(root, "sldId").filter_map(|slide| relations.named(slide, "id"));
        office::join(slides.zip(1..).map(|(slide, number)| {
            let read = parts.read(&slide.target, |parts, root, relations| {
                Slide { parts, relations }.markdown(root, &authors)
            });
            let text = read.unwrap_or_else(|problem| format!("\n\n{}", office::unread(problem)));
            format!("## Slide {number}{text}")
        }))
    })?;
    Ok(office::present(input, parts.attachments, markdown))
}

fn authors(root: Node) -> Authors {
    let author = |node: Node| Some((node.attribute("id")?.into(), node.attribute("name")?.into()));
    root.children().filter_map(author).collect()
}

/// The kind of placeholder that a shape fills, if any.
fn placeholder<'a>(shape: Node<'a, '_>) -> Option<&'a str> {
    Some(xml::at(shape, "nvSpPr/nvPr/ph")?.attribute("type").unwrap_or("body"))
}

fn is_title(shape: Node) -> bool {
    matches!(placeholder(shape), Some("title" | "ctrTitle"))
}

fn is_set(node: Node, attribute: &str) -> bool {
    node.attribute(attribute).is_some_and(|value| !xml::is_false(value))
}

fn level(paragraph: Node) -> usize {
    let level = xml::at(paragraph, "pPr").and_then(|node| node.attribute("lvl")?.parse().ok());
    level.unwrap_or(0_usize).min(8)
}

/// A run's text as its fonts draw it. The font called `sym` is only for the private codes.
fn shown(run: Node, paragraph: Node) -> String {
    let of_level = format!("lstStyle/lvl{}pPr/defRPr", level(paragraph) + 1);
    let formats =
        [xml::at(run, "rPr"), paragraph.parent().and_then(|body| xml::at(body, &of_level))];
    let font = |kind| {
        let font = formats.iter().flatten().find_map(|format| xml::at(*format, kind))?;
        SymbolFont::named(font.attribute("typeface")?)
    };
    let (latin, private) = (font("latin"), font("sym"));
    let text = xml::at(run, "t").and_then(|text| text.text()).unwrap_or_default();
    symbol_fonts::shown(text, |c| private.filter(|_| symbol_fonts::is_private(c)).or(latin))
}

struct Slide<'a, 'p> {
    parts: &'a mut Parts<'p>,
    relations: &'a Relations,
}

impl Slide<'_, '_> {
    /// The rest of the slide's heading, then its shapes in the order that a screen reader takes.
    fn markdown(&mut self, root: Node, authors: &Authors) -> String {
        let hidden =
            if root.attribute("show").is_some_and(xml::is_false) { " (hidden)" } else { "" };
        let titles = xml::all(root, "sp").filter(|shape| is_title(*shape));
        let titles = titles.filter_map(|shape| xml::at(shape, "txBody"));
        let title: Vec<_> = titles.map(|body| self.text(body, false)).collect();
        let title = title.join(" ").replace('\n', " ");
        let colon = if title.is_empty() { "" } else { ": " };

        let mut blocks = vec![self.shapes(root)];
        for part in self.relations.targets("notesSlide") {
            blocks.push(self.parts.convert(part, |parts, root, relations| {
                let shapes = xml::all(root, "sp");
                let shapes =
                    shapes.filter(|shape| placeholder(*shape).is_none_or(|kind| kind == "body"));
                let bodies = shapes.filter_map(|shape| xml::at(shape, "txBody"));
                let page = Slide { parts, relations };
                let notes = office::join(bodies.map(|body| page.text(body, true)));
                if notes.is_empty() { notes } else { labelled("notes", &notes) }
            }));
        }
        for part in self.relations.targets("comments") {
            blocks.push(self.parts.convert(part, |_, root, _| comments(root, authors)));
        }
        format!("{hidden}{colon}{title}\n\n{}", office::join(blocks)).trim_end().to_owned()
    }

    fn shapes(&mut self, node: Node) -> String {
        let text = match xml::name(node) {
            "sp" if is_title(node) || placeholder(node) == Some("sldNum") => return String::new(),
            "txBody" => return self.text(node, true),
            "tbl" => return self.table(node),
            _ => self.parts.object(node, self.relations).unwrap_or_else(|| {
                office::join(xml::children(node).into_iter().map(|child| self.shapes(child)))
            }),
        };
        let properties = node.first_element_child().and_then(|first| xml::at(first, "cNvPr"));
        let is_hidden = properties.is_some_and(|properties| is_set(properties, "hidden"));
        if is_hidden && !text.is_empty() { labelled("hidden", &text) } else { text }
    }

    fn text(&self, body: Node, emphasis: bool) -> String {
        let paragraphs = xml::all(body, "p").map(|node| (node, self.runs(node).markdown(emphasis)));
        let paragraphs: Vec<_> = paragraphs.filter(|(_, text)| !text.is_empty()).collect();
        // The slide's layout gives bullets to its body.
        let is_outline = paragraphs.len() > 1
            && body.parent().and_then(placeholder) == Some("body")
            && xml::name(body.document().root_element()) == "sld";
        let mut counters: Vec<usize> = Vec::new();
        let line = |(paragraph, text): (Node, String)| {
            let level = level(paragraph);
            let has = |name| xml::at(paragraph, name).is_some();
            let numbered = xml::at(paragraph, "pPr/buAutoNum");
            counters.resize(level + usize::from(numbered.is_some()), 0);
            let marker = match numbered.zip(counters.last_mut()) {
                Some((numbering, earlier)) => {
                    let start = numbering.attribute("startAt").and_then(|n| n.parse::<u16>().ok());
                    let number = usize::from(start.unwrap_or(1)) + *earlier;
                    *earlier += 1;
                    format!(
                        "{}. ",
                        numeral(number, numbering.attribute("type").unwrap_or_default())
                    )
                }
                None if has("pPr/buChar") || is_outline && !has("pPr/buNone") => "- ".to_owned(),
                None => String::new(),
            };
            format!("{}{marker}{text}", "  ".repeat(level))
        };
        paragraphs.into_iter().map(line).collect::<Vec<_>>().join("\n")
    }

    fn runs(&self, paragraph: Node) -> Runs {
        let mut runs = Runs::default();
        for run in xml::children(paragraph) {
            let text_style = xml::at(run, "rPr").map(|format| {
                let link =
                    xml::at(format, "hlinkClick").and_then(|to| self.relations.named(to, "id"));
                TextStyle {
                    bold: is_set(format, "b"),
                    italic: is_set(format, "i"),
                    struck: format.attribute("strike").is_some_and(|kind| kind != "noStrike"),
                    position: match format.attribute("baseline") {
                        Some(by) if by.starts_with('-') => Position::Lowered,
                        Some(by) if !by.starts_with('0') => Position::Raised,
                        _ => Position::Baseline,
                    },
                    link: link.filter(|link| link.is_external).map(|link| link.target.clone()),
                    label: None,
                }
            });
            let text = match xml::name(run) {
                "br" => "\n".to_owned(),
                "m" => math::equation(run),
                _ => shown(run, paragraph),
            };
            runs.push(&text_style.unwrap_or_default(), &text);
        }
        runs
    }

    fn table(&self, table: Node) -> String {
        let cell = |node: Node| {
            let span = |name| node.attribute(name).and_then(|span| span.parse().ok()).unwrap_or(1);
            let text =
                xml::at(node, "txBody").map(|body| self.text(body, true)).unwrap_or_default();
            Cell { text, columns: span("gridSpan"), rows: span("rowSpan") }
        };
        let is_covered = |node: &Node| is_set(*node, "hMerge") || is_set(*node, "vMerge");
        let row = |row| xml::all(row, "tc").filter(|node| !is_covered(node)).map(cell).collect();
        grid::table(xml::all(table, "tr").map(row).collect(), true)
    }
}

/// Comments and their replies, in the old form or the new.
fn comments(root: Node, authors: &Authors) -> String {
    let comments = root.descendants().filter(|node| matches!(xml::name(*node), "cm" | "reply"));
    office::join(comments.map(|comment| {
        let author = comment.attribute("authorId").and_then(|id| authors.get(id));
        let old = xml::at(comment, "text").and_then(|text| text.text()).map(str::to_owned);
        let text = old.or_else(|| xml::at(comment, "txBody").map(xml::plain_text));
        let label = format!("comment by {}", author.map_or("someone", String::as_str));
        labelled(&label, &text.unwrap_or_default())
    }))
}
