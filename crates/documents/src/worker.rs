//! Doing a request in a child process, so that a bad file cannot exhaust or crash its parent,
//! and a parser that a file has subverted can reach no more than Python can.
//!
//! The two talk over a socket that is the child's standard input, where nothing that a parser
//! prints can get in the way. The reply is a problem as JSON, or the request's bytes, then a mark.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::OnceLock;

use sleuth_agent::{Problem, text};
use sleuth_platform::temp::TempFolder;
use sleuth_platform::worker as process;
use sleuth_sandbox::{Backend, WorkerConfinement};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

use crate::request::{ParseRequest, STACK_BYTES};
use crate::{limits, panics};

const ARGUMENT: &str = "--document-worker";
const DONE: u8 = 1;
const REFUSED: u8 = 2;

static EXECUTABLE: OnceLock<PathBuf> = OnceLock::new();

/// Call this first in `main`. In a worker it does the request and exits; otherwise it notes that this
/// executable can be a worker. Without it, files are parsed in process, unconfined and with no cap on memory.
pub fn run_worker_if_asked() {
    if std::env::args_os().nth(1).is_some_and(|argument| argument == ARGUMENT) {
        std::process::exit(i32::from(serve().is_err()));
    }
    if let Some(executable) = process::own_executable() {
        EXECUTABLE.get_or_init(|| executable);
    }
}

pub(crate) fn executable() -> Option<&'static Path> {
    EXECUTABLE.get().map(PathBuf::as_path)
}

fn serve() -> std::io::Result<()> {
    let mut socket = process::parent_socket()?;
    let (request, confinement): (ParseRequest, WorkerConfinement) =
        serde_json::from_reader(std::io::BufReader::new(&mut socket))?;
    let memory = limits::bytes(request.limits.memory_mb);
    process::limit_memory(memory.saturating_add(STACK_BYTES as u64));
    let (reply, mark) = match confinement.apply().and_then(|()| request.run()) {
        Ok(bytes) => (bytes, DONE),
        Err(problem) => (serde_json::to_vec(&problem)?, REFUSED),
    };
    socket.write_all(&reply)?;
    socket.write_all(&[mark])
}

/// Dropping the future kills the child.
pub(crate) async fn run(
    executable: &Path,
    sandbox: Backend,
    request: &ParseRequest,
) -> Result<Vec<u8>, Problem> {
    let failed =
        |error| Problem::caused(format!("cannot run the reader on {}", request.name), &error);
    let (scratch, programs) = (TempFolder::new().map_err(failed)?, request.programs.all());
    let confinement =
        WorkerConfinement::new(sandbox, &request.folder, scratch.path(), &programs).await?;
    let command = confinement.command(executable)?;
    let (mut reply, complaints) = exchange(command, request, &confinement).await.map_err(failed)?;
    match reply.pop() {
        Some(DONE) => Ok(reply),
        Some(REFUSED) => {
            Err(serde_json::from_slice(&reply).unwrap_or(panics::crashed(&request.name)))
        }
        _ if complaints.contains("memory allocation") => {
            let most = text::size(limits::bytes(request.limits.memory_mb));
            Err(Problem::new(format!("{} needs more than {most} of memory to read", request.name))
                .hint(format!("read it in parts with Python, or {}", limits::raise("memory_mb"))))
        }
        _ => Err(panics::crashed(&request.name)),
    }
}

/// The child's reply, which is empty if it died, and the end of its standard error.
async fn exchange(
    mut command: Command,
    request: &ParseRequest,
    confinement: &WorkerConfinement,
) -> std::io::Result<(Vec<u8>, String)> {
    command.arg(ARGUMENT).stdout(Stdio::null()).stderr(Stdio::piped());
    let (mut child, mut socket) = process::spawn_with_socket(command)?;
    socket.write_all(&serde_json::to_vec(&(request, confinement))?).await?;
    socket.shutdown().await?;

    let (mut reply, mut complaints) = (Vec::new(), String::new());
    let mut socket = socket.take(limits::bytes(request.limits.memory_mb));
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
