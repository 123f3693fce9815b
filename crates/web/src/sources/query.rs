//! What a search asks for.

use schemars::JsonSchema;
use serde::Deserialize;
use sleuth_agent::{Problem, text};

/// How many hits each service is asked for.
pub(super) const PAGE_SIZE: u32 = 10;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "Source")]
pub enum SearchSource {
    #[default]
    Web,
    Wikipedia,
    Arxiv,
}

#[derive(Clone, Copy)]
pub(super) struct Query<'a> {
    pub(super) text: &'a str,
    /// From 1.
    pub(super) page: u32,
    pub(super) language: Option<&'a str>,
}

impl Query<'_> {
    /// How many hits the earlier pages held.
    pub(super) fn offset(self) -> u32 {
        (self.page - 1) * PAGE_SIZE
    }
}

/// `de` from `de` or `de-AT`. Codes such as `simple` and `zh-yue` name Wikipedias, and stay whole.
pub(super) fn language_code(given: &str) -> Result<String, Problem> {
    let code = given.trim().to_ascii_lowercase();
    let code = match code.split_once(['-', '_']) {
        Some((language, region)) if region.len() == 2 => language,
        _ => &code,
    };
    let word = |part: &str| part.len() >= 2 && part.bytes().all(|byte| byte.is_ascii_lowercase());
    if code.len() <= 12 && code.split('-').all(word) {
        return Ok(code.to_owned());
    }
    Err(Problem::new(format!("`{}` is not a language code", text::one_line(given, 40)))
        .hint("use a code such as en, de or ja"))
}
