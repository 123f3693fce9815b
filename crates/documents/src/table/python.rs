//! Writing Python.

/// `text` as a Python string. Whatever it holds stays text, in code and in a Markdown code span.
pub fn literal(text: &str) -> String {
    let mut out = String::from("'");
    for c in text.chars() {
        match c {
            '\\' | '\'' => out.extend(['\\', c]),
            '\t' => out.push_str("\\t"),
            '\n' => out.push_str("\\n"),
            _ if c.is_control() || c == '`' => out += &format!("\\x{:02x}", u32::from(c)),
            _ => out.push(c),
        }
    }
    out + "'"
}

pub(super) fn join(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}
