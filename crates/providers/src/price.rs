//! What a reply costs, where its provider does not say.

use std::str::FromStr;

use sleuth_agent::{Problem, Usage, text};

use crate::ModelId;

/// US dollars for a million tokens.
#[derive(Debug, Clone, Copy, PartialEq)]
struct Rates {
    input: f64,
    output: f64,
    cached: f64,
}

/// List prices as of December 2026, from the table of litellm 1.114.2: the model, the prompt size
/// above which the row holds, and the rates for input, output and cached input.
const LIST_PRICES: &[(&str, u64, [f64; 3])] = &[
    ("gemini:gemini-3.8-flash", 0, [0.75, 3.75, 0.075]),
    ("gemini:gemini-4-hydrogen", 0, [1.5, 7.5, 0.075]),
    ("gemini:gemini-3.6-flash", 0, [0.75, 3.75, 0.075]),
    ("gemini:gemini-3.5-flash-lite", 0, [0.3, 2.5, 0.03]),
    ("gemini:gemini-3.1-flash-lite", 0, [0.25, 1.5, 0.025]),
    ("openai:gpt-5.5", 0, [5.0, 30.0, 0.5]),
    ("openai:gpt-5.5", 272_000, [10.0, 45.0, 1.0]),
    ("openai:gpt-5.4-mini", 0, [0.75, 4.5, 0.075]),
    ("anthropic:claude-opus-5-5", 0, [4.0, 20.0, 0.2]),
    ("anthropic:claude-sonnet-5-5", 0, [2.0, 10.0, 0.1]),
    ("anthropic:claude-haiku-5-5", 0, [0.1, 0.5, 0.01]),
    ("anthropic:claude-haiku-5-5", 100_000, [0.5, 2.5, 0.05]),
];
/// Input that is written to a cache costs a quarter more.
const CACHE_WRITE_SURCHARGE: f64 = 0.25;

/// `provider:id=INPUT/OUTPUT` or `provider:id=INPUT/OUTPUT/CACHED`, in US dollars for a million
/// tokens.
#[derive(Debug, Clone, PartialEq)]
pub struct ModelPrice {
    model: ModelId,
    rates: Rates,
}

impl FromStr for ModelPrice {
    type Err = Problem;

    fn from_str(written: &str) -> Result<Self, Problem> {
        let (model, rates) = written.rsplit_once('=').unwrap_or((written, ""));
        let rate = |text: &str| {
            let rate = text.trim().trim_start_matches('$').parse::<f64>().ok();
            rate.filter(|rate| rate.is_finite() && *rate >= 0.0)
        };
        let rates = match rates.split('/').map(rate).collect::<Option<Vec<_>>>().as_deref() {
            Some(&[input, output]) => Rates { input, output, cached: input },
            Some(&[input, output, cached]) => Rates { input, output, cached },
            _ => {
                let problem = format!("`{}` is not a price", text::one_line(written, 80));
                return Err(Problem::new(problem).hint(
                    "write provider:id=INPUT/OUTPUT in US dollars for a million tokens, \
                     such as openai:my-model=0.5/2",
                ));
            }
        };
        Ok(Self { model: model.parse()?, rates })
    }
}

/// One model's rates, each for prompts above some size.
pub(crate) struct Pricing(Vec<(u64, Rates)>);

impl Pricing {
    /// `is_listed` is false for a server that may only share a model's name with its maker.
    pub(crate) fn new(model: &ModelId, settings: &[ModelPrice], is_listed: bool) -> Self {
        if let Some(set) = settings.iter().rfind(|price| price.model == *model) {
            return Self(vec![(0, set.rates)]);
        }
        let rows = LIST_PRICES.iter().filter(|(name, ..)| is_listed && *name == model.to_string());
        let rates = |[input, output, cached]: [f64; 3]| Rates { input, output, cached };
        Self(rows.map(|(_, above, row)| (*above, rates(*row))).collect())
    }

    /// In US dollars. `cache_writes` is the part of the input that was written to a cache.
    pub(crate) fn cost(&self, usage: Usage, cache_writes: u64) -> Option<f64> {
        // A reply that reports no prompt has not reported its usage.
        let (_, rates) = self.0.iter().rfind(|(above, _)| usage.input_tokens > *above)?;
        let fresh = usage.input_tokens.saturating_sub(usage.cached_tokens) as f64;
        let millionths = (fresh + cache_writes as f64 * CACHE_WRITE_SURCHARGE) * rates.input
            + usage.cached_tokens as f64 * rates.cached
            + usage.output_tokens as f64 * rates.output;
        Some(millionths / 1e6)
    }
}
