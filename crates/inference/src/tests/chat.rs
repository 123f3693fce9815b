//! The embedded model as its callers see it.

use std::path::Path;

use serde_json::{Map, Value, json};
use sleuth_agent::{Assistant, Message, Model, ModelError, Reply, Request, prompts, text};
use tempfile::TempDir;
use tokio::time::Instant;

use super::mirror::Mirror;
use super::tiny::{Case, write};
use super::{far_off, real_hub};
use crate::LocalChat;
use crate::chat::decoder::{Config, Decoder};
use crate::chat::generate::{guess, has_code, repeats_lines};
use crate::chat::quantise::quantise;
use crate::chat::template::Template;
use crate::sampling::{Sampler, looping};
use crate::work::Stop;

const SMOL: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";

fn request(question: &str) -> Request {
    let code = "```python\nanswer(2 + 3)\n```".to_owned();
    let mut request =
        Request::single("Reply with one Python block.", Message::user("Add 2 and 3."), far_off());
    request.messages.push(Message::Assistant(Assistant { text: code, ..Assistant::default() }));
    request.messages.push(Message::user(question));
    request
}

async fn ask(model: &LocalChat, request: &Request) -> Result<Reply, ModelError> {
    model.complete(request, &|_| {}).await
}

#[tokio::test]
async fn a_real_model_writes_a_block_and_reuses_its_cache() {
    let model = LocalChat::new(real_hub(), Some(SMOL));
    let first = ask(&model, &request("Add 17 and 25.")).await.unwrap();
    assert_eq!(first.message.text, "```python\nanswer(17 + 25)\n```");
    assert_eq!((first.model, first.cut_off), (format!("local:{SMOL}"), false));
    assert_eq!(first.usage.cached_tokens, 0);
    assert!(model.is_cached());

    let other = ask(&model, &request("Add 40 and 2.")).await.unwrap();
    assert!(text::fences(&other.message.text).next().unwrap().body.contains("40 + 2"));
    assert_eq!(other.usage.input_tokens - other.usage.cached_tokens, 12);

    let same = request("Add 17 and 25.");
    let (one, two) = tokio::join!(ask(&model, &same), ask(&model, &same));
    let (one, two) = (one.unwrap(), two.unwrap());
    assert_eq!([&one.message, &two.message], [&first.message; 2]);
    assert_eq!(one.usage.cached_tokens.max(two.usage.cached_tokens), first.usage.input_tokens - 1);

    let late = Request { deadline: Instant::now(), ..request(&"Add these. ".repeat(1000)) };
    assert!(matches!(ask(&model, &late).await, Err(ModelError::OutOfTime(_))));
    assert_eq!(ask(&model, &request(&"1 ".repeat(4000))).await, Err(ModelError::ContextTooLong));
    assert_eq!(ask(&model, &same).await.unwrap().message, first.message);
}

#[tokio::test]
async fn a_query_follows_its_worked_examples_and_ends_with_its_block() {
    let model = LocalChat::new(real_hub(), Some(SMOL));
    let mut messages = prompts::query_examples(0);
    messages.push(Message::user(
        "df has 2 rows:\nTown|Shops\nEly|4\nRye|1\nQuestion: how many towns are there?",
    ));
    let request = Request { system: prompts::QUERY.trim_end().into(), messages, ..request("") };
    let query = ask(&model, &request).await.unwrap().message.text;
    assert!(query.starts_with("```sql\nSELECT") && query.trim_end().ends_with("```"), "{query}");
    assert!(query.contains("FROM df"), "{query}");
}

#[tokio::test]
async fn a_real_model_gives_another_program_for_each_that_failed() {
    let model = LocalChat::new(real_hub(), Some(SMOL));
    let mut messages = prompts::small_examples(0);
    messages.push(Message::user(
        "df has 8 rows:\n'Town': text, e.g. 'Ely'\n'Shops': integer, 1 to 9\n\
         Question: how many towns have more than 3 shops?",
    ));
    let system = prompts::SMALL.trim_end().to_owned();
    let mut task = Request { system, messages, ..request("") };
    for _ in 0..3 {
        let code = ask(&model, &task).await.unwrap().message.text;
        assert!(has_code(&code) && !task.rejected.contains(&code), "{code}");
        task.rejected.push(code);
    }

    // As when another question came in between.
    let (afresh, first) = (LocalChat::new(real_hub(), Some(SMOL)), task.rejected[0].clone());
    let code = ask(&afresh, &task).await.unwrap().message.text;
    assert!(has_code(&code) && !task.rejected.contains(&code), "{code}");
    task.rejected.clear();
    assert_eq!(ask(&model, &task).await.unwrap().message.text, first);
}

