//! A model that a request may go to: hosted, or in this process.

use std::sync::Arc;

use sleuth_agent::{Events, Model, ModelError, Profile, Reply, Request};

use crate::capabilities::{Capabilities, Feature};
use crate::endpoint::Endpoint;
use crate::fault::Fault;
use crate::omissions::Omissions;
use crate::prepared::{FailedTries, PreparedRequest};
use crate::quota::Sent;

pub(crate) enum TryError {
    Hosted(Fault),
    Local(ModelError),
}

#[derive(Clone)]
pub(crate) enum Candidate {
    Hosted(Arc<Endpoint>),
    Local(Arc<dyn Model>),
}

impl Candidate {
    pub(crate) fn profile(&self) -> Profile {
        match self {
            Self::Hosted(endpoint) => endpoint.profile(),
            Self::Local(model) => model.profile(),
        }
    }

    /// Only a hosted model uses `slot`.
    pub(crate) async fn ask(
        &self,
        request: &Request,
        events: &dyn Events,
        failed: FailedTries,
        slot: Sent,
    ) -> Result<Reply, TryError> {
        let model = match self {
            Self::Hosted(model) => {
                return model.send(request, failed, slot).await.map_err(TryError::Hosted);
            }
            Self::Local(model) => model,
        };
        let lacks = vec![Feature::Tools, Feature::Images, Feature::Audio];
        let can = Capabilities { lacks, ..Capabilities::default() };
        let (name, none) = (model.profile().name, Omissions::default());
        let prepared = PreparedRequest::new(request, &name, &can, &none, failed);
        model.complete(&prepared.request, events).await.map_err(TryError::Local)
    }

    pub(crate) fn hosted(&self) -> Option<&Endpoint> {
        if let Self::Hosted(endpoint) = self { Some(endpoint) } else { None }
    }
}
