//! The annotations of an xlsx sheet.

use std::collections::HashMap;
use std::io::{Read, Seek};

use calamine::{Data, Range, Style, Xlsx};
use roxmltree::Node;

use super::annotations::{Annotations, Position, letters, position};
use super::raised::Raised;
use crate::office::{Parts, Relations, xml};

/// Styles are walked over a sheet's bounding box, which one stray cell can make vast.
const MAX_STYLED_CELLS: usize = 20_000_000;
const RAISED: &str = "superscript";

/// What holds for every sheet of a workbook.
#[derive(Default)]
pub(super) struct Shared {
    /// The shared strings that have raised text, by their index.
    raised: HashMap<usize, Raised>,
    awaits_calculation: bool,
}

impl Shared {
    pub(super) fn read(parts: &mut Parts) -> Self {
        let asks = |_: &mut Parts, book: Node, _: &Relations| {
            xml::all(book, "calcPr")
                .any(|node| matches!(node.attribute("fullCalcOnLoad"), Some("1" | "true")))
        };
        let awaits_calculation = parts.read("xl/workbook.xml", asks).unwrap_or(false);
        let strings = parts.text("xl/sharedStrings.xml").ok().filter(|text| text.contains(RAISED));
        let strings = strings.as_ref().and_then(|text| roxmltree::Document::parse(text).ok());
        let items = strings.iter().flat_map(|strings| xml::all(strings.root(), "si").enumerate());
        let raised = items.filter_map(|(index, item)| Some((index, raised(item)?))).collect();
        Self { raised, awaits_calculation }
    }
}

fn raised(string: Node) -> Option<Raised> {
    let run = |run: Node| {
        let is_raised =
            xml::all(run, "vertAlign").any(|node| node.attribute("val") == Some(RAISED));
        (is_raised, xml::all(run, "t").filter_map(|text| text.text()).collect())
    };
    Raised::of(&xml::all(string, "r").map(run).collect::<Vec<_>>())
}

/// Parses the sheet as a tree only if there is raised text to find.
fn add_raised(sheet: &str, shared: &Shared, annotations: &mut Annotations) -> Option<()> {
    if shared.raised.is_empty() && !sheet.contains(RAISED) {
        return Some(());
    }
    let sheet = roxmltree::Document::parse(sheet).ok()?;
    annotations.raised.extend(xml::all(sheet.root(), "c").filter_map(|cell| {
        let text = match cell.attribute("t")? {
            "s" => shared.raised.get(&xml::all(cell, "v").next()?.text()?.parse().ok()?)?.clone(),
            _ => raised(cell)?,
        };
        Some((position(cell.attribute("r")?)?, text))
    }));
    Some(())
}

pub(super) fn annotations(
    book: &mut Xlsx<impl Read + Seek>,
    parts: &mut Parts,
    shared: &Shared,
    (name, values): (&str, &Range<Data>),
) -> Annotations {
    let mut annotations =
        Annotations { awaits_calculation: shared.awaits_calculation, ..Annotations::default() };
    let part = sheet_part(parts, name);
    // calamine parses the whole sheet anew for each of these.
    let may_have = |tags: &[&str]| {
        part.as_ref().is_none_or(|(_, xml)| tags.iter().any(|tag| xml.contains(tag)))
    };
    annotations.lacks_formulas = !may_have(&["<f", ":f"]);
    if may_have(&["mergeCell"]) {
        let merged = book.merge_cells_by_sheet_name(name).unwrap_or_default();
        annotations.merged = merged.into_iter().map(|span| (span.start, span.end)).collect();
    }
    if may_have(&["hyperlink"]) {
        let links = book.hyperlinks_by_sheet_name(name).unwrap_or_default();
        annotations.links =
            links.into_iter().filter_map(|l| Some((l.range.start, l.target?))).collect();
    }
    match book.worksheet_style(name) {
        Ok(styles) if styles.width().saturating_mul(styles.height()) <= MAX_STYLED_CELLS => {
            for (row, column, style) in styles.cells() {
                add_style((row, column), style, values.get_value((row, column)), &mut annotations);
            }
        }
        _ => annotations.unread.push("colours and number formats"),
    }
    if part
        .and_then(|(path, xml)| add_parts(parts, shared, (&path, &xml), &mut annotations))
        .is_none()
    {
        annotations.unread.push("comments and hidden rows");
    }
    annotations
}

