//! Standard input as a source of data.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::fd::AsFd;

/// Stands for standard input among paths.
pub const PATH: &str = "/dev/stdin";

/// Opening `PATH` would fail for a socket.
pub fn open() -> io::Result<File> {
    io::stdin().as_fd().try_clone_to_owned().map(File::from)
}

/// Whether a pipe or a file holds bytes that nobody has read. This never waits, and reads none.
pub fn has_unread_data() -> bool {
    let stdin = io::stdin();
    !stdin.is_terminal() && rustix::io::ioctl_fionread(&stdin).is_ok_and(|bytes| bytes > 0)
}
