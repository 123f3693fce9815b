use serde::{Deserialize, Serialize};
use sleuth_agent::Event;

/// What was spent, on tries that failed too. Tasks overlap, so `millis` exceeds the clock's time.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Cost {
    pub calls: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub millis: u64,
    /// In US dollars. `None` if the cost of some reply is unknown.
    #[serde(rename = "cost")]
    pub dollars: Option<f64>,
}

impl Cost {
    pub(super) fn of(event: &Event) -> Self {
        let usage = event.usage().unwrap_or_default();
        Self {
            calls: matches!(event, Event::ModelReply { .. }).into(),
            input_tokens: usage.input_tokens,
            output_tokens: usage.output_tokens,
            millis: 0,
            dollars: event.cost(),
        }
    }

    pub(super) fn add(&mut self, more: Self) {
        let known =
            |cost: Self| cost.dollars.or((cost.calls == 0 && cost.tokens() == 0).then_some(0.0));
        // Rounded, so that a sum shows no trace of binary fractions.
        self.dollars = known(*self).zip(known(more)).map(|(a, b)| ((a + b) * 1e9).round() / 1e9);
        self.calls = self.calls.saturating_add(more.calls);
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
        self.millis = self.millis.saturating_add(more.millis);
    }

    pub fn tokens(self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}
