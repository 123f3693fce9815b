//! What a source gives, and how a model sees it.

use sleuth_agent::text;
use url::Url;

use crate::Response;

const MAX_TITLE_CHARS: usize = 200;
const MAX_SNIPPET_CHARS: usize = 500;
const MAX_URL_BYTES: usize = 2000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hit {
    pub title: String,
    pub url: Url,
    pub snippet: String,
}

impl Hit {
    /// `None` unless `url` is a web address.
    pub(super) fn new(title: &str, url: &str, snippet: &str) -> Option<Self> {
        let web = |url: &Url| matches!(url.scheme(), "http" | "https");
        Some(Self {
            url: Url::parse(url)
                .ok()
                .filter(|url| web(url) && url.as_str().len() <= MAX_URL_BYTES)?,
            title: text::one_line(title, MAX_TITLE_CHARS),
            snippet: text::one_line(snippet, MAX_SNIPPET_CHARS),
        })
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Results {
    pub hits: Vec<Hit>,
    /// What the reader should know besides, such as an engine that gave no answer.
    pub notes: Vec<String>,
}

impl Results {
    pub(super) fn of(hits: impl IntoIterator<Item = Option<Hit>>) -> Self {
        Self { hits: hits.into_iter().flatten().collect(), notes: Vec::new() }
    }

    pub(super) fn noting(mut self, note: Option<impl Into<String>>) -> Self {
        self.notes.extend(note.map(Into::into));
        self
    }
}

impl std::fmt::Display for Results {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let hits = (1..).zip(&self.hits).map(|(rank, Hit { title, url, snippet })| {
            format!("{rank}. {title}\n{url}\n{snippet}").trim_end().to_owned()
        });
        let none = self.hits.is_empty().then(|| "No results.".to_owned());
        let notes = self.notes.iter().map(|note| format!("Note: {note}."));
        f.write_str(&hits.chain(none).chain(notes).collect::<Vec<_>>().join("\n\n"))
    }
}

/// What a source made of an address.
#[derive(Debug)]
pub enum Located {
    /// A page that is all content, to be read whole. Its links are relative to `url`.
    Html {
        url: Url,
        html: String,
        note: String,
    },
    /// A file or a captured page. Read it from `response`, since only the source may be able to
    /// reach it; `url` is the address to cite, and the one its links are relative to.
    Address {
        url: Url,
        note: String,
        response: Box<Response>,
    },
    Text {
        markdown: String,
    },
    /// A video whose transcript could not be had.
    Video {
        url: Url,
        title: Option<String>,
        why: String,
    },
}

/// A hit as Tavily, Brave and SearXNG all send it.
#[derive(serde::Deserialize)]
pub(super) struct Item {
    pub title: Option<String>,
    pub url: Option<String>,
    #[serde(alias = "description")]
    pub content: Option<String>,
}

impl Item {
    pub(super) fn hit(self) -> Option<Hit> {
        Hit::new(&self.title.unwrap_or_default(), &self.url?, &self.content.unwrap_or_default())
    }
}
