//! Sleuth's own files: permissions, atomic replacement and disk use.

use std::fs::{File, Metadata, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use sleuth_agent::Problem;
pub use std::os::unix::fs::symlink;

/// Makes a folder, and those above it, that only this user can open.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    std::fs::DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Creates a file that must not exist yet. Only this user can read a private one.
pub fn create_new(path: &Path, private: bool) -> io::Result<File> {
    File::options()
        .write(true)
        .create_new(true)
        .mode(if private { 0o600 } else { 0o644 })
        .open(path)
}

/// Replaces a file in one step, so that a reader or a crash never meets half of it.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut draft = tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o644))
        .tempfile_in(path.parent().unwrap_or(Path::new(".")))?;
    draft.write_all(bytes)?;
    draft.as_file().sync_data()?;
    draft.persist(path).map(drop).map_err(io::Error::from)
}

/// Changes whenever the file does. `None` just after a change, since clocks tick too seldom to
/// tell that one from the next.
pub fn version(file: &Metadata) -> Option<String> {
    let changed = std::time::UNIX_EPOCH
        + std::time::Duration::new(
            file.ctime().try_into().ok()?,
            file.ctime_nsec().try_into().ok()?,
        );
    let is_settled = changed.elapsed().ok()?.as_millis() >= 50;
    is_settled
        .then(|| format!("{}-{}-{}.{}", file.dev(), file.ino(), file.ctime(), file.ctime_nsec()))
}

/// Whether two names are hard links to one file.
pub fn is_same_file(one: &Metadata, other: &Metadata) -> bool {
    (one.dev(), one.ino()) == (other.dev(), other.ino())
}

pub fn make_read_only(file: &File) -> io::Result<()> {
    file.set_permissions(Permissions::from_mode(0o444))
}

/// A regular file, as the disk holds it.
pub struct DiskFile {
    pub path: PathBuf,
    pub bytes: u64,
    /// The same for all hard links to one file.
    pub inode: (u64, u64),
    pub links: u64,
}

/// The regular files at any depth. Symbolic links are not followed.
pub fn walk(folder: &Path) -> Vec<DiskFile> {
    let (mut files, mut pending) = (Vec::new(), vec![folder.to_owned()]);
    while let Some(folder) = pending.pop() {
        for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
            match entry.metadata() {
                Ok(meta) if meta.is_dir() => pending.push(entry.path()),
                Ok(meta) if meta.is_file() => files.push(DiskFile {
                    path: entry.path(),
                    bytes: meta.blocks().saturating_mul(512),
                    inode: (meta.dev(), meta.ino()),
                    links: meta.nlink(),
                }),
                _ => {}
            }
        }
    }
    files
}

/// Does work on the disk away from the async runtime's threads.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Problem> + Send + 'static,
) -> Result<T, Problem> {
    let done = tokio::task::spawn_blocking(work).await;
    done.map_err(|error| Problem::caused("work on files stopped", &error))?
}

/// Each run holds about ten descriptors, and the usual soft limit is 1,024.
pub fn raise_open_file_limit() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    // Some programs close every possible descriptor, one by one, when they start.
    const ENOUGH: u64 = 65_536;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let current = current.map(|now| now.max(maximum.unwrap_or(ENOUGH).min(ENOUGH)));
    // Where this is refused, the old limit still serves some dozens of runs.
    let _ = setrlimit(Resource::Nofile, Rlimit { current, maximum });
}
