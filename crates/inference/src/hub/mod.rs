//! Models and data sets from the Hugging Face hub, downloaded once into the cache.

mod config;
mod download;
mod models;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use sleuth_agent::{Problem, Progress};
use sleuth_platform::FileLock;

pub use config::HubConfig;
use config::cannot_write;
use download::{DownloadError, Remote};
pub(crate) use models::{Kind, Snapshot};

/// Long enough for another process to download a large model over a slow line.
const LOCK_WAIT: Duration = Duration::from_secs(4 * 3600);

#[derive(Clone)]
pub struct Hub {
    config: Arc<HubConfig>,
    pub(crate) progress: Progress,
}

impl Hub {
    pub fn new(config: HubConfig, progress: Progress) -> Self {
        Self { config: Arc::new(config), progress }
    }

    /// One file of a data set, which may be gated.
    pub async fn dataset_file(&self, repo: &str, path: &str) -> Result<PathBuf, Problem> {
        if !is_repo(repo) || !path.split('/').all(is_plain_name) {
            return Err(Problem::new(format!("{repo}/{path} does not name a data set's file")));
        }
        let folder = self.config.cache.join("datasets").join(folder_name(repo));
        let target = folder.join(path);
        if !target.is_file() {
            let _lock = self.lock(&folder).await?;
            let remote = self.remote(&format!("datasets/{repo}"))?;
            remote.download(path, &target).await.map_err(DownloadError::into_problem)?;
        }
        Ok(target)
    }

    /// Keeps other tasks and processes from writing to `folder`, which is made if need be. The
    /// system frees the lock when its holder dies.
    pub(crate) async fn lock(&self, folder: &Path) -> Result<FileLock, Problem> {
        let (cannot, path) = (|error| cannot_write(folder, &error), folder.join(".lock"));
        tokio::fs::create_dir_all(folder).await.map_err(cannot)?;
        if let Some(lock) = FileLock::try_acquire(&path).map_err(cannot)? {
            return Ok(lock);
        }
        self.progress.note(&format!("Waiting for another process to fill {}", folder.display()));
        FileLock::acquire(&path, LOCK_WAIT).await.map_err(cannot)?.ok_or_else(|| {
            Problem::new(format!("another process keeps {} locked", folder.display()))
                .hint("stop the other Sleuth process and try again")
        })
    }

    fn remote(&self, repo: &str) -> Result<Remote<'_>, Problem> {
        Remote::new(&self.config, &self.progress, repo)
    }
}

fn is_plain_name(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && !name.contains(|c: char| c == '\\' || c.is_control())
}

/// Whether `id` has the form `owner/name`.
fn is_repo(id: &str) -> bool {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    let is_part = |part: &str| is_plain_name(part) && part.chars().all(allowed);
    id.split_once('/').is_some_and(|(owner, name)| is_part(owner) && is_part(name))
}

fn folder_name(repo: &str) -> String {
    repo.replace('/', "--")
}
