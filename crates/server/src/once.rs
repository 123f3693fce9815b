//! Makes an action safe to repeat. Requests with the same key, path and content share one result.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::{Mutex, MutexGuard};

use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::request::Parts;
use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use sleuth_agent::Problem;
use sleuth_agent::lock;

use crate::failure::Failure;

const REMEMBERED: usize = 2_000;

/// The path with a form's `?once=` or a script's `Idempotency-Key`, if it has either.
pub(crate) struct ActionKey(Option<(String, Vec<u8>)>);

impl<S: Sync> FromRequestParts<S> for ActionKey {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        let mut query = parts.uri.query().unwrap_or_default().split('&');
        let in_query = query.find_map(|pair| pair.strip_prefix("once=")).map(str::as_bytes);
        let key = parts.headers.get("idempotency-key").map(|key| key.as_bytes()).or(in_query);
        Ok(Self(
            key.filter(|key| !key.is_empty())
                .map(|key| (parts.uri.path().to_owned(), key.to_vec())),
        ))
    }
}

/// Gives the id of the run that the action concerns.
type Action = Shared<BoxFuture<'static, Result<String, Failure>>>;

#[derive(Default)]
pub(crate) struct RecentActions {
    hasher: RandomState,
    actions: Mutex<VecDeque<(u64, Action)>>,
}

impl RecentActions {
    /// `work` goes on if its caller goes away, as a browser does at the second click.
    pub(crate) async fn once(
        &self,
        key: ActionKey,
        content: impl Hash,
        work: impl Future<Output = Result<String, Failure>> + Send + 'static,
    ) -> Result<String, Failure> {
        let start = || {
            let done = tokio::spawn(work);
            async { done.await.map_err(|error| Problem::caused("the action stopped", &error))? }
                .boxed()
                .shared()
        };
        let Some(key) = key.0.map(|key| self.hasher.hash_one((key, content))) else {
            return start().await;
        };
        let action = {
            let mut actions = self.actions();
            actions
                .iter()
                .find(|(known, _)| *known == key)
                .map(|(_, action)| action.clone())
                .unwrap_or_else(|| {
                    let action = start();
                    actions.push_front((key, action.clone()));
                    actions.truncate(REMEMBERED);
                    action
                })
        };
        let result = action.await;
        // What was refused here may be tried again. What failed elsewhere may have had its effect.
        if result.as_ref().is_err_and(|failure| failure.status != StatusCode::BAD_GATEWAY) {
            self.actions().retain(|(known, _)| *known != key);
        }
        result
    }

    fn actions(&self) -> MutexGuard<'_, VecDeque<(u64, Action)>> {
        lock(&self.actions)
    }
}
