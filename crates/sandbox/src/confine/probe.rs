//! Takes a shell through the steps that confine.py takes a session through, since a kernel or a
//! container may refuse any of them.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use libc::c_long;
use sleuth_agent::{Problem, text};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

use super::access::Access;
use super::layout::{Confinement, lay_out};
use crate::{Backend, uv};
use sleuth_platform::child;

const FAILED: &str = "it does not work here";
const NS_GET_USERNS: c_long = 0xb701;

pub(crate) async fn probe(backend: Backend) -> Result<(), Problem> {
    if !Path::new("/proc/thread-self/children").exists() {
        return Err(Problem::new("/proc does not list a process's children, which limits need"));
    }
    let trial = async {
        let access =
            Access { python: "/bin/sh".into(), readable: Vec::new(), writable: "/dev/null".into() };
        let confinement = lay_out(backend, &access)?;
        let holder = match confinement.bubblewrap.as_deref() {
            Some([program, arguments @ ..]) => Some(hold(program, arguments).await?),
            _ => None,
        };
        let namespaces = holder.iter().flat_map(|(_, pid)| {
            ["mnt", "net", "pid"].map(|kind| File::open(format!("/proc/{pid}/ns/{kind}")))
        });
        let namespaces = namespaces.collect::<Result<_, _>>().map_err(failed)?;
        let mut shell = child::command("/bin/sh");
        confine(&mut shell, namespaces, confinement);
        uv::run(shell.args(["-c", ":"]), FAILED).await.map(drop)
    };
    (tokio::time::timeout(Duration::from_secs(30), trial).await)
        .unwrap_or_else(|late| Err(failed(late.into())))
}

fn failed(error: io::Error) -> Problem {
    Problem::caused(FAILED, &error)
}

/// A bubblewrap sandbox that `cat` holds open, and the id of a process in it.
async fn hold(program: &Path, arguments: &[PathBuf]) -> Result<(Child, String), Problem> {
    let mut command = child::command(program);
    command.args(arguments).arg("cat");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut holder = command.spawn().map_err(failed)?;
    if let (Some(pid), Some(input), Some(echo)) =
        (holder.id(), &mut holder.stdin, &mut holder.stdout)
        && input.write_u8(0).await.is_ok()
        && echo.read_u8().await.is_ok()
    {
        let children = std::fs::read_to_string(format!("/proc/{pid}/task/{pid}/children"));
        return Ok((holder, children.map_err(failed)?.trim().to_owned()));
    }
    let output = holder.wait_with_output().await.map_err(failed)?;
    let complaint = text::one_line(&String::from_utf8_lossy(&output.stderr), 300);
    Err(Problem::new(format!("{FAILED}: {complaint}")))
}

/// The first of `namespaces` is the mount namespace.
#[allow(unsafe_code, reason = "there is no safe way to act between fork and exec")]
fn confine(command: &mut Command, namespaces: Vec<File>, confinement: Confinement) {
    let checked =
        |result: c_long| if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) };
    let mut filter = confinement.seccomp_filter.unwrap_or_default();
    let ruleset = confinement.ruleset;
    // SAFETY: the closure only makes system calls, on descriptors and a buffer that it owns.
    unsafe {
        command.pre_exec(move || {
            if let Some(mounts) = namespaces.first() {
                let owner = libc::syscall(libc::SYS_ioctl, mounts.as_raw_fd(), NS_GET_USERNS);
                checked(libc::syscall(libc::SYS_setns, checked(owner)?, 0))?;
            }
            for namespace in &namespaces {
                checked(libc::syscall(libc::SYS_setns, namespace.as_raw_fd(), 0))?;
            }
            rustix::thread::set_no_new_privs(true)?;
            let mut flags = 0;
            if let Some(ruleset) = &ruleset {
                checked(libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0))?;
                flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
            }
            let code =
                libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr().cast() };
            let mode = libc::SECCOMP_SET_MODE_FILTER;
            checked(libc::syscall(libc::SYS_seccomp, mode, flags, &raw const code)).map(drop)
        });
    }
}
