use std::path::PathBuf;
use std::sync::Arc;

use sleuth_agent::{Problem, Progress};
use tokio::sync::{Mutex, OnceCell};

use crate::environment::Environment;
use crate::zygote::Zygote;
use crate::{Backend, Config, PythonSession, confine};
use sleuth_platform::Folder;

/// The shared Python environment, and the process that sessions are forked from.
#[derive(Clone)]
pub struct Sandbox(Arc<Shared>);

struct Shared {
    config: Config,
    backend: OnceCell<Backend>,
    zygote: Mutex<Option<Arc<Zygote>>>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ready {
    pub backend: Backend,
    pub python_version: String,
}

impl Sandbox {
    pub fn new(config: Config) -> Self {
        Self(Arc::new(Shared { config, backend: OnceCell::new(), zygote: Mutex::default() }))
    }

    /// The back end that sessions use; never `Auto`. Downloads nothing.
    pub async fn backend(&self) -> Result<Backend, Problem> {
        self.0.backend.get_or_try_init(|| choose(self.config().backend)).await.copied()
    }

    pub fn is_prepared(&self) -> bool {
        Environment::find(self.config()).is_some()
    }

    /// Builds the Python environment unless it is there.
    pub async fn prepare(&self, progress: &Progress) -> Result<Ready, Problem> {
        let backend = self.backend().await?;
        let environment = Environment::prepare(self.config(), progress).await?;
        Ok(Ready { backend, python_version: environment.interpreter.version })
    }

    /// Prepares, then imports pandas ahead of time, so that even the first session starts quickly.
    pub async fn warm(&self) -> Result<(), Problem> {
        self.zygote().await.map(drop)
    }

    /// What the sessions of one run share. `gate_socket` is an HTTP proxy, their only way out.
    pub fn workspace(&self, packages_dir: PathBuf, gate_socket: Option<PathBuf>) -> Workspace {
        Workspace { sandbox: self.clone(), packages_dir, gate_socket, installing: Arc::default() }
    }

    pub(crate) fn config(&self) -> &Config {
        &self.0.config
    }

    /// The running zygote, started afresh if the last one has died.
    pub(crate) async fn zygote(&self) -> Result<Arc<Zygote>, Problem> {
        self.backend().await?;
        let mut slot = self.0.zygote.lock().await;
        let zygote = match slot.as_ref().filter(|zygote| zygote.is_alive()) {
            Some(zygote) => zygote,
            None => {
                let environment = Environment::prepare(self.config(), &Progress::default()).await?;
                slot.insert(Arc::new(Zygote::start(environment).await?))
            }
        };
        Ok(Arc::clone(zygote))
    }
}

async fn choose(wanted: Backend) -> Result<Backend, Problem> {
    let candidates = match wanted {
        Backend::None => return Ok(wanted),
        Backend::Auto => vec![Backend::Bubblewrap, Backend::Landlock],
        named => vec![named],
    };
    let mut reasons = Vec::new();
    for backend in candidates {
        match confine::probe(backend).await {
            Ok(()) => return Ok(backend),
            Err(problem) => reasons.push(format!("{backend}: {}", problem.message)),
        }
    }
    Err(Problem::new(format!("cannot confine Python ({})", reasons.join("; "))).hint(
        "install bubblewrap or use Linux 6.2 or later with Landlock; \
         SLEUTH_SANDBOX=none runs a model's code with all your rights",
    ))
}

/// One run's added packages and way to the network.
#[derive(Clone)]
pub struct Workspace {
    pub(crate) sandbox: Sandbox,
    pub(crate) packages_dir: PathBuf,
    pub(crate) gate_socket: Option<PathBuf>,
    pub(crate) installing: Arc<Mutex<()>>,
}

impl Workspace {
    /// A Python process for one task. It starts when first needed.
    pub fn session(&self, folder: Folder) -> PythonSession {
        PythonSession::new(self.clone(), folder)
    }
}
