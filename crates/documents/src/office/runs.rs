//! A paragraph's text. Editors split it into runs at will, so like runs are joined before marking.

use crate::html::flow::{lowered, raised};

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Position {
    #[default]
    Baseline,
    Raised,
    Lowered,
}

#[derive(Clone, Default, PartialEq)]
pub(crate) struct TextStyle {
    pub bold: bool,
    pub italic: bool,
    pub struck: bool,
    pub position: Position,
    /// Such as `hidden` or `deleted by Ann`.
    pub label: Option<String>,
    pub link: Option<String>,
}

#[derive(Default)]
pub(crate) struct Runs(Vec<(TextStyle, String)>);

impl Runs {
    pub(crate) fn push(&mut self, style: &TextStyle, text: &str) {
        match self.0.last_mut() {
            Some((last, earlier)) if last == style => earlier.push_str(text),
            _ if text.is_empty() => {}
            _ => self.0.push((style.clone(), text.to_owned())),
        }
    }

    /// A heading is written without `emphasis`.
    pub(crate) fn markdown(&self, emphasis: bool) -> String {
        let mut out = String::new();
        for group in self.0.chunk_by(|(a, _), (b, _)| (&a.label, &a.link) == (&b.label, &b.link)) {
            let Some((TextStyle { label, link, .. }, _)) = group.first() else { continue };
            let mut text = styled(group, emphasis && link.is_none());
            if let Some(link) = link.as_ref().filter(|link| **link != text.trim()) {
                text = around(&text, |text| format!("[{text}]({link})"));
            }
            if let Some(label) = label {
                text = around(&text, |text| format!("[{label}: {text}]"));
            }
            out.push_str(&text);
        }
        out.trim().to_owned()
    }
}

fn styled(runs: &[(TextStyle, String)], emphasis: bool) -> String {
    let mut out = String::new();
    for (index, (style, text)) in runs.iter().enumerate() {
        let next = runs.get(index + 1).map_or("", |(_, text)| text);
        let joins = |a: &str, b: &str| {
            a.ends_with(char::is_alphanumeric) && b.starts_with(char::is_alphanumeric)
        };
        let splits_word = joins(&out, text) || joins(text, next);
        let stars = usize::from(style.bold) * 2 + usize::from(style.italic);
        let is_emphasised = emphasis && !splits_word && style.position == Position::Baseline;
        let stars = "*".repeat(if is_emphasised { stars } else { 0 });
        let after = if text.ends_with(char::is_whitespace) { "" } else { next };
        let tildes = if style.struck { "~~" } else { "" };
        let marked = around(text, |text| {
            let text = match style.position {
                Position::Baseline => text.to_owned(),
                Position::Raised => raised(text, after),
                Position::Lowered => lowered(&out, text, after),
            };
            format!("{tildes}{stars}{text}{stars}{tildes}")
        });
        out.push_str(&marked);
    }
    out
}

/// Marks `text` inside the white space at its ends.
fn around(text: &str, mark: impl FnOnce(&str) -> String) -> String {
    match text.trim() {
        "" => text.to_owned(),
        inner => text.replacen(inner, &mark(inner), 1),
    }
}
