//! The embedded chat model.

pub(crate) mod decoder;
pub(crate) mod generate;
pub(crate) mod quantise;
pub(crate) mod template;

use std::sync::Arc;

use sleuth_agent::{Assistant, Events, Model, ModelError, Problem, Profile, Reply, Request};
use tokio::sync::Mutex;
use tokio::time::timeout_at;

use crate::hub::{Kind, Snapshot};
use crate::work::{self, Lazy};
use crate::{Hub, files};
use decoder::{Config, Decoder};
use template::Template;

const QUANTISED: &str = "model-q4k.gguf";
pub(crate) const KIND: Kind = Kind {
    name: "chat",
    defaults: &["Qwen/Qwen3-4B-Instruct-2507", "HuggingFaceTB/SmolLM2-1.7B-Instruct"],
    extras: template::FILES,
    converted: Some(QUANTISED),
};
/// The models allow more, but a laptop would take minutes and gigabytes to read it.
const CONTEXT_TOKENS: usize = 4096;
const MAX_REPLY_TOKENS: usize = 512;
const MIN_REPLY_TOKENS: usize = 128;

/// A small model in this process. It answers one request at a time.
pub struct LocalChat {
    hub: Hub,
    id: Option<String>,
    loaded: Lazy<Loaded>,
}

struct Loaded {
    id: String,
    context_tokens: usize,
    template: Template,
    decoder: Arc<Mutex<Decoder>>,
}

impl LocalChat {
    /// `id` names a model of the hub or a folder.
    pub fn new(hub: Hub, id: Option<&str>) -> Self {
        Self { hub, id: id.map(str::to_owned), loaded: Lazy::new() }
    }

    /// Downloads, quantises and loads the model, as far as that is still to do. Returns its id.
    pub async fn prepare(&self) -> Result<String, Problem> {
        Ok(self.load().await?.id.clone())
    }

    /// Whether nothing is left to download or quantise.
    pub fn is_cached(&self) -> bool {
        let snapshot = self.hub.cached(&KIND, self.id.as_deref());
        snapshot.is_some_and(|snapshot| snapshot.cache.join(QUANTISED).is_file())
    }

    async fn load(&self) -> Result<Arc<Loaded>, Problem> {
        self.loaded.get(Loaded::new(self.hub.clone(), self.id.clone())).await
    }

    async fn reply(&self, request: &Request) -> Result<Reply, ModelError> {
        let loaded = self.load().await.map_err(ModelError::Unavailable)?;
        let model = format!("local:{}", loaded.id);
        let mut decoder = Arc::clone(&loaded.decoder).lock_owned().await;
        let Request { system, messages, seed, .. } = request.clone();
        let generated = work::run("the embedded model failed", move |stop| {
            let prompt = loaded.template.encode(&system, &messages)?;
            let room = loaded.context_tokens.saturating_sub(prompt.len());
            let limits = (room.min(MAX_REPLY_TOKENS), seed);
            (room >= MIN_REPLY_TOKENS)
                .then(|| generate::generate(&mut decoder, &loaded.template, &prompt, limits, stop))
                .transpose()
        });
        let generated = generated.await.map_err(ModelError::Refused)?;
        let generate::Generated { text, cut_off, usage } =
            generated.ok_or(ModelError::ContextTooLong)?;
        Ok(Reply {
            model,
            message: Assistant { text, ..Assistant::default() },
            cut_off,
            usage,
            cost: Some(0.0),
        })
    }
}

#[async_trait::async_trait]
impl Model for LocalChat {
    fn profile(&self) -> Profile {
        let loaded = self.loaded.peek();
        let id = (loaded.map(|loaded| loaded.id.clone()).or_else(|| self.id.clone()))
            .or_else(|| self.hub.cached(&KIND, None).map(|snapshot| snapshot.id));
        let id = id.as_deref().or(KIND.defaults.first().copied()).unwrap_or_default();
        Profile {
            name: format!("local:{id}"),
            context_tokens: loaded.map_or(CONTEXT_TOKENS, |loaded| loaded.context_tokens),
            small: true,
            embedded: true,
            sees: false,
            hears: false,
            watches_video_links: false,
        }
    }

    async fn complete(&self, request: &Request, _: &dyn Events) -> Result<Reply, ModelError> {
        timeout_at(request.deadline, self.reply(request)).await.unwrap_or_else(|_| {
            Err(ModelError::OutOfTime(match self.loaded.peek() {
                Some(_) => Problem::new("the embedded model did not finish in time")
                    .hint("set GEMINI_API_KEY or another key to use a hosted model"),
                None => KIND.not_ready(),
            }))
        })
    }
}

impl Loaded {
    async fn new(hub: Hub, id: Option<String>) -> Result<Self, Problem> {
        let snapshot = hub.fetch(&KIND, id.as_deref()).await?;
        // Read first, so that an unsupported model is refused before it is quantised.
        let read = |s: &Snapshot| Ok((Config::read(&s.folder)?, Template::read(&s.folder)?));
        let (config, template) = snapshot.load(read).await?;
        let weights = snapshot.cache.join(QUANTISED);
        if !weights.is_file() {
            let lock = hub.lock(&snapshot.cache).await?;
            let (weights, what) = (weights.clone(), format!("Quantising {}", snapshot.id));
            let convert = move |snapshot: &Snapshot| {
                let _lock = lock;
                if weights.is_file() {
                    return Ok(());
                }
                let report = |done, total| hub.progress.bytes(&what, done, total);
                quantise::quantise(&snapshot.folder, &weights, report)
            };
            snapshot.load(convert).await?;
        }
        let context_tokens = config.max_position_embeddings.min(CONTEXT_TOKENS);
        let decoder = snapshot.load(move |snapshot| {
            // On every load, in case an earlier process died before it got here.
            for source in files::shard_paths(&snapshot.cache)? {
                std::fs::remove_file(source).ok();
            }
            Decoder::load(config, &weights)
        });
        let decoder = Arc::new(Mutex::new(decoder.await?));
        Ok(Self { id: snapshot.id, context_tokens, template, decoder })
    }
}
