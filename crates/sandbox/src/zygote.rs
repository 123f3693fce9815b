//! The Python process that has pandas imported, and forks for each session.

use std::io::IoSlice;
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::process::Stdio;
use std::time::Duration;

use rustix::net::{RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags};
use sleuth_agent::{Problem, text};
use tokio::io::{AsyncReadExt, AsyncWriteExt, Interest};
use tokio::net::UnixStream;
use tokio::process::Child;
use tokio::time::timeout;

use crate::environment::Environment;

pub(crate) const START_TIME: Duration = Duration::from_secs(120);

macro_rules! modules {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../python/", $name, ".py")))),*] };
}

/// Each module comes after those that it imports.
const MODULES: &[(&str, &str)] = modules![
    "confine",
    "network",
    "usage",
    "plots",
    "channel",
    "postgres_types",
    "databases",
    "answers",
    "explanations",
    "failures",
    "syntax",
    "variables",
    "duckdb_setup",
    "workbooks",
    "interpreter",
    "worker",
    "supervisor",
    "zygote"
];

pub(crate) struct Zygote {
    pub(crate) environment: Environment,
    requests: UnixStream,
    _process: Child,
}

impl Zygote {
    pub(crate) async fn start(environment: Environment) -> Result<Self, Problem> {
        let failed = |error| Problem::caused("cannot start Python", &error);
        let (mut requests, theirs) = socket_pair().map_err(failed)?;
        let mut process = (environment.command(include_str!("../python/boot.py")))
            .stdin(theirs)
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(failed)?;
        let greeting = async {
            requests.write_all(format!("{}\n", serde_json::json!(MODULES)).as_bytes()).await?;
            requests.read_u8().await
        };
        match timeout(START_TIME, greeting).await {
            Ok(Ok(_)) => Ok(Self { environment, requests, _process: process }),
            _ => {
                let _ = process.start_kill();
                let output = process.wait_with_output().await.map_err(failed)?;
                let complaint = String::from_utf8_lossy(&output.stderr);
                let why = text::one_line(text::tail(&complaint, 400), 400);
                Err(Problem::new(format!("Python did not start: {why}"))
                    .hint("delete `python` in the cache folder to have it set up afresh"))
            }
        }
    }

    /// After its greeting the zygote sends nothing, so anything to read is the end of the stream.
    pub(crate) fn is_alive(&self) -> bool {
        let peeked = rustix::net::recv(&self.requests, &mut [0], RecvFlags::PEEK);
        matches!(peeked, Err(rustix::io::Errno::AGAIN))
    }

    /// Has a supervisor forked, with these descriptors as the arguments of its `main`.
    pub(crate) async fn fork(&self, fds: &[BorrowedFd<'_>]) -> std::io::Result<()> {
        let send = || {
            let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(4))];
            let mut rights = SendAncillaryBuffer::new(&mut space);
            rights.push(SendAncillaryMessage::ScmRights(fds));
            let message = [IoSlice::new(b"\n")];
            rustix::net::sendmsg(&self.requests, &message, &mut rights, SendFlags::empty())?;
            Ok(())
        };
        self.requests.async_io(Interest::WRITABLE, send).await
    }
}

/// Our end, and a blocking one for Python.
pub(crate) fn socket_pair() -> std::io::Result<(UnixStream, OwnedFd)> {
    let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
    ours.set_nonblocking(true)?;
    Ok((UnixStream::from_std(ours)?, theirs.into()))
}
