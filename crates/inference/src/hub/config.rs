//! Where downloads come from and go to.

use std::path::{Path, PathBuf};

use sleuth_agent::Problem;

#[derive(Clone)]
pub struct HubConfig {
    /// Sleuth's cache; `models` and `datasets` are made beneath it.
    pub cache: PathBuf,
    /// A mirror to use in place of huggingface.co.
    pub endpoint: Option<String>,
    pub token: Option<String>,
}

pub(super) fn cannot_write(path: &Path, error: &std::io::Error) -> Problem {
    Problem::caused(format!("cannot write {}", path.display()), error)
        .hint("free some space, or set SLEUTH_CACHE to a folder that you can write")
}
