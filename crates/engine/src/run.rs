//! What the tasks of one run share: a way to the network, cookies, added packages, and a purse.

use std::path::Path;
use std::sync::Arc;

use sleuth_agent::{Budget, Model, Problem};
use sleuth_sandbox::Workspace;
use sleuth_web::{HostPort, Policy, WebSession};
use tokio::time::Instant;

use crate::Engine;
use crate::guard::{Guarded, Spent};
use crate::store::RunSummary;

pub(crate) struct Run {
    pub(crate) engine: Engine,
    pub(crate) web: WebSession,
    /// Or why there is no Python here.
    pub(crate) python: Result<Workspace, Problem>,
    spent: Arc<Spent>,
}

impl Engine {
    /// The settings' policy, with the private hosts that the local user named.
    pub(crate) fn policy(&self, named: &[HostPort]) -> Policy {
        let allow = [&self.settings.allow, named].concat();
        Policy { allow, offline: self.settings.offline, ..Policy::default() }
    }

    pub(crate) async fn web_session(&self, policy: Policy) -> Result<WebSession, Problem> {
        let limits = sleuth_web::Limits {
            max_bytes: u64::from(self.settings.max_download_mb.0) * 1_000_000,
            request_time: self.settings.fetch_timeout,
            ..sleuth_web::Limits::default()
        };
        WebSession::open(policy, self.browser.clone(), limits).await
    }
}

impl Run {
    /// A run that is taken up again goes on from what it had spent.
    pub(crate) async fn open(
        engine: &Engine,
        run: &RunSummary,
        policy: Policy,
    ) -> Result<Arc<Self>, Problem> {
        let spent = Spent {
            calls: u64::from(run.calls).into(),
            tokens: (run.input_tokens + run.output_tokens).into(),
        };
        Self::in_folder(engine, &engine.store.run_path(&run.id), policy, spent).await
    }

    pub(crate) async fn in_folder(
        engine: &Engine,
        folder: &Path,
        policy: Policy,
        spent: Spent,
    ) -> Result<Arc<Self>, Problem> {
        let web = engine.web_session(policy).await?;
        let gate = web.gate_socket().to_owned();
        let python = engine
            .sandbox
            .backend()
            .await
            .map(|_| engine.sandbox.workspace(folder.join("packages"), Some(gate)));
        Ok(Arc::new(Self { engine: engine.clone(), web, python, spent: Arc::new(spent) }))
    }

    /// The only way in which a run may use a model.
    pub(crate) fn guarded(&self, model: Arc<dyn Model>) -> Guarded {
        Guarded { model, engine: self.engine.clone(), spent: Arc::clone(&self.spent) }
    }

    pub(crate) fn solver(&self) -> Guarded {
        self.guarded(self.engine.models.solver())
    }

    pub(crate) fn budget(&self, deadline: Instant) -> Budget {
        let settings = &self.engine.settings;
        let (most, small) = (settings.max_steps.0, settings.small_model_steps.0);
        let (steps, steps_remedy) = if self.engine.models.is_local() && small < most {
            (small, "use a hosted model, or raise SLEUTH_AGENT__SMALL_MODEL_STEPS")
        } else {
            (most, "raise SLEUTH_AGENT__MAX_STEPS")
        };
        Budget { steps, steps_remedy, tokens: settings.max_tokens.0.into(), deadline }
    }
}
