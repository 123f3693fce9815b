//! Sorts a server's error response into a [`Fault`].

use std::time::Duration;

use jiff::SignedDuration;
use sleuth_agent::ToolSpec;

use crate::capabilities::Feature;
use crate::fault::{Blank, Fault, Kind};
use crate::node::Node;
use crate::omissions::{signed, videos};
use crate::prepared::{PreparedRequest, estimate_tokens};
use crate::quota::Limits;
use crate::stated_limits;

const LONGEST_WAIT: Duration = Duration::from_secs(24 * 3600);
/// Credit for a shorter reply than this is as good as spent.
const FEWEST_USEFUL_TOKENS: u32 = 64;

pub(crate) struct Response {
    pub(crate) status: u16,
    pub(crate) retry_after: Option<Duration>,
    pub(crate) body: String,
}

/// The body, or the error that it holds, even under status 200. `sent` is the request to a model.
pub(crate) fn check(response: Response, sent: Option<&PreparedRequest>) -> Result<String, Fault> {
    let body = Node::parse(&response.body);
    // Google's OpenAI-style address wraps its errors in a list.
    let body = body.first().or(body);
    let error = body.get("error").or(body.get("choices").first().get("error"));
    let status = match response.status {
        200..300 if matches!(error.json(), "" | "false" | "\"\"" | "{}") => {
            return Ok(response.body);
        }
        200..300 => error.get("code").read().filter(|code| (400..600).contains(code)),
        status => Some(status),
    };
    let said = [error.get("message"), error, body.get("message"), body.get("detail")];
    let said = said.into_iter().map(Node::text).find(|said| !said.is_empty());
    let upstream = error.get("metadata").get("raw").text();
    let said = format!("{} {upstream}", said.as_deref().unwrap_or(&response.body));
    // OpenAI names the field that it refuses apart from its message.
    let named = format!("{} {}", said.trim(), error.get("param").text());
    let (lowered, body) = (named.trim().to_lowercase(), response.body.to_lowercase());
    let limits = stated_limits::find(error, &lowered);
    let text = ErrorText { status, said: lowered, body };
    let kind = sent.and_then(|sent| text.about_a_part(sent, limits));
    let kind =
        kind.unwrap_or_else(|| text.kind(&sent.map(PreparedRequest::features).unwrap_or_default()));
    let wait = response.retry_after.max(text.delay()).map(|wait| wait.min(LONGEST_WAIT));
    // Gemini's daily quota comes with a delay of seconds, after which it is still spent.
    let wait = wait.filter(|wait| kind != Kind::DailyQuota || !text.is_misleading(*wait));
    let what = match kind {
        Kind::DailyQuota => "the daily quota is spent, ",
        Kind::NoCredit => "the credit is spent, ",
        Kind::BadKey => "the key was refused, ",
        Kind::NoSuchModel => "the model is not served, ",
        Kind::BadVideo => "the video cannot be opened, ",
        Kind::RateLimited => "rate limited, ",
        Kind::Redirected => "redirected, which is never followed with a key, ",
        _ => "",
    };
    let cause = format!("{what}HTTP {}: {}", response.status, said.trim());
    Err(Fault { wait, limits, ..Fault::new(kind, cause.trim_end_matches([':', ' '])) })
}

/// Providers agree on few codes, so their words count too. Both texts are in lower case.
struct ErrorText {
    /// None for an error inside a 200 that has no code of its own.
    status: Option<u16>,
    said: String,
    body: String,
}

