//! The one way into a task's folder for pages and other text from outside. Python and the files
//! route reach that folder, so the secret and the keys are masked on the way.

use std::io::{BufWriter, Read, Write};
use std::sync::Arc;

use sleuth_agent::{Archive, Mask, Problem};
use sleuth_platform::Folder;
use sleuth_platform::files::blocking;

const CHUNK_BYTES: u64 = 1 << 20;
/// Held back from each chunk, since a secret may lie across two.
const OVERLAP_BYTES: usize = 4_096;

#[derive(Clone)]
pub struct MaskedFolder {
    pub(crate) folder: Folder,
    pub(crate) mask: Arc<Mask>,
}

impl MaskedFolder {
    /// Writes a new file with a name close to `wanted`, and returns that name.
    pub fn save(&self, wanted: &str, content: impl Read) -> Result<String, Problem> {
        let (name, file) = self.folder.create_new(&self.mask.masked(wanted))?;
        self.write_masked(&name, content, BufWriter::new(file))
            .map_err(|error| Problem::caused(format!("cannot write {name}"), &error))?;
        Ok(name)
    }

    /// Masks a file that a download has just written. Returns its name, which may have changed.
    pub(crate) async fn mask_download(&self, name: String) -> Result<String, Problem> {
        let files = self.clone();
        blocking(move || {
            let mut start = Vec::new();
            let _ = files.folder.open(&name)?.take(CHUNK_BYTES).read_to_end(&mut start);
            if !is_text(&start) && files.mask.masked(&name) == name {
                return Ok(name);
            }
            let download = files.folder.open(&name)?;
            files.folder.remove(&name)?;
            files.save(&name, download)
        })
        .await
    }

    fn write_masked(
        &self,
        name: &str,
        mut from: impl Read,
        mut to: impl Write,
    ) -> std::io::Result<()> {
        let is_table = [".csv", ".tsv"].iter().any(|end| name.to_lowercase().ends_with(end));
        let mask = if is_table { Mask::long_secrets } else { Mask::text };
        let mut pending = Vec::new();
        from.by_ref().take(CHUNK_BYTES).read_to_end(&mut pending)?;
        if !is_text(&pending) {
            return std::io::copy(&mut pending.as_slice().chain(from), &mut to)
                .and_then(|_| to.flush());
        }
        loop {
            let mut masked = Vec::with_capacity(pending.len());
            // Bytes of another encoding pass as they are.
            for chunk in pending.utf8_chunks() {
                let mut text = chunk.valid().to_owned();
                mask(&self.mask, &mut text);
                masked.extend(text.as_bytes());
                masked.extend(chunk.invalid());
            }
            pending = masked.split_off(masked.len().saturating_sub(OVERLAP_BYTES));
            to.write_all(&masked)?;
            if from.by_ref().take(CHUNK_BYTES).read_to_end(&mut pending)? == 0 {
                return to.write_all(&pending).and_then(|()| to.flush());
            }
        }
    }
}

/// Masking changes lengths, which would break any other file.
fn is_text(start: &[u8]) -> bool {
    !start.contains(&0) && !start.starts_with(b"%PDF")
}

impl Archive for MaskedFolder {
    fn keep(&self, text: &str) -> Option<String> {
        self.save("cut-text.txt", text.as_bytes()).ok()
    }
}
