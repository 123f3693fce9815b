//! A session's Python.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, SystemTime};

use serde::de::DeserializeOwned;
use sleuth_agent::{Answer, Json, Problem, Progress, lock};
use sleuth_platform::Folder;
use sleuth_platform::files::blocking;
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
    folder: Folder,
    raised: AtomicBool,
    /// The files that code has made or changed, and whether it could have downloaded them.
    written: Mutex<BTreeMap<String, bool>>,
}

impl Python {
    pub(crate) fn new(service: PythonService, folder: Folder) -> Self {
        let (raised, written) = Default::default();
        Self {
            process: service.workspace.session(folder.clone()),
            service,
            folder,
            raised,
            written,
        }
    }

    pub(crate) async fn run(&self, code: &str, deadline: Instant) -> Result<Execution, Problem> {
        // A first run may still be building the environment, which is no fault of the code.
        self.service.sandbox.prepare(&self.service.progress).await?;
        let before = self.versions().await?;
        let ran =
            self.process.run(code, deadline.min(Instant::now() + self.service.timeout)).await?;
        self.raised.store(ran.failed || ran.answer_is_exception, Relaxed);
        let changed =
            self.versions().await?.into_iter().filter(|(name, now)| before.get(name) != Some(now));
        self.written().extend(changed.map(|(name, _)| (name, ran.used_network)));
        Ok(ran)
    }

    /// The value that `script` answers with, if any. It finds the session's names in `given`, and
    /// leaves none behind.
    pub(crate) async fn evaluate<T: DeserializeOwned>(
        &self,
        script: &str,
        deadline: Instant,
    ) -> Option<T> {
        self.service.sandbox.prepare(&self.service.progress).await.ok()?;
        let code = format!("exec({}, {{'given': globals()}})", Json::string(script).as_str());
        let deadline = deadline.min(Instant::now() + self.service.timeout);
        match self.process.run(&code, deadline).await.ok()?.solution?.answer {
            Answer::Json(json) => serde_json::from_str(json.as_str()).ok(),
            Answer::File(_) => None,
        }
    }

    pub(crate) fn written(&self) -> MutexGuard<'_, BTreeMap<String, bool>> {
        lock(&self.written)
    }

    /// The size and time of each file in the folder.
    async fn versions(&self) -> Result<HashMap<String, (u64, Option<SystemTime>)>, Problem> {
        let folder = self.folder.clone();
        blocking(move || {
            let time = |name: &str| {
                folder.path().join(name).symlink_metadata().and_then(|file| file.modified()).ok()
            };
            Ok(folder
                .files()
                .into_iter()
                .map(|(name, size)| (name.clone(), (size, time(&name))))
                .collect())
        })
        .await
    }

    pub(crate) fn last_code_raised(&self) -> bool {
        self.raised.load(Relaxed)
    }
}
