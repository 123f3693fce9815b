use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use sleuth_agent::{Problem, Progress};

use crate::environment::Environment;
use crate::process::Launcher;
use crate::runtime::Runtime;
use crate::{Backend, Config, Workspace};

/// The shared Python environment, and the process that sessions are forked from.
#[derive(Clone)]
pub struct Sandbox(Arc<Runtime>);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ready {
    pub backend: Backend,
    pub python_version: String,
}

impl Sandbox {
    pub fn new(config: Config) -> Self {
        Self(Arc::new(Runtime::new(config)))
    }

    /// The back end that sessions use; never `Auto`. Downloads nothing.
    pub async fn backend(&self) -> Result<Backend, Problem> {
        self.0.backend().await
    }

    pub fn is_prepared(&self) -> bool {
        Environment::find(&self.0.config).is_some()
    }

    /// Builds the Python environment unless it is there.
    pub async fn prepare(&self, progress: &Progress) -> Result<Ready, Problem> {
        let backend = self.backend().await?;
        let environment = Environment::prepare(&self.0.config, progress).await?;
        Ok(Ready { backend, python_version: environment.interpreter.version })
    }

    /// Prepares, then imports pandas ahead of time, so that even the first session starts quickly.
    pub async fn warm(&self) -> Result<(), Problem> {
        self.0.zygote().await.map(drop)
    }

    /// Undoes `warm` if no session has had a process for `time`.
    pub async fn stop_if_idle(&self, time: Duration) {
        self.0.stop_if_idle(time).await;
    }

    /// What the sessions of one run share. `gate_socket` is an HTTP proxy, their only way out.
    pub fn workspace(&self, packages_dir: PathBuf, gate_socket: Option<PathBuf>) -> Workspace {
        Workspace::new(Launcher { runtime: self.0.clone(), packages_dir, gate_socket })
    }
}
