//! Turns the folders that come with a question into their files, and counts what is left out.

use std::collections::BTreeMap;
use std::fs::{DirEntry, File};
use std::path::{Path, PathBuf};

use sleuth_agent::{Problem, text};
use sleuth_platform::safe_path;

use crate::Upload;

const MAX_FILES: usize = 100_000;
const MAX_BYTES: u64 = 20_000_000_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum LeftOut {
    Hidden,
    LinkOut,
    LinkToFolder,
    Unreadable,
    Home,
}

impl LeftOut {
    fn counted(self, count: usize) -> String {
        let (one, many) = match self {
            Self::Hidden => ("hidden file or folder", "hidden files or folders"),
            Self::LinkOut => ("link that leads out", "links that lead out"),
            Self::LinkToFolder => ("link to a folder", "links to folders"),
            Self::Unreadable => ("that cannot be read", "that cannot be read"),
            Self::Home => ("folder of Sleuth's own", "folders of Sleuth's own"),
        };
        format!("{count} {}", if count == 1 { one } else { many })
    }
}

#[derive(Default)]
pub(crate) struct InputList {
    pub(crate) files: Vec<Upload>,
    /// The names of those that were given whole.
    pub(crate) folders: Vec<String>,
    left_out: BTreeMap<LeftOut, usize>,
    bytes: u64,
    home: Option<PathBuf>,
}

impl InputList {
    /// In the order given, and by name within a folder. A folder that holds `home` comes without it.
    pub(crate) fn new(uploads: Vec<Upload>, home: &Path) -> Result<Self, Problem> {
        let mut list = Self { home: home.canonicalize().ok(), ..Self::default() };
        for upload in uploads {
            if upload.path.is_dir() {
                list.add_folder(&upload)?;
            } else if upload.name.contains('/') && is_hidden(Path::new(&upload.name)) {
                // A browser sends all that a folder holds.
                list.leave_out(LeftOut::Hidden);
            } else {
                list.files.push(upload);
            }
        }
        Ok(list)
    }

    /// Such as `2 hidden files or folders, 1 link that leads out`.
    pub(crate) fn left_out(&self) -> Option<String> {
        let counts: Vec<_> = self.left_out.iter().map(|(why, count)| why.counted(*count)).collect();
        (!counts.is_empty()).then(|| counts.join(", "))
    }

    fn leave_out(&mut self, why: LeftOut) {
        *self.left_out.entry(why).or_default() += 1;
    }

    fn add_folder(&mut self, folder: &Upload) -> Result<(), Problem> {
        let shown = folder.path.display();
        let root = (folder.path.read_dir().and_then(|_| folder.path.canonicalize()))
            .map_err(|error| Problem::caused(format!("cannot read {shown}"), &error))?;
        let (first, top) = (self.files.len(), safe_path(&folder.name));
        let mut pending = vec![(top.clone(), root.clone())];
        while let Some((prefix, path)) = pending.pop() {
            let entries = path.read_dir().inspect_err(|_| self.leave_out(LeftOut::Unreadable));
            for entry in entries.into_iter().flatten().flatten() {
                let name = format!("{prefix}/{}", entry.file_name().to_string_lossy());
                match self.size_of(&entry, &root) {
                    Err(why) => self.leave_out(why),
                    Ok(None) => pending.push((name, entry.path())),
                    Ok(Some(bytes)) => {
                        self.bytes = self.bytes.saturating_add(bytes);
                        self.files.push(Upload { name, path: entry.path() });
                    }
                }
                if self.files.len() > MAX_FILES || self.bytes > MAX_BYTES {
                    let most = text::size(MAX_BYTES);
                    let message =
                        format!("with {shown}, the question has over {MAX_FILES} files or {most}");
                    return Err(Problem::new(message).hint("name the folders in it that matter"));
                }
            }
        }
        let added = self.files.split_at_mut(first).1;
        if added.is_empty() {
            let hint = self.left_out().map(|counts| format!("left out: {counts}"));
            return Err(Problem::new(format!("the folder {shown} holds no files"))
                .hint(hint.unwrap_or_else(|| "check the path".into())));
        }
        added.sort_by(|a, b| a.name.cmp(&b.name));
        self.folders.push(top);
        Ok(())
    }

    /// `None` for a folder.
    fn size_of(&self, entry: &DirEntry, root: &Path) -> Result<Option<u64>, LeftOut> {
        let (path, kind) = (entry.path(), entry.file_type().map_err(|_| LeftOut::Unreadable)?);
        if entry.file_name().as_encoded_bytes().starts_with(b".") {
            return Err(LeftOut::Hidden);
        }
        if kind.is_dir() {
            return if self.home.as_ref() == Some(&path) { Err(LeftOut::Home) } else { Ok(None) };
        }
        if kind.is_symlink() {
            let target = path.canonicalize().map_err(|_| LeftOut::Unreadable)?;
            if is_hidden(target.strip_prefix(root).map_err(|_| LeftOut::LinkOut)?) {
                return Err(LeftOut::Hidden);
            }
        }
        match path.metadata() {
            // Its files are listed under their real names.
            Ok(found) if found.is_dir() => Err(LeftOut::LinkToFolder),
            Ok(found) if found.is_file() && File::open(&path).is_ok() => Ok(Some(found.len())),
            _ => Err(LeftOut::Unreadable),
        }
    }
}

fn is_hidden(path: &Path) -> bool {
    path.iter().any(|step| step != "." && step != ".." && step.as_encoded_bytes().starts_with(b"."))
}
