//! What all Python processes share: the settings, the chosen back end and the zygote.

use std::sync::Arc;
use std::time::Duration;

use sleuth_agent::{Problem, Progress, Slots};
use tokio::sync::{Mutex, OnceCell};
use tokio::time::Instant;

use crate::environment::Environment;
use crate::zygote::Zygote;
use crate::{Backend, Config, confine};

pub(crate) struct Runtime {
    pub(crate) config: Config,
    /// One for each session that has a process.
    pub(crate) slots: Slots,
    backend: OnceCell<Backend>,
    /// With when it was last asked for.
    zygote: Mutex<Option<(Arc<Zygote>, Instant)>>,
}

impl Runtime {
    pub(crate) fn new(config: Config) -> Self {
        let slots = Slots::new("a Python process", config.limits.sessions);
        Self { config, slots, backend: OnceCell::new(), zygote: Mutex::default() }
    }

    pub(crate) async fn backend(&self) -> Result<Backend, Problem> {
        self.backend.get_or_try_init(|| choose(self.config.backend)).await.copied()
    }

    /// The running zygote, started afresh if the last one has died.
    pub(crate) async fn zygote(&self) -> Result<Arc<Zygote>, Problem> {
        self.backend().await?;
        let mut slot = self.zygote.lock().await;
        let zygote = match slot.take().filter(|(zygote, _)| zygote.is_alive()) {
            Some((zygote, _)) => zygote,
            None => {
                let environment = Environment::prepare(&self.config, &Progress::default()).await?;
                Arc::new(Zygote::start(environment).await?)
            }
        };
        *slot = Some((Arc::clone(&zygote), Instant::now()));
        Ok(zygote)
    }

    pub(crate) async fn stop_if_idle(&self, time: Duration) {
        let mut slot = self.zygote.lock().await;
        slot.take_if(|(_, asked)| asked.elapsed().min(self.slots.idle_time()) >= time);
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
