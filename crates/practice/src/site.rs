//! The site, as a program that serves it sees it.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use crate::chain::Chain;
use crate::kinds::{self, UnknownKind};
use crate::results::{ResultLog, TaskResult};

#[derive(Debug, Clone)]
pub struct Options {
    pub seed: u64,
    /// The chain, in order, with repeats allowed. Empty is every kind once.
    pub kinds: Vec<String>,
    /// The time for each task, from the previous submission.
    pub deadline: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self { seed: 0, kinds: Vec::new(), deadline: Duration::from_secs(180) }
    }
}

#[derive(Clone)]
pub struct Site(Chain);

impl Site {
    pub fn new(Options { seed, kinds, deadline }: Options) -> Result<Self, UnknownKind> {
        let (kinds, results) = (kinds::named(&kinds)?.into(), Arc::new(ResultLog::new()));
        Ok(Self(Chain { seed, deadline, kinds, results }))
    }

    /// The site's routes. Addresses are built from each request's `Host` header.
    pub fn router(&self) -> axum::Router {
        crate::routes::router(self.0.clone())
    }

    /// The last verdict on each task that was answered, chain by chain.
    pub fn results(&self) -> Vec<TaskResult> {
        self.0.results.all()
    }

    /// An accepted answer to the task at `position` (the entry page is 0), or null past the end
    /// of the chain. For tests: no route serves it.
    pub fn expected(&self, position: usize, email: &str) -> Value {
        self.0.expected(position, email)
    }
}
