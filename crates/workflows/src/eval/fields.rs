//! The fields of one record of a question set, however their names are spelt.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use sleuth_agent::{Json, text};

use crate::score::as_written;

/// Of a value that results may be grouped by.
const VALUE_CHARS: usize = 200;

/// A name in lower case, with its letters and digits alone.
pub(super) fn bare(name: &str) -> String {
    name.replace(|c: char| !c.is_alphanumeric(), "").to_lowercase()
}

/// The fields that have not been taken yet. Those of an inner object are named `outer.inner`.
pub(super) struct Fields(Vec<(String, Json)>);

impl Fields {
    pub(super) fn of(object: &str) -> Result<Self, serde_json::Error> {
        let parse = |text: &str| serde_json::from_str::<BTreeMap<String, Box<RawValue>>>(text);
        let mut fields = Vec::new();
        for (name, value) in parse(object)? {
            let value = Json::from(&*value);
            // A CSV cell holds an inner object as text.
            let inner = parse(&value.plain()).unwrap_or_default().into_iter();
            fields.extend(inner.map(|(key, value)| (format!("{name}.{key}"), Json::from(&*value))));
            fields.push((name, value));
        }
        Ok(Self(fields))
    }

    /// Removes the fields with these bare names, and returns the first that is not blank as a list.
    pub(super) fn take_list(&mut self, names: &[&str]) -> Vec<String> {
        let mut first = Vec::new();
        for name in names {
            for (_, value) in self.0.extract_if(.., |(key, _)| bare(key) == *name) {
                if first.is_empty() {
                    first = items(&value);
                }
            }
        }
        first
    }

    /// As `take_list`, with commas between any items. A number keeps its digits.
    pub(super) fn take(&mut self, names: &[&str]) -> Option<String> {
        Some(self.take_list(names).join(", ")).filter(|text| !text.is_empty())
    }

    pub(super) fn rest(self) -> BTreeMap<String, String> {
        let flat = self.0.into_iter().filter(|(_, value)| !value.as_str().starts_with('{'));
        let texts = flat
            .map(|(name, value)| (name, text::one_line(&items(&value).join(", "), VALUE_CHARS)));
        texts.filter(|(name, text)| !name.is_empty() && !text.is_empty()).collect()
    }
}

fn items(value: &Json) -> Vec<String> {
    let list = serde_json::from_str::<Vec<&RawValue>>(value.as_str());
    let items = list
        .map_or_else(|_| vec![value.clone()], |list| list.into_iter().map(Json::from).collect());
    let texts = items.iter().filter(|item| item.as_str() != "null").map(as_written);
    texts.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty()).collect()
}
