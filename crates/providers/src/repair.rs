//! Makes a usable message of what a model sent: no thinking, calls as calls, an id for each.

use std::collections::HashSet;

use serde_json::Value;
use sleuth_agent::{Assistant, Message, Native, Reply, Request, ToolCall, ToolSpec};

use crate::fault::{Blank, Fault, Kind};
use crate::node::{Node, raw};
use crate::wire::{self, Decoded, Stop};

/// What models write before a call that their server failed to parse.
const CALL_MARKS: &[&str] = &["<tool_call>", "[TOOL_CALLS]", "<|python_tag|>", "```json"];

pub(crate) fn reply(model: &str, decoded: Decoded, request: &Request) -> Result<Reply, Fault> {
    let Decoded { text, mut calls, native, stop, reason, usage, cost, .. } = decoded;
    let fault = |kind, what: &str| {
        let cause = match reason.trim() {
            "" => what.to_owned(),
            reason => format!("{what} ({reason})"),
        };
        Err(Fault { spent: Some(Box::new((usage, cost))), ..Fault::new(kind, cause) })
    };
    let mut text = without_thinking(&text);
    if calls.is_empty()
        && let Some((before, written)) = written_calls(text, &request.tools)
    {
        (text, calls) = (before.trim(), written);
    }
    let cut_off = stop == Stop::Length;
    let unparsed = calls.is_empty() && text.starts_with("<tool_call>") && !cut_off;
    let nameless = calls.iter().any(|call| call.name.is_empty());
    if stop == Stop::Error {
        return fault(Kind::Transient, "the provider failed in mid-reply");
    }
    if stop == Stop::Filter {
        return fault(Kind::Blocked, "the content filter blocked the request");
    }
    if stop == Stop::Unusable(Blank::MalformedCall) && calls.is_empty() || unparsed || nameless {
        return fault(Kind::Blank(Blank::MalformedCall), "the tool call was malformed");
    }
    if calls.is_empty() && (text.is_empty() || stop == Stop::Unusable(Blank::Empty)) {
        let blank = if cut_off { Blank::OutOfTokens } else { Blank::Empty };
        return fault(Kind::Blank(blank), "the reply was empty");
    }
    give_ids(&mut calls, &request.messages);
    let native = Some(Native { model: model.to_owned(), content: Value::String(native) });
    let message = Assistant { text: text.to_owned(), calls, native };
    Ok(Reply { model: model.to_owned(), message, cut_off, unsure: false, usage, cost })
}

fn without_thinking(text: &str) -> &str {
    let text = text.trim();
    for tag in ["think", "thinking", "thought"] {
        if let Some(inside) = text.strip_prefix(&format!("<{tag}>")) {
            return inside.split_once(&format!("</{tag}>")).map_or("", |(_, after)| after.trim());
        }
    }
    // Some templates open the tag in the prompt. Inside a code block it is only text.
    match text.split_once("</think>") {
        Some((before, after)) if before.matches("```").count() % 2 == 0 => after.trim(),
        _ => text,
    }
}

/// The text before the first call that is written out, and all such calls.
fn written_calls<'a>(text: &'a str, tools: &[ToolSpec]) -> Option<(&'a str, Vec<ToolCall>)> {
    let marks = CALL_MARKS.iter().flat_map(|mark| text.match_indices(mark));
    let mut places: Vec<_> = marks.map(|(at, mark)| (at, at + mark.len())).collect();
    places.push((0, 0));
    places.sort_unstable();
    let (mut first, mut calls, mut read_to) = (None, Vec::new(), 0);
    for (mark, start) in places {
        if mark < read_to {
            continue;
        }
        let written = text.get(start..)?;
        let Some((found, rest)) = json_calls(written).or_else(|| tagged_call(written, tools))
        else {
            continue;
        };
        read_to = text.len() - rest.len();
        if found.iter().all(|call| tools.iter().any(|tool| tool.name == call.name)) {
            first.get_or_insert(mark);
            calls.extend(found);
        }
    }
    Some((text.get(..first?)?, calls))
}

/// `{"name": …, "arguments": …}` or a list of them, and the text that follows.
fn json_calls(text: &str) -> Option<(Vec<ToolCall>, &str)> {
    let (value, rest) = Node::leading(text)?;
    let entries = if value.is_object() { vec![value] } else { value.items() };
    let call = |entry: Node<'_>| {
        let entry = Some(entry.get("function")).filter(|inner| inner.is_object()).unwrap_or(entry);
        let arguments = entry.get("arguments").or(entry.get("parameters")).or(entry.get("args"));
        arguments.exists().then(|| wire::call(Node::default(), entry.get("name"), arguments))
    };
    let calls: Vec<_> = entries.into_iter().map(call).collect::<Option<_>>()?;
    (!calls.is_empty()).then_some((calls, rest))
}

/// `<function=NAME>`, then JSON or `<parameter=KEY>VALUE</parameter>`s, then `</function>`.
fn tagged_call<'a>(text: &'a str, tools: &[ToolSpec]) -> Option<(Vec<ToolCall>, &'a str)> {
    let (name, inside) = text.trim_start().strip_prefix("<function=")?.split_once('>')?;
    let (inside, rest) = inside.split_once("</function>")?;
    let schema = &tools.iter().find(|tool| tool.name == name)?.parameters;
    let field = |parameter: &str| {
        let (key, value) = parameter.split_once('>')?;
        let value = value.split_once("</parameter>")?.0.trim_matches('\n');
        let kind = schema.pointer(&format!("/properties/{key}/type")).and_then(Value::as_str);
        let typed = Some(Node::parse(value)).filter(|json| json.exists() && kind != Some("string"));
        Some(format!("{}:{}", raw(&key), typed.map_or_else(|| raw(&value), Node::to_raw)))
    };
    let arguments = if Node::parse(inside).is_object() {
        inside.trim().to_owned()
    } else {
        let fields: Vec<_> =
            inside.split("<parameter=").skip(1).map(field).collect::<Option<_>>()?;
        format!("{{{}}}", fields.join(","))
    };
    Some((vec![ToolCall { id: String::new(), name: name.to_owned(), arguments }], rest))
}

fn give_ids(calls: &mut [ToolCall], history: &[Message]) {
    let earlier = history.iter().flat_map(|message| match message {
        Message::Assistant(said) => said.calls.as_slice(),
        _ => &[],
    });
    let mut taken: HashSet<String> = earlier.map(|call| call.id.clone()).collect();
    for call in calls {
        let mut number = taken.len();
        while call.id.is_empty() || !taken.insert(call.id.clone()) {
            number += 1;
            // Nine letters and digits, the only form that Mistral's templates take.
            call.id = format!("call{number:05}");
        }
    }
}
