//! Small helpers for the sources' URLs.

use sleuth_agent::Problem;
use url::Url;

/// Whether the host of `url` is `domain` or beneath it.
pub(super) fn is_on(url: &Url, domain: &str) -> bool {
    let before = url.host_str().and_then(|host| host.strip_suffix(domain));
    before.is_some_and(|before| before.is_empty() || before.ends_with('.'))
}

pub(super) fn parameter(url: &Url, name: &str) -> Option<String> {
    url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}

pub(super) fn address(text: &str) -> Result<Url, Problem> {
    Url::parse(text).map_err(|error| Problem::caused("cannot form the source's address", &error))
}
