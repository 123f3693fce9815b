//! Where the optional programs are installed.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use sleuth_platform::child;

/// Found by the parent, since a worker has no `PATH`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Programs {
    pub tesseract: Option<PathBuf>,
    pub ffmpeg: Option<PathBuf>,
}

impl Programs {
    pub(crate) fn find() -> Self {
        Self { tesseract: child::find(&["tesseract"]), ffmpeg: child::find(&["ffmpeg"]) }
    }

    pub(crate) fn all(&self) -> Vec<PathBuf> {
        let Self { tesseract, ffmpeg } = self;
        [tesseract, ffmpeg].into_iter().flatten().cloned().collect()
    }
}
