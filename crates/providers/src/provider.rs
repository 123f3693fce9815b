//! The table of providers, and the names of models.

use std::fmt;
use std::str::FromStr;

use sleuth_agent::{Problem, text};

use crate::capabilities::Thinking;
use crate::wire::{Wire, anthropic::Anthropic, gemini::Gemini, openai::OpenAi};

/// People set this one for downloads, so it never picks a provider.
pub(crate) const HUB_TOKEN: &str = "HF_TOKEN";

pub(crate) struct Entry {
    pub(crate) wire: &'static dyn Wire,
    pub(crate) base_url: &'static str,
    /// The default, then the others that suit an agent, each with a quota of its own.
    pub(crate) models: &'static [&'static str],
    /// For a provider whose default model does not see.
    pub(crate) vision_model: Option<&'static str>,
    pub(crate) context_tokens: usize,
    /// Whether it takes audio and video links.
    pub(crate) multimedia: bool,
    pub(crate) default_thinking: Thinking,
    /// Groups of about equal strength, within which nothing is gained by waiting for one.
    pub(crate) equals: &'static [&'static [&'static str]],
    /// The free tier's calls a day, as users report them.
    pub(crate) free_calls_per_day: &'static [(&'static str, u32)],
    /// The POSIX time zone at whose midnight daily quotas reset.
    pub(crate) quota_zone: &'static str,
    /// The protocol is one that anybody's server may speak: at another address there may be no
    /// key, and nothing is known of the model.
    pub(crate) any_server: bool,
}

const USUAL: Entry = Entry {
    wire: &OpenAi::PLAIN,
    base_url: "",
    models: &[],
    vision_model: None,
    context_tokens: 128_000,
    multimedia: false,
    default_thinking: Thinking::Default,
    equals: &[],
    free_calls_per_day: &[],
    quota_zone: "UTC0",
    any_server: false,
};

/// What is assumed of a model that somebody serves for themselves.
pub(crate) const OPEN_MODEL_CONTEXT: usize = 32_768;

macro_rules! providers {
    ($($variant:ident($name:literal $(, $key:expr)*) => $entry:expr,)+) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub enum Provider {
            $($variant,)+
            /// The embedded model.
            Local,
        }

        /// Every variable that may hold a provider's key.
        pub const KEY_VARIABLES: &[&str] = &[$($($key,)*)+];

        impl Provider {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant,)+ Self::Local];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)+ Self::Local => "local" }
            }

            pub fn key_variables(self) -> &'static [&'static str] {
                match self { $(Self::$variant => &[$($key),*],)+ Self::Local => &[] }
            }

            pub(crate) fn entry(self) -> &'static Entry {
                match self { $(Self::$variant => const { &$entry },)+ Self::Local => &USUAL }
            }
        }
    };
}

// With no model named, the first of these whose key is set is used.
providers! {
    Gemini("gemini", "GOOGLE_API_KEY", "GEMINI_API_KEY") => Entry {
        wire: &Gemini,
        base_url: "https://generativelanguage.googleapis.com/v1beta",
        models: &[
            "gemini-3.8-flash",
            "gemini-4-hydrogen",
            "gemini-3.6-flash",
            "gemini-3.5-flash-lite",
            "gemini-3.1-flash-lite",
        ],
        equals: &[
            &["gemini-3.8-flash", "gemini-4-hydrogen", "gemini-3.6-flash"],
            &["gemini-3.5-flash-lite", "gemini-3.1-flash-lite"],
        ],
        free_calls_per_day: &[
            ("gemini-3.8-flash", 20),
            ("gemini-4-hydrogen", 20),
            ("gemini-3.6-flash", 20),
            ("gemini-3.5-flash-lite", 500),
            ("gemini-3.1-flash-lite", 500),
        ],
        context_tokens: 1_000_000,
        multimedia: true,
        quota_zone: "PST8PDT,M3.2.0,M11.1.0",
        ..USUAL
    },
    Hf("hf", "HF_INFERENCE_KEY", HUB_TOKEN) => Entry {
        wire: &OpenAi::HUGGING_FACE,
        base_url: "https://router.huggingface.co/v1",
        models: &["Qwen/Qwen3-32B", "openai/gpt-oss-120b"],
        vision_model: Some("Qwen/Qwen3-VL-32B-Instruct"),
        default_thinking: Thinking::Off,
        context_tokens: OPEN_MODEL_CONTEXT,
        ..USUAL
    },
    OpenAi("openai", "OPENAI_API_KEY") => Entry {
        base_url: "https://api.openai.com/v1",
        models: &["gpt-5.5", "gpt-5.4-mini"],
        any_server: true,
        ..USUAL
    },
    Anthropic("anthropic", "ANTHROPIC_API_KEY") => Entry {
        wire: &Anthropic,
        base_url: "https://api.anthropic.com/v1",
        models: &["claude-sonnet-5-6", "claude-haiku-5-5"],
        context_tokens: 200_000,
        ..USUAL
    },
    OpenRouter("openrouter", "OPENROUTER_API_KEY") => Entry {
        wire: &OpenAi::OPEN_ROUTER,
        base_url: "https://openrouter.ai/api/v1",
        models: &["google/gemini-3.8-flash", "openai/gpt-5.4-mini"],
        ..USUAL
    },
    AiPipe("aipipe", "AIPIPE_TOKEN") => Entry {
        wire: &OpenAi::OPEN_ROUTER,
        base_url: "https://aipipe.org/openrouter/v1",
        models: &["google/gemini-3.8-flash", "openai/gpt-5.4-mini"],
        ..USUAL
    },
    Ollama("ollama") => Entry {
        base_url: "http://localhost:11434/v1",
        models: &["qwen3"],
        context_tokens: OPEN_MODEL_CONTEXT,
        ..USUAL
    },
}

