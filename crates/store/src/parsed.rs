//! The parse cache's folder. An entry's name starts with the digest of the file that it was made from.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// For what came from no input, such as an archive's member.
const KEPT: Duration = Duration::from_secs(24 * 60 * 60);

pub fn parsed_folder(home: &Path) -> PathBuf {
    home.join("parsed")
}

/// Keeps the entries of the inputs with these `digests`. When an input has just gone, any other
/// entry may hold its text.
pub(crate) fn remove_stale(home: &Path, digests: &HashSet<&OsStr>, input_went: bool) {
    for entry in std::fs::read_dir(parsed_folder(home)).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let digest = name.to_str().and_then(|name| name.split('-').next()).unwrap_or_default();
        let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
        if !digests.contains(OsStr::new(digest)) && (input_went || age() > Some(KEPT)) {
            let _ = std::fs::remove_file(entry.path());
        }
    }
}
