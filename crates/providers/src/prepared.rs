//! A request as one model is to get it: without what that model cannot take, and changed after
//! each reply that was of no use.

use sleuth_agent::{Assistant, Message, Part, Request, ToolCall, ToolChoice, ToolSpec, prompts};

use crate::capabilities::{Capabilities, Feature, Thinking};
use crate::fault::Blank;
use crate::node::Node;
use crate::omissions::{Item, Omissions, parts};
use crate::schema;

const EMPTY: &str = include_str!("../prompts/empty.txt");
const MALFORMED: &str = include_str!("../prompts/malformed.txt");
const OUT_OF_TOKENS: &str = include_str!("../prompts/out_of_tokens.txt");
const CODE_ONLY: &str = include_str!("../prompts/code_only.txt");
const TEXT_ONLY: &str = include_str!("../prompts/text_only.txt");

/// As base64, this stays under the 20 MB that Gemini takes in one request.
const MEDIA_BYTES: usize = 14_000_000;

/// How one model has failed one request so far.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct FailedTries {
    pub(crate) blanks: u32,
    pub(crate) last_blank: Option<Blank>,
    pub(crate) rejections: u32,
    /// The server refuses some schema, and has not said which.
    pub(crate) without_tools: bool,
    /// The most output tokens that the credit covers.
    pub(crate) affordable: Option<u32>,
    /// The request is about its images, so they are never left out.
    pub(crate) keep_media: bool,
}

pub(crate) struct PreparedRequest {
    pub(crate) request: Request,
    pub(crate) thinking: Thinking,
    pub(crate) output_limit: Option<u32>,
    pub(crate) temperature: Option<f64>,
    pub(crate) tuning: bool,
}

impl PreparedRequest {
    /// `name` is the model's own: only its own native replies are replayed to it.
    pub(crate) fn new(
        original: &Request,
        name: &str,
        can: &Capabilities,
        omissions: &Omissions,
        failed: FailedTries,
    ) -> Self {
        let FailedTries { blanks, last_blank, rejections, keep_media, .. } = failed;
        let plain = rejections > 0;
        let mut request = original.clone();

        let is_refused =
            |tool: &ToolSpec| omissions.contains(&Item::Tool { model: name, name: &tool.name });
        if !can.has(Feature::Tools)
            || blanks >= 4
            || failed.without_tools
            || request.tools.iter().all(is_refused)
        {
            remove_tools(&mut request);
        }
        request.tools.retain(|tool| !is_refused(tool));
        for tool in &mut request.tools {
            tool.parameters = schema::flatten(&tool.parameters);
        }
        if request.tools.is_empty() || plain || blanks >= 3 {
            request.messages = request.messages.into_iter().map(without_calls).collect();
        }
        let no_media = !keep_media && (blanks >= 5 || rejections >= 2);
        let takes_video = |url: &str| {
            can.watches_video_links && (keep_media || !omissions.contains(&Item::Video { url }))
        };
        fit_media(&mut request.messages, can, takes_video, no_media);
        for message in &mut request.messages {
            if let Message::Assistant(said) = message {
                said.native.take_if(|native| {
                    native.model != name || omissions.contains(&Item::Signed(&native.content))
                });
                fill_blanks(said);
            }
        }

        let forced = match last_blank {
            Some(Blank::MalformedCall) if blanks >= 2 => false,
            Some(_) if blanks == 2 => true,
            _ => original.tool_choice == ToolChoice::Required,
        };
        let may_force = can.has(Feature::ForcedChoice) && !plain && !request.tools.is_empty();
        request.tool_choice =
            if forced && may_force { ToolChoice::Required } else { ToolChoice::Auto };
        if let Some(blank) = last_blank {
            add_reminder(&mut request.messages, blank, blanks);
        }

        let out_of_tokens = last_blank == Some(Blank::OutOfTokens);
        let thinking = if !can.has(Feature::ThinkingWithTools) && !request.tools.is_empty() {
            Thinking::Off
        } else if !can.has(Feature::ThinkingFlag) || plain {
            Thinking::Default
        } else if out_of_tokens {
            Thinking::Off
        } else {
            can.thinking
        };
        let cannot_stop = thinking == Thinking::Off && !can.has(Feature::ThinkingOff);
        let thinking = if cannot_stop { Thinking::Low } else { thinking };
        let output_limit = (can.output_limit.filter(|_| can.has(Feature::OutputLimit)))
            .map(|limit| if out_of_tokens { limit.saturating_mul(2) } else { limit });
        Self {
            request,
            thinking,
            output_limit: output_limit.into_iter().chain(failed.affordable).min(),
            temperature: can.temperature.filter(|_| can.has(Feature::Temperature) && !plain),
            tuning: can.has(Feature::Tuning) && !plain,
        }
    }

    pub(crate) fn is_forced(&self) -> bool {
        self.request.tool_choice == ToolChoice::Required
    }

    /// The seed of a sample. Gemini takes 31 bits.
    pub(crate) fn seed(&self) -> Option<u64> {
        let seed = self.request.seed;
        (self.tuning && seed != 0).then_some(seed % (1 << 31))
    }

