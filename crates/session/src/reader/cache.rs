//! What a task has read, so that turning a page fetches and parses nothing again.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::SystemTime;

use jiff::civil::Date;
use url::Url;

use super::{LoadedDocument, ReadOptions, SavedFile};

const KEPT_DOCUMENTS: usize = 16;
/// Besides the latest document.
const KEPT_BYTES: usize = 50_000_000;

/// A file's name, size and time when it was read, since Python may change it.
pub(super) type Key = (String, u64, Option<SystemTime>, ReadOptions);

#[derive(Default)]
pub(super) struct DocumentCache {
    pub(super) urls: HashMap<(Url, Option<Date>), SavedFile>,
    /// What is known of each download, for when it is read by its file's name.
    pub(super) files: HashMap<String, SavedFile>,
    documents: VecDeque<(Key, Arc<LoadedDocument>)>,
}

impl DocumentCache {
    pub(super) fn get(&self, key: &Key) -> Option<Arc<LoadedDocument>> {
        self.documents.iter().find(|(seen, _)| seen == key).map(|(_, loaded)| Arc::clone(loaded))
    }

    pub(super) fn insert(&mut self, key: Key, loaded: Arc<LoadedDocument>) {
        let mut bytes = 0;
        self.documents.truncate(KEPT_DOCUMENTS - 1);
        self.documents.retain(|(_, kept)| {
            bytes += kept.document.markdown.len();
            bytes <= KEPT_BYTES
        });
        self.documents.push_front((key, loaded));
    }
}
