//! The text given for each setting, and typed access to it.

use std::collections::BTreeMap;

use sleuth_agent::{Problem, text};
use sleuth_providers::KEY_VARIABLES;
use sleuth_web::sources::SOURCE_NAMES;
use url::Url;

use super::value::{Secret, Value};

/// One row of the settings reference.
#[derive(Debug, Clone, Copy)]
pub struct Declared {
    pub key: &'static str,
    /// A variable without the `SLEUTH_` prefix that sets it too.
    pub alias: Option<&'static str>,
    pub default: &'static str,
    pub help: &'static str,
    pub secret: bool,
}

impl Declared {
    /// The variable to tell users about.
    pub fn variable(&self) -> String {
        self.alias.map_or_else(|| variable_for(self.key), str::to_owned)
    }
}

pub(super) fn variable_for(key: &str) -> String {
    format!("SLEUTH_{}", key.replace('.', "__").to_uppercase())
}

pub(super) fn source_key(name: &str) -> String {
    format!("sources.{name}.base_url")
}

#[derive(Default)]
pub(super) struct Values {
    pub(super) by_key: BTreeMap<String, Found>,
    /// All of `.env` and the environment, for the MCP servers that are to be given some of it.
    pub(super) variables: BTreeMap<String, Secret>,
}

pub(super) struct Found {
    pub(super) text: String,
    /// The name and place under which the user will recognise it.
    pub(super) origin: String,
}

impl Values {
    pub(super) fn get<T: Value>(&self, key: &str, default: &str) -> Result<T, Problem> {
        let found = self.by_key.get(key);
        let (text, origin) = found.map_or((default, key), |found| (&found.text, &found.origin));
        T::parse(text).map_err(|expected| {
            Problem::new(format!("{origin} cannot be `{}`", text::one_line(text, 60)))
                .hint(expected)
        })
    }

    /// The keys that have been given a value.
    pub(super) fn keys(&self) -> impl Iterator<Item = &str> {
        self.by_key.keys().map(String::as_str)
    }

    /// Names from `.env` are kept in capitals.
    pub(super) fn variable(&self, name: &str) -> Option<&Secret> {
        self.variables.get(name).or_else(|| self.variables.get(&name.to_uppercase()))
    }

    pub(super) fn provider_keys(
        &self,
        table: &[Declared],
    ) -> Result<BTreeMap<String, Secret>, Problem> {
        self.each(KEY_VARIABLES, |variable| {
            let declared = table.iter().find(|declared| declared.alias == Some(variable));
            declared.map_or_else(|| variable.to_lowercase(), |declared| declared.key.to_owned())
        })
    }

    pub(super) fn source_urls(&self) -> Result<BTreeMap<String, Url>, Problem> {
        self.each(&SOURCE_NAMES, source_key)
    }

    fn each<T: Value>(
        &self,
        names: &[&str],
        key: impl Fn(&str) -> String,
    ) -> Result<BTreeMap<String, T>, Problem> {
        let mut found = BTreeMap::new();
        for name in names {
            found.extend(
                self.get::<Option<T>>(&key(name), "")?.map(|value| (name.to_string(), value)),
            );
        }
        Ok(found)
    }
}
