//! Copies a task's file to where the user will open it.

use std::path::{Path, PathBuf};

use sleuth_agent::Problem;
use sleuth_platform::Folder;
use sleuth_store::inert_csv::{separator_if_formulas, write_as_text};

/// Never overwrites: where the name is taken, the copy gets another.
pub(crate) fn copy(from: &Folder, name: &str, to: &Folder) -> Result<PathBuf, Problem> {
    let is_free = Path::new(name).is_relative() && to.path().join(name).symlink_metadata().is_err();
    let (mut source, separator) = (from.open(name)?, separator_if_formulas(from, name));
    let (name, mut copy) =
        if is_free { (name.to_owned(), to.create(name)?) } else { to.create_new(name)? };
    let path = to.path().join(name);
    let copied = match separator {
        Some(separator) => write_as_text(source, copy, separator),
        None => std::io::copy(&mut source, &mut copy).map(drop),
    };
    copied.map_err(|error| Problem::caused(format!("cannot write {}", path.display()), &error))?;
    Ok(path)
}
