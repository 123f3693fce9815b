//! What a model takes, and how much it is asked to think.

use serde::{Deserialize, Serialize};

/// What a server may refuse, and a request can do without.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Feature {
    ForcedChoice,
    /// Some of OpenAI's models take tools only when told not to reason.
    ThinkingWithTools,
    /// And the newest cannot be told not to.
    ThinkingOff,
    ThinkingFlag,
    OutputLimit,
    /// The one that the user has set.
    Temperature,
    /// Sleuth's own temperature, seed and cache hints.
    Tuning,
    Images,
    Audio,
    Tools,
}

impl Feature {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::ForcedChoice => "a forced tool call",
            Self::ThinkingWithTools => "thinking beside tools",
            Self::ThinkingOff => "turning thinking off",
            Self::Temperature => "the temperature",
            Self::ThinkingFlag => "the thinking setting",
            Self::OutputLimit => "the output limit",
            Self::Tuning => "sampling or cache settings",
            Self::Images => "images",
            Self::Audio => "audio",
            Self::Tools => "tools",
        }
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Capabilities {
    pub(crate) lacks: Vec<Feature>,
    pub(crate) watches_video_links: bool,
    pub(crate) thinking: Thinking,
    pub(crate) output_limit: Option<u32>,
    pub(crate) temperature: Option<f64>,
}

impl Capabilities {
    pub(crate) fn has(&self, feature: Feature) -> bool {
        !self.lacks.contains(&feature)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Thinking {
    /// Whatever the model does unasked.
    #[default]
    Default,
    Off,
    Low,
    Medium,
    High,
}

impl Thinking {
    /// As OpenAI's protocols write it.
    pub(crate) fn effort(self) -> Option<&'static str> {
        self.level().or((self == Self::Off).then_some("none"))
    }

    pub(crate) fn level(self) -> Option<&'static str> {
        match self {
            Self::Default | Self::Off => None,
            Self::Low => Some("low"),
            Self::Medium => Some("medium"),
            Self::High => Some("high"),
        }
    }
}
