//! Starting any child process: it inherits no secret, and does not outlive Sleuth.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Stdio;

use tokio::process::Command;

/// A command with an empty environment and a process group of its own, killed when dropped.
///
/// On Linux it is also killed when the thread that spawned it ends, so spawn it from async code,
/// never from `spawn_blocking`.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env_clear().process_group(0).kill_on_drop(true).stdin(Stdio::null());
    #[cfg(target_os = "linux")]
    #[allow(unsafe_code)]
    // SAFETY: the closure makes one system call and touches no memory shared with the parent.
    unsafe {
        command.pre_exec(|| {
            let kill = Some(rustix::process::Signal::KILL);
            Ok(rustix::process::set_parent_process_death_signal(kill)?)
        });
    }
    command
}

/// As `command`, for a program that reads descriptor 3 and writes descriptor 4. The child's `stdin`
/// and `stdout` lead to those.
pub fn command_with_extra_pipes(program: impl AsRef<OsStr>) -> Command {
    let mut shell = command("/bin/sh");
    shell.args(["-c", r#"exec "$0" "$@" 3<&0 4>&1 </dev/null >/dev/null"#]).arg(program);
    shell.env("PATH", "/usr/local/bin:/usr/bin:/bin").stdin(Stdio::piped()).stdout(Stdio::piped());
    shell
}

/// Whether a child would run as root.
pub fn runs_as_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// The first of `names` that is an executable on the `PATH`.
pub fn find(names: &[&str]) -> Option<PathBuf> {
    let path = std::env::var_os("PATH")?;
    let candidates =
        names.iter().flat_map(|name| std::env::split_paths(&path).map(move |d| d.join(name)));
    candidates.into_iter().find(|file| {
        file.is_file() && rustix::fs::access(file, rustix::fs::Access::EXEC_OK).is_ok()
    })
}

/// Kills the process group that the child `leader` heads. Call it before the child is reaped,
/// since the id may be another's afterwards.
pub fn kill_group(leader: u32) {
    if let Some(group) = leader.try_into().ok().and_then(rustix::process::Pid::from_raw) {
        let _ = rustix::process::kill_process_group(group, rustix::process::Signal::KILL);
    }
}
