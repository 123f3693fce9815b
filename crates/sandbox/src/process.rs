//! One live Python process: a confined worker and the supervisor that watches it (see supervisor.py).

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use sleuth_agent::{Problem, text};
use sleuth_platform::Folder;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::net::unix::pipe;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use crate::confine::{self, Access, Confinement};
use crate::output::Output;
use crate::packages::Packages;
use crate::protocol::{CallResult, Request, exchange, json_line};
use crate::runtime::Runtime;
use crate::zygote::{START_TIME, socket_pair};

/// A call that has printed this much is stopped.
const FLOOD_BYTES: usize = 50_000_000;
/// How long interrupted code has to stop before it is killed.
const GRACE: Duration = Duration::from_secs(2);
const SUPERVISOR_TIME: Duration = Duration::from_secs(10);

/// What a run's processes are started with.
#[derive(Clone)]
pub(crate) struct Launcher {
    pub(crate) runtime: Arc<Runtime>,
    pub(crate) packages_dir: PathBuf,
    pub(crate) gate_socket: Option<PathBuf>,
}

/// The counterpart of `Plan` in confine.py.
#[derive(Serialize)]
struct Plan<'a> {
    folder: &'a std::path::Path,
    packages: [PathBuf; 2],
    gate: Option<PathBuf>,
    memory_mb: u64,
    disk_mb: u64,
    processes: u64,
    #[serde(flatten)]
    confinement: &'a Confinement,
}

/// How a call went.
#[derive(Default)]
pub(crate) struct Outcome {
    pub(crate) result: Option<CallResult>,
    pub(crate) used_network: bool,
    /// Why the code was interrupted.
    pub(crate) interrupted: Option<&'static str>,
    /// Why the process is of no further use.
    pub(crate) ended: Option<String>,
}

/// Dropping it closes the supervisor's socket, upon which the supervisor kills the whole tree.
pub(crate) struct Process {
    supervisor: BufReader<UnixStream>,
    worker: BufReader<UnixStream>,
    output: pipe::Receiver,
    /// What the supervisor last said of the current call.
    used_gate: bool,
}

impl Process {
    pub(crate) async fn start(launcher: &Launcher, folder: &Folder) -> Result<Self, Problem> {
        let runtime = &launcher.runtime;
        let zygote = runtime.zygote().await?;
        let packages = Packages::at(&launcher.packages_dir)?;
        let mut readable = zygote.environment.readable();
        readable.push(packages.root.clone());
        let python = zygote.environment.python();
        let python = python.canonicalize().unwrap_or(python);
        let access = Access { python, readable, writable: folder.path().to_owned() };
        let confinement = confine::lay_out(runtime.backend().await?, &access)?;
        let limits = runtime.config.limits;
        let plan = Plan {
            folder: folder.path(),
            packages: [
                packages.wheels(),
                packages.built().join(&zygote.environment.interpreter.site),
            ],
            gate: launcher.gate_socket.as_ref().and_then(|path| std::path::absolute(path).ok()),
            memory_mb: limits.memory_mb,
            disk_mb: limits.disk_mb,
            processes: limits.processes,
            confinement: &confinement,
        };
        let starting = async {
            let (mut process, theirs) = Self::connect()?;
            let fds = theirs.iter().chain(&confinement.ruleset).map(AsFd::as_fd);
            zygote.fork(&fds.collect::<Vec<_>>()).await?;
            drop(theirs);
            process.supervisor.write_all(&json_line(&plan)?).await?;
            if process.worker.read_u8().await.is_ok() {
                return Ok(process);
            }
            let mut output = Output::new(600);
            let why = process.supervisor_says().await;
            process.drain(&mut output);
            Err(io::Error::other(text::one_line(&format!("{why} {}", output.into_text()), 900)))
        };
        (timeout(START_TIME, starting).await.unwrap_or_else(|late| Err(late.into())))
            .map_err(|error| Problem::caused("cannot start Python", &error))
    }

