use serde::{Deserialize, Serialize};

/// The tokens of one model call.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// The whole prompt, its cached part included.
    pub input_tokens: u64,
    pub cached_tokens: u64,
    /// Thinking included.
    pub output_tokens: u64,
}

impl Usage {
    pub fn total(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}
