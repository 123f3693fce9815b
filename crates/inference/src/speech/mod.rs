//! Speech to text with Whisper.

pub(crate) mod clips;
mod mel;
pub(crate) mod network;
mod transcriber;

use std::sync::Arc;

use sleuth_agent::{Problem, QueueTime, Slots};
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::Hub;
use crate::hub::Kind;
use crate::work::{self, Lazy};
use transcriber::Transcriber;

pub(crate) const KIND: Kind = Kind {
    name: "speech",
    defaults: &["openai/whisper-base"],
    extras: &[transcriber::GENERATION_CONFIG],
    converted: None,
};

/// Whisper in this process. It takes one recording at a time, on all cores.
pub struct Whisper {
    hub: Hub,
    id: Option<String>,
    loaded: Lazy<Loaded>,
}

struct Loaded {
    turns: Slots,
    id: String,
    transcriber: Arc<Mutex<Transcriber>>,
}

impl Whisper {
    /// `id` names a model of the hub or a folder.
    pub fn new(hub: Hub, id: Option<&str>) -> Self {
        Self { hub, id: id.map(str::to_owned), loaded: Lazy::new() }
    }

    /// Downloads and loads the model, as far as that is still to do. Returns its id.
    pub async fn prepare(&self) -> Result<String, Problem> {
        Ok(self.load().await?.id.clone())
    }

    /// As `prepare`, but spends no memory on a model that may never be asked.
    pub async fn download(&self) -> Result<(), Problem> {
        self.hub.fetch(&KIND, self.id.as_deref()).await.map(drop)
    }

    /// Whether nothing is left to download.
    pub fn is_cached(&self) -> bool {
        self.hub.cached(&KIND, self.id.as_deref()).is_some()
    }

    /// What is said in 16 kHz mono `samples`, in the language it is said in. Empty if nothing is.
    pub async fn transcribe(
        &self,
        samples: Vec<f32>,
        deadline: Instant,
    ) -> Result<String, Problem> {
        let transcribing = async {
            let loaded = self.load().await?;
            let _turn = loaded.turns.acquire().await?;
            let transcriber = Arc::clone(&loaded.transcriber).lock_owned().await;
            work::run("cannot transcribe", move |stop| transcriber.transcribe(samples, stop)).await
        };
        QueueTime::start().timeout_at(deadline, transcribing).await.unwrap_or_else(|_| {
            Err(match self.loaded.peek() {
                Some(_) => Problem::new("the recording was not transcribed in time")
                    .hint("allow more time, or use a shorter recording"),
                None => KIND.not_ready(),
            })
        })
    }

    async fn load(&self) -> Result<Arc<Loaded>, Problem> {
        let (hub, id) = (self.hub.clone(), self.id.clone());
        let loading = async move {
            let snapshot = hub.fetch(&KIND, id.as_deref()).await?;
            let transcriber = snapshot.load(|snapshot| Transcriber::load(&snapshot.folder)).await?;
            let turns = Slots::new("the speech model", 1);
            Ok(Loaded { id: snapshot.id, turns, transcriber: Arc::new(Mutex::new(transcriber)) })
        };
        self.loaded.get(loading).await
    }
}