fn add_style(
    position: Position,
    style: &Style,
    value: Option<&Data>,
    annotations: &mut Annotations,
) {
    let fill = style.fill.as_ref().filter(|fill| fill.is_visible()).and_then(|f| f.get_color());
    let font = style.font.as_ref().filter(|_| value.is_some_and(|value| *value != Data::Empty));
    if font.is_some_and(|font| font.is_bold()) {
        annotations.bold_rows.insert(position.0 as usize);
    }
    let ink = font.and_then(|font| font.color).filter(|colour| !colour.is_black());
    let names = [
        fill.map(|colour| format!("Fill {colour}")),
        ink.map(|colour| format!("Text colour {colour}")),
        font.filter(|font| font.strikethrough).map(|_| "Struck out".to_owned()),
    ];
    for style in names.into_iter().flatten() {
        annotations.styles.entry(style).or_default().insert(position);
    }
    if let Some((value, format)) = value.zip(style.number_format.as_ref()) {
        annotations.set_format(position, value, &format.format_code);
    }
}

/// The name and the XML of the part that holds a sheet.
fn sheet_part(parts: &mut Parts, name: &str) -> Option<(String, String)> {
    let find = |_: &mut Parts, book: Node, relations: &Relations| {
        let mut sheets = xml::all(book, "sheet");
        let sheet = sheets.find(|sheet| sheet.attribute("name") == Some(name))?;
        Some(relations.named(sheet, "id")?.target.clone())
    };
    let path = parts.read("xl/workbook.xml", find).ok()??;
    let xml = parts.text(&path).ok()?;
    Some((path, xml))
}

/// Reads from the package itself what calamine does not give.
fn add_parts(
    parts: &mut Parts,
    shared: &Shared,
    (path, sheet): (&str, &str),
    annotations: &mut Annotations,
) -> Option<()> {
    add_hidden(sheet, annotations);
    if add_raised(sheet, shared, annotations).is_none() {
        annotations.unread.push("which text is raised");
    }
    let relations = parts.relations(path).ok()?;
    annotations
        .unread
        .extend(relations.targets("drawing").next().map(|_| "its charts and pictures"));
    let comment = |comment: Node| {
        let text = xml::all(comment, "t").filter_map(|run| run.text()).collect();
        Some((position(comment.attribute("ref")?)?, text))
    };
    for part in relations.targets("comments") {
        let all = parts
            .read(part, |_, list, _| Vec::from_iter(xml::all(list, "comment").filter_map(comment)));
        annotations.comments.extend(all.ok()?);
    }
    Some(())
}

/// Looks at single tags, since the whole sheet may be too large to hold as a tree.
fn add_hidden(sheet: &str, annotations: &mut Annotations) {
    for (at, _) in sheet.match_indices(" hidden=\"") {
        let tag =
            sheet.get(..at).and_then(|before| sheet.get(before.rfind('<')?..)?.split('>').next());
        let attribute = |name: &str| tag?.split_once(&format!(" {name}=\""))?.1.split('"').next();
        let column = |name| Some(letters(attribute(name)?.parse::<u32>().ok()?.checked_sub(1)?));
        let hidden = match (attribute("r"), column("min").zip(column("max"))) {
            (Some(row), _) => Some(format!("row {row}")),
            (_, Some((first, last))) if first == last => Some(format!("column {first}")),
            (_, span) => span.map(|(first, last)| format!("columns {first}:{last}")),
        };
        annotations
            .hidden
            .extend(hidden.filter(|_| matches!(attribute("hidden"), Some("1" | "true"))));
    }
    if sheet.contains("<conditionalFormatting") {
        annotations.unread.push("colours set by conditional formatting");
    }
}
