//! What the tests share: the binary in a home of its own, a scripted model and a quiz site.

pub(crate) mod model;
pub(crate) mod processes;
pub(crate) mod quiz;

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Router;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use model::Model;

pub(crate) const EMAIL: &str = "student@example.com";
pub(crate) const SECRET: &str = "quiz-secret-7c1e";
pub(crate) const API_KEY: &str = "model-key-93ab51";
pub(crate) const ADMIN_TOKEN: &str = "admin-token-55d0";
/// Only a hang should reach this, however loaded the machine.
pub(crate) const PATIENCE: Duration = Duration::from_secs(300);
const SOURCES: [&str; 8] =
    ["WIKIPEDIA", "ARXIV", "DUCKDUCKGO", "TAVILY", "BRAVE", "SEARXNG", "WAYBACK", "YOUTUBE"];

/// Serves `routes` on loopback until the test ends, and returns the origin.
pub(crate) async fn host(routes: Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, routes).into_future());
    origin
}

/// Waits until `look` finds something.
pub(crate) async fn eventually<T>(what: &str, mut look: impl AsyncFnMut() -> Option<T>) -> T {
    let wait = async {
        loop {
            match look().await {
                Some(found) => return found,
                None => tokio::time::sleep(Duration::from_millis(25)).await,
            }
        }
    };
    tokio::time::timeout(PATIENCE, wait)
        .await
        .unwrap_or_else(|_| panic!("gave up waiting for {what}"))
}

/// The binary with its own working folder and store. Python and models come from the shared cache.
pub(crate) struct Sleuth {
    folder: TempDir,
    variables: Vec<(String, Option<String>)>,
}

impl Sleuth {
    /// With no model named. Every search source points at a server that has nothing.
    pub(crate) async fn bare() -> Self {
        let mut sleuth = Self { folder: TempDir::new().unwrap(), variables: Vec::new() };
        let nothing = host(Router::new()).await;
        for source in SOURCES {
            sleuth = sleuth.env(&format!("SLEUTH_SOURCES__{source}__BASE_URL"), &nothing);
        }
        let home = sleuth.home();
        (sleuth
            .env("SLEUTH_HOME", home.to_str().unwrap())
            .env("EMAIL", EMAIL)
            .env("SECRET", SECRET))
        .env("SLEUTH_ADMIN_TOKEN", ADMIN_TOKEN)
        .env("SLEUTH_EVAL__COURSE_URL", &nothing)
        .env("SLEUTH_QUIZ__MIN_SECONDS", "0")
        .env("SLEUTH_SPEECH__LOCAL_MODEL", "openai/whisper-tiny")
    }

    pub(crate) async fn with(model: &Model) -> Self {
        Self::bare().await.using(model)
    }

    pub(crate) fn using(self, model: &Model) -> Self {
        self.env("SLEUTH_MODEL", "openai:scripted")
            .env("SLEUTH_BASE_URL", &model.base_url)
            .env("SLEUTH_API_KEY", API_KEY)
            .env("SLEUTH_VISION", "false")
    }

