//! The files that confined code may reach.

use std::path::{Path, PathBuf};

/// Programs, libraries and their public data. Not all of `/usr`: applications live in `/usr/src`.
const SYSTEM: &[&str] = &[
    "/bin",
    "/lib",
    "/lib64",
    "/usr/bin",
    "/usr/include",
    "/usr/lib",
    "/usr/lib64",
    "/usr/libexec",
    "/usr/share",
    "/usr/local/bin",
    "/usr/local/lib",
    "/usr/local/share/fonts",
    "/etc/alternatives",
    "/etc/debian_version",
    "/etc/fonts",
    "/etc/ld.so.cache",
    "/etc/mime.types",
    "/etc/os-release",
    "/etc/ssl/openssl.cnf",
    "/proc/cpuinfo",
    "/proc/meminfo",
];

/// The files a session may reach, besides the system's.
pub(crate) struct Access {
    /// The interpreter's real path.
    pub(crate) python: PathBuf,
    pub(crate) readable: Vec<PathBuf>,
    pub(crate) writable: PathBuf,
}

impl Access {
    pub(super) fn all_readable(&self) -> Vec<&Path> {
        let mut paths: Vec<&Path> = Vec::new();
        for path in SYSTEM.iter().map(Path::new).chain(self.readable.iter().map(PathBuf::as_path)) {
            if path.exists() && !paths.iter().any(|known| path.starts_with(known)) {
                paths.push(path);
            }
        }
        paths
    }
}
