//! The shape of nested data: each path, with its count, its types and a sample.

use std::borrow::Cow;
use std::collections::HashMap;

use sleuth_agent::text::count;
use sleuth_agent::text::one_line;

use crate::input::InputFile;
use crate::{Document, markdown};

#[derive(Default)]
pub(crate) struct Outline {
    entries: Vec<Entry>,
    places: HashMap<String, usize>,
}

struct Entry {
    path: String,
    kinds: Vec<(&'static str, u64)>,
    sample: String,
}

impl Outline {
    /// `sample` is asked for until it gives something.
    pub(crate) fn add(
        &mut self,
        path: &str,
        (kind, more): (&'static str, u64),
        sample: impl FnOnce() -> String,
    ) {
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
            Some((_, count)) => *count += more,
            None => entry.kinds.push((kind, more)),
        }
        if entry.sample.is_empty() {
            entry.sample = one_line(&sample(), 40);
        }
    }

    fn describe(&self, bytes: usize) -> String {
        let mut out = String::new();
        for (index, Entry { path, kinds, sample }) in self.entries.iter().enumerate() {
            if out.len() > bytes {
                let more = count(self.entries.len() - index, "more path");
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

/// `intro`, then `text` as it is; or, where a preview has no room, its outline and its ends.
pub(crate) fn present(
    input: &InputFile,
    (language, text): (&str, &str),
    intro: &str,
    outline: impl FnOnce() -> Result<Outline, String>,
) -> Document {
    let text = text.trim();
    let text =
        if text.contains('\r') { text.replace("\r\n", "\n").into() } else { Cow::from(text) };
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
