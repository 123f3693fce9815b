//! Workers and servers with homes of their own, on real Temporal, PostgreSQL and SeaweedFS.

mod chains;
mod questions;
mod set_up;

use std::path::PathBuf;
use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use crate::support::model::Model;
use crate::support::{Sleuth, eventually};

/// The servers stop when this is dropped, since their input ends.
struct Cluster {
    _servers: Child,
    folder: PathBuf,
    settings: Vec<(String, String)>,
}

impl Cluster {
    async fn start() -> Self {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../deploy/local_cluster.py");
        let mut command = Command::new("python3");
        command.args([script, env!("CARGO_BIN_EXE_sleuth"), "--workers=0", "--until-input-ends"]);
        let mut servers = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(servers.stdout.take().unwrap()).lines();
        let first = lines.next_line().await.unwrap().expect("the servers did not start");
        let (folder, mut settings) = (first.rsplit(' ').next().unwrap().into(), Vec::new());
        while let Some((name, value)) = lines.next_line().await.unwrap().unwrap().split_once('=') {
            settings.push((name.to_owned(), value.to_owned()));
        }
        Self { _servers: servers, folder, settings }
    }

    fn set(&mut self, name: &str, value: &str) {
        self.settings.push((name.to_owned(), value.to_owned()));
    }

    async fn machine(&self, model: &Model) -> Sleuth {
        let sleuth = Sleuth::with(model).await;
        self.settings.iter().fold(sleuth, |sleuth, (name, value)| sleuth.env(name, value))
    }

    async fn worker(&self, model: &Model) -> Worker {
        let machine = self.machine(model).await;
        let log = std::fs::File::create(machine.path().join("log")).unwrap();
        let worker =
            Worker { process: machine.command(&["worker"]).stderr(log).spawn().unwrap(), machine };
        worker.logs(" ready").await;
        worker
    }

    /// Waits until Temporal can hand out `count` runs, which is later than the store lists them.
    async fn has_queued(&self, count: usize) {
        let find = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/install-cluster.sh");
        let programs = Command::new(find).arg("--find").output().await.unwrap().stdout;
        let programs = String::from_utf8(programs).unwrap();
        let (_, url) = self.settings.iter().find(|(name, _)| name.contains("TEMPORAL")).unwrap();
        let describe = "task-queue describe --task-queue sleuth --task-queue-type activity -o json";
        eventually("runs to be queued", async || {
            let mut temporal = Command::new(programs.lines().next().unwrap());
            temporal.args(describe.split(' ')).args(["--address", &url.replace("http://", "")]);
            let queue = serde_json::from_slice(&temporal.output().await.unwrap().stdout);
            let queue: serde_json::Value = queue.ok()?;
            (queue["stats"][0]["approximateBacklogCount"] == count).then_some(())
        })
        .await;
    }

    /// Whether any file of one of the servers holds `text`.
    fn holds(&self, server: &str, text: &str) -> bool {
        let mut grep = std::process::Command::new("grep");
        grep.args(["-rqF", text]).arg(self.folder.join(server)).status().unwrap().success()
    }
}

struct Worker {
    process: Child,
    machine: Sleuth,
}

impl Worker {
    async fn logs(&self, text: &str) {
        eventually(text, async || {
            let log = std::fs::read_to_string(self.machine.path().join("log")).unwrap();
            assert!(!log.lines().any(|line| line.starts_with("error: ")), "{log}");
            log.contains(text).then_some(())
        })
        .await;
    }
}
