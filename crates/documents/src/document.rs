//! What a read takes and gives.

use serde::{Deserialize, Serialize};
use url::Url;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Options {
    /// Give only what a model's first request should hold.
    pub preview: bool,
    /// Read the text in images. Scanned PDF pages are always read.
    pub ocr: bool,
    /// A server's `Content-Type`, charset included.
    pub media_type: Option<String>,
    /// Where the file came from: the base of its links.
    pub url: Option<Url>,
    /// For HTML: everything, not just the article.
    pub whole_page: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Document {
    /// Such as `csv`, `pdf`, `html`, `image` or `audio`.
    pub format: String,
    pub markdown: String,
    /// False when a preview left something out.
    pub complete: bool,
    pub tables: Vec<Table>,
    pub links: Vec<Link>,
    pub media: Vec<MediaFile>,
}

impl Document {
    /// A complete document. The registry fills in its format.
    pub(crate) fn new(markdown: String) -> Self {
        Self { markdown, complete: true, ..Self::default() }
    }
}

/// A table that Python can load.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Table {
    /// A Python expression that gives the table as a data frame, with pandas imported as `pd`.
    pub load: String,
    pub columns: Vec<Column>,
    pub rows: u64,
    /// What its preview says that could make a result wrong, such as a total among the rows.
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    /// `integer`, `number`, `boolean`, `date`, `text` or `empty`; in JSON also `list` or `mixed`.
    pub kind: String,
    pub sample: String,
    /// The different short values among its first cells, where the format gives them.
    pub values: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Link {
    pub url: Url,
    pub text: String,
    pub kind: LinkKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum LinkKind {
    Anchor,
    Media,
    Form,
    Script,
    Frame,
}

/// A file in the folder that a model could be shown, or that needs transcribing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct MediaFile {
    pub file: String,
    pub media_type: String,
    pub kind: MediaKind,
}

impl MediaFile {
    pub(crate) fn new(file: &str, media_type: &str, kind: MediaKind) -> Self {
        Self { file: file.to_owned(), media_type: media_type.to_owned(), kind }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum MediaKind {
    Image,
    Audio,
}
