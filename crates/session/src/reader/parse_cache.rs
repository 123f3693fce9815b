//! What parsing made of a file, kept on disk under the digest of the file's content. The store
//! deletes an entry with the input of that digest.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use sleuth_documents::Reader;
use sleuth_platform::sha256;
use sleuth_platform::{Folder, files};

/// A larger file is known by its size and time, as its digest would cost seconds.
const MAX_HASHED_BYTES: u64 = 200_000_000;

#[derive(Clone)]
pub struct ParseCache {
    folder: PathBuf,
    parser: Arc<str>,
}

/// Its methods block. A fault in either only costs another parse.
pub(crate) struct CacheEntry(PathBuf);

impl ParseCache {
    pub fn new(folder: PathBuf, parser: &Reader) -> Self {
        Self { folder, parser: parser.fingerprint().into() }
    }

    /// `how` tells apart the ways to parse one file. The name counts too, since load calls hold it.
    pub(crate) fn entry(&self, folder: &Folder, name: &str, how: &str) -> Option<CacheEntry> {
        let file = folder.open(name).ok()?;
        let content = match file.metadata().ok()? {
            large if large.len() > MAX_HASHED_BYTES => {
                sha256::of(format!("{} {:?}", large.len(), large.modified().ok()?))
            }
            _ => sha256::of_reader(file).ok()?,
        };
        let variant = sha256::of([&self.parser, name, how].join("\0"));
        Some(CacheEntry(self.folder.join(format!("{content}-{variant:.16}"))))
    }
}

impl CacheEntry {
    /// One that is half written does not parse.
    pub(crate) fn get<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_slice(&std::fs::read(&self.0).ok()?).ok()
    }

    pub(crate) fn put(&self, value: &impl Serialize) {
        let _ = self.0.parent().map(files::create_private_folder);
        let _ = serde_json::to_vec(value).map(|json| std::fs::write(&self.0, json));
    }
}
