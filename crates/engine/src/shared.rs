//! What all runs of a process share, and the services that one run gets from it.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError, RwLock};
use std::time::Duration;

use futures::FutureExt;
use sleuth_agent::lock;
use sleuth_agent::{Mask, Model, Problem, Progress, Toolbox};
use sleuth_documents::Reader;
use sleuth_inference::{Hub, LocalChat, Whisper};
use sleuth_providers::Models;
use sleuth_recall::Recall;
use sleuth_sandbox::Sandbox;
use sleuth_session::{
    Converters, Network, PageCaches, ParseCache, PythonService, RunModels, Services, Spent,
};
use sleuth_web::sources::Sources;
use sleuth_web::{Browser, Policy, WebSession};
use sleuth_workflows::Cluster;
use sleuth_workflows::eval::EvalConfig;

use crate::backend::Backend;
use crate::databases::Attached;
use crate::mcp::McpServers;
use crate::{Settings, configs, examples};

pub struct Shared {
    pub models: Models,
    pub mask: Arc<Mask>,
    pub eval: EvalConfig,
    pub(crate) settings: Arc<Settings>,
    pub(crate) progress: Progress,
    pub(crate) cluster: Option<Arc<dyn Cluster>>,
    /// The embedded models that the settings call for, the solver's first.
    pub(crate) local_models: Vec<Arc<LocalChat>>,
    pub(crate) whisper: Arc<Whisper>,
    pub(crate) sandbox: Sandbox,
    pub(crate) browser: Browser,
    pub(crate) sources: Arc<Sources>,
    pub(crate) page_caches: PageCaches,
    pub(crate) databases: Attached,
    reader: Reader,
    /// Or what is wrong with its settings.
    recall: Result<Recall, Problem>,
    mcp: McpServers,
    library_tools: RwLock<Toolbox>,
}

impl Shared {
    pub(crate) fn new(
        settings: Arc<Settings>,
        progress: Progress,
        backend: Backend,
    ) -> Result<Self, Problem> {
        let (home, cache) = (settings.home()?, settings.cache()?);
        let hub = Hub::new(configs::hub(&settings, cache.clone()), progress.clone());
        let local_models = Mutex::new(Vec::new());
        let config = sleuth_providers::Config {
            shared_quotas: backend.quotas,
            ..configs::models(&settings, &home)
        };
        let models = Models::new(config, |id| -> Arc<dyn Model> {
            let model = Arc::new(LocalChat::new(hub.clone(), id));
            lock(&local_models).push(Arc::clone(&model));
            model
        })?;
        let mask = Arc::new(configs::mask(&settings));
        Ok(Self {
            eval: configs::eval(&settings, &hub, &models)?,
            local_models: local_models.into_inner().unwrap_or_else(PoisonError::into_inner),
            whisper: Arc::new(Whisper::new(hub.clone(), settings.speech_local_model.as_deref())),
            recall: examples::index(&settings, &hub),
            sandbox: Sandbox::new(configs::sandbox(&settings, cache)),
            browser: configs::browser(&settings),
            sources: Arc::new(Sources::new(configs::sources(&settings))),
            page_caches: PageCaches::default(),
            reader: Reader::new(configs::files(&settings)).with_sandbox(settings.sandbox),
            mcp: McpServers::new(&settings, Arc::clone(&mask)),
            library_tools: RwLock::default(),
            databases: Attached::default(),
            cluster: backend.cluster,
            models,
            mask,
            progress,
            settings,
        })
    }

    /// For one run, with a gate, cookies and `packages` of its own.
    pub(crate) async fn services(
        &self,
        policy: Policy,
        packages: PathBuf,
        spent: Spent,
    ) -> Result<Services, Problem> {
        let mut services = self.unprobed_services(policy, packages, spent).await?;
        services.python = self.sandbox.backend().await.and(services.python);
        Ok(services)
    }

