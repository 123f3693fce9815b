//! Gathers settings as text from `config.yaml`, `.env` and the environment. Later layers win.
//!
//! The `config` crate cannot name a mistake's line or the key that was meant, as this does.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use serde_json::Value as Yaml;
use sleuth_agent::Problem;
use sleuth_providers::KEY_VARIABLES;
use sleuth_web::sources::SOURCE_NAMES;

use super::value::{Secret, Value};
use super::values::{Found, Values, source_key, variable_for};
use super::{DECLARED, Settings, dotenv, mcp};

const MAX_FILE_BYTES: u64 = 1 << 20;

#[derive(Default)]
pub struct Layers(Values);

impl Layers {
    pub fn of_this_process() -> Result<Self, Problem> {
        let mut layers = Self::default();
        if let Some(yaml) = read(Path::new("config.yaml"))? {
            layers.add_yaml(&yaml)?;
        }
        if let Some(dotenv) = read(Path::new(".env"))? {
            for (line, name, value) in dotenv::parse(&dotenv)? {
                let origin = format!("{name} (line {line} of .env)");
                layers.add_variable(&name.to_uppercase(), &value, origin, true)?;
            }
        }
        let variables: BTreeMap<_, _> = std::env::vars_os().collect();
        for (name, value) in &variables {
            let name = name.to_string_lossy();
            layers.add_variable(&name, value.to_string_lossy().trim(), name.to_string(), false)?;
        }
        Ok(layers)
    }

    pub fn settings(&self) -> Result<Settings, Problem> {
        Settings::from_values(&self.0)
    }

    /// Sets `key` above every other layer.
    pub fn set(&mut self, key: &str, text: &str) -> Result<(), Problem> {
        self.add_key(key, text, key.to_owned())
    }

    fn add_yaml(&mut self, yaml: &str) -> Result<(), Problem> {
        // A snippet could quote a secret.
        let options = serde_saphyr::options! { with_snippet: false, strict_booleans: true };
        match serde_saphyr::from_str_with_options(yaml, options) {
            Ok(Yaml::Null) => Ok(()),
            Ok(tree @ Yaml::Object(_)) => self.add_tree("", tree),
            Ok(_) => Err(Problem::new("config.yaml is not a list of settings")
                .hint("write `key: value` lines; `sleuth init` makes an example")),
            Err(error) => Err(Problem::new(format!("config.yaml is not valid YAML: {error}"))
                .hint("write `key: value` lines, indented with spaces")),
        }
    }

    fn add_tree(&mut self, key: &str, tree: Yaml) -> Result<(), Problem> {
        let origin = format!("`{key}` in config.yaml");
        let plain = |value: &Yaml| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        match tree {
            Yaml::Object(children) => children.into_iter().try_for_each(|(name, child)| {
                let name = name.to_lowercase();
                self.add_tree(&if key.is_empty() { name } else { format!("{key}.{name}") }, child)
            }),
            // A heading whose settings are all commented out.
            Yaml::Null if keys().any(|known| known.starts_with(&format!("{key}."))) => Ok(()),
            Yaml::Null => self.add_key(key, "", origin),
            Yaml::Array(items) if items.is_empty() => self.add_key(key, "none", origin),
            Yaml::Array(words) if matches!(mcp::split_key(key), Some((_, "command"))) => {
                let words: Vec<_> = words.iter().map(plain).collect();
                let line = shlex::try_join(words.iter().map(String::as_str))
                    .map_err(|error| Problem::caused(format!("{origin} is no command"), &error))?;
                self.add_key(key, &line, origin)
            }
            Yaml::Array(items) => {
                self.add_key(key, &items.iter().map(plain).collect::<Vec<_>>().join(","), origin)
            }
            Yaml::Number(_) if is_secret(key) => Err(Problem::new(format!(
                "{origin} reads as a number, which may change its digits"
            ))
            .hint("put it in quotes")),
            scalar => self.add_key(key, &plain(&scalar), origin),
        }
    }