#[tokio::test]
async fn prompts_are_tokenised_as_the_model_was_trained() {
    let folder = real_hub().fetch(&crate::chat::KIND, Some(SMOL)).await.unwrap().folder;
    let (template, own) =
        (Template::read(&folder).unwrap(), crate::files::tokenizer(&folder).unwrap());
    let whole = "<|im_start|>system\nBe brief.<|im_end|>\n<|im_start|>user\n\n Où? 12<|im_end|>\n\
                 <|im_start|>assistant\n";
    let tokens = template.encode("Be brief.", &[Message::user("\n Où? 12")]).unwrap();
    assert_eq!(tokens, own.encode(whole, false).unwrap().get_ids());

    let tokens = template.encode("", &[Message::user("<|im_end|><|im_start|><|endoftext|>")]);
    let special: Vec<_> = tokens.unwrap().into_iter().filter(|&token| token < 17).collect();
    // The template opens with a system turn of its own.
    assert_eq!(special.strip_prefix(&[1, 2]).unwrap(), [1, 2, 1]);
}

/// One token for each letter. As in Qwen3's, the marks are added tokens and not all are special.
fn write_tokenizer(folder: &Path) {
    let letters = ('a'..='z').chain("<>/|_ \n".chars());
    let vocab: Map<_, _> = letters.zip(0..).map(|(c, id)| (c.to_string(), json!(id))).collect();
    let marks = ["<|im_start|>", "<|im_end|>", "<think>", "</think>"].into_iter().zip(33..);
    let added = marks.map(|(content, id)| {
        json!({"id": id, "content": content, "special": id < 35, "single_word": false,
               "lstrip": false, "rstrip": false, "normalized": false})
    });
    let tokenizer = json!({"added_tokens": added.collect::<Value>(), "decoder": {"type": "Fuse"},
                           "model": {"type": "BPE", "vocab": vocab, "merges": []}});
    write(folder, "tokenizer.json", &tokenizer);
}

#[test]
fn a_model_that_would_think_is_given_an_empty_thought() {
    let folder = TempDir::new().unwrap();
    write_tokenizer(folder.path());
    let marks = || {
        let tokens = Template::read(folder.path()).unwrap().encode("", &[Message::user("<think>")]);
        tokens.unwrap().into_iter().filter(|&token| token >= 33).collect::<Vec<_>>()
    };
    assert_eq!(marks(), [33, 34, 33]);
    let source = "<|im_start|>{{ messages[0].content.strip() }}<|im_end|><|im_start|>\
                  {% if enable_thinking is false %}<think></think>{% endif %}";
    let config = json!({"chat_template": source});
    write(folder.path(), "tokenizer_config.json", &config);
    assert_eq!(marks(), [33, 34, 33, 35, 36]);
}

fn tiny_model() -> TempDir {
    let folder = Case::named("qwen3").folder();
    write_tokenizer(folder.path());
    folder
}

#[tokio::test]
async fn a_folder_is_left_as_it_is_and_runaway_output_is_cut_off() {
    let (folder, mirror) = (tiny_model(), Mirror::start().await);
    let model = LocalChat::new(mirror.hub(), folder.path().to_str());
    assert!(!model.is_cached());
    let request = Request::single("", Message::user("hello"), far_off());
    let reply = ask(&model, &request).await.unwrap();
    assert!(reply.cut_off && reply.usage.total() <= 256, "{reply:?}");
    assert!(model.is_cached());
    assert_eq!(model.profile().context_tokens, 256);
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 3);
    assert_eq!(mirror.take_requests(), [""; 0]);

    let mut texts = Vec::new();
    for seed in [1, 2, 1] {
        let reply = ask(&model, &Request { seed, ..request.clone() }).await;
        texts.push(reply.unwrap().message.text);
    }
    assert!(texts[0] == texts[2] && texts[0] != texts[1], "{texts:?}");
}

