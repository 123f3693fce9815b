//! The only way in which a run uses a model: every request is masked, and counts against its caps.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use sleuth_agent::{
    ActionMode, Budget, Event, Events, Mask, Model, ModelError, Problem, Profile, Reply, Request,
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
}

#[derive(Clone)]
pub struct RunModels {
    models: Models,
    meter: Arc<Meter>,
}

/// What a run has spent, over all its tasks and models.
struct Meter {
    mask: Arc<Mask>,
    limits: Limits,
    calls: AtomicU64,
    tokens: AtomicU64,
}

#[derive(Clone)]
pub struct MeteredModel {
    model: Arc<dyn Model>,
    meter: Arc<Meter>,
}

impl RunModels {
    /// A resumed run goes on from the `calls` and `tokens` that it had spent.
    pub fn new(models: Models, mask: Arc<Mask>, limits: Limits, calls: u64, tokens: u64) -> Self {
        Self {
            models,
            meter: Arc::new(Meter { mask, limits, calls: calls.into(), tokens: tokens.into() }),
        }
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
        let Meter { mask, limits, calls, tokens } = self.meter.as_ref();
        for (spent, cap, what, variable) in [
            (calls, limits.run_calls, "model calls", "SLEUTH_RUNS__MAX_CALLS"),
            (tokens, limits.run_tokens, "tokens", "SLEUTH_RUNS__MAX_TOKENS"),
        ] {
            if spent.load(Relaxed) >= cap {
                let problem = Problem::new(format!("the run has used its {cap} {what}"));
                return Err(ModelError::Unavailable(problem.hint(format!("raise {variable}"))));
            }
        }
        let mut request = request.clone();
        request.messages.iter_mut().for_each(|message| mask.message(message));
        let count = |usage: sleuth_agent::Usage| {
            tokens.fetch_add(usage.total().min(u32::MAX.into()), Relaxed)
        };
        let counted = |event: Event| {
            event.usage().map(count);
            events.emit(event);
        };
        let span = tracing::info_span!("model", name = self.profile().name);
        let reply = self.model.complete(&request, &counted).instrument(span).await?;
        calls.fetch_add(1, Relaxed);
        count(reply.usage);
        Ok(reply)
    }
}
