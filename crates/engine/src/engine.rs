//! What the command, the server and the library hold.

use std::sync::Arc;

use sleuth_agent::{Problem, Progress};
use sleuth_store::Store;
use sleuth_workflows::ask::AskJob;

use crate::backend::Backend;
use crate::{Runner, Settings, Shared};

#[derive(Clone)]
pub struct Engine {
    pub settings: Arc<Settings>,
    pub store: Store,
    pub shared: Arc<Shared>,
    pub runner: Runner,
}

impl Engine {
    /// Costs nothing: each part starts when first used.
    pub fn new(settings: Settings, progress: Progress) -> Result<Self, Problem> {
        let (backend, settings) = (Backend::new(&settings)?, Arc::new(settings));
        let store = backend.store.clone();
        let shared = Arc::new(Shared::new(Arc::clone(&settings), progress, backend)?);
        let runner = Runner::new(Arc::clone(&shared), store.clone());
        Ok(Self { settings, store, shared, runner })
    }

    /// Whether workers do the runs, so that this process needs no browser or Python for them.
    pub fn is_in_cluster(&self) -> bool {
        self.shared.cluster.is_some()
    }

    /// `text` without the quiz secret, any key, or the password in a database's URL.
    pub fn masked(&self, text: &str) -> String {
        self.shared.mask.masked(&sleuth_postgres::without_passwords(text))
    }

    /// Connects to `urls`, and to the databases of `job` or of the run that it follows or replays,
    /// and lists them all in `job`. Only for this machine's user.
    pub async fn attach(&self, job: &mut AskJob, urls: &[String]) -> Result<(), Problem> {
        self.shared.databases.attach(job, urls, &self.store, &self.settings).await
    }

    /// Stops all work. Served runs stay open for the next server; the rest end as cancelled.
    pub async fn shut_down(&self) {
        self.runner.stop().await;
        self.shared.close().await;
    }
}
