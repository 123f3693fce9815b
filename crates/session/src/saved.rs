//! What a session leaves for a follow-up, besides its folder.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use sleuth_agent::{History, Mask, Problem};

#[derive(Default)]
pub struct SavedSession {
    pub history: History,
    /// The file that holds each URL that was read.
    pub downloads: BTreeMap<String, String>,
    /// Files that the model's own code wrote, and which are therefore no source.
    pub own_files: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    history: Box<RawValue>,
    downloads: BTreeMap<String, String>,
    own_files: BTreeSet<String>,
}

impl SavedSession {
    pub(crate) fn into_bytes(self, mask: &Mask) -> Result<Vec<u8>, Problem> {
        let downloads =
            self.downloads.into_iter().map(|(url, file)| (mask.masked(&url), file)).collect();
        serde_json::from_slice(&self.history.to_bytes(mask))
            .and_then(|history| {
                serde_json::to_vec(&Stored { history, downloads, own_files: self.own_files })
            })
            .map_err(|error| Problem::caused("cannot save the conversation", &error))
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Problem> {
        let Stored { history, downloads, own_files } = serde_json::from_slice(bytes)
            .map_err(|error| Problem::caused("the saved conversation is damaged", &error))?;
        Ok(Self { history: History::from_bytes(history.get().as_bytes())?, downloads, own_files })
    }
}
