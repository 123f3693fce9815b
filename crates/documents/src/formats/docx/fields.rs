//! Fields: links, symbols and the fields of an old-style form.

use roxmltree::Node;

use crate::office::xml;
use crate::symbol_fonts::{self, SymbolFont};

/// A field that has begun and not yet ended.
#[derive(Default)]
pub(super) struct Field {
    /// Such as `HYPERLINK "…"`.
    pub instruction: String,
    /// What a form field is set to.
    form_value: Option<String>,
    /// Whether the document holds the text that the field shows.
    pub has_result: bool,
}

impl Field {
    pub(super) fn begin(node: Node) -> Self {
        let form_value = xml::at(node, "ffData").and_then(form_value);
        let instruction = xml::attribute(node, "instr").unwrap_or_default().to_owned();
        Self { instruction, form_value, has_result: false }
    }

    /// Where a `HYPERLINK` field leads, unless that is a place in the document.
    pub(super) fn link(&self) -> Option<String> {
        let target = self.instruction.trim_start().strip_prefix("HYPERLINK")?.trim_start();
        Some(target.strip_prefix('"')?.split('"').next()?.to_owned())
    }

    /// What Word draws for the field, where the document holds no text for it.
    pub(super) fn unstored_result(self) -> Option<String> {
        if self.has_result {
            return None;
        }
        let instruction = self.instruction.trim();
        let (name, rest) = instruction.split_once(' ').unwrap_or((instruction, ""));
        match (&*name.to_ascii_uppercase(), rest.trim_start()) {
            ("SYMBOL", rest) => symbol(rest).or_else(|| Some(format!("[field: {instruction}]"))),
            ("MACROBUTTON" | "GOTOBUTTON", rest) => Some(rest.split_once(' ')?.1.to_owned()),
            ("EQ", _) => Some(format!("[field: {instruction}]")),
            _ => self.form_value,
        }
    }
}

pub(super) fn check_box(is_checked: bool) -> String {
    if is_checked { "☒" } else { "☐" }.to_owned()
}

fn form_value(data: Node) -> Option<String> {
    if let Some(node) = xml::at(data, "checkBox") {
        let state = if xml::at(node, "checked").is_some() { "checked" } else { "default" };
        return Some(check_box(xml::is_on(node, state)));
    }
    if let Some(list) = xml::at(data, "ddList") {
        let chosen = xml::number(list, "result").or_else(|| xml::number(list, "default"));
        let entry = xml::all(list, "listEntry").nth(chosen.unwrap_or(0));
        let text = entry.and_then(|entry| xml::attribute(entry, "val")).map(str::trim);
        return Some(text.filter(|text| !text.is_empty()).unwrap_or("[blank]").to_owned());
    }
    xml::at(data, "textInput").map(|_| "[blank]".to_owned())
}

/// The character of `109 \f "Symbol" \s 12`.
fn symbol(arguments: &str) -> Option<String> {
    let number = arguments.split([' ', '\\']).next()?;
    let code = match number.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16).ok()?,
        None => number.parse().ok()?,
    };
    let font = arguments.split_once("\\f").and_then(|(_, rest)| rest.split('\\').next());
    let font = font.and_then(SymbolFont::named);
    Some(symbol_fonts::shown(&char::from_u32(code)?.to_string(), |_| font))
}