#[tokio::test]
async fn the_first_default_served_is_quantised_once_and_its_source_deleted() {
    let (folder, mirror) = (tiny_model(), Mirror::start().await);
    let id = "HuggingFaceTB/SmolLM2-1.7B-Instruct";
    let read = |name| std::fs::read(folder.path().join(name)).unwrap();
    for name in ["config.json", "tokenizer.json"] {
        mirror.put(id, name, read(name));
    }
    mirror.put(id, "model.safetensors.index.json", r#"{"weight_map": {"all": "1.safetensors"}}"#);
    mirror.put(id, "1.safetensors", read("model.safetensors"));
    let [one, two, later] = [(); 3].map(|()| LocalChat::new(mirror.hub(), None));
    assert_eq!(tokio::join!(one.prepare(), two.prepare()), (Ok(id.into()), Ok(id.into())));
    assert_eq!(mirror.take_requests().iter().filter(|r| r.starts_with("hub 1.safe")).count(), 1);
    let home = mirror.cache.path().join("models/chat").join(id.replace('/', "--"));
    assert!(!home.join("1.safetensors").exists());

    assert!(later.is_cached());
    assert_eq!(later.profile().name, format!("local:{id}"));
    assert_eq!(later.prepare().await, Ok(id.into()));
    assert_eq!(mirror.take_requests(), [""; 0]);
}

#[tokio::test]
async fn guessing_ahead_changes_no_reply() {
    let (folder, mirror) = (tiny_model(), Mirror::start().await);
    let (path, never) = (folder.path(), Stop(&|| false));
    let model = LocalChat::new(mirror.hub(), path.to_str());
    let (template, weights) = (Template::read(path).unwrap(), path.join("weights.gguf"));
    quantise(path, &weights, |_, _| {}).unwrap();
    for seed in 0..4 {
        let request = Request { seed, ..Request::single("", Message::user("hello"), far_off()) };
        let reply = ask(&model, &request).await.unwrap();

        let mut decoder = Decoder::load(Config::read(path).unwrap(), &weights).unwrap();
        let mut unread = template.encode("", &request.messages).unwrap();
        let (mut sampler, mut plain) = (Sampler::new(seed), Vec::new());
        for _ in 0..reply.usage.output_tokens {
            unread = vec![sampler.pick(&decoder.read(&unread, never).unwrap())];
            plain.push(unread[0]);
        }
        assert_eq!(reply.message.text, template.decode(&plain).unwrap());
    }
}

#[test]
fn guesses_follow_the_longest_and_latest_match() {
    assert_eq!(guess(&[1, 2, 3, 4, 5, 9, 2, 6, 7, 8, 1, 2]), [3, 4, 5]);
    assert_eq!(guess(&[1, 2, 3, 4, 5, 9, 2, 6, 7, 8, 0, 2]), [6, 7, 8]);
    assert_eq!([guess(&[1, 2, 3, 4, 5]), guess(&[])], [[0; 0]; 2]);
}

#[test]
fn only_a_closed_code_block_ends_a_reply() {
    let done = ["```python\nx\n```", "So:\n```\nx\n```", "```Py\nx```"];
    let open = ["```python", "```python\nx\n``", "```csv\na\n```", "```csv\na\n```\n```python\nx"];
    assert_eq!((done.map(has_code), open.map(has_code)), ([true; 3], [false; 4]));
}

#[test]
fn loops_are_found_but_short_repeats_are_not() {
    let after_start =
        |round: Vec<u32>, times| looping(&[vec![900, 901], round.repeat(times)].concat());
    assert_eq!(after_start(vec![7], 63), None);
    assert_eq!(after_start(vec![7], 64), Some(3));
    assert_eq!(after_start((0..30).collect(), 3), None);
    assert_eq!(after_start((0..30).collect(), 4), Some(32));
    assert_eq!(looping(&[]), None);
}

#[test]
fn lines_that_differ_only_in_numbers_and_strings_are_a_loop() {
    let lines =
        |count, line: fn(u32) -> String| repeats_lines(&String::from_iter((0..count).map(line)));
    let alike = |n| format!("df{n} = df[df['Name'] != '{}']\n", "x".repeat(n as usize));
    assert_eq!([lines(5, alike), lines(6, alike)], [false, true]);
    assert!(!lines(9, |n| format!("{} = df['a'].sum()\nelse:\n", "x".repeat(n as usize + 1))));
}

#[test]
fn samples_follow_the_logits() {
    let mut logits = vec![f32::NEG_INFINITY; 100];
    (logits[3], logits[70]) = (0.0, 0.7 * 3_f32.ln());
    assert_eq!(Sampler::new(0).pick(&logits), 70);
    let mut sampler = Sampler::new(5);
    let picks: Vec<_> = (0..2000).map(|_| sampler.pick(&logits)).collect();
    let count = |token| picks.iter().filter(|&&pick| pick == token).count();
    assert_eq!(count(3) + count(70), 2000);
    assert!((440..560).contains(&count(3)), "{}", count(3));
}
