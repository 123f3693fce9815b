//! The straight lines on a page, and what they do to its text.

use hayro::kurbo::Rect;

use crate::content::drawing::Glyph;
use crate::index::Index;

/// Strokes this far out of line are still one rule, and so are dashes this far apart.
const MAX_OFFSET: f64 = 1.0;
const MAX_BREAK: f64 = 3.0;
const MIN_LENGTH: f64 = 3.5;
/// How far from a rule the centre of the next glyph may be, and still be parted by it.
const REACH: f64 = 16.0;

/// A horizontal rule is at a `y`, and runs along `x`. A vertical one is the reverse.
#[derive(Clone, Copy)]
pub(crate) struct Rule {
    pub at: f64,
    pub from: f64,
    pub to: f64,
}

/// Each list is sorted by `at`.
pub(crate) struct Rules {
    pub horizontal: Vec<Rule>,
    pub vertical: Vec<Rule>,
}

impl Rules {
    pub(crate) fn new(strokes: &[Rect]) -> Self {
        // A dot may be part of a rule in either direction.
        let wide = strokes.iter().filter(|area| area.height() <= area.width().max(MAX_BREAK));
        let tall = strokes.iter().filter(|area| area.width() <= area.height().max(MAX_BREAK));
        Self {
            horizontal: join(wide.map(|area| Rule {
                at: area.center().y,
                from: area.x0,
                to: area.x1,
            })),
            vertical: join(tall.map(|area| Rule {
                at: area.center().x,
                from: area.y0,
                to: area.y1,
            })),
        }
    }

    /// Marks the glyphs that are struck out or follow a vertical rule. Strikes are then dropped.
    pub(crate) fn mark(&mut self, glyphs: &mut [Glyph], markup: &[Rect]) {
        if self.horizontal.is_empty() && self.vertical.is_empty() && markup.is_empty() {
            return;
        }
        let index = Index::new(glyphs.iter().map(Glyph::centre));
        self.horizontal.retain(|rule| !strike(rule, glyphs, &index));
        for rule in Self::new(markup).horizontal {
            strike(&rule, glyphs, &index);
        }
        for rule in &self.vertical {
            for at in index.within(Rect::new(rule.at, rule.from, rule.at + REACH, rule.to)) {
                glyphs.get_mut(at).into_iter().for_each(|glyph| glyph.rule_before = Some(rule.at));
            }
        }
    }

    /// The share of the width of `area` that horizontal rules within it run across.
    pub(crate) fn share_across(&self, area: Rect) -> f64 {
        let length = |rule: &Rule| (rule.to.min(area.x1) - rule.from.max(area.x0)).max(0.0);
        between(&self.horizontal, area.y0, area.y1).map(|(_, rule)| length(rule)).sum::<f64>()
            / area.width()
    }
}

/// The rules from `low` to `high` in a sorted list, with their positions.
pub(crate) fn between(rules: &[Rule], low: f64, high: f64) -> impl Iterator<Item = (usize, &Rule)> {
    let start = rules.partition_point(|rule| rule.at < low);
    (start..)
        .zip(rules.get(start..).unwrap_or_default())
        .take_while(move |(_, rule)| rule.at <= high)
}

fn join(strokes: impl Iterator<Item = Rule>) -> Vec<Rule> {
    let mut strokes: Vec<_> = strokes.collect();
    strokes.sort_by(|a, b| a.at.total_cmp(&b.at));
    let mut line = f64::NEG_INFINITY;
    for stroke in &mut strokes {
        line = if stroke.at - line > MAX_OFFSET { stroke.at } else { line };
        stroke.at = line;
    }
    strokes.sort_by(|a, b| a.at.total_cmp(&b.at).then(a.from.total_cmp(&b.from)));
    strokes.dedup_by(|next, kept| {
        let goes_on = next.at == kept.at && next.from <= kept.to + MAX_BREAK;
        kept.to = if goes_on { kept.to.max(next.to) } else { kept.to };
        goes_on
    });
    strokes.retain(|rule| rule.to - rule.from >= MIN_LENGTH);
    strokes
}

/// Whether the rule strikes text out. A chart's grid line also meets text, but little of it.
fn strike(rule: &Rule, glyphs: &mut [Glyph], index: &Index) -> bool {
    let near =
        index.within(Rect::new(rule.from, rule.at - REACH / 2.0, rule.to, rule.at + REACH / 2.0));
    let is_crossed =
        |glyph: &&Glyph| (0.12..0.55).contains(&((glyph.origin.y - rule.at) / glyph.size));
    let crossed: Vec<_> =
        near.filter_map(|at| Some((at, glyphs.get(at).filter(is_crossed)?.width))).collect();
    let is_text = |(at, _): &(usize, f64)| {
        glyphs.get(*at).is_some_and(|glyph| glyph.text.contains(char::is_alphanumeric))
    };
    let is_strike = crossed.iter().any(is_text)
        && crossed.iter().map(|(_, width)| width).sum::<f64>() >= 0.2 * (rule.to - rule.from);
    for (at, _) in crossed.into_iter().filter(|_| is_strike) {
        glyphs.get_mut(at).into_iter().for_each(|glyph| glyph.is_struck = true);
    }
    is_strike
}
