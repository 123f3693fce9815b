//! Models in order of preference, acting as one.

use std::iter::once;
use std::sync::Arc;

use sleuth_agent::{Events, Model, ModelError, Profile, Reply, Request};

use crate::candidate::Candidate;
use crate::endpoint::Endpoint;
use crate::pending::PendingRequest;
use crate::quota::QuotaStore;
use crate::retry::RetryState;

pub(crate) struct FallbackModel {
    pub(crate) first: Candidate,
    pub(crate) fallbacks: Vec<Candidate>,
    /// Requests are about their images, so a model that does not see is of no use.
    pub(crate) needs_vision: bool,
    pub(crate) quotas: Arc<QuotaStore>,
}

#[async_trait::async_trait]
impl Model for FallbackModel {
    fn profile(&self) -> Profile {
        let in_service = |model: &Endpoint| {
            !model.is_avoided() && model.pause().is_none_or(|pause| pause.worth_waiting)
        };
        let mut all = once(&self.first).chain(&self.fallbacks);
        all.find(|next| next.hosted().is_none_or(in_service)).unwrap_or(&self.first).profile()
    }

    async fn complete(&self, request: &Request, events: &dyn Events) -> Result<Reply, ModelError> {
        let all = once(&self.first).chain(&self.fallbacks);
        let candidates = all.map(|model| (model, RetryState::new(self.needs_vision))).collect();
        // Another process may have ended a cooldown.
        self.quotas.refresh().await;
        PendingRequest::new(request, events, candidates).run().await
    }
}
