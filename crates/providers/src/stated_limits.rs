//! The limits that a 429 states.

use std::sync::LazyLock;

use regex::Regex;

use crate::node::Node;
use crate::quota::Limits;

/// OpenAI's wording, which Groq and others share: "on tokens per min (TPM): Limit 30000".
static IN_WORDS: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"on ((?:requests|tokens) per [a-z]+)[^:]*: limit ([0-9]+)").ok());

/// `error` is the body's error object, and `message` its message in lower case.
pub(crate) fn find(error: Node<'_>, message: &str) -> Limits {
    let details = error.get("details").items();
    let violations = details.into_iter().flat_map(|detail| detail.get("violations").items());
    let by_id =
        violations.map(|v| (v.get("quotaId").text().to_lowercase(), v.get("quotaValue").count()));
    let in_words = IN_WORDS.iter().flat_map(|words| words.captures_iter(message)).map(|found| {
        let (_, [name, value]) = found.extract();
        (name.replace(' ', ""), value.parse().unwrap_or(0))
    });
    let mut limits = Limits::default();
    for (name, value) in by_id.chain(in_words) {
        let limit =
            match (name.contains("tokens"), name.contains("permin"), name.contains("perday")) {
                (true, true, _) => &mut limits.tokens_per_minute,
                (false, true, _) => &mut limits.requests_per_minute,
                (false, _, true) => &mut limits.requests_per_day,
                _ => continue,
            };
        *limit = u32::try_from(value).ok().filter(|value| *value > 0).or(*limit);
    }
    limits
}
