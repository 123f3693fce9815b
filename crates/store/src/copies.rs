//! A task's folder starts with hard links to the files that it is given. They become copies only
//! when code runs, and those that the code left alone become links again, so that they take no room.

use std::fs::Metadata;

use sleuth_agent::Problem;
use sleuth_platform::Folder;
use sleuth_platform::files::{blocking, is_same_file, walk};

use crate::inputs::cannot_copy;

/// Puts `names` in the place of any files of those names. Each keeps its original's time.
pub async fn link_files(from: &Folder, names: Vec<String>, task: &Folder) -> Result<(), Problem> {
    let (from, task) = (from.clone(), task.clone());
    blocking(move || names.iter().try_for_each(|name| link_or_copy(&from, name, &task))).await
}

/// Call this once no code runs in `task`. Where there are no hard links, the copies stay.
pub async fn link_unchanged(from: &Folder, task: &Folder) -> Result<(), Problem> {
    let (from, task) = (from.clone(), task.clone());
    blocking(move || {
        for name in all_files(&from) {
            if if_unchanged(&from, &name, &task).is_some_and(|(a, b)| !is_same_file(&a, &b)) {
                let _ = task.link(&name, &from.path().join(&name));
            }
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

/// Whether the file `name` lies in one of `folders`, at any depth.
pub fn is_within(name: &str, folders: &[String]) -> bool {
    folders.iter().any(|folder| name.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/')))
}

/// For folders that no code writes to.
pub(crate) fn link_missing(from: &Folder, to: &Folder, but: &[String]) -> Result<(), Problem> {
    let is_missing = |name: &&String| !is_within(name, but) && !to.path().join(name).exists();
    all_files(from).iter().filter(is_missing).try_for_each(|name| link_or_copy(from, name, to))
}

fn link_or_copy(from: &Folder, name: &str, to: &Folder) -> Result<(), Problem> {
    // Opening it shows that it is a regular file, and that no symbolic link leads to it.
    let mut original = from.open(name)?;
    to.link(name, &from.path().join(name)).or_else(|_| {
        let mut copy = to.create(name)?;
        std::io::copy(&mut original, &mut copy)
            .and_then(|_| copy.set_modified(original.metadata()?.modified()?))
            .map_err(|error| cannot_copy(name, &error))
    })
}

/// The original and the task's file, if they have the same size and time.
pub(crate) fn if_unchanged(
    from: &Folder,
    name: &str,
    task: &Folder,
) -> Option<(Metadata, Metadata)> {
    let find = |folder: &Folder| {
        folder.path().join(name).symlink_metadata().ok().filter(Metadata::is_file)
    };
    let (given, now) = (find(from)?, find(task)?);
    (given.len() == now.len() && given.modified().ok()? == now.modified().ok()?)
        .then_some((given, now))
}
