//! The names under which the paths that a user gives reach the model.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use sleuth_agent::Problem;
use sleuth_platform::safe_path;

use crate::Upload;

impl Upload {
    /// Each path is named from the deepest folder that holds them all, so `july/sales.csv` and
    /// `august/sales.csv` stay apart, and one path alone has its last name. Fails if one is missing.
    pub fn from_paths(paths: impl IntoIterator<Item = PathBuf>) -> Result<Vec<Self>, Problem> {
        let mut uploads: Vec<_> = paths.into_iter().map(Self::from).collect();
        uploads.iter().try_for_each(Self::check)?;
        let mut seen = HashSet::new();
        uploads.retain(|upload| seen.insert(absolute(&upload.path)));

        // A pipe's path says nothing about it.
        let is_on_disk = |it: &&mut Self| !it.is_stdin() && (it.path.is_file() || it.path.is_dir());
        let on_disk: Vec<_> = uploads.iter_mut().filter(is_on_disk).collect();
        let paths: Vec<_> = on_disk.iter().map(|upload| absolute(&upload.path)).collect();
        let base = shared_folder(&paths);
        // Paths from unrelated places would show their whole way from the root.
        let mut last_names = HashSet::new();
        let is_enough = paths.iter().all(|path| last_names.insert(path.file_name()))
            && !base.starts_with(absolute(Path::new(".")));
        for (upload, path) in on_disk.into_iter().zip(&paths) {
            let base = path.parent().filter(|_| is_enough).unwrap_or(base);
            upload.name = safe_path(&path.strip_prefix(base).unwrap_or(path).to_string_lossy());
        }
        Ok(uploads)
    }
}

fn shared_folder(paths: &[PathBuf]) -> &Path {
    let holds_all =
        |folder: &&Path| paths.iter().all(|path| path != folder && path.starts_with(folder));
    paths.first().and_then(|first| first.ancestors().find(holds_all)).unwrap_or(Path::new("/"))
}

/// Without `.` and `..`. A symbolic link keeps the name that the user knows it by.
fn absolute(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for step in std::path::absolute(path).unwrap_or_else(|_| path.to_owned()).components() {
        match step {
            Component::ParentDir if plain.is_symlink() => {
                plain = plain.join(step).canonicalize().unwrap_or(plain);
            }
            Component::ParentDir => drop(plain.pop()),
            step => plain.push(step),
        }
    }
    plain
}
