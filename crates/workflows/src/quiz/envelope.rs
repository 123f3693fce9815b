//! Takes off what models wrap an answer in: a code fence, or the whole submission.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use sleuth_agent::{Json, text};

/// The value inside any code fence or submission envelope.
pub(super) fn unwrapped(answer: &Json) -> Json {
    const MOST_LAYERS: usize = 4;
    let layers = std::iter::successors(Some(answer.clone()), |outer| {
        out_of_fence(outer).or_else(|| out_of_envelope(outer))
    });
    layers.take(MOST_LAYERS + 1).last().unwrap_or_else(|| answer.clone())
}

fn out_of_fence(answer: &Json) -> Option<Json> {
    let whole = answer.to_string_value()?;
    let whole = whole.trim();
    let inside =
        whole.strip_prefix("```")?.strip_suffix("```").filter(|inside| !inside.contains("```"))?;
    let (language, body) =
        text::fences(whole).next().map_or(("", inside), |fence| (fence.language, fence.body));
    let value = Json::parse(body).filter(|_| ["", "json"].contains(&language));
    Some(value.unwrap_or_else(|| Json::string(body.trim_matches(['\n', '\r']))))
}

fn out_of_envelope(answer: &Json) -> Option<Json> {
    let text = answer.plain();
    let fields: BTreeMap<String, &RawValue> = serde_json::from_str(&text).ok()?;
    let only_envelope =
        fields.keys().all(|key| ["email", "secret", "url", "answer"].contains(&key.as_str()));
    fields.get("answer").filter(|_| only_envelope).map(|inner| Json::from(*inner))
}

/// Whether this is an object with nothing in it that only an envelope would hold.
pub(super) fn could_be_meant_whole(answer: &Json) -> bool {
    let fields = serde_json::from_str::<BTreeMap<String, &RawValue>>(answer.as_str());
    fields.is_ok_and(|fields| !fields.contains_key("secret") && !fields.contains_key("email"))
}
