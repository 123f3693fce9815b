//! Which models serve which purpose.

use std::collections::HashMap;
use std::sync::Arc;

use sleuth_agent::{Message, Model, Problem, Request};
use tokio::time::Instant;

use crate::candidate::Candidate;
use crate::config::given;
use crate::endpoint::{Endpoint, Shared};
use crate::fallback::FallbackModel;
use crate::http::Server;
use crate::quota::QuotaStore;
use crate::{CallsLeft, Config, ModelId, ModelStatus, Provider, Speech};

/// Every model of one set-up. A model that serves several purposes has one rate limit and one cooldown.
#[derive(Clone)]
pub struct Models {
    solver: Arc<dyn Model>,
    formatter: Arc<dyn Model>,
    vision: Option<Arc<dyn Model>>,
    speech: Option<Speech>,
    hosted: Vec<Arc<Endpoint>>,
    quotas: Arc<QuotaStore>,
    is_local: bool,
}

impl Models {
    /// Uses no network. `local` supplies the embedded model with an id, or the default one.
    pub fn new(
        config: Config,
        local: impl Fn(Option<&str>) -> Arc<dyn Model>,
    ) -> Result<Self, Problem> {
        let chosen = config.chosen();
        let is_local = chosen.provider == Provider::Local;
        let for_a_server = given(&config.base_url).or(given(&config.api_key));
        if config.model.is_none() && is_local && for_a_server.is_some() {
            let problem = "SLEUTH_BASE_URL or SLEUTH_API_KEY is set, but no model is named";
            return Err(Problem::new(problem).hint("set SLEUTH_MODEL, such as openai:MODEL_ID"));
        }
        let quotas =
            Arc::new(QuotaStore::open(config.state_file.clone(), config.shared_quotas.clone()));
        let (omissions, router_models) = Default::default();
        let mut builder = ModelBuilder {
            config: &config,
            local: &local,
            shared: Arc::new(Shared { quotas: quotas.clone(), omissions, router_models }),
            servers: HashMap::new(),
            candidates: HashMap::new(),
            hosted: Vec::new(),
        };

        let fallbacks = config.fallbacks.clone().unwrap_or_else(|| default_fallbacks(&config));
        let solvers: Vec<_> = std::iter::once(chosen.clone()).chain(fallbacks).collect();
        let solver = builder.with_fallbacks(&chosen, &solvers, false)?;
        let formatter = match &config.formatter_model {
            Some(model) => builder.with_fallbacks(model, &solvers, false)?,
            None => solver.clone(),
        };
        let mut seeing = Vec::from_iter(config.vision_model.clone());
        for model in &solvers {
            if builder.candidate(model)?.profile().sees {
                seeing.push(model.clone());
            } else if let Some(id) = model.provider.entry().vision_model {
                seeing.push(model.provider.model(id));
            }
        }
        let vision =
            seeing.first().map(|first| builder.with_fallbacks(first, &seeing, true)).transpose()?;

        let hosted = builder.hosted;
        Ok(Self {
            solver,
            formatter,
            vision,
            speech: Speech::new(&config)?,
            hosted,
            quotas,
            is_local,
        })
    }

    pub fn solver(&self) -> Arc<dyn Model> {
        self.solver.clone()
    }

    pub fn formatter(&self) -> Arc<dyn Model> {
        self.formatter.clone()
    }

    pub fn vision(&self) -> Option<Arc<dyn Model>> {
        self.vision.clone()
    }

    pub fn speech(&self) -> Option<Speech> {
        self.speech.clone()
    }

    /// Whether the solver is the embedded model.
    pub fn is_local(&self) -> bool {
        self.is_local
    }

    /// Brings `status` up to date with other machines.
    pub async fn refresh(&self) {
        self.quotas.refresh().await;
    }

    /// The hosted models, the solver and its fallbacks first.
    pub fn status(&self) -> Vec<ModelStatus> {
        self.quotas.reload();
        self.hosted.iter().map(|endpoint| endpoint.status()).collect()
    }

    /// None if no model has a known daily limit.
    pub fn calls_left_today(&self) -> Option<CallsLeft> {
        CallsLeft::of(&self.status())
    }

    /// Spends one small request on each hosted model, even one in a cooldown.
    pub async fn check(&self, deadline: Instant) -> Vec<(String, Result<(), Problem>)> {
        let request = &Request::single("", Message::user("Reply with the word: ready"), deadline);
        let checks =
            self.hosted.iter().cloned().map(|endpoint| async move {
                (endpoint.name.clone(), endpoint.check(request).await)
            });
        futures::future::join_all(checks.collect::<Vec<_>>()).await
    }
}

/// Somebody who names a model gets that model, and no other unless they name it too.
fn default_fallbacks(config: &Config) -> Vec<ModelId> {
    let providers = config.providers_with_keys().filter(|_| config.model.is_none());
    providers.flat_map(Provider::suitable_models).collect()
}

/// Makes each model and each server once.
struct ModelBuilder<'a> {
    config: &'a Config,
    local: &'a dyn Fn(Option<&str>) -> Arc<dyn Model>,
    shared: Arc<Shared>,
    servers: HashMap<Provider, Arc<Server>>,
    candidates: HashMap<ModelId, Candidate>,
    hosted: Vec<Arc<Endpoint>>,
}

impl ModelBuilder<'_> {
    fn with_fallbacks(
        &mut self,
        first: &ModelId,
        others: &[ModelId],
        needs_vision: bool,
    ) -> Result<Arc<dyn Model>, Problem> {
        let mut seen = vec![first];
        let (first, mut fallbacks) = (self.candidate(first)?, Vec::new());
        for model in others {
            if !seen.contains(&model) {
                seen.push(model);
                fallbacks.push(self.candidate(model)?);
            }
        }
        let quotas = self.shared.quotas.clone();
        Ok(match first {
            Candidate::Local(_) if needs_vision => {
                return Err(Problem::new("the embedded model cannot be the vision model")
                    .hint("name a hosted model in SLEUTH_VISION_MODEL, or unset it"));
            }
            Candidate::Local(model) if fallbacks.is_empty() => model,
            first => Arc::new(FallbackModel { first, fallbacks, needs_vision, quotas }),
        })
    }

    fn candidate(&mut self, model: &ModelId) -> Result<Candidate, Problem> {
        if let Some(candidate) = self.candidates.get(model) {
            return Ok(candidate.clone());
        }
        let candidate = if model.provider == Provider::Local {
            Candidate::Local((self.local)(Some(model.id.as_str()).filter(|id| !id.is_empty())))
        } else {
            let server = Arc::new(self.config.server(model.provider)?);
            let server = self.servers.entry(model.provider).or_insert(server).clone();
            let endpoint = Arc::new(Endpoint::new(model, self.config, server, self.shared.clone()));
            self.hosted.push(endpoint.clone());
            Candidate::Hosted(endpoint)
        };
        self.candidates.insert(model.clone(), candidate.clone());
        Ok(candidate)
    }
}