    pub(crate) fn env(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.to_owned(), Some(value.to_owned())));
        self
    }

    pub(crate) fn without(mut self, name: &str) -> Self {
        self.variables.push((name.to_owned(), None));
        self
    }

    /// Lets the gate through to a loopback origin.
    pub(crate) fn allowing(self, origin: &str) -> Self {
        self.env("SLEUTH_NETWORK__ALLOW", &origin.replace("http://", ""))
    }

    /// The working folder.
    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }

    pub(crate) fn home(&self) -> PathBuf {
        self.path().join("home")
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
        self
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        self.program(env!("CARGO_BIN_EXE_sleuth"), arguments)
    }

    /// Any program, in the folder and with the variables that the binary would have.
    pub(crate) fn program(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(self.path()).stdin(Stdio::null()).kill_on_drop(true);
        // The developer's own keys and settings must not reach a test.
        for (name, _) in std::env::vars().filter(|(name, _)| name != "SLEUTH_CACHE") {
            if name.starts_with("SLEUTH_")
                || name.starts_with("SUPABASE_")
                || name.starts_with("OTEL_")
                || name.ends_with("_KEY")
                || name.ends_with("_TOKEN")
            {
                command.env_remove(name);
            }
        }
        for (name, value) in &self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }

    pub(crate) async fn run(&self, arguments: &[&str]) -> Ran {
        self.run_program(env!("CARGO_BIN_EXE_sleuth"), arguments).await
    }

    pub(crate) async fn run_program(&self, program: &str, arguments: &[&str]) -> Ran {
        let output = tokio::time::timeout(PATIENCE, self.program(program, arguments).output())
            .await
            .expect("sleuth hangs")
            .unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    /// The log of the newest run.
    pub(crate) async fn last_log(&self) -> Vec<Value> {
        self.run(&["runs", "show", &self.last_run().await, "--json"]).await.json_lines()
    }

    pub(crate) async fn last_run(&self) -> String {
        let runs = self.run(&["runs", "list", "--json"]).await.json_lines();
        runs[0]["id"].as_str().unwrap().to_owned()
    }

    pub(crate) async fn serve(&self) -> Server {
        self.serve_with(&["serve", "--host", "127.0.0.1", "--port", "0"]).await
    }

    pub(crate) async fn serve_with(&self, arguments: &[&str]) -> Server {
        let mut child = self.command(arguments).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
        let log = Arc::new(Mutex::new(String::new()));
        let written = Arc::clone(&log);
        tokio::spawn(async move {
            while let Ok(Some(line)) = lines.next_line().await {
                written.lock().unwrap().extend([line.as_str(), "\n"]);
            }
        });
        let origin = eventually("the server to listen", async || {
            let log = log.lock().unwrap().clone();
            assert!(!log.contains("error: "), "{log}");
            log.lines().find_map(|line| line.strip_prefix("Listening on ")).map(str::to_owned)
        });
        Server {
            origin: origin.await,
            child,
            log,
            client: reqwest::Client::builder().no_proxy().build().unwrap(),
        }
    }
}

#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Ran {
    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(
            self.code,
            Some(code),
            "\n--- stdout\n{}--- stderr\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    /// From the `error:` line on.
    #[track_caller]
    pub(crate) fn error(&self) -> String {
        assert_eq!(
            self.stderr.lines().filter(|line| line.starts_with("error: ")).count(),
            1,
            "{}",
            self.stderr
        );
        self.stderr
            .lines()
            .skip_while(|line| !line.starts_with("error: "))
            .collect::<Vec<_>>()
            .join("\n")
    }

    pub(crate) fn json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

#[track_caller]
pub(crate) fn assert_holds(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "`{wanted}` is not in:\n{text}");
}

/// `sleuth serve`, killed when dropped.
pub(crate) struct Server {
    pub(crate) origin: String,
    pub(crate) child: Child,
    pub(crate) client: reqwest::Client,
    log: Arc<Mutex<String>>,
}

impl Server {
    pub(crate) fn log(&self) -> String {
        self.log.lock().unwrap().clone()
    }

    pub(crate) async fn post_solve(&self, body: &Value) -> reqwest::Response {
        self.client.post(format!("{}/solve", self.origin)).json(body).send().await.unwrap()
    }

    /// Starts a chain, and returns its run's id.
    pub(crate) async fn solve(&self, url: &str) -> String {
        let reply = self.post_solve(&json!({ "email": EMAIL, "secret": SECRET, "url": url })).await;
        assert_eq!(reply.status(), 200);
        reply.headers()["location"].to_str().unwrap().rsplit('/').next().unwrap().to_owned()
    }
}

impl Sleuth {
    /// Waits for a run to end, and returns its row.
    pub(crate) async fn finished(&self, id: &str) -> sleuth_store::RunSummary {
        let store = sleuth_store::Store::in_home(&self.home());
        eventually("the run to finish", async || {
            store.runs.get(id).await.unwrap().filter(|run| !run.status.is_open())
        })
        .await
    }
}
