//! Running this executable again as a worker, which talks to its parent over a socket.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use rustix::process::{Resource, Rlimit, setrlimit};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::process::{Child, Command};

/// A path to this program that, on Linux, still works after an upgrade has replaced the file.
pub fn own_executable() -> Option<PathBuf> {
    let link = Some(PathBuf::from("/proc/self/exe")).filter(|link| link.exists());
    link.or_else(|| std::env::current_exe().ok())
}

/// Starts `command` with a socket as its standard input, and gives the other end.
pub fn spawn_with_socket(
    mut command: Command,
) -> io::Result<(Child, impl AsyncRead + AsyncWrite + Unpin)> {
    let (ours, theirs) = UnixStream::pair()?;
    ours.set_nonblocking(true)?;
    let socket = tokio::net::UnixStream::from_std(ours)?;
    Ok((command.stdin(OwnedFd::from(theirs)).spawn()?, socket))
}

/// In the worker: its end of that socket.
pub fn parent_socket() -> io::Result<impl Read + Write> {
    Ok(UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?))
}

/// Caps the memory of this process, and turns its core dumps off.
pub fn limit_memory(bytes: u64) {
    for (resource, most) in [(Resource::Data, bytes), (Resource::Core, 0)] {
        // This fails only where a lower limit is already in force.
        let _ = setrlimit(resource, Rlimit { current: Some(most), maximum: Some(most) });
    }
}
