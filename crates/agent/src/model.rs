use tokio::time::Instant;

use crate::{ActionMode, Assistant, Event, Events, Message, Problem, ToolSpec, Usage};

/// Anything that can continue a conversation.
#[async_trait::async_trait]
pub trait Model: Send + Sync {
    /// The model that the next request would go to.
    fn profile(&self) -> Profile;

    /// Returns by `request.deadline`, and stops working when dropped.
    /// Waits, retries and changes of model are reported to `events` as notices.
    async fn complete(&self, request: &Request, events: &dyn Events) -> Result<Reply, ModelError>;
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Profile {
    /// `provider:id`.
    pub name: String,
    pub context_tokens: usize,
    /// It has no tool calling.
    pub small: bool,
    /// Runs in this process, on this machine's CPU.
    pub embedded: bool,
    pub sees: bool,
    pub hears: bool,
    pub watches_video_links: bool,
}

impl Profile {
    pub fn action_mode(&self) -> ActionMode {
        match (self.embedded, self.small) {
            (true, _) => ActionMode::ResampledCode,
            (false, true) => ActionMode::Code,
            (false, false) => ActionMode::ToolCalls,
        }
    }
}

#[derive(Debug, Clone)]
pub struct Request {
    pub system: String,
    /// Never ends with an assistant message.
    pub messages: Vec<Message>,
    pub tools: Vec<ToolSpec>,
    pub tool_choice: ToolChoice,
    /// Zero asks for the likeliest reply. Any other value asks for a sample, and seeds it.
    pub seed: u64,
    /// Replies that failed. The embedded model gives its likeliest other one.
    pub rejected: Vec<String>,
    pub deadline: Instant,
}

impl Request {
    /// A request with one user message and no tools.
    pub fn single(system: impl Into<String>, message: Message, deadline: Instant) -> Self {
        Self {
            system: system.into(),
            messages: vec![message],
            tools: Vec::new(),
            tool_choice: ToolChoice::Auto,
            seed: 0,
            rejected: Vec::new(),
            deadline,
        }
    }
}

/// To force one tool, offer it alone as `Required`: not every server honours a named choice.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ToolChoice {
    Auto,
    Required,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Reply {
    /// `provider:id` of the model that answered.
    pub model: String,
    pub message: Assistant,
    /// The reply hit the output limit.
    pub cut_off: bool,
    /// The embedded model gave this reply a probability of under a half.
    pub unsure: bool,
    pub usage: Usage,
    /// In US dollars, where it is known.
    pub cost: Option<f64>,
}

impl Reply {
    /// The record of this reply, to a request sent at `started`.
    pub fn event(&self, started: Instant) -> Event {
        Event::ModelReply {
            model: self.model.clone(),
            text: self.message.text.clone(),
            calls: self.message.calls.clone(),
            usage: self.usage,
            cost: self.cost,
            millis: started.elapsed().as_millis() as u64,
        }
    }
}

/// Why a model gave no reply, sorted by what the caller can do about it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ModelError {
    /// Send less.
    #[error("the request does not fit the model's context")]
    ContextTooLong,
    /// The deadline came first, or would have. A later request may succeed.
    #[error("{0}")]
    OutOfTime(Problem),
    /// No model will answer this conversation, though another conversation may do better.
    #[error("{0}")]
    Refused(Problem),
    /// No model will answer anything until the user acts or a quota resets.
    #[error("{0}")]
    Unavailable(Problem),
}

impl From<ModelError> for Problem {
    fn from(error: ModelError) -> Self {
        match error {
            ModelError::ContextTooLong => Problem::new(error.to_string())
                .hint("name a model with a larger context in SLEUTH_MODEL"),
            ModelError::OutOfTime(problem)
            | ModelError::Refused(problem)
            | ModelError::Unavailable(problem) => problem,
        }
    }
}
