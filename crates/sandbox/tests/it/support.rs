use std::path::{Path, PathBuf};
use std::time::Duration;

use sleuth_agent::Progress;
use sleuth_platform::Folder;
use sleuth_sandbox::{Backend, Config, Execution, Limits, PythonSession, Sandbox, Workspace};
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::Instant;

/// Runs `async fn NAME(Backend)` as one test for each confining back end.
macro_rules! under_each_backend {
    ($($name:ident),* $(,)?) => {$(
        mod $name {
            #[tokio::test]
            async fn bubblewrap() {
                super::$name(sleuth_sandbox::Backend::Bubblewrap).await;
            }

            #[tokio::test]
            async fn landlock() {
                super::$name(sleuth_sandbox::Backend::Landlock).await;
            }
        }
    )*};
}
pub(crate) use under_each_backend;

pub(crate) fn config(backend: Backend) -> Config {
    let default = || std::env::home_dir().unwrap().join(".cache/sleuth");
    let cache = std::env::var_os("SLEUTH_CACHE").map_or_else(default, PathBuf::from);
    Config { cache, backend, limits: Limits::default(), python: None }
}

pub(crate) fn after(seconds: f64) -> Instant {
    Instant::now() + Duration::from_secs_f64(seconds)
}

/// A run with one task, in a temporary folder.
pub(crate) struct Run {
    pub(crate) session: PythonSession,
    pub(crate) folder: Folder,
    pub(crate) workspace: Workspace,
    pub(crate) sandbox: Sandbox,
    pub(crate) home: TempDir,
}

impl Run {
    pub(crate) async fn new(backend: Backend) -> Self {
        Self::with(config(backend), None).await
    }

    pub(crate) async fn with(config: Config, gate: Option<&Path>) -> Self {
        let sandbox = Sandbox::new(config);
        sandbox.prepare(&Progress::default()).await.unwrap();
        let home = TempDir::new().unwrap();
        let workspace = sandbox.workspace(home.path().join("packages"), gate.map(Path::to_owned));
        let folder = Folder::at(&home.path().join("task")).unwrap();
        Self { session: workspace.session(folder.clone()), folder, workspace, sandbox, home }
    }

    pub(crate) async fn run(&self, code: &str) -> Execution {
        self.session.run(code, after(120.0)).await.unwrap()
    }

    /// The output of code that must succeed.
    pub(crate) async fn output(&self, code: &str) -> String {
        let execution = self.run(code).await;
        assert!(!execution.failed, "{code}\n{}", execution.output);
        execution.output
    }

    /// The output of code that must fail.
    pub(crate) async fn failure(&self, code: &str) -> String {
        let execution = self.run(code).await;
        assert!(execution.failed, "{code}\n{execution:?}");
        execution.output
    }

    /// Another task of the same run.
    pub(crate) fn task(&self, name: &str) -> PythonSession {
        self.workspace.session(Folder::at(&self.home.path().join(name)).unwrap())
    }
}

/// Waits, for a minute at most, until `condition` holds.
pub(crate) async fn eventually(what: &str, condition: impl Fn() -> bool) {
    let deadline = after(60.0);
    while !condition() {
        assert!(Instant::now() < deadline, "never happened: {what}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

/// Set when a test runs as its own child, to be killed or to have other variables.
const AS_CHILD: &str = "TEST_CHILD_FOLDER";

pub(crate) fn child_folder() -> Option<PathBuf> {
    std::env::var_os(AS_CHILD).map(PathBuf::from)
}

/// A command that runs the current test again, with `child_folder` giving `folder`.
pub(crate) fn this_test_again(folder: &Path) -> tokio::process::Command {
    let mut command = tokio::process::Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", std::thread::current().name().unwrap()]);
    command.env(AS_CHILD, folder).kill_on_drop(true).stdout(std::process::Stdio::piped());
    command
}

/// Requires the current test to pass as a child with these variables.
pub(crate) async fn pass_again_with(folder: &Path, variables: &[(&str, &str)]) {
    let output = this_test_again(folder).envs(variables.iter().copied()).output().await.unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(printed.contains("ok. 1 passed"), "{printed}");
}

/// A stand-in for the gate: an HTTP proxy to the hosts that `allows` admits.
pub(crate) fn gate(folder: &Path, allows: impl Fn(&str) -> bool + Send + 'static) -> PathBuf {
    let path = folder.join("gate.sock");
    let listener = tokio::net::UnixListener::bind(&path).unwrap();
    tokio::spawn(async move {
        loop {
            let mut client = listener.accept().await.unwrap().0;
            let head = read_head(&mut client).await;
            let target = head.split(' ').nth(1).unwrap_or_default().trim_start_matches("http://");
            let host = target.split('/').next().unwrap();
            if !allows(host) {
                let _ =
                    client.write_all(b"HTTP/1.1 403 Forbidden\r\nconnection: close\r\n\r\n").await;
                continue;
            }
            let mut server = tokio::net::TcpStream::connect(host).await.unwrap();
            if head.starts_with("CONNECT") {
                client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.unwrap();
            } else {
                server.write_all(head.as_bytes()).await.unwrap();
            }
            tokio::spawn(
                async move { tokio::io::copy_bidirectional(&mut client, &mut server).await },
            );
        }
    });
    path
}

async fn read_head(stream: &mut (impl AsyncReadExt + Unpin)) -> String {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n")
        && let Ok(byte) = stream.read_u8().await
    {
        head.push(byte.into());
    }
    head
}

/// The `host:port` of a loopback server that answers every request with `body`.
pub(crate) async fn serve(body: String) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let host = listener.local_addr().unwrap().to_string();
    let head = format!(
        "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-type: text/html\r\ncontent-length: {}",
        body.len()
    );
    tokio::spawn(async move {
        loop {
            let mut client = listener.accept().await.unwrap().0;
            read_head(&mut client).await;
            let _ = client.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).await;
        }
    });
    host
}

/// Defines `works(f)`, which says whether `f()` gets through without an OSError.
pub(crate) const WORKS: &str = "
import os, socket, subprocess, sys
def works(f):
    try:
        f()
    except OSError:
        return False
    return True
";
