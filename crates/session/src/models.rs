//! The only way in which a run uses a model: every request is masked, and counts against its caps.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use sleuth_agent::lock;
use sleuth_agent::{
    ActionMode, Budget, Event, Events, Mask, Model, ModelError, Problem, Profile, Reply, Request,
    Usage,
};
use sleuth_providers::Models;
use tokio::time::Instant;
use tracing::Instrument;

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub task_steps: u32,
    pub embedded_model_steps: u32,
    pub task_tokens: u64,
    pub run_calls: u64,
    pub run_tokens: u64,
    /// In US dollars.
    pub run_cost: Option<f64>,
}

/// What a run has spent, over all its tasks and models.
#[derive(Debug, Clone, Copy, Default)]
pub struct Spent {
    pub calls: u64,
    pub tokens: u64,
    /// In US dollars, on the replies whose cost is known.
    pub cost: f64,
}

#[derive(Clone)]
pub struct RunModels {
    models: Models,
    meter: Arc<Meter>,
}

struct Meter {
    mask: Arc<Mask>,
    limits: Limits,
    spent: Mutex<Spent>,
    /// The first model to reply at an unknown cost.
    unpriced: OnceLock<String>,
}

impl Meter {
    fn spent(&self) -> MutexGuard<'_, Spent> {
        lock(&self.spent)
    }

    fn count(&self, calls: u64, usage: Usage, cost: Option<f64>) {
        let mut spent = self.spent();
        spent.calls += calls;
        spent.tokens = spent.tokens.saturating_add(usage.total());
        spent.cost += cost.unwrap_or(0.0);
    }

    /// Whether the run may make another call.
    fn check(&self) -> Result<(), Problem> {
        let (spent, limits) = (*self.spent(), self.limits);
        let (cap, variable) = match (limits.run_cost, self.unpriced.get()) {
            _ if spent.calls >= limits.run_calls => {
                (format!("{} model calls", limits.run_calls), "SLEUTH_RUNS__MAX_CALLS")
            }
            _ if spent.tokens >= limits.run_tokens => {
                (format!("{} tokens", limits.run_tokens), "SLEUTH_RUNS__MAX_TOKENS")
            }
            (Some(cap), _) if spent.cost >= cap => (format!("${cap}"), "SLEUTH_AGENT__MAX_COST"),
            (Some(cap), Some(model)) => {
                let problem =
                    format!("the run cannot be kept within ${cap}: the cost of {model} is unknown");
                return Err(Problem::new(problem).hint(format!(
                    "set SLEUTH_PRICES to {model}=INPUT/OUTPUT, in US dollars for a million tokens"
                )));
            }
            _ => return Ok(()),
        };
        Err(Problem::new(format!("the run has used its {cap}")).hint(format!("raise {variable}")))
    }
}

#[derive(Clone)]
pub struct MeteredModel {
    model: Arc<dyn Model>,
    meter: Arc<Meter>,
}

impl RunModels {
    /// A resumed run goes on from what it had `spent`.
    pub fn new(models: Models, mask: Arc<Mask>, limits: Limits, spent: Spent) -> Self {
        let meter = Meter { mask, limits, spent: Mutex::new(spent), unpriced: OnceLock::new() };
        Self { models, meter: Arc::new(meter) }
    }

    pub fn solver(&self) -> MeteredModel {
        self.metered(self.models.solver())
    }

    pub fn formatter(&self) -> MeteredModel {
        self.metered(self.models.formatter())
    }

    pub fn vision(&self) -> Option<MeteredModel> {
        self.models.vision().map(|model| self.metered(model))
    }

    fn metered(&self, model: Arc<dyn Model>) -> MeteredModel {
        MeteredModel { model, meter: Arc::clone(&self.meter) }
    }

    pub(crate) fn budget(&self, deadline: Instant) -> Budget {
        let Limits { task_steps, embedded_model_steps, task_tokens, .. } = self.meter.limits;
        let (steps, steps_remedy) = match self.solver().profile().action_mode() {
            ActionMode::ResampledCode if embedded_model_steps < task_steps => (
                embedded_model_steps,
                "use a hosted model, or raise SLEUTH_AGENT__SMALL_MODEL_STEPS",
            ),
            _ => (task_steps, "raise SLEUTH_AGENT__MAX_STEPS"),
        };
        Budget { steps, steps_remedy, tokens: task_tokens, deadline }
    }
}

impl MeteredModel {
    /// One logged call, outside the solver's conversation.
    pub async fn side_request(
        &self,
        request: &Request,
        events: &dyn Events,
    ) -> Result<Reply, Problem> {
        let Request { system, tools, messages, .. } = request.clone();
        events.emit(Event::SideRequest { system, tools, messages });
        let started = Instant::now();
        let reply = self.complete(request, events).await?;
        events.emit(reply.event(started));
        Ok(reply)
    }
}

#[async_trait::async_trait]
impl Model for MeteredModel {
    fn profile(&self) -> Profile {
        self.model.profile()
    }

    async fn complete(&self, request: &Request, events: &dyn Events) -> Result<Reply, ModelError> {
        let meter = &self.meter;
        meter.check().map_err(ModelError::Unavailable)?;
        let mut request = request.clone();
        request.messages.iter_mut().for_each(|message| meter.mask.message(message));
        let counted = |event: Event| {
            if let Some(usage) = event.usage() {
                meter.count(0, usage, event.cost());
            }
            events.emit(event);
        };
        let span = tracing::info_span!("model", name = self.profile().name);
        let reply = self.model.complete(&request, &counted).instrument(span).await?;
        meter.count(1, reply.usage, reply.cost);
        if reply.cost.is_none() {
            meter.unpriced.get_or_init(|| reply.model.clone());
        }
        Ok(reply)
    }
}
