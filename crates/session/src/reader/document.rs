//! What is read, how, and what comes of it.

use jiff::civil::Date;
use sleuth_agent::{Part, Profile};
use sleuth_documents::Document;
use url::Url;

/// A file in the task's folder, and what is known about it besides its bytes.
#[derive(Debug, Clone, Default)]
pub struct SavedFile {
    pub file: String,
    /// Where it came from, after redirects.
    pub url: Option<Url>,
    pub(crate) media_type: Option<String>,
    /// Shown after the content: console output, fetched JSON, which revision this is.
    pub(crate) notes: Vec<String>,
    /// A picture of what the page's text cannot carry.
    pub(crate) screenshot: Option<String>,
    /// The files that hold the JSON which the page's scripts fetched.
    pub(crate) fetched: Vec<String>,
    /// A fault left only this, and another try may give the page itself.
    pub(crate) is_fallback: bool,
    /// A video with no captions, for a model that can watch it.
    pub(crate) video: Option<Url>,
    /// A source has already cut the page down to its content.
    pub(crate) all_content: bool,
}

impl SavedFile {
    pub(crate) fn file(name: &str) -> Self {
        Self { file: name.to_owned(), ..Self::default() }
    }

    pub(super) fn after_fault(self, note: &str) -> Self {
        Self { is_fallback: true, ..self.with_note(note) }
    }

    pub(super) fn with_note(mut self, note: &str) -> Self {
        self.notes.extend((!note.is_empty()).then(|| format!("[{note}]")));
        self
    }
}

/// How to read, and for whom.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct ReadOptions {
    pub preview: bool,
    pub whole_page: bool,
    pub as_of: Option<Date>,
    /// What the reader takes as an attachment. The rest is turned into text.
    pub sees: bool,
    pub hears: bool,
    pub watches: bool,
    /// The reader can run code on files that are saved beside the original.
    pub computes: bool,
}

impl ReadOptions {
    /// For a model's first request.
    pub fn for_preview(model: &Profile) -> Self {
        Self {
            preview: true,
            sees: model.sees,
            hears: model.hears,
            watches: model.watches_video_links,
            computes: true,
            ..Self::default()
        }
    }
}

#[derive(Debug, Clone)]
pub struct LoadedDocument {
    pub saved: SavedFile,
    /// Its Markdown ends with the saved file's notes and any transcripts.
    pub document: Document,
    pub(super) own_bytes: usize,
    pub attachments: Vec<Part>,
}

impl LoadedDocument {
    /// One that Sleuth wrote itself.
    pub(crate) fn of(file: &str, document: Document) -> Self {
        let (saved, own_bytes) = (SavedFile::file(file), document.markdown.len());
        Self { saved, document, own_bytes, attachments: Vec::new() }
    }

    /// Names what was read, and where its copy is.
    pub fn title(&self) -> String {
        match &self.saved.url {
            Some(url) => format!("{url} (saved as {})", self.saved.file),
            None => self.saved.file.clone(),
        }
    }

    /// The content itself, without what was heard, logged or fetched along with it.
    pub fn own_text(&self) -> &str {
        sleuth_agent::text::head(&self.document.markdown, self.own_bytes)
    }

    /// Whether this is a web page from the origin of `site`.
    pub fn is_page_of(&self, site: &Url) -> bool {
        self.document.format == "html"
            && self.saved.url.as_ref().is_some_and(|url| url.origin() == site.origin())
    }
}
