//! Private temporary folders. One that a killed process left behind is removed by the next.

use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

const PREFIX: &str = "sleuth-web-";
/// Written once the folder is locked, so that one still being made is not taken for abandoned.
const CLAIMED: &str = "claimed";
/// A socket's path may hold about 104 bytes, and Chromium's adds 50 to ours.
const MAX_ROOT_BYTES: usize = 32;

#[derive(Debug)]
pub struct TempFolder {
    folder: tempfile::TempDir,
    _lock: File,
}

impl TempFolder {
    pub fn new() -> io::Result<Self> {
        let private = Permissions::from_mode(0o700);
        let folder =
            tempfile::Builder::new().prefix(PREFIX).permissions(private).tempdir_in(root())?;
        let lock = File::open(folder.path())?;
        // Only claimed folders are locked by others, so there is nobody to wait for.
        lock.try_lock()?;
        File::create(folder.path().join(CLAIMED))?;
        Ok(Self { folder, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

/// Removes this user's folders whose lock nobody holds. Blocks.
pub fn remove_abandoned() {
    let user = rustix::process::geteuid().as_raw();
    for entry in std::fs::read_dir(root()).into_iter().flatten().flatten() {
        let path = entry.path();
        let ours = entry.file_name().to_string_lossy().starts_with(PREFIX)
            && entry.metadata().is_ok_and(|meta| meta.is_dir() && meta.uid() == user)
            && path.join(CLAIMED).exists();
        if ours && File::open(&path).is_ok_and(|folder| folder.try_lock().is_ok()) {
            // What cannot be removed now is tried again next time.
            let _ = std::fs::remove_dir_all(&path);
        }
    }
}

fn root() -> PathBuf {
    let root = std::env::temp_dir();
    if root.as_os_str().len() <= MAX_ROOT_BYTES && root.is_absolute() {
        root
    } else {
        "/tmp".into()
    }
}
