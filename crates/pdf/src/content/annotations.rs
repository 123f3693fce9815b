//! Form fields, comments, links and the other things that are added to a page.

use std::collections::BTreeSet;

use hayro::hayro_interpret::RectExt;
use hayro::hayro_syntax::object::{self, Array, Dict, Object};
use hayro::hayro_syntax::page::Page;
use hayro::kurbo::{Affine, Point, Rect};

use super::drawing::{Drawing, Glyph};
use super::strings::{self, text};
use crate::index::Index;
use crate::text::direction;

/// Flags of an annotation.
const HIDDEN: u32 = 1 << 1 | 1 << 5;
/// Flags of a field.
const PASSWORD: u32 = 1 << 13;
const RADIO: u32 = 1 << 15;
const PUSH_BUTTON: u32 = 1 << 16;
/// Fields inherit from their parents, which a damaged file may link in a circle.
const MAX_ANCESTORS: usize = 16;
/// How far to its side a field may have its label.
const LABEL_REACH: f64 = 150.0;

#[derive(Default)]
pub(crate) struct Annotations {
    /// `name: value` for each field that is filled in.
    pub fields: Vec<String>,
    pub comments: Vec<String>,
    pub links: BTreeSet<String>,
}

struct AnnotationReader<'d> {
    drawing: &'d mut Drawing,
    index: Index,
    /// The glyphs from this one on were drawn by annotations.
    first_glyph: usize,
    transform: Affine,
    found: Annotations,
}

/// Lists the annotations, and puts each field's value in its place in `drawing`.
pub(crate) fn read(
    page: &Page,
    transform: Affine,
    drawing: &mut Drawing,
    first_glyph: usize,
) -> Annotations {
    let Some(list) = page.raw().get::<Array>("Annots") else { return Annotations::default() };
    let index = Index::new(drawing.glyphs.iter().map(Glyph::centre));
    let mut reader =
        AnnotationReader { drawing, index, first_glyph, transform, found: Annotations::default() };
    for annotation in list.iter::<Object>().filter_map(Object::into_dict) {
        if annotation.get::<u32>("F").unwrap_or(0) & HIDDEN == 0 {
            reader.add(&annotation);
        }
    }
    reader.found.fields.dedup();
    reader.found
}