impl fmt::Display for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// `provider:id`. A provider alone stands for its default model.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct ModelId {
    pub provider: Provider,
    /// Empty only for the default embedded model.
    pub id: String,
}

impl Provider {
    pub(crate) fn model(self, id: &str) -> ModelId {
        ModelId { provider: self, id: id.to_owned() }
    }

    pub(crate) fn suitable_models(self) -> impl Iterator<Item = ModelId> {
        self.entry().models.iter().map(move |id| self.model(id))
    }
}

impl ModelId {
    pub(crate) fn free_calls_per_day(&self) -> Option<u32> {
        let mut known = self.provider.entry().free_calls_per_day.iter();
        known.find(|(id, _)| *id == self.id).map(|(_, calls)| *calls)
    }

    pub(crate) fn is_equal_in_strength(&self, other: &Self) -> bool {
        let has_both = |ids: &&[&str]| ids.contains(&&*self.id) && ids.contains(&&*other.id);
        self.provider == other.provider && self.provider.entry().equals.iter().any(has_both)
    }

    /// A guess from the name. If it is wrong, the server refuses the image and that is remembered.
    pub(crate) fn likely_sees(&self) -> bool {
        const FAMILIES: &[&str] = &[
            "gemini", "claude", "gpt-4o", "gpt-4.1", "gpt-5", "gpt-6", "vl", "vision", "llava",
            "gemma-3", "gemma3", "gemma-4", "gemma4", "llama-4", "llama4", "pixtral",
        ];
        let id = self.id.to_ascii_lowercase();
        FAMILIES.iter().any(|family| id.contains(family))
    }
}

impl FromStr for ModelId {
    type Err = Problem;

    fn from_str(written: &str) -> Result<Self, Problem> {
        let (name, id) = written.split_once(':').unwrap_or((written, ""));
        let (name, id, shown) = (name.trim(), id.trim(), text::one_line(written, 80));
        let Some(provider) = Provider::ALL.iter().find(|p| p.name().eq_ignore_ascii_case(name))
        else {
            let names: Vec<_> = Provider::ALL.iter().map(|provider| provider.name()).collect();
            return Err(Problem::new(format!("the model `{shown}` names no known provider"))
                .hint(format!("write provider:id; the providers are {}", names.join(", "))));
        };
        if *provider != Provider::Local && id.contains(char::is_whitespace) {
            return Err(Problem::new(format!("the model `{shown}` has a space in its id"))
                .hint("name one model as provider:id, and separate fallbacks with commas"));
        }
        let default = provider.suitable_models().next().filter(|_| id.is_empty());
        Ok(default.unwrap_or_else(|| provider.model(id)))
    }
}

impl fmt::Display for ModelId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.id.as_str() {
            "" => self.provider.fmt(f),
            id => f.pad(&format!("{}:{id}", self.provider)),
        }
    }
}

impl serde::Serialize for ModelId {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> serde::Deserialize<'de> for ModelId {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}
