//! A task works on copies, which its code may change. Afterwards those that it left alone become
//! hard links to their originals, so that they take no room.

use sleuth_agent::Problem;
use sleuth_platform::Folder;
use sleuth_platform::files::{blocking, walk};

use crate::inputs::cannot_copy;

/// Copies `names` over any files of those names. Each keeps its original's time.
pub async fn copy_files(from: &Folder, names: Vec<String>, task: &Folder) -> Result<(), Problem> {
    let (from, task) = (from.clone(), task.clone());
    blocking(move || names.iter().try_for_each(|name| copy(&from, name, &task))).await
}

/// Call this once no code runs in `task`. Where there are no hard links, the copies stay.
pub async fn link_unchanged(from: &Folder, task: &Folder) -> Result<(), Problem> {
    let (from, task) = (from.clone(), task.clone());
    blocking(move || {
        for name in all_files(&from).iter().filter(|name| is_unchanged(&from, name, &task)) {
            let _ = task.link(name, &from.path().join(name));
        }
        Ok(())
    })
    .await
}

/// The names of the regular files at any depth, hidden ones included.
pub fn all_files(folder: &Folder) -> Vec<String> {
    let name =
        |path: &std::path::Path| Some(path.strip_prefix(folder.path()).ok()?.to_str()?.to_owned());
    walk(folder.path()).iter().filter_map(|file| name(&file.path)).collect()
}

/// For folders that no code writes to.
pub(crate) fn link_missing(from: &Folder, to: &Folder) -> Result<(), Problem> {
    let missing = all_files(from).into_iter().filter(|name| !to.path().join(name).exists());
    missing.into_iter().try_for_each(|name| {
        to.link(&name, &from.path().join(&name)).or_else(|_| copy(from, &name, to))
    })
}

fn copy(from: &Folder, name: &str, to: &Folder) -> Result<(), Problem> {
    let (mut original, mut copy) = (from.open(name)?, to.create(name)?);
    std::io::copy(&mut original, &mut copy)
        .and_then(|_| copy.set_modified(original.metadata()?.modified()?))
        .map_err(|error| cannot_copy(name, &error))
}

pub(crate) fn is_unchanged(from: &Folder, name: &str, task: &Folder) -> bool {
    let state = |folder: &Folder| {
        // Failing to open a file lists its folder for the hint, which is slow.
        folder.path().join(name).symlink_metadata().ok()?;
        let file = folder.open(name).ok()?.metadata().ok()?;
        Some((file.len(), file.modified().ok()?))
    };
    state(from).is_some_and(|given| Some(given) == state(task))
}
