//! Doing a job in a child process, so that a bad file cannot exhaust or crash its parent.
//!
//! The two talk over a socket that is the child's standard input, where nothing that a parser
//! prints can get in the way. The reply is a problem as JSON, or the job's bytes, then a mark.

use std::io::Write;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::OnceLock;

use rustix::process::{Resource, Rlimit, setrlimit};
use sleuth_agent::{Problem, text};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::job::{self, Job};
use crate::limits;

const ARGUMENT: &str = "--document-worker";
const DONE: u8 = 1;
const REFUSED: u8 = 2;

static EXECUTABLE: OnceLock<PathBuf> = OnceLock::new();

/// Call this first in `main`. In a worker it does the job and exits; otherwise it notes that this
/// executable can be a worker. Without it, files are parsed in process, with no cap on memory.
pub fn run_worker_if_asked() {
    if std::env::args_os().nth(1).is_some_and(|argument| argument == ARGUMENT) {
        std::process::exit(i32::from(serve().is_err()));
    }
    // This link still works after an upgrade has replaced the file.
    let link = Some(PathBuf::from("/proc/self/exe")).filter(|link| link.exists());
    if let Some(executable) = link.or_else(|| std::env::current_exe().ok()) {
        EXECUTABLE.get_or_init(|| executable);
    }
}

pub(crate) fn executable() -> Option<&'static Path> {
    EXECUTABLE.get().map(PathBuf::as_path)
}

fn serve() -> std::io::Result<()> {
    let mut socket = UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    let job: Job = serde_json::from_reader(std::io::BufReader::new(&socket))?;
    let memory = limits::bytes(job.limits.memory_mb).saturating_add(job::STACK_BYTES as u64);
    for (resource, most) in [(Resource::Data, memory), (Resource::Core, 0)] {
        // This fails only where a lower limit is already in force.
        let _ = setrlimit(resource, Rlimit { current: Some(most), maximum: Some(most) });
    }
    let (reply, mark) = match job.run() {
        Ok(bytes) => (bytes, DONE),
        Err(problem) => (serde_json::to_vec(&problem)?, REFUSED),
    };
    socket.write_all(&reply)?;
    socket.write_all(&[mark])
}

/// Dropping the future kills the child.
pub(crate) async fn run(executable: &Path, job: &Job) -> Result<Vec<u8>, Problem> {
    let (mut reply, complaints) = (exchange(executable, job).await).map_err(|error| {
        Problem::caused(format!("cannot run the reader on {}", job.name), &error)
    })?;
    match reply.pop() {
        Some(DONE) => Ok(reply),
        Some(REFUSED) => Err(serde_json::from_slice(&reply).unwrap_or(job::crashed(&job.name))),
        _ if complaints.contains("memory allocation") => {
            let most = text::size(limits::bytes(job.limits.memory_mb));
            Err(Problem::new(format!("{} needs more than {most} of memory to read", job.name))
                .hint("read it in parts with Python"))
        }
        _ => Err(job::crashed(&job.name)),
    }
}

/// The child's reply, which is empty if it died, and the end of its standard error.
async fn exchange(executable: &Path, job: &Job) -> std::io::Result<(Vec<u8>, String)> {
    let (ours, theirs) = UnixStream::pair()?;
    ours.set_nonblocking(true)?;
    let mut socket = tokio::net::UnixStream::from_std(ours)?;
    let mut child = sleuth_platform::child::command(executable)
        .arg(ARGUMENT)
        .stdin(OwnedFd::from(theirs))
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()?;
    socket.write_all(&serde_json::to_vec(job)?).await?;
    socket.shutdown().await?;

    let (mut reply, mut complaints) = (Vec::new(), String::new());
    let mut socket = socket.take(limits::bytes(job.limits.memory_mb));
    let keep_end_of_stderr = async {
        let Some(mut stderr) = child.stderr.take() else { return };
        let mut chunk = [0; 1024];
        while let Ok(length @ 1..) = stderr.read(&mut chunk).await {
            let new = String::from_utf8_lossy(chunk.get(..length).unwrap_or_default());
            complaints = format!("{}{new}", text::tail(&complaints, 1024));
        }
    };
    tokio::join!(socket.read_to_end(&mut reply), keep_end_of_stderr).0?;
    if !child.wait().await?.success() {
        reply.clear();
    }
    Ok((reply, complaints))
}
