//! What parsing made of a file, kept on disk under the digest of the file's content. The store
//! deletes an entry with the input of that digest.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use sleuth_documents::Reader;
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
        let (mut file, mut content) = (folder.open(name).ok()?, Sha256::new());
        match file.metadata().ok()? {
            large if large.len() > MAX_HASHED_BYTES => {
                content.update(format!("{} {:?}", large.len(), large.modified().ok()?));
            }
            _ => drop(std::io::copy(&mut file, &mut content).ok()?),
        }
        let variant = Sha256::digest([&self.parser, name, how].join("\0"));
        Some(CacheEntry(self.folder.join(format!("{:x}-{variant:.16x}", content.finalize()))))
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