impl AnnotationReader<'_> {
    fn add(&mut self, annotation: &Dict) {
        let area = annotation.get::<object::Rect>("Rect").map(|area| area.to_kurbo());
        let area =
            area.map(|area| self.transform.transform_rect_bbox(area)).filter(Rect::is_finite);
        let area = area.unwrap_or_default();
        let contents = text(annotation, "Contents").map(|text| one_line(&text)).unwrap_or_default();
        match text(annotation, "Subtype").as_deref().unwrap_or_default() {
            "Link" => {
                let url = annotation.get::<Dict>("A").and_then(|action| text(&action, "URI"));
                self.found.links.extend(url.map(|url| one_line(&url)));
            }
            "Widget" => self.add_field(annotation, area),
            "FreeText" => self.add_typed_text(&contents, area),
            "Popup" => {}
            kind => {
                let marked = self.marked_areas(annotation, area);
                if kind == "StrikeOut" {
                    let through =
                        |area: &Rect| Rect { y0: area.center().y, y1: area.center().y, ..*area };
                    self.drawing.markup.extend(marked.iter().map(through));
                }
                let quote = matches!(kind, "Highlight" | "Underline" | "Squiggly" | "StrikeOut");
                let quote = if quote {
                    format!(" on \"{}\"", self.text_in(&marked))
                } else {
                    String::new()
                };
                let author = text(annotation, "T").filter(|name| !name.trim().is_empty());
                let author =
                    author.map(|name| format!(" by {}", one_line(&name))).unwrap_or_default();
                if !contents.is_empty() {
                    self.found.comments.push(format!("Comment{author}{quote}: {contents}"));
                } else if kind == "Highlight" {
                    self.found.comments.push(format!("Highlight{author}{quote}"));
                }
            }
        }
    }

    fn add_field(&mut self, widget: &Dict, area: Rect) {
        let lineage = std::iter::successors(Some(widget.clone()), |field| field.get("Parent"));
        let lineage: Vec<Dict> = lineage.take(MAX_ANCESTORS).collect();
        let inherited = |key: &str| lineage.iter().find_map(|field| field.get::<Object>(key));
        let string =
            |key| strings::of_object(&inherited(key)?).filter(|text| !text.trim().is_empty());
        let flags = inherited("Ff").and_then(Object::into_i32).unwrap_or(0) as u32;
        let options = inherited("Opt").and_then(Object::into_array);
        let options: Vec<Object> = options.iter().flat_map(Array::iter).collect();
        let (shown, value) = match string("FT").as_deref() {
            Some("Btn") if flags & PUSH_BUTTON == 0 => {
                let state = button_state(widget, string("V"), flags & RADIO != 0);
                match (flags & RADIO != 0, state) {
                    (true, Some(state)) => {
                        let listed = state.parse().ok().and_then(|at: usize| options.get(at));
                        ("◉".to_owned(), Some(listed.and_then(strings::of_object).unwrap_or(state)))
                    }
                    (true, None) => ("○".to_owned(), None),
                    (false, Some(_)) => ("☒".to_owned(), Some("checked".to_owned())),
                    (false, None) => ("☐".to_owned(), None),
                }
            }
            Some("Tx" | "Ch") if flags & PASSWORD == 0 => {
                let values = match inherited("V") {
                    Some(Object::Array(values)) => values.iter().collect(),
                    value => Vec::from_iter(value),
                };
                let labels = values
                    .iter()
                    .filter_map(strings::of_object)
                    .map(|value| label(value, &options));
                let value = one_line(&labels.collect::<Vec<_>>().join(", "));
                if value.is_empty() {
                    return;
                }
                (value.clone(), Some(value))
            }
            _ => return,
        };
        // The value is used, since a field's drawing may be stale, cut off or in a symbol font.
        for at in self.index.within(area).filter(|at| *at >= self.first_glyph) {
            self.drawing.glyphs.get_mut(at).into_iter().for_each(|glyph| glyph.text.clear());
        }
        self.write(&shown, area);
        let name =
            one_line(&string("TU").or_else(|| string("T")).unwrap_or_else(|| "unnamed".into()));
        self.found.fields.extend(value.map(|value| format!("{name}: {value}")));
    }

    fn add_typed_text(&mut self, contents: &str, area: Rect) {
        let drawn: Vec<_> = self.index.within(area).filter(|at| *at >= self.first_glyph).collect();
        let baselines = || {
            drawn.iter().filter_map(|at| self.drawing.glyphs.get(*at)).map(|glyph| glyph.origin.y)
        };
        let Some(top) = baselines().reduce(f64::min) else { return self.write(contents, area) };
        let shift = self.baseline_beside(area, top) - top;
        for at in drawn {
            self.drawing.glyphs.get_mut(at).into_iter().for_each(|glyph| glyph.origin.y += shift);
        }
    }

    /// Text is put on a page by eye. This is the baseline near `y` of its label, or else `y`.
    fn baseline_beside(&self, area: Rect, y: f64) -> f64 {
        let beside = Rect::new(area.x0 - LABEL_REACH, area.y0, area.x1 + LABEL_REACH, area.y1);
        let labels = self
            .index
            .within(beside)
            .filter(|at| *at < self.first_glyph)
            .filter_map(|at| self.drawing.glyphs.get(at));
        let baselines = labels
            .filter(|glyph| (glyph.origin.y - y).abs() < 0.8 * glyph.size)
            .map(|glyph| glyph.origin.y);
        baselines.min_by(|a, b| (a - y).abs().total_cmp(&(b - y).abs())).unwrap_or(y)
    }

    /// Adds `text` as one line that fits in `area`.
    fn write(&mut self, text: &str, area: Rect) {
        let size = area.height().clamp(6.0, 10.0);
        let width = (0.5 * size).min(0.9 * area.width() / text.chars().count() as f64).max(0.01);
        let y = self.baseline_beside(area, area.center().y.min(area.y0 + 1.2 * size) + 0.3 * size);
        for (letter, at) in direction::reorder(text.to_owned()).chars().zip(0..u32::MAX) {
            let origin = Point::new(area.x0 + 0.2 * size + width * f64::from(at), y);
            self.drawing.glyphs.push(Glyph::level(letter.into(), origin, width, size));
        }
    }

    /// One area for each line of text that is marked.
    fn marked_areas(&self, annotation: &Dict, whole: Rect) -> Vec<Rect> {
        let numbers: Vec<f64> =
            annotation.get::<Array>("QuadPoints").iter().flat_map(Array::iter).collect();
        let bounds = |[a, b, c, d, e, f, g, h]: &[f64; 8]| {
            let area = Rect::new(*a, *b, *c, *d).abs().union_pt((*e, *f)).union_pt((*g, *h));
            self.transform.transform_rect_bbox(area)
        };
        let areas: Vec<_> =
            numbers.as_chunks().0.iter().map(bounds).filter(Rect::is_finite).collect();
        if areas.is_empty() { vec![whole] } else { areas }
    }

    fn text_in(&self, areas: &[Rect]) -> String {
        let positions: BTreeSet<_> =
            areas.iter().flat_map(|area| self.index.within(*area)).collect();
        let glyphs = positions.into_iter().filter_map(|at| self.drawing.glyphs.get(at));
        let lines = crate::text::lines::of_glyphs(glyphs.cloned().collect());
        lines.iter().map(|line| line.text()).collect::<Vec<_>>().join(" ")
    }
}

/// The name of the button's state, if it is on. Some programs set only the field's value.
fn button_state(widget: &Dict, value: Option<String>, is_radio: bool) -> Option<String> {
    let drawings = widget.get::<Dict>("AP").and_then(|drawings| drawings.get::<Dict>("N"));
    let is_own =
        |value: &String| drawings.as_ref().map_or(!is_radio, |states| states.contains_key(value));
    let is_on = |state: &String| state != "Off" && !state.is_empty();
    text(widget, "AS").filter(is_on).or(value.filter(is_on).filter(is_own))
}

/// What a list shows for the stored `value`.
fn label(value: String, options: &[Object]) -> String {
    let shown = options.iter().find_map(|option| {
        let mut pair = option.clone().into_array()?.iter::<Object>();
        let (stored, shown) = (pair.next()?, pair.next()?);
        (strings::of_object(&stored)? == value).then(|| strings::of_object(&shown))?
    });
    shown.unwrap_or(value)
}

fn one_line(text: &str) -> String {
    let words = text.split(|letter: char| letter.is_whitespace() || letter.is_control());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}
