//! The settings as an evaluation's report records them. A report gets passed around.

use std::collections::BTreeMap;

use url::Url;

use super::values::{Declared, Values};

/// Keys and groups that name a person or a machine, or that cannot bear on an answer.
const LEFT_OUT: [&str; 15] = [
    "email",
    "secret",
    "admin_token",
    "home",
    "cache",
    "space_id",
    "eval.username",
    "network.contact",
    "browser",
    "code.python",
    "quiz",
    "serve",
    "oauth",
    "log",
    "cluster",
];

/// Each setting that has a value, as it was written. Of a secret it says only that there is one.
pub(super) fn settings(values: &Values, table: &[Declared]) -> BTreeMap<String, String> {
    let is_left_out = |key: &str| {
        LEFT_OUT.contains(&key)
            || key.split_once('.').is_some_and(|(group, _)| LEFT_OUT.contains(&group))
    };
    let declared = table.iter().filter(|setting| !is_left_out(setting.key)).map(|setting| {
        let text = values.by_key.get(setting.key).map_or(setting.default, |found| &found.text);
        (setting.key, if setting.secret && !text.is_empty() { "set" } else { text })
    });
    // An MCP server's command may hold a key.
    let others = values.by_key.iter().filter_map(|(key, found)| {
        match key.split('.').collect::<Vec<_>>()[..] {
            ["sources", ..] => Some((key.as_str(), found.text.as_str())),
            ["mcp", _, "command"] => Some((key.as_str(), "set")),
            _ => None,
        }
    });
    let given = declared.chain(others).filter(|(_, text)| !text.is_empty());
    given.map(|(key, text)| (key.to_owned(), without_credentials(text))).collect()
}

fn without_credentials(text: &str) -> String {
    let Some(mut url) = Url::parse(text).ok().filter(Url::has_host) else { return text.to_owned() };
    let _ = (url.set_username(""), url.set_password(None));
    url.set_query(None);
    url.into()
}
