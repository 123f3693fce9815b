//! Where signed-in browsers are kept, so that they outlast a restart and signing out holds for every server.

use std::path::{Path, PathBuf};
use std::time::Duration;

use sleuth_agent::Problem;
use sleuth_platform::files::{blocking, create_private_folder, replace};

pub const SIGN_IN_LIFETIME: Duration = Duration::from_secs(14 * 24 * 60 * 60);
/// Past this many, the oldest is signed out.
pub const MAX_SIGN_INS: u32 = 200;

/// A digest stands for a browser's key, in hexadecimal.
#[async_trait::async_trait]
pub trait SignIns: Send + Sync {
    async fn open(&self, digest: String, name: String) -> Result<(), Problem>;

    /// The name under one of `digests` that has not run out.
    async fn name(&self, digests: Vec<String>) -> Result<Option<String>, Problem>;

    async fn close(&self, digests: Vec<String>) -> Result<(), Problem>;
}

/// One file for each.
pub(crate) struct SignInFolder(pub(crate) PathBuf);

#[async_trait::async_trait]
impl SignIns for SignInFolder {
    async fn open(&self, digest: String, name: String) -> Result<(), Problem> {
        let folder = self.0.clone();
        blocking(move || {
            remove_oldest(&folder);
            let kept = create_private_folder(&folder)
                .and_then(|()| replace(&folder.join(digest), name.as_bytes()));
            kept.map_err(|error| {
                Problem::caused("cannot keep the sign-in", &error)
                    .hint("set SLEUTH_HOME to a folder that you can write to, on a disk with room")
            })
        })
        .await
    }

    async fn name(&self, digests: Vec<String>) -> Result<Option<String>, Problem> {
        let files: Vec<_> = digests.iter().map(|digest| self.0.join(digest)).collect();
        let read = |file: &PathBuf| {
            age(file).filter(|age| *age < SIGN_IN_LIFETIME)?;
            std::fs::read_to_string(file).ok()
        };
        blocking(move || Ok(files.iter().find_map(read))).await
    }

    async fn close(&self, digests: Vec<String>) -> Result<(), Problem> {
        let files: Vec<_> = digests.iter().map(|digest| self.0.join(digest)).collect();
        let remove =
            move || files.iter().filter(|file| file.exists()).try_for_each(std::fs::remove_file);
        blocking(move || remove().map_err(|error| Problem::caused("cannot sign out", &error))).await
    }
}

fn age(file: &Path) -> Option<Duration> {
    Some(file.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default())
}

fn remove_oldest(folder: &Path) {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut files: Vec<_> = entries.map(|entry| entry.path()).collect();
    files.sort_by_cached_key(|file| age(file));
    for file in files.iter().skip(MAX_SIGN_INS as usize - 1) {
        let _ = std::fs::remove_file(file);
    }
}
