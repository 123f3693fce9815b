//! Hosted speech to text: Hugging Face's Whisper, or an OpenAI-style service.

use std::sync::Arc;
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use reqwest::Method;
use reqwest::multipart::{Form, Part};
use serde_json::json;
use sleuth_agent::{Media, Problem, text};
use tokio::time::Instant;

use crate::config::given;
use crate::fault::{Fault, Kind};
use crate::http::{BEARER, Key, Server};
use crate::node::Node;
use crate::{Config, Provider, classify};

const MAX_CLIP_BYTES: usize = 25_000_000;
/// Few, because the caller has a local model to turn to.
const RETRIES: ExponentialBuilder =
    ExponentialBuilder::new().with_min_delay(Duration::from_millis(200)).with_max_times(3);
const HINT: &str = "check SLEUTH_SPEECH__MODEL, SLEUTH_SPEECH__BASE_URL and its key";

#[derive(Clone)]
pub struct Speech {
    /// `Hf` or `OpenAi`: whose protocol the server speaks.
    style: Provider,
    model: String,
    server: Arc<Server>,
    timeout: Duration,
}

impl Speech {
    pub(crate) fn new(config: &Config) -> Result<Option<Self>, Problem> {
        let Some((style, id)) = choose(config)? else { return Ok(None) };
        let server = match given(&config.speech_base_url) {
            Some(address) => own_server(config, address)?,
            None => config.server(style)?,
        };
        let default = match style {
            Provider::Hf => "openai/whisper-large-v3",
            _ if given(&config.speech_base_url).is_some() => "whisper-1",
            _ => "gpt-transcribe",
        };
        let model = if id.is_empty() { default } else { id }.to_owned();
        Ok(Some(Self { style, model, server: Arc::new(server), timeout: config.request_timeout }))
    }

    /// `provider:id`.
    pub fn name(&self) -> String {
        self.style.model(&self.model).to_string()
    }

    pub async fn transcribe(
        &self,
        file_name: &str,
        media_type: &str,
        bytes: impl AsRef<[u8]>,
        deadline: Instant,
    ) -> Result<String, Problem> {
        let failed = format!("{} could not transcribe {file_name}", self.name());
        if bytes.as_ref().len() > MAX_CLIP_BYTES {
            let limit = text::size(MAX_CLIP_BYTES as u64);
            return Err(Problem::new(format!("{failed}: it is over {limit}")).hint("cut it up"));
        }
        let clip = Media {
            file: upload_name(file_name, media_type),
            media_type: media_type.to_owned(),
            bytes: bytes.as_ref().into(),
        };
        let send = || async {
            match self.send(&clip, false, deadline).await {
                // Whisper takes over 30 s of sound only when it is asked for timestamps.
                Err(fault) if fault.cause.contains("return_timestamps") => {
                    self.send(&clip, true, deadline).await
                }
                result => result,
            }
        };
        let in_time = |delay: &Duration| *delay < deadline.duration_since(Instant::now()) / 2;
        let retried = (send.retry(RETRIES).when(|fault| fault.kind.is_transient()))
            .adjust(|fault, delay| delay.map(|delay| fault.wait.unwrap_or(delay)).filter(in_time));
        retried.await.map_err(|fault| {
            let Problem { message, hint } = self.server.explain(&fault);
            let about_account = matches!(fault.kind, Kind::BadKey | Kind::NoCredit);
            let hint = hint.filter(|_| about_account && self.server.key.is_some());
            Problem::new(format!("{failed}: {message}")).hint(hint.as_deref().unwrap_or(HINT))
        })
    }

    async fn send(
        &self,
        clip: &Media,
        timestamps: bool,
        deadline: Instant,
    ) -> Result<String, Fault> {
        let is_hf = self.style == Provider::Hf;
        let path = if is_hf {
            // The router's `/v1` is for chat alone.
            format!("../hf-inference/models/{}", self.model)
        } else {
            "audio/transcriptions".to_owned()
        };
        let fill = |post: reqwest::RequestBuilder| {
            if !is_hf {
                let file = || Part::bytes(clip.bytes.to_vec()).file_name(clip.file.clone());
                let file = file().mime_str(&clip.media_type).unwrap_or_else(|_| file());
                post.multipart(Form::new().text("model", self.model.clone()).part("file", file))
            } else if timestamps {
                let parameters = json!({ "return_timestamps": true });
                post.json(&json!({ "inputs": clip.base64(), "parameters": parameters }))
            } else {
                post.header("content-type", &clip.media_type).body(clip.bytes.to_vec())
            }
        };
        let timeout = self.timeout.min(deadline.duration_since(Instant::now()));
        let body = classify::check(
            self.server.send(Method::POST, &path, BEARER, timeout, fill).await?,
            None,
        )?;
        let transcript = Node::parse(&body).get("text").read::<String>();
        Ok(transcript.ok_or_else(|| Fault::invalid_response(&body))?.trim().to_owned())
    }
}

/// The protocol and the model's id, which is empty for the default.
fn choose(config: &Config) -> Result<Option<(Provider, &str)>, Problem> {
    let named = given(&config.speech_model).unwrap_or_default();
    match named.split_once(':').unwrap_or((named, "")) {
        ("local", _) => return Ok(None),
        ("hf", id) => return Ok(Some((Provider::Hf, id))),
        ("openai", id) => return Ok(Some((Provider::OpenAi, id))),
        _ if given(&config.speech_base_url).is_some() => {
            return Ok(Some((Provider::OpenAi, named)));
        }
        _ => {}
    }
    let chosen = config.chosen().provider;
    // Whoever keeps the model on their own machine has not asked for their audio to leave it.
    let stays_here = chosen.key_variables().is_empty() || config.is_unknown_server(chosen);
    if named.is_empty() && stays_here {
        return Ok(None);
    }
    let mut providers = std::iter::once(chosen).chain(config.providers_with_keys());
    match providers.find(|provider| matches!(provider, Provider::Hf | Provider::OpenAi)) {
        None if !named.is_empty() => {
            Err(Problem::new(format!("no service is set up for the speech model `{named}`"))
                .hint("set HF_INFERENCE_KEY or OPENAI_API_KEY, or SLEUTH_SPEECH__BASE_URL"))
        }
        style => Ok(style.map(|style| (style, named))),
    }
}

/// A provider's key goes to the speech address only if that is the provider's own server.
fn own_server(config: &Config, address: &str) -> Result<Server, Problem> {
    let key = given(&config.speech_api_key)
        .map(|key| Key::new("SLEUTH_SPEECH__API_KEY", key))
        .transpose()?;
    let mut server = Server::new(address, "SLEUTH_SPEECH__BASE_URL", key)?;
    if server.key.is_none() {
        let known = Provider::ALL.iter().filter_map(|provider| config.server(*provider).ok());
        server.key = known.filter(|known| known.origin() == server.origin()).find_map(|s| s.key);
    }
    Ok(server)
}

/// Services tell the format by the extension, and know Opus only as `ogg`.
fn upload_name(file_name: &str, media_type: &str) -> String {
    let subtype = media_type.split(['/', ';']).nth(1).unwrap_or_default();
    let extension = match subtype.trim_start_matches("x-") {
        "mpeg" | "mp3" => "mp3",
        "ogg" | "opus" => "ogg",
        "wav" | "wave" => "wav",
        "mp4" | "m4a" => "m4a",
        known @ ("flac" | "webm") => known,
        _ => file_name.rsplit_once('.').map_or("wav", |(_, extension)| extension),
    };
    format!("audio.{extension}")
}
