//! The settings, and which provider, address and key follow from them.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use sleuth_agent::Problem;

use crate::http::{Key, Server};
use crate::provider::HUB_TOKEN;
use crate::wire::{Wire, responses::Responses};
use crate::{ModelId, ModelPrice, Provider, Thinking};

/// `base_url`, `api_key`, `context_tokens`, `tool_calling` and `vision` describe the provider of
/// the chosen model, and so also that provider's fallbacks.
#[derive(Clone)]
pub struct Config {
    pub model: Option<ModelId>,
    pub base_url: Option<String>,
    pub api_key: Option<String>,
    pub fallbacks: Option<Vec<ModelId>>,
    pub vision_model: Option<ModelId>,
    pub formatter_model: Option<ModelId>,
    /// By the name of the variable; see [`crate::KEY_VARIABLES`].
    pub keys: BTreeMap<String, String>,
    /// For each model, in place of what a 429 states. Zero is no limit.
    pub requests_per_minute: Option<u32>,
    pub thinking: Thinking,
    /// Not sent to Anthropic, whose API no longer has it.
    pub temperature: Option<f64>,
    /// Whether `openai:` models are asked through Responses. Unset, only at OpenAI's own address.
    pub responses_api: Option<bool>,
    /// In place of the list prices.
    pub prices: Vec<ModelPrice>,
    pub context_tokens: Option<usize>,
    pub max_output_tokens: Option<u32>,
    /// `false` treats the model as a small one, which acts by writing Python.
    pub tool_calling: Option<bool>,
    /// Overrides the guess at whether the model sees.
    pub vision: Option<bool>,
    pub request_timeout: Duration,
    /// How long to keep trying a server that has never been reached. Its address may be wrong.
    pub first_contact: Duration,
    /// `hf:ID`, `openai:ID`, a bare id, or `local` for no hosted speech.
    pub speech_model: Option<String>,
    pub speech_base_url: Option<String>,
    /// The key for `speech_base_url`.
    pub speech_api_key: Option<String>,
    /// Where calls, limits and cooldowns are shared with other processes.
    pub state_file: Option<PathBuf>,
    /// In place of that file, for many machines.
    pub shared_quotas: Option<std::sync::Arc<dyn crate::SharedQuotas>>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            model: None,
            base_url: None,
            api_key: None,
            fallbacks: None,
            vision_model: None,
            formatter_model: None,
            keys: BTreeMap::new(),
            requests_per_minute: None,
            thinking: Thinking::Default,
            temperature: None,
            responses_api: None,
            prices: Vec::new(),
            context_tokens: None,
            max_output_tokens: None,
            tool_calling: None,
            vision: None,
            request_timeout: Duration::from_secs(120),
            first_contact: Duration::from_secs(2),
            speech_model: None,
            speech_base_url: None,
            speech_api_key: None,
            state_file: None,
            shared_quotas: None,
        }
    }
}

/// Leaves out the keys, and the addresses, which may hold passwords.
impl std::fmt::Debug for Config {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Config").field("model", &self.model).finish_non_exhaustive()
    }
}

/// A setting left blank, as in a copied `.env.example`, is not set.
pub(crate) fn given(setting: &Option<String>) -> Option<&str> {
    setting.as_deref().map(str::trim).filter(|value| !value.is_empty())
}

impl Config {
    /// The providers whose key is set, in the order of the table.
    pub(crate) fn providers_with_keys(&self) -> impl Iterator<Item = Provider> {
        let is_set = |name: &&str| *name != HUB_TOKEN && self.variable(name).is_some();
        Provider::ALL.iter().copied().filter(move |p| p.key_variables().iter().any(is_set))
    }

    pub(crate) fn chosen(&self) -> ModelId {
        let by_key = || self.providers_with_keys().flat_map(Provider::suitable_models).next();
        self.model.clone().or_else(by_key).unwrap_or_else(|| Provider::Local.model(""))
    }

    pub(crate) fn is_chosen(&self, provider: Provider) -> bool {
        self.chosen().provider == provider
    }

    /// The address that replaces the provider's own, if any.
    pub(crate) fn other_address(&self, provider: Provider) -> Option<&str> {
        given(&self.base_url).filter(|address| {
            self.is_chosen(provider) && address.trim_end_matches('/') != provider.entry().base_url
        })
    }

    pub(crate) fn is_unknown_server(&self, provider: Provider) -> bool {
        provider.entry().any_server && self.other_address(provider).is_some()
    }

    pub fn uses_responses_api(&self) -> bool {
        self.responses_api.unwrap_or(!self.is_unknown_server(Provider::OpenAi))
    }

    pub(crate) fn wire(&self, provider: Provider) -> &'static dyn Wire {
        match provider {
            Provider::OpenAi if self.uses_responses_api() => &Responses,
            _ => provider.entry().wire,
        }
    }

    /// Whether Sleuth picked this model, and nobody named it.
    pub(crate) fn is_default(&self, model: &ModelId) -> bool {
        let named = [&self.model, &self.vision_model, &self.formatter_model].into_iter().flatten();
        !named.chain(self.fallbacks.iter().flatten()).any(|named| named == model)
    }

    pub(crate) fn key(&self, provider: Provider) -> Result<Option<Key>, Problem> {
        let own = given(&self.api_key).filter(|_| self.is_chosen(provider));
        let mut by_variable =
            provider.key_variables().iter().filter_map(|name| Some((*name, self.variable(name)?)));
        let found = own.map(|key| ("SLEUTH_API_KEY", key)).or_else(|| by_variable.next());
        found.map(|(variable, value)| Key::new(variable, value)).transpose()
    }

    pub(crate) fn server(&self, provider: Provider) -> Result<Server, Problem> {
        let key = self.key(provider)?;
        if let Some(variable) = provider.key_variables().first()
            && key.is_none()
            && !self.is_unknown_server(provider)
        {
            let or_address = if provider.entry().any_server && self.is_chosen(provider) {
                ", or SLEUTH_BASE_URL for a server of your own"
            } else {
                ""
            };
            return Err(Problem::new(format!("a model of {provider} is named, but no key is set"))
                .hint(format!("set {variable}{or_address}")));
        }
        let address = self.other_address(provider).unwrap_or(provider.entry().base_url);
        Server::new(address, "SLEUTH_BASE_URL", key)
    }

    fn variable(&self, name: &str) -> Option<&str> {
        self.keys.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }
}