const NO_CREDIT: &[&str] = &[
    "insufficient_quota",
    "insufficient credits",
    "credit balance",
    "credits are depleted",
    "included credits",
    "spending cap",
    "spend_limit_reached",
    "api usage limits",
    "billing_hard_limit",
];
const BAD_KEY: &[&str] = &["api_key_invalid", "api key not valid", "api key expired"];
const NO_SUCH_MODEL: &[&str] = &[
    "model_not_supported",
    "model_not_found",
    "model_decommissioned",
    "not a valid model",
    "pricing unknown",
    "no longer available",
    "location is not supported",
];
const TOO_LONG: &[&str] = &[
    "context_length_exceeded",
    "exceed_context_size",
    "context length",
    "context window",
    "context size",
    "prompt is too long",
    "input token count",
    "reduce the length",
    "payload size exceeds",
];
const DAILY: &[&str] = &["perday", "per day", "per-day", "per_day", "daily"];
const UNSUPPORTED: &[&str] = &[
    "unsupported",
    "not support",
    "n't support",
    "only support",
    "that support",
    "requires --",
    "not enabled",
    "not a multimodal",
];
const MALFORMED_CALL: &[&str] = &["tool_use_failed", "parse tool call", "parsing tool call"];
const SIGNATURE: &[&str] = &["signature", "encrypted content", "encrypted_content"];
const UNKNOWN_FIELD: &[&str] = &["unknown", "unrecognized", "not allowed", "not permitted"];
const ABOUT_ONE_FILE: &[&str] = &["mime", "format", "media_type", "uploaded", "decod", "size"];

impl ErrorText {
    /// A refusal that is about this request alone, whatever its status suggests of the account.
    fn about_a_part(&self, sent: &PreparedRequest, limits: Limits) -> Option<Kind> {
        let request = &sent.request;
        let is_over = |limit| estimate_tokens(request) > limit;
        match self.status? {
            402 => {
                let tokens = u32::try_from(self.number("can only afford ")?).ok()?;
                let is_lower = sent.output_limit.is_none_or(|limit| tokens < limit);
                (is_lower && tokens >= FEWEST_USEFUL_TOKENS).then_some(Kind::Unaffordable(tokens))
            }
            403 if videos(request).next().is_some() && !self.says(&["api key"]) => {
                Some(Kind::BadVideo)
            }
            413 | 429 if self.says(&["request too large"]) => Some(Kind::TooLong(None)),
            429 if limits.tokens_per_minute.is_some_and(is_over) && !self.holds(DAILY) => {
                Some(Kind::TooLong(None))
            }
            400 | 422 if self.says(SIGNATURE) && signed(request).next().is_some() => {
                Some(Kind::BadSignature)
            }
            400 | 422 if !request.tools.is_empty() => self.bad_tool(&request.tools),
            _ => None,
        }
    }

    /// Servers point to a tool as `tools.3`, `tools[3]` or `function_declarations[3]`, or name it.
    fn bad_tool(&self, tools: &[ToolSpec]) -> Option<Kind> {
        let place = ["declarations[", "tools[", "tools."].into_iter().find_map(|lead| {
            let rest = self.said.split_once(lead)?.1;
            rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
        });
        let about_schema =
            self.says(&["schema"]) && self.says(&["tool", "function", "json schema"]);
        if !(about_schema || place.is_some() && self.says(&["parameters"])) {
            return None;
        }
        let is_named = |tool: &ToolSpec| {
            let name = tool.name.to_lowercase();
            ['\'', '"', '`']
                .iter()
                .any(|quote| self.said.contains(&format!("{quote}{name}{quote}")))
        };
        let place =
            place.filter(|at| *at < tools.len()).or_else(|| tools.iter().position(is_named));
        // A call that does not fit its schema is the model's fault.
        (!self.holds(MALFORMED_CALL)).then_some(Kind::BadTool(place))
    }

