//! What a user is told of each model's quota.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sleuth_agent::Problem;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct ModelStatus {
    pub name: String,
    /// None is no limit, or none that is known.
    pub requests_per_minute: Option<u32>,
    pub calls_left_this_minute: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens_per_minute: Option<u32>,
    pub calls_today: u64,
    /// Calls from another home or program are not known, so there may be fewer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub calls_left_today: Option<u64>,
    /// No 429 has stated the daily limit yet, so `calls_left_today` is the free tier's.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub assumes_free_tier: bool,
    pub resting_until: Option<Timestamp>,
    pub resting_because: Option<String>,
    /// None if no process of this home has asked the model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_request: Option<LastRequest>,
}

/// What came of the latest request to a model.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LastRequest {
    pub at: Timestamp,
    /// None if the model answered.
    pub problem: Option<Problem>,
}

/// The calls that are left today, in all and by model.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CallsLeft {
    /// None if some model has no known daily limit.
    pub total: Option<u64>,
    pub text: String,
}

impl CallsLeft {
    pub(crate) fn of(models: &[ModelStatus]) -> Option<Self> {
        models.iter().find_map(|model| model.calls_left_today)?;
        let total = models.iter().map(|model| model.calls_left_today).sum::<Option<u64>>();
        let describe = |model: &ModelStatus| match model.calls_left_today {
            Some(left) => format!("{left} on {}", model.name),
            None => format!("no known limit on {}", model.name),
        };
        let each = models.iter().map(describe).collect::<Vec<_>>().join(", ");
        let assumed = models.iter().any(|model| model.assumes_free_tier);
        let condition = if assumed { ", if the key is on the free tier" } else { "" };
        Some(Self { total, text: format!("Calls left today{condition}: {each}") })
    }
}
