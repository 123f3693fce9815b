use std::time::Duration;

use tokio::time::Instant;

use crate::Problem;

/// What a task may spend. When any part runs out, the model gets one last call.
#[derive(Debug, Clone, Copy)]
pub struct Budget {
    /// Model calls, not counting the last one.
    pub steps: u32,
    /// What to tell the user when the steps run out.
    pub steps_remedy: &'static str,
    pub tokens: u64,
    pub deadline: Instant,
}

impl Budget {
    /// The moment at which ordinary steps stop, to leave time for the last call.
    pub fn last_call_time(&self) -> Instant {
        let left = self.deadline.saturating_duration_since(Instant::now());
        self.deadline - (left / 5).min(Duration::from_secs(25))
    }

    /// The limit that has been reached, if any.
    pub(crate) fn exceeded(&self, steps: u32, tokens: u64, last_call: Instant) -> Option<Limit> {
        let (what, hint) = if steps >= self.steps {
            (format!("the step limit of {}", self.steps), self.steps_remedy)
        } else if tokens >= self.tokens {
            (format!("{} tokens", self.tokens), "raise SLEUTH_AGENT__MAX_TOKENS")
        } else if Instant::now() >= last_call {
            ("the time allowed".to_owned(), "allow more time, or use a faster model")
        } else {
            return None;
        };
        Some(Limit { what, hint })
    }
}

/// The part of a budget that ran out.
pub(crate) struct Limit {
    pub(crate) what: String,
    hint: &'static str,
}

impl From<Limit> for Problem {
    fn from(Limit { what, hint }: Limit) -> Self {
        Self::new(format!("no answer within {what}")).hint(hint)
    }
}
