//! Keeps the quiz secret and every key out of prompts, logs and the store.

use std::borrow::Cow;
use std::sync::OnceLock;

use regex::Regex;
use serde_json::Value;

use crate::{Message, Part, Problem};

/// Stands for the quiz secret wherever a model or a reader would have seen it.
pub const SECRET_PLACEHOLDER: &str = "{{secret}}";
const KEY_PLACEHOLDER: &str = "{{key}}";
/// A shorter secret is masked only as a whole word: inside other words it is there by chance.
const UNMISTAKABLE_BYTES: usize = 8;

#[derive(Default)]
pub struct Mask {
    /// The longest first, since one secret may hold another.
    hidden: Vec<Hidden>,
    secret: Option<String>,
}

struct Hidden {
    value: String,
    placeholder: &'static str,
    /// Built on first use, to keep start-up quick.
    spellings: OnceLock<Option<Regex>>,
}

impl Hidden {
    fn replace_in(&self, text: &mut String) {
        let Some(spellings) = self.spellings.get_or_init(|| spellings(&self.value)) else {
            *text = text.replace(&self.value, self.placeholder);
            return;
        };
        let masked = spellings.replace_all(text, |found: &regex::Captures<'_>| {
            let found = found.get_match();
            let (before, after) = (text.split_at(found.start()).0, text.split_at(found.end()).1);
            let in_word =
                before.ends_with(char::is_alphanumeric) || after.starts_with(char::is_alphanumeric);
            let in_placeholder = before.ends_with("{{") && after.starts_with("}}");
            let by_chance = self.value.len() < UNMISTAKABLE_BYTES && (in_word || in_placeholder);
            if by_chance { found.as_str() } else { self.placeholder }.to_owned()
        });
        if let Cow::Owned(masked) = masked {
            *text = masked;
        }
    }
}

impl Mask {
    pub fn new<'a>(secret: Option<&'a str>, keys: impl Iterator<Item = &'a str>) -> Self {
        // Local servers take any key, and people give them words such as `none` or `x`.
        let keys = keys.filter(|key| key.len() >= UNMISTAKABLE_BYTES);
        let keys = keys.map(|key| (key, KEY_PLACEHOLDER));
        let mut hidden: Vec<_> =
            (secret.map(|secret| (secret, SECRET_PLACEHOLDER)).into_iter().chain(keys))
                .map(|(value, placeholder)| Hidden {
                    value: value.to_owned(),
                    placeholder,
                    spellings: OnceLock::new(),
                })
                .collect();
        hidden.sort_by_key(|hidden| std::cmp::Reverse(hidden.value.len()));
        Self { hidden, secret: secret.map(str::to_owned) }
    }

    pub fn text(&self, text: &mut String) {
        self.hidden.iter().for_each(|hidden| hidden.replace_in(text));
    }

    pub fn masked(&self, text: &str) -> String {
        let mut text = text.to_owned();
        self.text(&mut text);
        text
    }

    /// For a table's cells, where a short secret is there by chance and masking it changes the data.
    pub fn long_secrets(&self, text: &mut String) {
        let long = self.hidden.iter().filter(|hidden| hidden.value.len() >= UNMISTAKABLE_BYTES);
        long.for_each(|hidden| hidden.replace_in(text));
    }

    pub fn problem(&self, problem: &Problem) -> Problem {
        let hint = problem.hint.as_deref().map(|hint| self.masked(hint));
        Problem { message: self.masked(&problem.message), hint }
    }

    pub fn message(&self, message: &mut Message) {
        match message {
            Message::User { parts } => parts.iter_mut().for_each(|part| {
                if let Part::Text { text } = part {
                    self.text(text);
                }
            }),
            Message::Tool { results } => results.iter_mut().for_each(|r| self.text(&mut r.text)),
            // A model cannot write what it has never seen.
            Message::Assistant(_) => {}
        }
    }

    /// Masks every string of a serialised event or job, but for the words that give it its shape.
    pub fn json(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.json(item)),
            Value::Object(fields) => (fields.iter_mut())
                .filter(|(name, _)| {
                    !["type", "role", "kind", "status", "format", "allow"].contains(&name.as_str())
                })
                .for_each(|(_, field)| self.json(field)),
            _ => {}
        }
    }

    /// Puts the secret back, written by `encode` as its place demands.
    pub fn reveal(&self, text: &str, encode: fn(&str) -> String) -> String {
        match &self.secret {
            Some(secret) => text.replace(SECRET_PLACEHOLDER, &encode(secret)),
            None => text.to_owned(),
        }
    }
}

pub fn url_encoded(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>().replace('+', "%20")
}

pub fn json_escaped(text: &str) -> String {
    let quoted = Value::from(text).to_string();
    quoted.get(1..quoted.len() - 1).unwrap_or_default().to_owned()
}

/// Matches `secret` however a server echoes it: each sign in it plain, or escaped for an address,
/// JSON or HTML. `None` for one too long to match that way.
fn spellings(secret: &str) -> Option<Regex> {
    let ways = |c: char| {
        let plain = c.to_string();
        if c.is_ascii_alphanumeric() {
            return plain;
        }
        let in_url: String = plain.bytes().map(|byte| format!("%(25)?{byte:02x}")).collect();
        let in_json: String = plain.encode_utf16().map(|unit| format!(r"\\+u{unit:04x}")).collect();
        let by_name = match c {
            ' ' => r"|\+",
            '&' | '<' | '>' | '"' | '\'' => "|&(amp|lt|gt|quot|apos);",
            _ => "",
        };
        let (code, plain) = (u32::from(c), regex::escape(&plain));
        format!(r"(?:(?i-u:{in_url}|{in_json}|&#0*{code};|&#x0*{code:x};{by_name})|\\*{plain})")
    };
    Regex::new(&secret.chars().map(ways).collect::<String>()).ok()
}
