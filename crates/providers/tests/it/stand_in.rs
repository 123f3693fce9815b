//! A loopback server that plays scripted replies and keeps the requests, and ways to ask it.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use sleuth_agent::{
    Assistant, Event, Events, Media, Message, Model, ModelError, Part, Profile, Reply, Request,
    ToolCall, ToolResult, ToolSpec, Usage,
};
use sleuth_providers::{Config, ModelId, Models};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::Instant;

pub(crate) const KEY: &str = "sk-test-0123456789";

#[derive(Clone)]
pub(crate) enum Play {
    /// Status, extra header lines, body.
    Send(u16, String, String),
    After(Duration, Box<Play>),
    Reset,
    Hang,
}

pub(crate) fn status(code: u16, body: impl ToString) -> Play {
    Play::Send(code, String::new(), body.to_string())
}

pub(crate) fn error(code: u16, message: &str) -> Play {
    status(code, json!({ "error": { "code": code, "message": message } }))
}

pub(crate) fn openai(message: Value) -> Play {
    status(200, json!({ "choices": [{ "message": message, "finish_reason": "stop" }] }))
}

pub(crate) fn says(text: &str) -> Play {
    openai(json!({ "content": text }))
}

pub(crate) fn gemini(parts: Value) -> Play {
    let content = json!({ "role": "model", "parts": parts });
    status(200, json!({ "candidates": [{ "content": content, "finishReason": "STOP" }] }))
}

pub(crate) fn gemini_says(text: &str) -> Play {
    gemini(json!([{ "text": text }]))
}

#[derive(Debug, Clone)]
pub(crate) struct Seen {
    pub(crate) path: String,
    /// In lower case.
    pub(crate) headers: String,
    pub(crate) body: String,
}

impl Seen {
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }

    pub(crate) fn model(&self) -> String {
        match self.path.strip_prefix("/v1/models/") {
            Some(rest) => rest.trim_end_matches(":generateContent").to_owned(),
            None => self.json()["model"].as_str().unwrap().to_owned(),
        }
    }
}

pub(crate) struct StandIn {
    pub(crate) url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl StandIn {
    /// Plays the script in order, and its last reply for ever.
    pub(crate) async fn playing(script: impl Into<Vec<Play>>) -> Self {
        let script = script.into();
        Self::with(move |count, _| script[count.min(script.len() - 1)].clone()).await
    }

    pub(crate) async fn with(play: impl Fn(usize, &Seen) -> Play + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let seen = Arc::new(Mutex::new(Vec::new()));
        let log = seen.clone();
        tokio::spawn(async move {
            loop {
                let mut stream = BufReader::new(listener.accept().await.unwrap().0);
                let Some(request) = read(&mut stream).await else { continue };
                let mut log = log.lock().unwrap();
                tokio::spawn(answer(stream.into_inner(), play(log.len(), &request)));
                log.push(request);
            }
        });
        Self { url, seen }
    }

    pub(crate) fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }

    pub(crate) fn asked(&self) -> Vec<String> {
        self.seen().iter().map(Seen::model).collect()
    }

    /// The first model is the chosen one, and the others are its fallbacks.
    pub(crate) fn config(&self, names: &[&str]) -> Config {
        Config {
            model: Some(id(names[0])),
            fallbacks: Some(names[1..].iter().map(|name| id(name)).collect()),
            base_url: Some(self.url.clone()),
            api_key: Some(KEY.into()),
            ..Config::default()
        }
    }

    pub(crate) fn models(&self, names: &[&str]) -> Models {
        models(self.config(names))
    }
}

async fn read(stream: &mut BufReader<TcpStream>) -> Option<Seen> {
    let mut head = String::new();
    while stream.read_line(&mut head).await.ok()? > 2 {}
    let headers = head.to_lowercase();
    let length = headers.lines().find_map(|line| line.strip_prefix("content-length: "));
    let mut body = vec![0; length.unwrap_or("0").parse().ok()?];
    stream.read_exact(&mut body).await.ok()?;
    let path = head.split(' ').nth(1)?.to_owned();
    Some(Seen { path, headers, body: String::from_utf8_lossy(&body).into() })
}

async fn answer(mut stream: TcpStream, mut play: Play) {
    while let Play::After(delay, then) = play {
        tokio::time::sleep(delay).await;
        play = *then;
    }
    match play {
        Play::Send(code, headers, body) => {
            let length = body.len();
            let head =
                format!("HTTP/1.1 {code} X\r\nconnection: close\r\ncontent-length: {length}");
            stream.write_all(format!("{head}\r\n{headers}\r\n{body}").as_bytes()).await.ok();
        }
        Play::Hang => std::future::pending().await,
        Play::Reset | Play::After(..) => {}
    }
}

