//! The shape of nested data: each path, with its count, its types and a sample.

use std::collections::HashMap;

use serde_json::Value;
use sleuth_agent::text::one_line;

use crate::input::InputFile;
use crate::{Document, markdown};

/// An object with more keys than this is a look-up table, whose keys are data.
const MAX_KEYS: usize = 60;

#[derive(Default)]
pub(crate) struct Outline {
    pub entries: Vec<Entry>,
    places: HashMap<String, usize>,
}

pub(crate) struct Entry {
    pub path: String,
    pub kinds: Vec<(&'static str, u64)>,
    pub sample: String,
}

impl Outline {
    /// `sample` is asked for until it gives something.
    pub(crate) fn add(&mut self, path: &str, kind: &'static str, sample: impl FnOnce() -> String) {
        let place = self.places.get(path).copied().unwrap_or_else(|| {
            self.places.insert(path.to_owned(), self.entries.len());
            self.entries.push(Entry {
                path: path.into(),
                kinds: Vec::new(),
                sample: String::new(),
            });
            self.entries.len() - 1
        });
        let Some(entry) = self.entries.get_mut(place) else { return };
        match entry.kinds.iter_mut().find(|(known, _)| *known == kind) {
            Some((_, count)) => *count += 1,
            None => entry.kinds.push((kind, 1)),
        }
        if entry.sample.is_empty() {
            entry.sample = one_line(&sample(), 40);
        }
    }

    /// Adds `value` and all that is inside it, with paths as jq writes them.
    pub(crate) fn add_json(&mut self, path: &str, value: &Value) {
        self.add(path, kind(value), || sample(value));
        match value {
            Value::Array(items) => {
                let path = format!("{path}[]");
                items.iter().for_each(|item| self.add_json(&path, item));
            }
            Value::Object(fields) => {
                for (key, field) in fields {
                    let key = if fields.len() > MAX_KEYS { "*" } else { key };
                    self.add_json(&format!("{path}.{key}"), field);
                }
            }
            _ => {}
        }
    }

    fn describe(&self, bytes: usize) -> String {
        let mut out = String::new();
        for (index, Entry { path, kinds, sample }) in self.entries.iter().enumerate() {
            if out.len() > bytes {
                let more = markdown::count(self.entries.len() - index, "more path");
                return format!("{out}- … and {more}\n");
            }
            let kind = |(kind, count): &(&str, u64)| match count {
                1 => (*kind).to_owned(),
                _ => format!("{kind} ×{count}"),
            };
            let kinds: Vec<_> = kinds.iter().map(kind).collect();
            let path = if path.is_empty() { ".".to_owned() } else { one_line(path, 100) };
            let like = if sample.is_empty() { "" } else { ", like " };
            out += &format!("- {path}: {}{like}{sample}\n", kinds.join(", "));
        }
        out
    }
}

pub(crate) fn kind(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "text",
        Value::Array(_) => "list",
        Value::Object(_) => "object",
    }
}

pub(crate) fn sample(value: &Value) -> String {
    match value {
        Value::Null | Value::Array(_) | Value::Object(_) => String::new(),
        scalar => scalar.to_string(),
    }
}

/// `intro`, then `text` as it is; or, where a preview has no room, its outline and its ends.
pub(crate) fn present(
    input: &InputFile,
    (language, text): (&str, &str),
    intro: &str,
    outline: impl FnOnce() -> Result<Outline, String>,
) -> Document {
    let text = text.trim().replace("\r\n", "\n");
    let size = intro.len() + text.len() + 20;
    let Some(aim) = input.preview.filter(|_| !input.fits(size)) else {
        return Document::new(format!("{intro}{}", markdown::fence(language, &text)));
    };
    let (outline, share) = match outline() {
        Ok(outline) => (format!("Structure:\n{}", outline.describe(aim / 2)), 4),
        Err(why) => (format!("Not valid {language}: {}\n", one_line(&why, 200)), 1),
    };
    let ends = markdown::fence(language, &markdown::shorten(&text, aim / share));
    Document { complete: false, ..Document::new(format!("{intro}{outline}\n{ends}")) }
}
