//! Replies that are usable once they are repaired.

use serde_json::json;
use sleuth_agent::{Message, ModelError, Reply, Request, ToolChoice, Usage};

use crate::stand_in::*;
use crate::wire::signed_calls;

async fn reply_to(request: &Request, play: Play) -> Reply {
    let server = StandIn::playing([play, says("asked again")]).await;
    ask(&server.models(&["openai:m"]), request).await.unwrap()
}

#[tokio::test]
async fn thinking_is_not_part_of_the_text() {
    let code = "```python\nprint('</think>')\n```";
    let cases = [
        ("<think>\n1 or 2?\n</think>\n\n2", "2"),
        ("1 or 2?</think>2", "2"),
        ("<thinking>1?</thinking> 2", "2"),
        ("<think>never closed", "asked again"),
        (code, code),
    ];
    for (content, text) in cases {
        assert_eq!(reply_to(&request(), says(content)).await.message.text, text);
    }
}

#[tokio::test]
async fn a_call_written_as_text_is_a_call() {
    let arguments = r#"{"value":123456789012345678901234567890,"real":30064.0}"#;
    let json = format!(r#"{{"name": "answer", "arguments": {arguments}}}"#);
    let forms = [
        format!("<tool_call>\n{json}\n</tool_call>"),
        format!("<tool_call>{json}"),
        format!("[TOOL_CALLS][{json}]"),
        format!("<|python_tag|>{}", json.replace("arguments", "parameters")),
        format!("```json\n{json}\n```"),
        format!("<function=answer>{arguments}</function>"),
        format!("<think><tool_call>{json}</tool_call></think>{json}"),
        json.clone(),
    ];
    for form in forms {
        let said = reply_to(&request(), says(&form)).await.message;
        assert_eq!((&*said.text, said.calls), ("", vec![call("call00001", "answer", arguments)]));
    }

    let tagged = "<tool_call>\n<function=run_code>\n<parameter=code>\n42\n</parameter>\n\
                  <parameter=real>\n1.0\n</parameter>\n</function>\n</tool_call>";
    let two = format!("First this.\n{tagged}<tool_call>{json}</tool_call>");
    let said = reply_to(&request(), says(&two)).await.message;
    let code = call("call00001", "run_code", r#"{"code":"42","real":1.0}"#);
    assert_eq!(said.text, "First this.");
    assert_eq!(said.calls, [code, call("call00002", "answer", arguments)]);
}

#[tokio::test]
async fn a_call_that_the_server_left_as_text_goes_back_as_text_too() {
    let written = r#"<tool_call>{"name": "answer", "arguments": {"value": 1}}</tool_call>"#;
    let server = StandIn::playing([says(written), says("done")]).await;
    let (models, mut request) = (server.models(&["openai:m"]), request());
    let said = ask(&models, &request).await.unwrap().message;
    request.messages.extend([Message::Assistant(said), Message::user("Go on.")]);
    ask(&models, &request).await.unwrap();
    assert!(server.seen()[1].body.contains(&json!(written).to_string()));
}

#[tokio::test]
async fn json_that_is_no_call_stays_text_even_if_a_call_was_required() {
    let request = Request { tool_choice: ToolChoice::Required, ..request() };
    for text in [r#"{"name": "Ada", "arguments": 3}"#, r#"{"name": "answer"}"#, "[]", "42"] {
        let said = reply_to(&request, says(text)).await.message;
        assert_eq!((&*said.text, said.calls), (text, vec![]));
    }
    let broken = says(r#"<tool_call>{"name": "answer", "arguments": {"#);
    assert_eq!(reply_to(&request, broken).await.message.text, "asked again");
}

#[tokio::test]
async fn every_call_gets_arguments_and_an_id_of_its_own() {
    let play = openai(json!({ "tool_calls": [
        { "id": "a", "function": { "name": "answer", "arguments": "" } },
        { "id": "a", "function": { "name": "answer", "arguments": null } },
        { "id": "", "function": { "name": "answer", "arguments": { "x": 1 } } },
        { "function": { "name": "answer", "arguments": "\"{\\\"x\\\":2}\"" } },
    ] }));
    let first = reply_to(&request(), play.clone()).await.message;
    let expected = [
        ("a", "{}"),
        ("call00002", "{}"),
        ("call00003", r#"{"x":1}"#),
        ("call00004", r#"{"x":2}"#),
    ];
    assert_eq!(first.calls, expected.map(|(id, arguments)| call(id, "answer", arguments)));

    let second = reply_to(&after(request(), first), play).await.message;
    let ids: Vec<_> = second.calls.iter().map(|call| &call.id).collect();
    assert_eq!(ids, ["call00005", "call00006", "call00007", "call00008"]);
}

#[tokio::test]
async fn the_tokens_of_a_reply_that_is_of_no_use_are_counted() {
    let unusable = [
        ("", "stop"),
        ("", "length"),
        ("<tool_call>{", "stop"),
        ("x", "content_filter"),
        ("x", "error"),
    ];
    for (content, reason) in unusable {
        let reply = json!({
            "choices": [{ "message": { "content": content }, "finish_reason": reason }],
            "usage": { "prompt_tokens": 70, "completion_tokens": 5 },
        });
        let server = StandIn::playing([status(200, reply), error(500, "oops"), says("ok")]).await;
        let usage = Usage { input_tokens: 70, cached_tokens: 0, output_tokens: 5 };
        let counted = discarded(&server.models(&["openai:m"]), &request()).await;
        assert_eq!(counted, [("openai:m".to_owned(), usage)], "{content} {reason}");
    }
}

#[tokio::test]
async fn a_cut_off_call_is_passed_on_but_never_replayed() {
    let function = json!({ "name": "run_code", "arguments": "{\"code\": \"pri" });
    let message = json!({ "tool_calls": [{ "id": "a", "function": function }] });
    let choices = json!([{ "finish_reason": "length", "message": message }]);
    let server = StandIn::playing([status(200, json!({ "choices": choices }))]).await;
    let models = server.models(&["openai:m"]);
    let reply = ask(&models, &request()).await.unwrap();
    assert!(reply.cut_off);
    assert_eq!(reply.message.calls, [call("a", "run_code", "{\"code\": \"pri")]);
    ask(&models, &after(request(), reply.message)).await.unwrap();
    let replayed = &server.seen()[1].json()["messages"][2]["tool_calls"][0];
    assert_eq!(replayed["function"]["arguments"], "{}");
}

#[tokio::test]
async fn damaged_replies_give_a_sound_message_or_an_error() {
    let written = json!({ "choices": [{ "message": { "content":
        "<think>é</think>é<tool_call><function=run_code><parameter=code>é</parameter></function>\
         ```json\n[{\"name\":\"answer\",\"arguments\":{}}]" } }] });
    let samples = [signed_calls().to_vec(), vec![("openai", written.to_string())]].concat();
    let damage = async |seed: u64| {
        let mut random = fastrand::Rng::with_seed(seed);
        let (provider, sound) = &samples[random.usize(..samples.len())];
        let mut damaged: Vec<char> = sound.chars().collect();
        let at = random.usize(..damaged.len());
        let end = (at + random.usize(..12)).min(damaged.len());
        damaged.splice(at..end, ["", "\"", "null", "é", "{", "-1e999"][random.usize(..6)].chars());
        let script = [status(200, String::from_iter(damaged)), status(200, sound)];
        let server = StandIn::playing(script).await;
        let models = server.models(&[&format!("{provider}:m")]);
        let said = ask(&models, &request()).await?.message;
        assert!(!said.text.is_empty() || !said.calls.is_empty(), "seed {seed}");
        assert!(said.calls.iter().all(|call| !call.id.is_empty() && !call.name.is_empty()));
        ask(&models, &after(request(), said)).await?;
        assert!(server.seen().last().unwrap().body.ends_with("]}"), "seed {seed}");
        Ok::<_, ModelError>(())
    };
    for batch in 0..4 {
        let seeds = batch * 100..(batch + 1) * 100;
        futures::future::try_join_all(seeds.map(&damage)).await.unwrap();
    }
}
