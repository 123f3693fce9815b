//! A session's Python.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use sleuth_agent::{Problem, Progress};
use sleuth_platform::Folder;
use sleuth_sandbox::{Execution, PythonSession, Sandbox, Workspace};
use tokio::time::Instant;

#[derive(Clone)]
pub struct PythonService {
    pub sandbox: Sandbox,
    pub workspace: Workspace,
    pub progress: Progress,
    /// For one call.
    pub timeout: Duration,
}

pub(crate) struct Python {
    pub(crate) service: PythonService,
    pub(crate) process: PythonSession,
    raised: AtomicBool,
}

impl Python {
    pub(crate) fn new(service: PythonService, folder: Folder) -> Self {
        Self { process: service.workspace.session(folder), service, raised: AtomicBool::new(false) }
    }

    pub(crate) async fn run(&self, code: &str, deadline: Instant) -> Result<Execution, Problem> {
        // A first run may still be building the environment, which is no fault of the code.
        self.service.sandbox.prepare(&self.service.progress).await?;
        let ran =
            self.process.run(code, deadline.min(Instant::now() + self.service.timeout)).await?;
        self.raised.store(ran.failed || ran.answer_is_exception, Relaxed);
        Ok(ran)
    }

    pub(crate) fn last_code_raised(&self) -> bool {
        self.raised.load(Relaxed)
    }
}
