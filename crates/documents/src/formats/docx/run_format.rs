//! The formatting that changes what a run of text means, whether a style sets it or the run itself.

use roxmltree::Node;

use crate::office::runs::Position;
use crate::office::xml;
use crate::symbol_fonts::{self, SymbolFont};

/// In half points. Converters nudge ordinary text by less.
const LEAST_SHIFT: f32 = 4.0;
/// A longer run that is moved up or down is being laid out, and is no mark.
const MAX_SHIFTED_CHARS: usize = 8;

/// `None` leaves a setting to the style beneath.
#[derive(Clone, Copy, Default)]
pub(super) struct RunFormat {
    ascii_font: Option<Option<SymbolFont>>,
    other_font: Option<Option<SymbolFont>>,
    script: Option<Position>,
    shift: Option<Position>,
    pub hidden: Option<bool>,
    pub struck: Option<bool>,
}

impl RunFormat {
    /// What the `rPr` of `owner` sets.
    pub(super) fn of(owner: Node) -> Self {
        let Some(node) = xml::at(owner, "rPr") else { return Self::default() };
        let font = |name, theme| {
            let fonts = xml::at(node, "rFonts")?;
            xml::attribute(fonts, theme)
                .or_else(|| xml::attribute(fonts, name))
                .map(SymbolFont::named)
        };
        let switch = |name| xml::at(node, name).map(|_| xml::is_on(node, name));
        let shift = |by: &str| {
            let points = by.strip_suffix("pt").and_then(|points| points.parse::<f32>().ok());
            match points.map(|points| points * 2.0).or_else(|| by.parse().ok()).unwrap_or(0.0) {
                by if by >= LEAST_SHIFT => Position::Raised,
                by if by <= -LEAST_SHIFT => Position::Lowered,
                _ => Position::Baseline,
            }
        };
        Self {
            ascii_font: font("ascii", "asciiTheme"),
            other_font: font("hAnsi", "hAnsiTheme"),
            script: xml::value(node, "vertAlign").map(|value| match value {
                "superscript" => Position::Raised,
                "subscript" => Position::Lowered,
                _ => Position::Baseline,
            }),
            shift: xml::value(node, "position").map(shift),
            hidden: switch("vanish"),
            struck: switch("strike").max(switch("dstrike")),
        }
    }

    pub(super) fn over(self, beneath: Self) -> Self {
        Self {
            ascii_font: self.ascii_font.or(beneath.ascii_font),
            other_font: self.other_font.or(beneath.other_font),
            script: self.script.or(beneath.script),
            shift: self.shift.or(beneath.shift),
            hidden: self.hidden.or(beneath.hidden),
            struck: self.struck.or(beneath.struck),
        }
    }

    pub(super) fn position(&self, run: Node) -> Position {
        let is_short = |_: &Position| {
            let texts = xml::all(run, "t").filter_map(|node| node.text());
            (1..=MAX_SHIFTED_CHARS).contains(&texts.flat_map(str::chars).count())
        };
        let script = self.script.filter(|script| *script != Position::Baseline);
        script.or(self.shift.filter(is_short)).unwrap_or_default()
    }

    /// `text` as its fonts draw it.
    pub(super) fn shown(&self, text: &str) -> String {
        let (ascii, other) = (self.ascii_font.flatten(), self.other_font.flatten());
        symbol_fonts::shown(text, |c| match c {
            _ if c.is_ascii() => ascii,
            _ if symbol_fonts::is_private(c) => other.or(ascii),
            _ => other,
        })
    }
}
