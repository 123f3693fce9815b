//! A task's folder. Untrusted code writes there, so no link in it is ever followed.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use rustix::fs::{AtFlags, Mode, OFlags};
use rustix::io::Errno;
use sleuth_agent::{Problem, text};

use crate::files::walk;
use crate::names::{safe_name, safe_path};

const MAX_ALIKE: usize = 20_000;
const MAX_LISTED: usize = 300_000;
const DRAFT: &str = ".link-draft";
const CAREFUL: OFlags = OFlags::NOFOLLOW.union(OFlags::CLOEXEC).union(OFlags::NONBLOCK);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Folder(PathBuf);

impl Folder {
    /// Uses the folder at `path`, making it if need be.
    pub fn at(path: &Path) -> Result<Self, Problem> {
        std::fs::create_dir_all(path).and_then(|()| path.canonicalize()).map(Self).map_err(
            |error| Problem::caused(format!("cannot make the folder {}", path.display()), &error),
        )
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Opens a regular file. `name` is relative to the folder, or absolute and inside it.
    pub fn open(&self, name: &str) -> Result<File, Problem> {
        self.open_with(name, OFlags::RDONLY).map_err(|error| self.explain(name, error))
    }

    pub fn read(&self, name: &str, max_bytes: u64) -> Result<Vec<u8>, Problem> {
        let mut bytes = Vec::new();
        (self.open(name)?.take(max_bytes.saturating_add(1)).read_to_end(&mut bytes))
            .map_err(|error| Problem::caused(format!("cannot read {name}"), &error))?;
        if bytes.len() as u64 > max_bytes {
            return Err(Problem::new(format!("{name} is larger than {}", text::size(max_bytes))));
        }
        Ok(bytes)
    }

    /// Creates or empties the file `name`, and makes the folders above it.
    pub fn create(&self, name: &str) -> Result<File, Problem> {
        // A hard link is replaced, so that the file's other names keep their content.
        if self.0.join(name).symlink_metadata().is_ok_and(|it| it.is_file() && it.nlink() > 1) {
            self.remove(name)?;
        }
        self.open_with(name, OFlags::WRONLY | OFlags::CREATE | OFlags::TRUNC)
            .map_err(|error| self.explain(name, error))
    }

    /// Creates a file under a safe, unused name close to `wanted`, which may come from anyone.
    pub fn create_new(&self, wanted: &str) -> Result<(String, File), Problem> {
        self.create_unused("", &safe_name(wanted))
    }

    /// As `create_new`, but a relative path keeps its folders.
    pub fn create_new_path(&self, wanted: &str) -> Result<(String, File), Problem> {
        let wanted = safe_path(wanted);
        let (folders, last) = wanted.split_at(wanted.rfind('/').map_or(0, |slash| slash + 1));
        self.create_unused(folders, last)
    }

    fn create_unused(&self, folders: &str, wanted: &str) -> Result<(String, File), Problem> {
        let (stem, extension) = wanted.split_at(wanted.find('.').unwrap_or(wanted.len()));
        for copy in 1..=MAX_ALIKE {
            let number = if copy == 1 { String::new() } else { format!("-{copy}") };
            let name = format!("{folders}{stem}{number}{extension}");
            match self.open_with(&name, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL) {
                Err(Errno::EXIST) => {}
                Err(error) => return Err(self.explain(&name, error)),
                Ok(file) => return Ok((name, file)),
            }
        }
        Err(Problem::new(format!("too many files are named like {wanted}")))
    }

    /// Writes a new file as `create_new` does, and returns its name.
    pub fn save(&self, wanted: &str, bytes: &[u8]) -> Result<String, Problem> {
        let (name, mut file) = self.create_new(wanted)?;
        file.write_all(bytes).map_err(|e| Problem::caused(format!("cannot write {name}"), &e))?;
        Ok(name)
    }

    /// Deletes a file. One that is open stays readable.
    pub fn remove(&self, name: &str) -> Result<(), Problem> {
        let unlink = |(parent, last)| rustix::fs::unlinkat(parent, last, AtFlags::empty());
        self.parent_of(name.as_ref(), false)
            .and_then(unlink)
            .map_err(|error| self.explain(name, error))
    }

    /// Makes `name` a hard link to `original`, in one step and in place of any file of that name.
    pub fn link(&self, name: &str, original: &Path) -> Result<(), Problem> {
        let link = |(parent, last): (OwnedFd, _)| {
            match rustix::fs::linkat(rustix::fs::CWD, original, &parent, last, AtFlags::empty()) {
                Err(Errno::EXIST) => {}
                linked => return linked,
            }
            rustix::fs::linkat(rustix::fs::CWD, original, &parent, DRAFT, AtFlags::empty())?;
            let renamed = rustix::fs::renameat(&parent, DRAFT, &parent, last);
            // Renaming onto a link to the same file leaves both names.
            let _ = rustix::fs::unlinkat(&parent, DRAFT, AtFlags::empty());
            renamed
        };
        self.parent_of(name.as_ref(), true).and_then(link).map_err(|error| {
            Problem::caused(format!("cannot link {name}"), &std::io::Error::from(error))
        })
    }

    /// Replaces each hard link by a copy with the same time, so that code may write to any file here
    /// and change nothing elsewhere.
    pub fn copy_linked_files(&self) -> Result<(), Problem> {
        for file in walk(&self.0).iter().filter(|file| file.links > 1) {
            self.replace_by_copy(&file.path).map_err(|error| {
                let name = file.path.strip_prefix(&self.0).unwrap_or(&file.path).display();
                Problem::caused(format!("cannot copy {name} for Python"), &error)
                    .hint("check that the disk has room")
            })?;
        }
        Ok(())
    }

    fn replace_by_copy(&self, path: &Path) -> std::io::Result<()> {
        let (parent, last) = self.parent_of(path, false)?;
        let open = |name: &OsStr, access| {
            rustix::fs::openat(&parent, name, CAREFUL | access, Mode::from_raw_mode(0o644))
                .map(File::from)
        };
        let mut original = open(last, OFlags::RDONLY)?;
        let _ = rustix::fs::unlinkat(&parent, DRAFT, AtFlags::empty());
        let mut copy = open(DRAFT.as_ref(), OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL)?;
        let copied = std::io::copy(&mut original, &mut copy)
            .and_then(|_| copy.set_modified(original.metadata()?.modified()?))
            .and_then(|()| Ok(rustix::fs::renameat(&parent, DRAFT, &parent, last)?));
        copied.inspect_err(|_| {
            let _ = rustix::fs::unlinkat(&parent, DRAFT, AtFlags::empty());
        })
    }

    /// The names and sizes of the regular files at any depth, sorted. Dot files are left out.
    pub fn files(&self) -> Vec<(String, u64)> {
        let (mut files, mut pending, mut seen) = (Vec::new(), vec![String::new()], 0);
        while let Some(prefix) = pending.pop() {
            let entries = std::fs::read_dir(self.0.join(&prefix)).into_iter().flatten().flatten();
            for entry in entries.take(MAX_LISTED - seen) {
                seen += 1;
                let name = entry.file_name().to_string_lossy().into_owned();
                match entry.metadata() {
                    _ if name.starts_with('.') => {}
                    Ok(meta) if meta.is_dir() => pending.push(format!("{prefix}{name}/")),
                    Ok(meta) if meta.is_file() => {
                        files.push((format!("{prefix}{name}"), meta.len()))
                    }
                    _ => {}
                }
            }
        }
        files.sort();
        files
    }

    /// Walks down one name at a time, so that no link is followed even if one appears meanwhile.
    fn parent_of<'a>(&self, path: &'a Path, create: bool) -> Result<(OwnedFd, &'a OsStr), Errno> {
        let mut steps = Vec::new();
        for component in path.strip_prefix(&self.0).unwrap_or(path).components() {
            match component {
                Component::Normal(step) => steps.push(step),
                Component::CurDir => {}
                _ => return Err(Errno::XDEV),
            }
        }
        let last = steps.pop().ok_or(Errno::ISDIR)?;
        let mut parent: OwnedFd =
            rustix::fs::open(&self.0, CAREFUL | OFlags::DIRECTORY, Mode::empty())?;
        for step in steps {
            if create {
                // If this fails, so does the open below, unless the folder is already there.
                let _ = rustix::fs::mkdirat(&parent, step, Mode::from_raw_mode(0o755));
            }
            parent = rustix::fs::openat(&parent, step, CAREFUL | OFlags::DIRECTORY, Mode::empty())?;
        }
        Ok((parent, last))
    }

    fn open_with(&self, name: &str, access: OFlags) -> Result<File, Errno> {
        let (parent, last) = self.parent_of(name.as_ref(), access.contains(OFlags::CREATE))?;
        let file = File::from(rustix::fs::openat(
            &parent,
            last,
            CAREFUL | access,
            Mode::from_raw_mode(0o644),
        )?);
        if file.metadata().is_ok_and(|meta| meta.is_file()) { Ok(file) } else { Err(Errno::ISDIR) }
    }

    fn explain(&self, name: &str, error: Errno) -> Problem {
        let why = match error {
            Errno::NOENT => "does not exist",
            Errno::XDEV => "is outside the task's folder",
            Errno::LOOP | Errno::NOTDIR => "leads through a link, and links are not followed",
            Errno::ISDIR | Errno::NXIO => "is not a regular file",
            _ => {
                return Problem::caused(
                    format!("cannot open {name}"),
                    &std::io::Error::from(error),
                );
            }
        };
        let names: Vec<_> = self.files().into_iter().take(30).map(|(name, _)| name).collect();
        let holds = if names.is_empty() { "no files".to_owned() } else { names.join(", ") };
        Problem::new(format!("{name} {why}")).hint(format!("the task's folder holds {holds}"))
    }
}
