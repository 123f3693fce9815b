//! What the index knows of one file.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sleuth_agent::{Problem, text};
use sleuth_documents::{Document, Table};
use sleuth_recall::Terms;

use crate::LoadedDocument;
use crate::reader::passages::passages;

const PASSAGE_BYTES: usize = 1_000;
/// A text this short is one passage.
const WHOLE_BYTES: usize = 2_000;
const MAX_TEXT_BYTES: usize = 10_000_000;

#[derive(Clone)]
pub(crate) struct IndexedFile {
    pub(super) name: String,
    pub(super) bytes: u64,
    pub(super) content: Result<Arc<Content>, Problem>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Content {
    pub(super) format: String,
    pub(super) tables: Vec<Table>,
    pub(super) preview_bytes: usize,
    /// Whether its preview shows all of it.
    pub(super) fits_preview: bool,
    /// Whether the passages hold all of it.
    pub(super) is_whole: bool,
    pub(super) passages: Vec<IndexedPassage>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct IndexedPassage {
    /// As `read` takes it: `page 25` or `part 3`.
    pub(super) place: String,
    pub(super) text: String,
    pub(super) terms: Terms,
}

impl Content {
    /// `whole` is the full text, where the preview is not.
    pub(super) fn new(name: &str, mut preview: Document, whole: Option<Document>) -> Self {
        let (format, mut tables) = (preview.format.clone(), std::mem::take(&mut preview.tables));
        tables.iter_mut().flat_map(|table| &mut table.columns).for_each(|it| it.values.clear());
        let (preview_bytes, fits_preview) = (preview.markdown.len(), preview.complete);
        let loaded = LoadedDocument::of(name, whole.unwrap_or(preview));
        let Document { markdown, complete, .. } = &loaded.document;
        let is_whole = *complete && markdown.len() <= MAX_TEXT_BYTES;
        let markdown = text::head(markdown, MAX_TEXT_BYTES);

        let (place, title) = (loaded.places(), name.replace(['.', '/'], " "));
        let mut indexed = Vec::new();
        // No passage runs over the end of a page, so each is on the page that it names.
        let pages = loaded.page_starts().into_iter().filter(|start| *start < markdown.len());
        let starts: Vec<_> = [0].into_iter().chain(pages).chain([markdown.len()]).collect();
        for (start, end) in starts.iter().zip(starts.iter().skip(1)) {
            let page = markdown.get(*start..*end).unwrap_or_default();
            let most = if markdown.len() <= WHOLE_BYTES { WHOLE_BYTES } else { PASSAGE_BYTES };
            indexed.extend(passages(page, most).iter().map(|passage| IndexedPassage {
                place: place(start + passage.range.start),
                text: passage.context(passage.text) + passage.text.trim(),
                terms: passage.terms(&title),
            }));
        }
        Self { format, tables, preview_bytes, fits_preview, is_whole, passages: indexed }
    }

    pub(super) fn text_bytes(&self) -> usize {
        self.passages.iter().map(|passage| passage.text.len()).sum()
    }

    pub(super) fn is_archive(&self) -> bool {
        self.format == "archive"
    }
}
