//! The chain of tasks. A task is made afresh from the seed for each request, so none is stored.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::draw::Draw;
use crate::kinds::Kind;
use crate::results::ResultLog;
use crate::task::Task;

/// Where every chain starts.
pub const ENTRY_PATH: &str = "/quiz";
pub(crate) const SUBMIT_PATH: &str = "/submit";

#[derive(Clone)]
pub(crate) struct Chain {
    pub(crate) seed: u64,
    pub(crate) deadline: Duration,
    pub(crate) kinds: Arc<[&'static Kind]>,
    pub(crate) results: Arc<ResultLog>,
}

impl Chain {
    pub(crate) fn expected(&self, position: usize, email: &str) -> Value {
        self.task(position, email, "").map_or(Value::Null, |task| task.answer.example())
    }

    pub(crate) fn task(&self, position: usize, email: &str, origin: &str) -> Option<Task> {
        let kind = self.kinds.get(position)?;
        let previous = || self.expected(position.checked_sub(1)?, email).as_i64();
        Some((kind.make)(&mut Draw {
            rng: fastrand::Rng::with_seed(self.hash("data", position)),
            email,
            folder: format!("{origin}/files/{}", self.slug(position)),
            previous: &previous,
        }))
    }

    pub(crate) fn path(&self, position: usize) -> String {
        match position {
            0 => ENTRY_PATH.to_owned(),
            _ => format!("{ENTRY_PATH}/{}", self.slug(position)),
        }
    }

    pub(crate) fn position_of_path(&self, path: &str) -> Option<usize> {
        match path.strip_prefix(ENTRY_PATH)? {
            "" => Some(0),
            rest => self.position_of_slug(rest.strip_prefix('/')?),
        }
    }

    pub(crate) fn position_of_slug(&self, slug: &str) -> Option<usize> {
        let position = slug.split_once('-')?.0.parse::<usize>().ok()?.checked_sub(1)?;
        (position < self.kinds.len() && self.slug(position) == slug).then_some(position)
    }

    /// A task's name in addresses. The hash keeps a solver from skipping ahead by counting.
    fn slug(&self, position: usize) -> String {
        format!("{}-{:06x}", position + 1, self.hash("slug", position) >> 40)
    }

    pub(crate) fn hash(&self, purpose: &str, position: usize) -> u64 {
        let digest = Sha256::digest(format!("{purpose} {} {position}", self.seed));
        digest.iter().take(8).fold(0, |hash, &byte| hash << 8 | u64::from(byte))
    }
}
