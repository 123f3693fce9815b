//! The files that come with questions. Each content is kept once, under its digest in `inputs/`,
//! and runs hold hard links to it, so the count of links says whether it is still used.

use std::collections::HashSet;
use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use sleuth_agent::{Problem, text};
use sleuth_platform::{Folder, files, safe_path, stdin};

/// A pipe or a device may never end.
const MAX_BYTES: u64 = 4_000_000_000;

/// A file or a folder that comes with a question. It is copied, so the original is never touched.
#[derive(Debug, Clone)]
pub struct Upload {
    /// It may be a relative path.
    pub name: String,
    pub path: PathBuf,
}

impl From<PathBuf> for Upload {
    fn from(path: PathBuf) -> Self {
        Self { name: path.file_name().unwrap_or_default().to_string_lossy().into_owned(), path }
    }
}

impl Upload {
    /// Whether there is anything at the path. It is not opened, since it may be a pipe.
    pub fn check(&self) -> Result<(), Problem> {
        self.path.metadata().map(drop).map_err(|error| {
            self.unreadable(&error).hint("check the path, which is relative to the current folder")
        })
    }

    pub fn is_stdin(&self) -> bool {
        self.path == Path::new(stdin::PATH)
    }

    /// Returns the copy's name.
    pub fn copy_into(&self, folder: &Folder) -> Result<String, Problem> {
        let source = self.open()?;
        let (name, copy) = folder.create_new(&self.name)?;
        self.copy(source, &copy, |_| {}).map(|()| name)
    }

    fn open(&self) -> Result<File, Problem> {
        self.check()?;
        if self.path.is_dir() {
            return Err(Problem::new(format!("{} is a folder", self.path.display()))
                .hint("name a file in it, or ask about it with `sleuth ask -f`"));
        }
        let opened = if self.is_stdin() { stdin::open() } else { File::open(&self.path) };
        opened.map_err(|error| self.unreadable(&error))
    }

    fn copy(
        &self,
        mut from: File,
        mut to: &File,
        mut each: impl FnMut(&[u8]),
    ) -> Result<(), Problem> {
        let size = from.metadata().map_or(0, |file| file.len());
        let (mut buffer, mut copied) = (vec![0; size.clamp(1 << 13, 1 << 20) as usize], 0);
        while size.max(copied) < MAX_BYTES {
            let length = from.read(&mut buffer).map_err(|error| self.unreadable(&error))?;
            if length == 0 && copied == 0 && self.is_stdin() {
                return Err(Problem::new("standard input is empty")
                    .hint("check the command before the pipe"));
            }
            let Some(chunk @ [_, ..]) = buffer.get(..length) else { return Ok(()) };
            to.write_all(chunk).map_err(|error| cannot_copy(&self.name, &error))?;
            each(chunk);
            copied += length as u64;
        }
        Err(Problem::new(format!("{} is larger than {}", self.name, text::size(MAX_BYTES)))
            .hint("give a part of it"))
    }

    fn unreadable(&self, error: &std::io::Error) -> Problem {
        Problem::caused(format!("cannot read {}", self.path.display()), error)
    }
}

pub(crate) struct InputPool(pub(crate) PathBuf);

impl InputPool {
    /// Where there are no hard links, `input` keeps a copy of its own.
    pub(crate) fn add(&self, upload: &Upload, input: &Folder) -> Result<String, Problem> {
        // A symbolic link from the original's version to its digest saves reading it again.
        let version = upload.path.metadata().ok().filter(|it| it.is_file() && !upload.is_stdin());
        let shortcut =
            version.as_ref().and_then(files::version).map(|version| self.0.join(version));
        let name = safe_path(&upload.name);
        if let Some(digest) = shortcut.as_ref().and_then(|shortcut| shortcut.read_link().ok())
            && !input.path().join(&name).exists()
            && input.link(&name, &self.0.join(digest)).is_ok()
        {
            return Ok(name);
        }
        let source = upload.open()?;
        let (name, copy) = input.create_new_path(&upload.name)?;
        let mut hasher = Sha256::new();
        upload.copy(source, &copy, |chunk| hasher.update(chunk))?;
        // Tasks hold links to it while their files are parsed.
        let _ = files::make_read_only(&copy);
        let digest = hex::encode(hasher.finalize());
        if input.link(&name, &self.0.join(&digest)).is_err() {
            let _ = files::create_private_folder(&self.0)
                .and_then(|()| std::fs::hard_link(input.path().join(&name), self.0.join(&digest)));
        }
        let _ = shortcut.map(|shortcut| files::symlink(digest, shortcut));
        Ok(name)
    }

    /// Deletes what no run uses. Returns the inodes of the rest, and their bytes.
    pub(crate) fn collect_garbage(&self) -> (HashSet<(u64, u64)>, u64) {
        let (used, unused): (Vec<_>, Vec<_>) =
            files::walk(&self.0).into_iter().partition(|file| file.links > 1);
        for file in &unused {
            let _ = std::fs::remove_file(&file.path);
        }
        if !unused.is_empty() {
            let entries = std::fs::read_dir(&self.0).into_iter().flatten().flatten();
            for dangling in entries.map(|entry| entry.path()).filter(|path| !path.exists()) {
                let _ = std::fs::remove_file(dangling);
            }
        }
        let digests = used.iter().filter_map(|file| file.path.file_name()).collect();
        let home = self.0.parent().unwrap_or(&self.0);
        crate::parsed::remove_stale(home, &digests, !unused.is_empty());
        (used.iter().map(|file| file.inode).collect(), used.iter().map(|file| file.bytes).sum())
    }
}

pub(crate) fn cannot_copy(name: &str, error: &std::io::Error) -> Problem {
    Problem::caused(format!("cannot copy {name}"), error).hint(remedy(error.kind()))
}

/// What to do when the home cannot be written.
pub(crate) fn remedy(kind: ErrorKind) -> &'static str {
    match kind {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
            "the disk is full: free some space, or set SLEUTH_HOME to a folder on another disk"
        }
        _ => "set SLEUTH_HOME to a folder that you can write to",
    }
}