    /// Whether Python can be confined is found out only when it is used.
    pub(crate) async fn unprobed_services(
        &self,
        policy: Policy,
        packages: PathBuf,
        spent: Spent,
    ) -> Result<Services, Problem> {
        let (settings, mask) = (&self.settings, Arc::clone(&self.mask));
        let web = Arc::new(self.web_session(policy).await?);
        let python = Ok(PythonService {
            sandbox: self.sandbox.clone(),
            workspace: self.sandbox.workspace(packages, Some(web.gate_socket().to_owned())),
            progress: self.progress.clone(),
            timeout: settings.code_timeout,
        });
        let mut extra_tools =
            self.library_tools.read().unwrap_or_else(PoisonError::into_inner).clone();
        extra_tools.extend(&self.mcp.tools());
        Ok(Services {
            models: self.run_models(spent),
            network: Network {
                web,
                sources: Arc::clone(&self.sources),
                browser: self.browser.clone(),
                fetch_timeout: settings.fetch_timeout,
                offline: settings.offline,
                page_cache: None,
            },
            converters: Converters {
                documents: self.reader.clone(),
                parsed: ParseCache::new(
                    sleuth_store::parsed_folder(&settings.home()?),
                    &self.reader,
                ),
                hosted_speech: self.models.speech().filter(|_| !settings.offline),
                local_speech: Arc::clone(&self.whisper),
            },
            python,
            databases: Arc::default(),
            mask,
            extra_tools,
        })
    }

    pub(crate) fn run_models(&self, spent: Spent) -> RunModels {
        let limits = configs::model_limits(&self.settings);
        RunModels::new(self.models.clone(), Arc::clone(&self.mask), limits, spent)
    }

    pub(crate) async fn web_session(&self, policy: Policy) -> Result<WebSession, Problem> {
        WebSession::open(policy, self.browser.clone(), configs::web_limits(&self.settings)).await
    }

    pub fn recall(&self) -> Result<&Recall, Problem> {
        self.recall.as_ref().map_err(Problem::clone)
    }

    /// Offers more tools to every run that starts from now on. Built-in names stay built in.
    pub fn add_tools(&self, tools: &Toolbox) {
        self.library_tools.write().unwrap_or_else(PoisonError::into_inner).extend(tools);
    }

    /// A worker would not have them.
    pub(crate) fn has_library_tools(&self) -> bool {
        !self.library_tools.read().unwrap_or_else(PoisonError::into_inner).specs().is_empty()
    }

    /// Readies what solving needs before a clock is running: Python, models and MCP servers.
    pub async fn prepare(&self) -> Result<(), Problem> {
        let servers = self.mcp.start().map(Ok);
        tokio::try_join!(self.sandbox.prepare(&self.progress), self.prepare_model(), servers)
            .map(drop)
    }

    async fn prepare_model(&self) -> Result<(), Problem> {
        for model in &self.local_models {
            model.prepare().await?;
        }
        Ok(())
    }

    /// Starts the shared browser ahead of its first page. A failure shows when a page needs it.
    pub async fn warm_browser(&self) {
        let _ = self.browser.warm().await;
    }

    /// Fetches and starts all that a chain may need, so that none of it runs on a task's clock.
    /// Returns what could not be made ready.
    pub async fn warm_up(&self) -> Vec<Problem> {
        let python = async {
            self.sandbox.prepare(&self.progress).await?;
            self.sandbox.warm().await
        };
        let models = async {
            self.prepare_model().await?;
            if self.needs_local_speech() {
                self.whisper.download().await?;
            }
            Ok(())
        };
        let (python, browser, models, ()) =
            tokio::join!(python, self.browser.warm(), models, self.mcp.start());
        [python.err(), browser.err(), models.err()].into_iter().flatten().collect()
    }

    /// Stops the browser and Python whenever they have gone unused. Their next use starts them again.
    pub async fn stop_when_idle(&self) {
        let time = self.settings.idle_time;
        if time.is_zero() {
            return;
        }
        loop {
            tokio::time::sleep((time / 20).max(Duration::from_millis(100))).await;
            tokio::join!(self.browser.close_if_idle(time), self.sandbox.stop_if_idle(time));
        }
    }

    pub(crate) fn needs_local_speech(&self) -> bool {
        !self.models.solver().profile().hears && self.models.speech().is_none()
    }

    pub(crate) async fn close(&self) {
        tokio::join!(self.browser.close(), self.mcp.close());
    }
}
