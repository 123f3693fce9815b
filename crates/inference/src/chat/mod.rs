//! The embedded chat model.

pub(crate) mod decoder;
pub(crate) mod generate;
pub(crate) mod prefix;
pub(crate) mod quantise;
mod search;
pub(crate) mod template;

use std::sync::Arc;

use sleuth_agent::{
    Assistant, Events, Model, ModelError, Problem, Profile, Reply, Request, Usage, lock, prompts,
};
use tokio::sync::Mutex;
use tokio::time::timeout_at;

use crate::hub::{Kind, Snapshot};
use crate::work::{self, Lazy, Stop};
use crate::{Hub, files};
use decoder::{Config, Decoder};
use generate::{Ending, Writer};
use prefix::Prefixes;
use search::Search;
use template::Template;

const DEFAULT: &str = "HuggingFaceTB/SmolLM3-3B";
const QUANTISED: &str = "model-q4k.gguf";
pub(crate) const KIND: Kind = Kind {
    name: "chat",
    defaults: &[DEFAULT, "HuggingFaceTB/SmolLM2-1.7B-Instruct"],
    extras: template::FILES,
    converted: Some(QUANTISED),
};
/// The models allow more, but a laptop would take minutes and gigabytes to read it.
const CONTEXT_TOKENS: usize = 4096;
/// For a model that was trained on still longer texts. It has room for all the worked examples.
const LONG_CONTEXT_TOKENS: usize = prompts::ROOM_FOR_ALL_EXAMPLES;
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
    prefixes: Prefixes,
    decoder: Arc<Mutex<Decoder>>,
    last_search: std::sync::Mutex<Option<Search>>,
}

impl LocalChat {
    /// `id` names a model of the hub or a folder.
    pub fn new(hub: Hub, id: Option<&str>) -> Self {
        Self { hub, id: id.map(str::to_owned), loaded: Lazy::new() }
    }

    /// Downloads, quantises and loads the model, as far as that is still to do. Returns its id.
    pub async fn prepare(&self) -> Result<String, Problem> {
        let loaded = self.load().await?;
        let id = loaded.id.clone();
        if loaded.context_tokens == LONG_CONTEXT_TOKENS
            && let Ok(mut decoder) = Arc::clone(&loaded.decoder).try_lock_owned()
        {
            if loaded.prefixes.unsaved().next().is_some() {
                self.hub.progress.note(&format!("{id} is reading its examples; this is done once"));
            }
            let failure = "the embedded model failed";
            work::run(failure, move |stop| loaded.read_examples(&mut decoder, stop)).await?;
        }
        Ok(id)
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
        let (mut decoder, request) =
            (Arc::clone(&loaded.decoder).lock_owned().await, request.clone());
        let failure = "the embedded model failed";
        let reply = work::run(failure, move |stop| loaded.reply(&mut decoder, &request, stop));
        reply.await.map_err(ModelError::Refused)?.ok_or(ModelError::ContextTooLong)
    }
}

#[async_trait::async_trait]
impl Model for LocalChat {
    fn profile(&self) -> Profile {
        let loaded = self.loaded.peek();
        let known = loaded.map(|loaded| (loaded.id.clone(), loaded.context_tokens)).or_else(|| {
            let Snapshot { id, folder, .. } = self.hub.cached(&KIND, self.id.as_deref())?;
            Some((id, Config::read(&folder).map_or(CONTEXT_TOKENS, |it| context_tokens(&it))))
        });
        let (id, context_tokens) = known.unwrap_or_else(|| match &self.id {
            Some(id) => (id.clone(), CONTEXT_TOKENS),
            None => (DEFAULT.to_owned(), LONG_CONTEXT_TOKENS),
        });
        Profile {
            name: format!("local:{id}"),
            context_tokens,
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

fn context_tokens(config: &Config) -> usize {
    let most = config.max_position_embeddings;
    if most > LONG_CONTEXT_TOKENS { LONG_CONTEXT_TOKENS } else { most.min(CONTEXT_TOKENS) }
}

impl Loaded {
    /// None if the prompt leaves no room for one.
    fn reply(
        &self,
        decoder: &mut Decoder,
        request: &Request,
        stop: Stop<'_>,
    ) -> candle_core::Result<Option<Reply>> {
        let Request { system, messages, seed, rejected, .. } = request;
        let (template, prompt) = (&self.template, &self.template.encode(system, messages)?);
        let max_tokens = self.context_tokens.saturating_sub(prompt.len()).min(MAX_REPLY_TOKENS);
        if max_tokens < MIN_REPLY_TOKENS {
            return Ok(None);
        }
        let examples = self.prefixes.start_of(prompt);
        if let Some(prefix) = examples {
            self.prefixes.read(decoder, prefix, stop)?;
        }
        let cached_tokens = decoder.rewind(prompt) as u64;
        let mut writer = Writer { decoder, template, prompt, max_tokens, stop, written: 0 };
        let mut found = None;
        if examples.is_some() && *seed == 0 {
            let earlier = lock(&self.last_search).take().filter(|_| !rejected.is_empty());
            let mut search = Search::resume(earlier, prompt);
            found = search.best(&mut writer, rejected)?;
            *lock(&self.last_search) = Some(search);
        }
        let draft = match found {
            Some(draft) => draft,
            None => writer.sample(seed.wrapping_add(rejected.len() as u64))?,
        };
        let input_tokens = prompt.len() as u64;
        Ok(Some(Reply {
            model: format!("local:{}", self.id),
            cut_off: draft.ending == Some(Ending::CutOff),
            unsure: draft.log_prob.exp() < 0.5,
            message: Assistant { text: draft.text, ..Assistant::default() },
            usage: Usage { input_tokens, cached_tokens, output_tokens: writer.written },
            cost: Some(0.0),
        }))
    }

    /// Saves each set that is not on disk yet, and ends on the one that a question needs first.
    fn read_examples(&self, decoder: &mut Decoder, stop: Stop<'_>) -> candle_core::Result<()> {
        let mut needed = self.prefixes.unsaved().chain(self.prefixes.all.first());
        needed.try_for_each(|prefix| self.prefixes.read(decoder, prefix, stop))
    }

    async fn new(hub: Hub, id: Option<String>) -> Result<Self, Problem> {
        let snapshot = hub.fetch(&KIND, id.as_deref()).await?;
        // Read first, so that an unsupported model is refused before it is quantised.
        let read = |Snapshot { folder, cache, .. }: &Snapshot| {
            let (config, template) = (Config::read(folder)?, Template::read(folder)?);
            Ok((Prefixes::new(&template, context_tokens(&config), cache)?, config, template))
        };
        let (prefixes, config, template) = snapshot.load(read).await?;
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
        let context_tokens = context_tokens(&config);
        let decoder = snapshot.load(move |snapshot| {
            // On every load, in case an earlier process died before it got here.
            for source in files::shard_paths(&snapshot.cache)? {
                std::fs::remove_file(source).ok();
            }
            Decoder::load(config, &weights)
        });
        let decoder = Arc::new(Mutex::new(decoder.await?));
        Ok(Self {
            id: snapshot.id,
            context_tokens,
            template,
            prefixes,
            decoder,
            last_search: Default::default(),
        })
    }
}