/// Takes the place of the embedded model, and says back the request that it got.
struct Echo(String);

#[async_trait::async_trait]
impl Model for Echo {
    fn profile(&self) -> Profile {
        Profile {
            name: self.0.clone(),
            context_tokens: 2_000,
            small: true,
            embedded: true,
            sees: false,
            hears: false,
            watches_video_links: false,
        }
    }

    async fn complete(&self, request: &Request, _: &dyn Events) -> Result<Reply, ModelError> {
        let text = format!("{} tools. {}", request.tools.len(), request.system);
        let message = Assistant { text, ..Assistant::default() };
        let (model, usage) = (self.0.clone(), Usage::default());
        Ok(Reply { model, message, cut_off: false, unsure: false, usage, cost: None })
    }
}

pub(crate) fn local(id: Option<&str>) -> Arc<dyn Model> {
    Arc::new(Echo(format!("local:{}", id.unwrap_or("default"))))
}

pub(crate) fn id(name: &str) -> ModelId {
    name.parse().unwrap()
}

pub(crate) fn models(config: Config) -> Models {
    Models::new(config, local).unwrap()
}

pub(crate) fn within(seconds: u64) -> Instant {
    Instant::now() + Duration::from_secs(seconds)
}

pub(crate) fn tool(name: &str) -> ToolSpec {
    ToolSpec { name: name.into(), description: "Does it.".into(), parameters: schema() }
}

pub(crate) fn schema() -> Value {
    json!({ "type": "object", "properties": { "code": { "type": "string" } } })
}

pub(crate) fn request() -> Request {
    Request {
        tools: vec![tool("run_code"), tool("answer")],
        ..Request::single("Solve it.", Message::user("What is 6 times 7?"), within(180))
    }
}

pub(crate) fn media(file: &str, media_type: &str) -> Part {
    Part::Media(Media { file: file.into(), media_type: media_type.into(), bytes: [1, 2, 3].into() })
}

pub(crate) fn call(id: &str, name: &str, arguments: &str) -> ToolCall {
    ToolCall { id: id.into(), name: name.into(), arguments: arguments.into() }
}

/// The request after `said`, with the result "42" for each of its calls.
pub(crate) fn after(mut request: Request, said: Assistant) -> Request {
    let result = |call: &ToolCall| ToolResult {
        call_id: call.id.clone(),
        name: call.name.clone(),
        text: "42".into(),
        failed: false,
    };
    let results = said.calls.iter().map(result).collect();
    request.messages.extend([Message::Assistant(said), Message::Tool { results }]);
    request
}

pub(crate) async fn ask(models: &Models, request: &Request) -> Result<Reply, ModelError> {
    models.solver().complete(request, &|_: Event| {}).await
}

/// The model and tokens of each reply that was discarded on the way to a good one.
pub(crate) async fn discarded(models: &Models, request: &Request) -> Vec<(String, Usage)> {
    let discarded = Mutex::new(Vec::new());
    let events = |event| {
        if let Event::ReplyDiscarded { model, usage, .. } = event {
            discarded.lock().unwrap().push((model, usage));
        }
    };
    models.solver().complete(request, &events).await.unwrap();
    discarded.into_inner().unwrap()
}

/// The reply's text, or the kind of error with its message and hint.
pub(crate) fn outcome(result: Result<Reply, ModelError>) -> String {
    match result {
        Ok(reply) => reply.message.text,
        Err(ModelError::ContextTooLong) => "ContextTooLong".into(),
        Err(ModelError::OutOfTime(problem)) => format!("OutOfTime: {problem}"),
        Err(ModelError::Refused(problem)) => format!("Refused: {problem}"),
        Err(ModelError::Unavailable(problem)) => format!("Unavailable: {problem}"),
    }
}

/// Gemini's 429, which tells the period of the quota only in its id.
pub(crate) fn quota(period: &str, delay: &str) -> Play {
    let id = format!("GenerateRequests{period}PerProjectPerModel-FreeTier");
    let details = json!([
        { "@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{ "quotaId": id }] },
        { "@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay },
    ]);
    let message = "You exceeded your current quota, please check your plan and billing details.";
    status(429, json!({ "error": { "code": 429, "message": message, "details": details } }))
}