    fn connect() -> io::Result<(Self, [OwnedFd; 3])> {
        let (supervisor, control) = socket_pair()?;
        let (worker, channel) = socket_pair()?;
        let (printed, output) = pipe::pipe()?;
        let process = Self {
            supervisor: BufReader::new(supervisor),
            worker: BufReader::new(worker),
            output,
            used_gate: false,
        };
        Ok((process, [control, channel, printed.into_blocking_fd()?]))
    }

    /// Between calls the worker sends nothing, so anything to read means that it is gone.
    pub(crate) fn is_alive(&self) -> bool {
        let peeked =
            rustix::net::recv(self.worker.get_ref(), &mut [0], rustix::net::RecvFlags::PEEK);
        matches!(peeked, Err(rustix::io::Errno::AGAIN))
    }

    /// Runs `request` until it ends, `deadline` passes or `cancelled` completes.
    pub(crate) async fn call(
        &mut self,
        request: &Request,
        deadline: Instant,
        cancelled: impl Future<Output = ()>,
        output: &mut Output,
    ) -> Outcome {
        let Self { supervisor, worker, output: printed, used_gate } = self;
        *used_gate = false;
        // If the supervisor is gone so is the worker, which the exchange will show.
        let _ = supervisor.write_all(b"r").await;
        let (mut outcome, mut queried) = (Outcome::default(), false);
        {
            let (exchange, grace) =
                (exchange(worker, request, deadline, &mut queried), sleep(GRACE));
            tokio::pin!(exchange, cancelled, grace);
            let mut buffer = vec![0; 1 << 16];
            loop {
                let running = outcome.interrupted.is_none();
                let why = tokio::select! {
                    result = &mut exchange => {
                        outcome.result = result.ok();
                        break;
                    }
                    // A fork of the worker may hold its socket open after the worker has died.
                    _ = supervisor.fill_buf() => break,
                    Ok(count @ 1..) = printed.read(&mut buffer) => {
                        output.push(buffer.get(..count).unwrap_or_default());
                        if !running || output.total() < FLOOD_BYTES {
                            continue;
                        }
                        "it went over the output limit of 50 MB"
                    }
                    () = sleep_until(deadline), if running => "it ran out of time",
                    () = &mut cancelled, if running => "the call was cancelled",
                    () = &mut grace, if !running => {
                        outcome.ended = outcome.interrupted.map(str::to_owned);
                        break;
                    }
                };
                outcome.interrupted = Some(why);
                grace.as_mut().reset(Instant::now() + GRACE);
                let _ = supervisor.write_all(b"i").await;
            }
        }
        if outcome.ended.is_none() {
            outcome.ended = self.settle(outcome.result.is_some()).await;
        }
        self.drain(output);
        // The supervisor cannot be asked about code that would not stop, so assume that it did.
        let is_unknown =
            outcome.ended.as_deref().is_some_and(|why| Some(why) == outcome.interrupted);
        Outcome { used_network: queried || self.used_gate || is_unknown, ..outcome }
    }

    /// Pauses the tree until the next call, or learns why there can be none.
    async fn settle(&mut self, replied: bool) -> Option<String> {
        if !replied {
            let why = timeout(GRACE, self.supervisor_says()).await;
            return Some(why.unwrap_or_else(|_| "it stopped replying".to_owned()));
        }
        let _ = self.supervisor.write_all(b"p").await;
        Some(self.supervisor_says().await).filter(|why| !why.is_empty())
    }

    async fn supervisor_says(&mut self) -> String {
        let mut line = String::new();
        match timeout(SUPERVISOR_TIME, self.supervisor.read_line(&mut line)).await {
            Ok(Ok(1..)) => {
                self.used_gate = line.starts_with('1');
                line.get(1..).unwrap_or_default().trim_end().to_owned()
            }
            _ => "it was killed".to_owned(),
        }
    }

    /// Takes what is still in the pipe, which holds a megabyte at most.
    fn drain(&self, output: &mut Output) {
        let mut buffer = vec![0; 1 << 16];
        for _ in 0..16 {
            let Ok(count @ 1..) = rustix::io::read(&self.output, &mut buffer) else { break };
            output.push(buffer.get(..count).unwrap_or_default());
        }
    }
}
