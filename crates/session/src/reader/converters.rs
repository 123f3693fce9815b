//! What turns a file into text.

use std::sync::Arc;
use std::time::Duration;

use sleuth_agent::Problem;
use sleuth_documents::{Document, Options, Reader, parts_folder};
use sleuth_inference::Whisper;
use sleuth_platform::Folder;
use sleuth_platform::files::blocking;
use sleuth_providers::Speech;
use tokio::time::Instant;

use super::ParseCache;

/// A quicker parse is not worth room on the disk.
const SLOW: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub struct Converters {
    pub documents: Reader,
    pub parsed: ParseCache,
    pub hosted_speech: Option<Speech>,
    pub local_speech: Arc<Whisper>,
}

impl Converters {
    /// Parses a file, unless an earlier task has done so.
    pub(crate) async fn parse_cached(
        &self,
        folder: &Folder,
        name: &str,
        options: &Options,
        deadline: Instant,
    ) -> Result<Document, Problem> {
        let (cache, how) = (self.parsed.clone(), format!("{options:?}"));
        let file = (folder.clone(), name.to_owned());
        let look = move || {
            let entry = cache.entry(&file.0, &file.1, &how);
            Ok((entry.as_ref().and_then(|entry| entry.get()), entry))
        };
        let entry = match blocking(look).await? {
            (Some(document), _) => return Ok(document),
            (None, entry) => entry,
        };
        let started = Instant::now();
        let document = self.documents.read(folder, name, options, deadline).await?;
        // What ran out of time may do better next time, and saved parts must be saved again.
        let is_final = document.complete || !document.tables.is_empty();
        let has_parts = folder.path().join(parts_folder(name)).exists();
        let entry = entry.filter(|_| is_final && !has_parts && started.elapsed() > SLOW);
        blocking(move || {
            entry.iter().for_each(|entry| entry.put(&document));
            Ok(document)
        })
        .await
    }
}
