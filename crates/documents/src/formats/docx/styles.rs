//! What styles and list definitions make of a paragraph.

use std::collections::HashMap;

use roxmltree::Node;

use super::run_format::RunFormat;
use crate::office::numbering::numeral;
use crate::office::xml;

const LEVELS: usize = 9;
/// Styles may be based on each other in a circle.
const MAX_BASES: usize = 16;

#[derive(Default)]
pub(super) struct Styles {
    styles: HashMap<String, Style>,
    /// The format of text that no style says anything about.
    default_format: RunFormat,
    definitions: HashMap<usize, HashMap<usize, Level>>,
    lists: HashMap<usize, List>,
    /// The latest number at each level. Lists with one definition count on together.
    counters: HashMap<usize, [Option<usize>; LEVELS]>,
}

/// What a style, or a paragraph itself, sets.
#[derive(Clone, Default)]
struct Style {
    base: Option<String>,
    /// From 0 for a top heading to 9 for body text.
    outline: Option<usize>,
    list: Option<usize>,
    level: Option<usize>,
    format: RunFormat,
}

struct List {
    definition: usize,
    levels: HashMap<usize, Level>,
    /// Where a level starts afresh when this list first uses it.
    restarts: HashMap<usize, usize>,
}

struct Level {
    start: usize,
    format: String,
    /// Such as `%1.%2)`.
    pattern: String,
}

/// What goes before a paragraph's text.
#[derive(Default)]
pub(super) struct ParagraphRole {
    pub heading: Option<usize>,
    /// A list item's depth, and its number or bullet.
    pub item: Option<(usize, String)>,
}

impl Style {
    fn of(node: Node, base: &str) -> Self {
        Self {
            base: xml::value(node, base).map(str::to_owned),
            outline: xml::number(node, "pPr/outlineLvl"),
            list: xml::number(node, "pPr/numPr/numId"),
            level: xml::number(node, "pPr/numPr/ilvl"),
            format: RunFormat::of(node),
        }
    }
}

fn index(node: Node, name: &str) -> Option<usize> {
    xml::attribute(node, name)?.parse().ok()
}

fn levels(list: Node) -> HashMap<usize, Level> {
    let level = |node| Level {
        start: xml::number(node, "start").unwrap_or(0),
        format: xml::all(node, "numFmt")
            .find_map(|format| xml::attribute(format, "val"))
            .unwrap_or_default()
            .to_owned(),
        pattern: RunFormat::of(node)
            .shown(sleuth_agent::text::head(xml::value(node, "lvlText").unwrap_or_default(), 100)),
    };
    xml::all(list, "lvl").filter_map(|node| Some((index(node, "ilvl")?, level(node)))).collect()
}

impl Styles {
    /// Takes in the part that holds styles or lists.
    pub(super) fn learn(&mut self, root: Node) {
        for node in xml::children(root) {
            self.define(node);
        }
    }

    fn define(&mut self, node: Node) -> Option<()> {
        match xml::name(node) {
            "style" => {
                let name = xml::value(node, "name").unwrap_or_default().to_ascii_lowercase();
                let rank = name.strip_prefix("heading ").or((name == "title").then_some("1"));
                let named = rank.and_then(|rank| rank.parse::<usize>().ok()?.checked_sub(1));
                let style = Style::of(node, "basedOn");
                let style = Style { outline: named.or(style.outline), ..style };
                self.styles.insert(xml::attribute(node, "styleId")?.to_owned(), style);
            }
            "docDefaults" => self.default_format = RunFormat::of(xml::at(node, "rPrDefault")?),
            "abstractNum" => {
                drop(self.definitions.insert(index(node, "abstractNumId")?, levels(node)))
            }
            "num" => {
                let restart =
                    |node| Some((index(node, "ilvl")?, xml::number(node, "startOverride")?));
                let list = List {
                    definition: xml::number(node, "abstractNumId")?,
                    levels: levels(node),
                    restarts: xml::all(node, "lvlOverride").filter_map(restart).collect(),
                };
                self.lists.insert(index(node, "numId")?, list);
            }
            _ => {}
        }
        Some(())
    }

    /// The format of a run: its own, over its style's, over that of its paragraph's style.
    pub(super) fn run_format(&self, run: Node, paragraph_style: Option<&str>) -> RunFormat {
        let formats = |id: Option<&str>| {
            let first = id.and_then(|id| self.styles.get(id));
            let bases = std::iter::successors(first, |style| self.styles.get(style.base.as_ref()?));
            bases.take(MAX_BASES).map(|style| style.format)
        };
        let styles = formats(xml::value(run, "rPr/rStyle")).chain(formats(paragraph_style));
        styles.fold(RunFormat::of(run), RunFormat::over).over(self.default_format)
    }

    /// Counts the paragraph if it is a list item, so each is asked about once, in order.
    pub(super) fn role(&mut self, paragraph: Node) -> ParagraphRole {
        let own = Style::of(paragraph, "pPr/pStyle");
        let bases =
            std::iter::successors(Some(&own), |style| self.styles.get(style.base.as_ref()?));
        let setting =
            |get: fn(&Style) -> Option<usize>| bases.clone().take(MAX_BASES).find_map(get);
        let heading = setting(|style| style.outline).filter(|rank| *rank < LEVELS);
        let (list, depth) =
            (setting(|style| style.list), setting(|style| style.level).unwrap_or(0));
        ParagraphRole {
            heading: heading.map(|rank| rank + 1),
            item: list.and_then(|list| Some((depth, self.count(list, depth)?))),
        }
    }

    fn count(&mut self, list: usize, depth: usize) -> Option<String> {
        let list = self.lists.get_mut(&list)?;
        let restart = list.restarts.remove(&depth);
        let defined = self.definitions.get(&list.definition);
        let level = |depth| list.levels.get(&depth).or_else(|| defined?.get(&depth));
        let counters = self.counters.entry(list.definition).or_default();
        let (counter, deeper) = counters.get_mut(depth..)?.split_first_mut()?;
        let Some(own) = level(depth).filter(|level| level.format != "bullet") else {
            // In a checklist, the bullet is the answer.
            let bullet = level(depth).map(|level| &level.pattern);
            let mark = bullet.filter(|bullet| bullet.contains(['☐', '☑', '☒', '✓', '✗']));
            return Some(mark.map_or("-".to_owned(), |mark| format!("- {mark}")));
        };
        *counter = restart.or(counter.map(|last| last.saturating_add(1))).or(Some(own.start));
        deeper.fill(None);
        let mut label = own.pattern.clone();
        for (depth, counter) in counters.iter_mut().enumerate().take(depth + 1) {
            let Some(level) = level(depth) else { continue };
            let number = numeral(*counter.get_or_insert(level.start), &level.format);
            label = label.replace(
                &format!("%{}", depth + 1),
                if level.format == "none" { "" } else { &number },
            );
        }
        Some(label).filter(|label| !label.is_empty())
    }
}
