//! When the embedded model thinks. No model that does is small enough, so one is given the marks.

use std::time::Duration;

use sleuth_agent::{Message, Model, Request, prompts};
use tokio::time::Instant;

use super::chat::SMOL;
use super::mirror::Mirror;
use super::{far_off, real_hub};
use crate::LocalChat;
use crate::chat::KIND;
use crate::chat::generate::has_code;

const TEMPLATE: &str = "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n\
                        {% endfor %}<|im_start|>assistant\n{{ '' if enable_thinking else '' }}";

async fn with_marks(plain: &LocalChat, mirror: &Mirror) -> LocalChat {
    plain.prepare().await.unwrap();
    let source = real_hub().fetch(&KIND, Some(SMOL)).await.unwrap().folder;
    let copy = mirror.cache.path().join("models/chat").join(SMOL.replace('/', "--"));
    std::fs::create_dir_all(&copy).unwrap();
    for name in ["config.json", "model-q4k.gguf"] {
        std::fs::copy(source.join(name), copy.join(name)).unwrap();
    }
    let tokens = std::fs::read_to_string(source.join("tokenizer.json")).unwrap();
    let tokens =
        tokens.replace("<jupyter_code>", "<think>").replace("<jupyter_output>", "</think>");
    std::fs::write(copy.join("tokenizer.json"), tokens).unwrap();
    std::fs::write(copy.join("chat_template.jinja"), TEMPLATE).unwrap();
    LocalChat::new(mirror.hub(), Some(SMOL))
}

#[tokio::test]
async fn a_model_thinks_only_when_it_is_unsure_and_has_time() {
    let (plain, mirror) = (LocalChat::new(real_hub(), Some(SMOL)), Mirror::start().await);
    let thinker = with_marks(&plain, &mirror).await;
    let ask = async |model: &LocalChat, question: &str, deadline| {
        let mut messages = prompts::small_examples(0);
        messages.push(Message::user(question));
        let system = prompts::SMALL.trim_end();
        let request = Request { messages, ..Request::single(system, Message::user(""), deadline) };
        let reply = model.complete(&request, &|_| {}).await.unwrap();
        (reply.message.text, reply.usage.output_tokens)
    };

    let easy = "df has 12 rows:\n'Ship': text, e.g. 'Vega'\n'Masts': integer, 1 to 3\n\
                Question: what is the total number of ships?";
    let (code, tokens) = ask(&thinker, easy, far_off()).await;
    assert_eq!(code, "```python\nanswer(len(df))\n```");
    assert!(tokens < 20, "{tokens}");

    let hard = "df has 8 rows:\n'Town': text, e.g. 'Ely'\n'Shops': integer, 1 to 9\n\
                'Opened': datetime, 1990-01-01 to 2004-05-06\n\
                Question: how long was the longest wait for a town with an odd number of shops?";
    let unthought = ask(&plain, hard, far_off()).await;
    let (code, tokens) = ask(&thinker, hard, far_off()).await;
    assert!(code.starts_with("```python\n") && has_code(&code), "{code}");
    assert!(tokens > unthought.1, "{tokens} {unthought:?}");
    assert_eq!(ask(&thinker, hard, Instant::now() + Duration::from_secs(74)).await, unthought);
}
