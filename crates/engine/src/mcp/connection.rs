//! One running MCP server: a child process that speaks the protocol on its standard streams.

use std::process::Stdio;
use std::time::Duration;

use rmcp::model::{ClientCapabilities, ClientConfig, Implementation};
use rmcp::service::RunningService;
use rmcp::{Peer, RoleClient, ServiceExt};
use sleuth_agent::{Problem, text};
use sleuth_platform::child;
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, Command};
use tokio::time::timeout;

use crate::settings::McpServer;

/// What any program needs in order to run. None of it is secret.
const INHERITED: &[&str] = &["PATH", "HOME", "USER", "LANG", "TMPDIR"];
const EXIT_TIME: Duration = Duration::from_secs(2);
const KEPT_STDERR_BYTES: usize = 4096;

pub(super) struct Connection {
    service: RunningService<RoleClient, ClientConfig>,
    child: Child,
    _group: Group,
}

/// Killed when dropped: launchers such as `npx` leave the work to a child of their own.
struct Group(Option<u32>);

impl Drop for Group {
    fn drop(&mut self) {
        self.0.into_iter().for_each(child::kill_group);
    }
}

impl Connection {
    pub(super) async fn open(server: &McpServer) -> Result<Self, Problem> {
        let mut child = command(server)?.spawn().map_err(|error| {
            Problem::caused(format!("cannot run {}", server.command.program.display()), &error)
        })?;
        let group = Group(child.id());
        let (Some(input), Some(output), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(Problem::new("its standard streams are not open"));
        };
        let complaints = tokio::spawn(end_of(stderr));
        let sleuth = Implementation::new("sleuth", env!("CARGO_PKG_VERSION"));
        match ClientConfig::new(ClientCapabilities::default(), sleuth).serve((output, input)).await
        {
            Ok(service) => Ok(Self { service, child, _group: group }),
            Err(error) => {
                let said = timeout(EXIT_TIME, complaints).await.ok().and_then(Result::ok);
                let said = said.unwrap_or_default();
                Err(match said.lines().rfind(|line| !line.trim().is_empty()) {
                    Some(line) => Problem::new(format!("it said: {}", line.trim())),
                    None => Problem::caused("it does not speak MCP", &error),
                })
            }
        }
    }

    /// `None` once the server has gone.
    pub(super) fn peer(&self) -> Option<Peer<RoleClient>> {
        Some(self.service.peer().clone()).filter(|peer| !peer.is_transport_closed())
    }

    /// The end of its input is a server's sign to leave. It gets a moment to do so.
    pub(super) async fn close(mut self) {
        let leave = async {
            let _ = self.service.close().await;
            self.child.wait().await
        };
        let _ = timeout(EXIT_TIME, leave).await;
    }
}

fn command(server: &McpServer) -> Result<Command, Problem> {
    let mut command = child::command(&server.command.program);
    command.args(&server.command.arguments);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command.envs(INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
    command.envs(server.literals.iter().cloned());
    for (name, value) in &server.passed_on {
        let value = value.as_ref().ok_or_else(|| Problem::new(format!("{name} is not set")))?;
        command.env(name, value.expose());
    }
    Ok(command)
}

/// Reads all of it, since a server whose pipe is full would block.
async fn end_of(mut stderr: ChildStderr) -> String {
    let (mut kept, mut chunk) = (String::new(), [0; KEPT_STDERR_BYTES]);
    while let Ok(length @ 1..) = stderr.read(&mut chunk).await {
        kept += &String::from_utf8_lossy(chunk.get(..length).unwrap_or_default());
        kept = text::tail(&kept, KEPT_STDERR_BYTES).to_owned();
    }
    kept
}