    /// The optional features in use. The least loss comes first, and is the first to be given up.
    pub(crate) fn features(&self) -> Vec<Feature> {
        let has_tools = !self.request.tools.is_empty();
        let has_media = |audio| {
            parts(&self.request).any(|part| matches!(part, Part::Media(m) if m.is_audio() == audio))
        };
        let features = [
            (Feature::ForcedChoice, self.is_forced()),
            (Feature::ThinkingWithTools, has_tools && self.thinking != Thinking::Off),
            (Feature::ThinkingOff, self.thinking == Thinking::Off),
            (Feature::ThinkingFlag, self.thinking != Thinking::Default),
            (Feature::OutputLimit, self.output_limit.is_some()),
            (Feature::Temperature, self.temperature.is_some()),
            (Feature::Tuning, self.tuning),
            (Feature::Images, has_media(false)),
            (Feature::Audio, has_media(true)),
            (Feature::Tools, has_tools),
        ];
        features.into_iter().filter_map(|(feature, in_use)| in_use.then_some(feature)).collect()
    }
}

pub(crate) fn has_media(request: &Request) -> bool {
    parts(request).any(|part| !matches!(part, Part::Text { .. }))
}

/// On the high side, at three bytes a token, since tables and code take more tokens than prose.
pub(crate) fn estimate_tokens(request: &Request) -> u32 {
    let part = |part: &Part| if let Part::Text { text } = part { text.len() } else { 3_000 };
    let message = |message: &Message| match message {
        Message::User { parts } => parts.iter().map(part).sum(),
        Message::Assistant(said) => {
            said.text.len() + said.calls.iter().map(|call| call.arguments.len()).sum::<usize>()
        }
        Message::Tool { results } => results.iter().map(|result| result.text.len()).sum(),
    };
    let tools = request.tools.iter().map(|t| t.description.len() + t.parameters.to_string().len());
    let bytes =
        request.system.len() + request.messages.iter().map(message).chain(tools).sum::<usize>();
    (bytes / 3).try_into().unwrap_or(u32::MAX)
}

fn remove_tools(request: &mut Request) {
    let tools = std::mem::take(&mut request.tools);
    if !tools.is_empty() {
        let runs_code = tools.iter().any(|tool| tool.name == "run_code");
        let note = if runs_code { CODE_ONLY } else { TEXT_ONLY };
        request.system = format!("{}\n\n{}", request.system, note.trim_end());
    }
}

/// The same turn as plain text, which needs no tools, ids or signatures.
fn without_calls(message: Message) -> Message {
    let spelt_out = |call: &ToolCall| match Node::parse(&call.arguments).get("code").text() {
        code if code.is_empty() => format!("I called `{}` with {}", call.name, call.arguments),
        code => format!("```python\n{code}\n```"),
    };
    match message {
        Message::User { .. } => message,
        Message::Assistant(Assistant { text, calls, .. }) => {
            let lines: Vec<_> = std::iter::once(text).chain(calls.iter().map(spelt_out)).collect();
            let text = lines.join("\n").trim().to_owned();
            Message::Assistant(Assistant { text, ..Assistant::default() })
        }
        Message::Tool { results } => Message::User {
            parts: (results.iter())
                .map(|result| Part::text(format!("`{}` gave:\n{}", result.name, result.text)))
                .collect(),
        },
    }
}

fn fit_media(
    messages: &mut [Message],
    can: &Capabilities,
    takes_video: impl Fn(&str) -> bool,
    no_media: bool,
) {
    // The earliest media get the room, so that a longer request starts as the shorter one did.
    let mut room = MEDIA_BYTES;
    let mut takes = |part: &Part| match part {
        Part::Text { .. } => true,
        _ if no_media => false,
        Part::VideoLink { url } => takes_video(url),
        Part::Media(media) => {
            let feature = if media.is_audio() { Feature::Audio } else { Feature::Images };
            let fits = can.has(feature) && (1..=room).contains(&media.bytes.len());
            room -= if fits { media.bytes.len() } else { 0 };
            fits
        }
    };
    for message in messages {
        let Message::User { parts } = message else { continue };
        for part in parts.iter_mut().filter(|part| !takes(part)) {
            *part = Part::text(part.as_text());
        }
        // Gemini and Anthropic refuse an empty text, and a turn without parts.
        parts.retain(|part| !matches!(part, Part::Text { text } if text.trim().is_empty()));
        if parts.is_empty() {
            parts.push(Part::text("(nothing)"));
        }
    }
}

fn fill_blanks(said: &mut Assistant) {
    if said.calls.is_empty() && said.text.trim().is_empty() {
        said.text = "(nothing)".to_owned();
    }
    // Servers parse the calls of the history, and fail on one that was cut short.
    for call in said.calls.iter_mut().filter(|call| !Node::parse(&call.arguments).is_object()) {
        call.arguments = "{}".to_owned();
    }
}

fn add_reminder(messages: &mut Vec<Message>, blank: Blank, count: u32) {
    let prompt = match blank {
        Blank::Empty => EMPTY,
        Blank::MalformedCall => MALFORMED,
        Blank::OutOfTokens => OUT_OF_TOKENS,
    };
    let text = prompts::fill(prompt, &[("count", &count.to_string())]);
    match messages.last_mut() {
        Some(Message::User { parts }) => parts.push(Part::text(text)),
        _ => messages.push(Message::user(text)),
    }
}
