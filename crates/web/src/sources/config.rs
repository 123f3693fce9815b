//! The settings of the sources.

use std::collections::BTreeMap;

use url::Url;

#[derive(Clone, Default)]
pub struct SourcesConfig {
    /// Another origin, with any path prefix, for a source in `SOURCE_NAMES`. It may be private.
    pub base_urls: BTreeMap<String, Url>,
    pub tavily_key: Option<String>,
    pub brave_key: Option<String>,
    /// An email or address for the `User-Agent`. Wikipedia allows more requests with one.
    pub contact: Option<String>,
}

impl SourcesConfig {
    pub(super) fn contact(&self) -> Option<&str> {
        self.contact.as_deref().filter(|contact| !contact.trim().is_empty())
    }
}