    fn says(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.said.contains(phrase))
    }

    fn holds(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.body.contains(phrase))
    }

    fn kind(&self, in_use: &[Feature]) -> Kind {
        let holds = |phrases: &[&str]| self.holds(phrases);
        match self.status {
            Some(300..=399) => return Kind::Redirected,
            Some(402) => return Kind::NoCredit,
            _ if holds(NO_CREDIT) || self.said.starts_with("usage $") => return Kind::NoCredit,
            Some(429) if holds(DAILY) || self.number("limit: ") == Some(0) => {
                return Kind::DailyQuota;
            }
            Some(429) => return Kind::RateLimited,
            Some(403) if holds(&["moderation", "flagged"]) => return Kind::Blocked,
            Some(401 | 403) if !holds(NO_SUCH_MODEL) => return Kind::BadKey,
            Some(503 | 529) => return Kind::Overloaded,
            Some(408 | 409 | 425 | 499 | 502..) => return Kind::Transient,
            _ => {}
        }
        if holds(BAD_KEY) {
            Kind::BadKey
        } else if holds(NO_SUCH_MODEL) {
            Kind::NoSuchModel
        } else if self.status == Some(413) || holds(TOO_LONG) {
            let size = self.number("\"n_ctx\":").or_else(|| self.number("context length is "));
            Kind::TooLong(size.filter(|tokens| *tokens > 0))
        } else if holds(MALFORMED_CALL) {
            Kind::Blank(Blank::MalformedCall)
        } else if let Some(feature) = in_use.iter().find(|feature| self.refuses(**feature)) {
            Kind::Lacks(*feature)
        } else if holds(&["content_filter", "content_policy"]) {
            Kind::Blocked
        } else {
            match self.status {
                Some(404 | 405 | 410) => Kind::NoSuchModel,
                None | Some(500..) => Kind::Transient,
                Some(_) => Kind::Rejected,
            }
        }
    }

    fn refuses(&self, feature: Feature) -> bool {
        let says = |phrases: &[&str]| self.says(phrases);
        // A corrupt image or a server's own trouble must not switch a feature off for good.
        let invalid = matches!(self.status, Some(400 | 422));
        let unsupported = says(UNSUPPORTED) || invalid && says(UNKNOWN_FIELD);
        let field_refused = unsupported || invalid;
        match feature {
            Feature::ForcedChoice => {
                field_refused && says(&["tool_choice", "tool choice", "calling mode", "toolconfig"])
            }
            Feature::ThinkingWithTools => says(&["reasoning_effort to 'none'"]),
            Feature::ThinkingOff => unsupported && says(&["'none'"]),
            Feature::Temperature => field_refused && says(&["temperature"]),
            Feature::ThinkingFlag => {
                field_refused && says(&["thinking", "reasoning", "effort"]) && !says(&["signature"])
            }
            Feature::OutputLimit => {
                field_refused
                    && says(&["max_tokens", "max_completion", "maxoutput", "max_output_tokens"])
            }
            Feature::Tuning => field_refused && says(&["temperature", "seed", "cache_control"]),
            Feature::Images | Feature::Audio if says(ABOUT_ONE_FILE) => false,
            Feature::Images => unsupported && says(&["image", "vision", "multimodal", "mmproj"]),
            Feature::Audio => unsupported && says(&["audio"]),
            Feature::Tools => unsupported && says(&["tool", "function call"]),
        }
    }

    /// Such as `39.2s`, `250ms` or `1h7m12s`.
    fn delay(&self) -> Option<Duration> {
        let delay = |lead| self.word_after(lead)?.parse::<SignedDuration>().ok()?.try_into().ok();
        ["\"retrydelay\":", "retry in ", "try again in "].into_iter().filter_map(delay).max()
    }

    fn is_misleading(&self, wait: Duration) -> bool {
        self.body.contains("quotaid") || wait <= Duration::from_secs(60)
    }

    fn number(&self, lead: &str) -> Option<usize> {
        self.word_after(lead)?.parse().ok()
    }

    fn word_after(&self, lead: &str) -> Option<&str> {
        let rest = self.body.split_once(lead)?.1.trim_start_matches([' ', '"']);
        Some(rest.split(|c: char| !c.is_alphanumeric() && c != '.').next()?.trim_end_matches('.'))
    }
}
