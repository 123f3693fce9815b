//! Confines a child of Sleuth's own, which parses files, to what Python may reach.
//!
//! One starts for every file, so `auto` prefers Landlock: it needs no further process.

use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use rustix::thread::{CapabilitySet, CapabilitySets};
use serde::{Deserialize, Serialize};
use sleuth_agent::Problem;
use sleuth_platform::child;
use tokio::process::Command;
use tokio::sync::OnceCell;

use super::access::Access;
use super::probe::probe;
use super::{bubblewrap, landlock, seccomp};
use crate::Backend;

const HINT: &str = "set sandbox to auto, or to none to read files with all your rights";

/// Made by the parent, and sent to the child.
#[derive(Debug, Serialize, Deserialize)]
pub struct WorkerConfinement {
    /// `Auto` remains where no back end works, and then only system calls are filtered.
    backend: Backend,
    folder: PathBuf,
    scratch: PathBuf,
    readable: Vec<PathBuf>,
}

impl WorkerConfinement {
    /// The child may write in `folder` and in `scratch`, and may run `programs`.
    pub async fn new(
        wanted: Backend,
        folder: &Path,
        scratch: &Path,
        programs: &[PathBuf],
    ) -> Result<Self, Problem> {
        static BUBBLEWRAP: OnceCell<Result<(), Problem>> = OnceCell::const_new();
        let bubblewrap = || BUBBLEWRAP.get_or_init(|| probe(Backend::Bubblewrap));
        let backend = match wanted {
            Backend::Auto if has_landlock() => Backend::Landlock,
            Backend::Auto if bubblewrap().await.is_ok() => Backend::Bubblewrap,
            Backend::Bubblewrap => bubblewrap().await.clone().map(|()| wanted).map_err(refused)?,
            other => other,
        };
        let readable = programs.iter().flat_map(|program| installation(program)).collect();
        Ok(Self { backend, folder: folder.to_owned(), scratch: scratch.to_owned(), readable })
    }

    /// The command that starts this program again. `executable` is its usual name for itself.
    pub fn command(&self, executable: &Path) -> Result<Command, Problem> {
        if self.backend != Backend::Bubblewrap {
            let mut command = child::command(executable);
            command.env("TMPDIR", &self.scratch);
            return Ok(command);
        }
        let executable = std::env::current_exe().map_err(failed)?;
        let mut access = self.access();
        access.readable.push(executable.clone());
        access.python.clone_from(&executable);
        let mut words = bubblewrap::command(&access).map_err(refused)?;
        // Python's /tmp is too small for a copy of a database. What lies beneath is mounted later.
        let mounts = words.iter().position(|word| word == "--ro-bind").unwrap_or(words.len());
        words.splice(mounts..mounts, ["--bind".into(), self.scratch.clone(), "/tmp".into()]);
        let mut words = words.into_iter().chain([executable]);
        let mut command = child::command(words.next().unwrap_or_default());
        command.args(words);
        Ok(command)
    }

    /// In the child: gives up the rest for good, for this thread and all that it starts.
    pub fn apply(&self) -> Result<(), Problem> {
        let alone = || seccomp::beside_landlock(landlock::scopes_signals());
        match self.backend {
            Backend::None => Ok(()),
            // Python is refused on such a system, but files can still be read.
            Backend::Auto => {
                alone().and_then(|filter| filter_calls(filter).map_err(failed)).or(Ok(()))
            }
            Backend::Bubblewrap => filter_calls(seccomp::within_namespaces()?).map_err(failed),
            Backend::Landlock => {
                let (ruleset, filter) =
                    (landlock::ruleset(&self.access()).map_err(refused)?, alone()?);
                limit_files(&ruleset, &self.scratch)
                    .and_then(|()| filter_calls(filter))
                    .map_err(failed)
            }
        }
    }

    fn access(&self) -> Access {
        Access {
            python: PathBuf::new(),
            readable: self.readable.clone(),
            writable: self.folder.clone(),
        }
    }
}

fn has_landlock() -> bool {
    use ::landlock::{ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr};
    let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    strict.handle_access(AccessFs::from_all(ABI::V3)).is_ok()
}

/// What a program needs to run, wherever it is installed. Not all of its prefix, which may be
/// `~/.local`.
fn installation(program: &Path) -> Vec<PathBuf> {
    let Ok(real) = program.canonicalize() else { return Vec::new() };
    let prefix = real.parent().filter(|folder| folder.ends_with("bin")).and_then(Path::parent);
    let parts =
        prefix.iter().flat_map(|prefix| ["lib", "share/tessdata"].map(|part| prefix.join(part)));
    // Nix and Homebrew give each library a prefix of its own.
    let packages = real.ancestors().find_map(|folder| match folder {
        _ if folder == "/nix/store" => Some(folder),
        _ => folder.parent().filter(|_| folder.ends_with("Cellar")),
    });
    parts.chain(packages.map(Path::to_owned)).chain([program.to_owned(), real.clone()]).collect()
}

fn refused(problem: Problem) -> Problem {
    Problem::new(format!("cannot confine the file reader: {}", problem.message)).hint(HINT)
}

fn failed(error: io::Error) -> Problem {
    Problem::caused("cannot confine the file reader", &error).hint(HINT)
}

fn checked(result: libc::c_long) -> io::Result<()> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

#[allow(unsafe_code, reason = "a ruleset that is held as a descriptor has no safe interface")]
fn limit_files(ruleset: &impl AsRawFd, scratch: &Path) -> io::Result<()> {
    use ::landlock::{ABI, Access, AccessFs};
    const PATH_BENEATH: libc::c_int = 1;
    #[repr(C, packed)]
    struct Rule(u64, libc::c_int);

    let scratch = std::fs::File::open(scratch)?;
    let rights = AccessFs::from_all(ABI::V3) & !(AccessFs::MakeBlock | AccessFs::MakeChar);
    let (rule, ruleset) = (Rule(rights.bits(), scratch.as_raw_fd()), ruleset.as_raw_fd());
    rustix::thread::set_no_new_privs(true)?;
    // SAFETY: the calls read only `rule`, which is laid out as the kernel's and outlives them.
    unsafe {
        checked(libc::syscall(
            libc::SYS_landlock_add_rule,
            ruleset,
            PATH_BENEATH,
            &raw const rule,
            0,
        ))?;
        checked(libc::syscall(libc::SYS_landlock_restrict_self, ruleset, 0))
    }
}

/// With nobody listening to the filter, every `connect` fails.
#[allow(unsafe_code, reason = "seccomp has no safe interface")]
fn filter_calls(mut filter: Vec<u64>) -> io::Result<()> {
    let none = CapabilitySet::empty();
    rustix::thread::set_no_new_privs(true)?;
    rustix::thread::set_capabilities(
        None,
        CapabilitySets { effective: none, permitted: none, inheritable: none },
    )?;
    let code = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr().cast() };
    // SAFETY: the call reads only `code` and the buffer that it points to, which outlive it.
    checked(unsafe {
        libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, 0, &raw const code)
    })
}