    fn add_key(&mut self, key: &str, text: &str, origin: String) -> Result<(), Problem> {
        if !keys().any(|known| known == key) && mcp::split_key(key).is_none() {
            let problem = unknown(&origin, &nearest(key, keys()).0);
            return Err(if key.starts_with("mcp") { problem.hint(mcp::HINT) } else { problem });
        }
        // An empty value is how templates and container platforms leave a setting unset.
        if !text.is_empty() {
            self.0.by_key.insert(key.to_owned(), Found { text: text.to_owned(), origin });
        }
        Ok(())
    }

    fn add_variable(
        &mut self,
        name: &str,
        text: &str,
        origin: String,
        in_file: bool,
    ) -> Result<(), Problem> {
        if !text.is_empty() {
            self.0.variables.extend(Secret::parse(text).map(|value| (name.to_owned(), value)));
        }
        if let Some(rest) = name.strip_prefix("SLEUTH_MCP__") {
            let key = format!("mcp.{}", rest.to_lowercase().replace("__", "."));
            return self.add_key(&key, text, origin);
        }
        let prefixed = keys().map(|key| (variable_for(&key), key));
        let provider_keys =
            KEY_VARIABLES.iter().map(|name| (name.to_string(), name.to_lowercase()));
        let aliases = DECLARED.iter().filter_map(|d| Some((d.alias?.to_owned(), d.key.to_owned())));
        if name.starts_with("SLEUTH_") {
            return match prefixed.clone().find(|(variable, _)| variable == name) {
                Some((_, key)) => self.add_key(&key, text, origin),
                None => {
                    Err(unknown(&origin, &nearest(name, prefixed.map(|(variable, _)| variable)).0))
                }
            };
        }
        let mut plain = aliases.chain(provider_keys);
        let names = plain.clone().map(|(variable, _)| variable);
        match plain.find(|(variable, _)| variable == name) {
            Some((_, key)) => self.add_key(&key, text, origin),
            // A `.env` may serve other programs too, so only a near miss is taken for a slip.
            None if in_file => {
                match nearest(name, names.chain(prefixed.map(|(variable, _)| variable))) {
                    (meant, 1) => Err(unknown(&origin, &meant)),
                    _ => Ok(()),
                }
            }
            None => Ok(()),
        }
    }
}

fn is_secret(key: &str) -> bool {
    DECLARED.iter().any(|declared| declared.key == key && declared.secret)
        || KEY_VARIABLES.iter().any(|variable| variable.eq_ignore_ascii_case(key))
}

fn keys() -> impl Iterator<Item = String> + Clone {
    (DECLARED.iter().map(|declared| declared.key.to_owned()))
        .chain(KEY_VARIABLES.iter().map(|variable| variable.to_lowercase()))
        .chain(SOURCE_NAMES.iter().map(|name| source_key(name)))
}

/// The closest name, and the number of edits that lead to it.
fn nearest(name: &str, known: impl Iterator<Item = String>) -> (String, usize) {
    let scored = known.map(|known| (strsim::damerau_levenshtein(name, &known), known));
    // A name that merely lacks its section or its unit is a better guess than a few edits are.
    let best = scored
        .min_by_key(|(edits, known)| if known.contains(name) { (*edits).min(2) } else { *edits });
    best.map(|(edits, known)| (known, edits)).unwrap_or_default()
}

fn unknown(origin: &str, meant: &str) -> Problem {
    Problem::new(format!("{origin} is not a setting")).hint(format!("did you mean {meant}?"))
}

fn read(path: &Path) -> Result<Option<String>, Problem> {
    let mut bytes = Vec::new();
    // `.env` is also a common name for a Python virtual environment.
    if !path.is_file() {
        return Ok(None);
    }
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| Problem::caused(format!("cannot read {}", path.display()), &error))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(Problem::new(format!("{} is too large to be a settings file", path.display())));
    }
    Ok(Some(sleuth_documents::decode_text(&bytes)))
}
