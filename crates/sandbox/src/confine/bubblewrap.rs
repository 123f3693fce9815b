//! New user, mount, process and network namespaces, holding only what a session may reach.

use std::path::PathBuf;

use sleuth_agent::Problem;
use sleuth_platform::child;

use super::access::Access;

/// For each of `/tmp` and `/dev/shm`, which are kept in memory.
const SCRATCH_BYTES: &str = "134217728";

pub(super) fn command(access: &Access) -> Result<Vec<PathBuf>, Problem> {
    let program = child::find(&["bwrap"]).ok_or_else(|| Problem::new("it is not installed"))?;
    let mut words = vec![program];
    let mut add =
        |more: &[&dyn AsRef<std::ffi::OsStr>]| words.extend(more.iter().map(PathBuf::from));
    add(&[&"--unshare-all", &"--unshare-user", &"--die-with-parent", &"--cap-drop", &"ALL"]);
    add(&[&"--dev", &"/dev"]);
    for scratch in ["/tmp", "/dev/shm"] {
        add(&[&"--size", &SCRATCH_BYTES, &"--tmpfs", &scratch]);
    }
    for path in access.all_readable() {
        add(&[&"--ro-bind", &path, &path]);
    }
    add(&[&"--bind", &access.writable, &access.writable]);
    // A real /proc would lead a forked process to its program outside the read-only mounts. This
    // link is all that the loader needs of it, to find libraries that lie beside the interpreter.
    add(&[&"--symlink", &access.python, &"/proc/self/exe"]);
    add(&[&"--remount-ro", &"/dev", &"--remount-ro", &"/"]);
    Ok(words)
}
