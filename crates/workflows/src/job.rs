//! What a run is asked to do. A job holds no secret, and is stored with its run.

use serde::{Deserialize, Serialize};
use sleuth_agent::mask::url_encoded;
use sleuth_agent::{Mask, RunKind};

use crate::ask::AskJob;
use crate::eval::EvalJob;
use crate::quiz::QuizJob;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Job {
    Ask(AskJob),
    Quiz(QuizJob),
    Eval(EvalJob),
}

impl Job {
    pub fn kind(&self) -> RunKind {
        match self {
            Self::Ask(_) => RunKind::Ask,
            Self::Quiz(_) => RunKind::Quiz,
            Self::Eval(_) => RunKind::Eval,
        }
    }

    /// Whether this asks for the very chain that `running` is solving.
    pub fn joins(&self, running: &Self) -> bool {
        matches!((self, running), (Self::Quiz(a), Self::Quiz(b)) if (&a.url, &a.email) == (&b.url, &b.email))
    }

    /// Undoes the masking that a stored job went through, where its address held the secret.
    pub fn revealed(mut self, mask: &Mask) -> Self {
        if let Self::Quiz(job) = &mut self {
            job.url = mask.reveal(&job.url, url_encoded);
            job.submit_url = job.submit_url.take().map(|url| mask.reveal(&url, url_encoded));
            job.email = mask.reveal(&job.email, str::to_owned);
        }
        self
    }

    /// The question or the address.
    pub fn input(&self) -> &str {
        match self {
            Self::Ask(job) => &job.question,
            Self::Quiz(job) => &job.url,
            Self::Eval(job) => job.set.as_str(),
        }
    }
}
