//! What happens in a run. Stored runs hold these, so a change here needs a store migration,
//! unless it only adds a variant or a field with a default.

use serde::{Deserialize, Serialize};

use crate::{Answer, Explanation, Json, Message, Problem, ToolCall, ToolSpec, Usage};

/// Where a run reports to.
pub trait Events: Send + Sync {
    fn emit(&self, event: Event);

    fn notice(&self, text: &str) {
        self.emit(Event::Notice { text: text.to_owned() });
    }
}

impl<F: Fn(Event) + Send + Sync> Events for F {
    fn emit(&self, event: Event) {
        self(event);
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    RunStarted {
        kind: RunKind,
        input: String,
    },
    /// `seconds` is the time that the task had left at this moment.
    TaskStarted {
        input: String,
        seconds: u64,
    },
    /// Something read before the first model call. `file` is its copy in the task's folder.
    Evidence {
        source: String,
        format: String,
        file: Option<String>,
        text: String,
        millis: u64,
    },
    Screenshot {
        file: String,
    },
    /// The request is the first `kept` messages of the task's previous request, then `messages`.
    /// `system` and `tools` are given when `kept` is zero, and stay the same otherwise.
    ModelRequest {
        kept: usize,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        system: Option<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        tools: Vec<ToolSpec>,
        messages: Vec<Message>,
    },
    /// A whole request that stands apart from the solver's conversation, as to the vision model.
    SideRequest {
        system: String,
        tools: Vec<ToolSpec>,
        messages: Vec<Message>,
    },
    ModelReply {
        model: String,
        text: String,
        calls: Vec<ToolCall>,
        usage: Usage,
        /// In US dollars, where it is known.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        cost: Option<f64>,
        millis: u64,
    },
    /// Tokens spent on a reply that was not used: blank, malformed, or the slower of a hedged pair.
    ReplyDiscarded {
        model: String,
        usage: Usage,
        /// In US dollars, where it is known.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        cost: Option<f64>,
    },
    ToolStarted {
        call: ToolCall,
    },
    /// `files` are the images that the call made, in the task's folder.
    ToolFinished {
        call_id: String,
        name: String,
        output: String,
        failed: bool,
        files: Vec<String>,
        millis: u64,
    },
    /// Recorded before it is sent to `endpoint`.
    Submission {
        endpoint: String,
        answer: Json,
    },
    /// The grader's reply to the latest submission.
    Verdict {
        correct: bool,
        reason: Option<String>,
        next: Option<String>,
        delay: Option<f64>,
        millis: u64,
    },
    /// Of the answer that the task is about to finish with.
    Explanation(Explanation),
    TaskFinished {
        status: TaskStatus,
        answer: Option<Answer>,
        problem: Option<Problem>,
        millis: u64,
    },
    Notice {
        text: String,
    },
    RunFinished {
        status: RunStatus,
        problem: Option<Problem>,
    },
}

impl Event {
    /// The tokens that this event accounts for.
    pub fn usage(&self) -> Option<Usage> {
        match self {
            Self::ModelReply { usage, .. } | Self::ReplyDiscarded { usage, .. } => Some(*usage),
            _ => None,
        }
    }

    /// The US dollars that this event accounts for. `None` for a reply whose cost is unknown.
    pub fn cost(&self) -> Option<f64> {
        match self {
            Self::ReplyDiscarded { usage, cost: None, .. } if usage.total() == 0 => Some(0.0),
            Self::ModelReply { cost, .. } | Self::ReplyDiscarded { cost, .. } => *cost,
            _ => Some(0.0),
        }
    }
}

/// Declares an enum that is written as one word, the same in JSON, the store and on the screen.
macro_rules! words {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
        pub enum $name { $($(#[$doc])* #[serde(rename = $word)] $variant,)+ }

        impl $name {
            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $word,)+ }
            }

            pub fn from_word(word: &str) -> Option<Self> {
                match word { $($word => Some(Self::$variant),)+ _ => None }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
}

words!(RunKind {
    Ask = "ask",
    Quiz = "quiz",
    Eval = "eval",
});

words!(RunStatus {
    Queued = "queued",
    Running = "running",
    /// A question was answered, or every task of a chain was right.
    Done = "done",
    /// A chain reached its end with some task wrong or skipped, or an evaluation has failed tasks.
    Partial = "partial",
    Failed = "failed",
    Cancelled = "cancelled",
});

impl RunStatus {
    pub fn is_open(self) -> bool {
        matches!(self, Self::Queued | Self::Running)
    }
}

words!(TaskStatus {
    /// Answered, with nobody to grade it.
    Answered = "answered",
    Correct = "correct",
    Wrong = "wrong",
    /// No answer was found.
    Failed = "failed",
});
