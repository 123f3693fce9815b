//! Prints how fast the local models run on this machine.
//!
//! `cargo run --release -p sleuth-inference --example speed -- [chat|speech|embedding|reranking [MODEL]]`
//!
//! With `replies`, it prints the input of `bench/peers/agreement.py`.

#![expect(clippy::print_stdout, reason = "the figures are the output")]

#[path = "../src/tests/voice.rs"]
mod voice;

use std::path::PathBuf;
use std::time::Duration;

use sleuth_agent::{Message, Model, Problem, Progress, Request, Update};
use sleuth_inference::{Embedder, Hub, HubConfig, LocalChat, Reranker, Whisper};
use tokio::time::Instant;

const PASSAGE: &str = "The ferry leaves the harbour at seven in the morning and reaches the island \
    two hours later. Tickets are sold on board, and children under twelve travel free. In winter \
    the last boat returns before dark, so visitors should plan their walk with care.";

#[tokio::main]
async fn main() -> Result<(), Problem> {
    let cache = std::env::var_os("SLEUTH_CACHE").map(PathBuf::from);
    let cache = cache.or_else(|| Some(std::env::home_dir()?.join(".cache/sleuth")));
    let cache =
        cache.ok_or_else(|| Problem::new("there is no home folder").hint("set SLEUTH_CACHE"))?;
    let progress = Progress::new(|update| {
        if let Update::Note(note) = update {
            println!("{note}");
        }
    });
    let hub = Hub::new(HubConfig { cache, endpoint: None, token: None }, progress);
    let (part, id) = (std::env::args().nth(1), std::env::args().nth(2));
    let wanted = |name| part.as_deref().is_none_or(|part| part == name);
    if wanted("chat") {
        chat(&hub, id.as_deref()).await?;
    }
    if part.as_deref() == Some("replies") {
        replies(&hub, id.as_deref()).await?;
    }
    if wanted("speech") {
        speech(&hub, id.as_deref()).await?;
    }
    if wanted("embedding") {
        let model = Embedder::load(&hub, id.as_deref()).await?;
        let (vectors, seconds) = timed(model.embed(passages())).await;
        println!("{}: {:.1} passages a second", model.id(), vectors?.len() as f64 / seconds);
    }
    if wanted("reranking") {
        let model = Reranker::load(&hub, id.as_deref()).await?;
        let (scores, seconds) = timed(model.score("When does the ferry leave?", passages())).await;
        println!("{}: {:.1} pairs a second", model.id(), scores?.len() as f64 / seconds);
    }
    Ok(())
}

fn passages() -> Vec<String> {
    (0..256).map(|number| format!("Notice {number}. {PASSAGE}")).collect()
}

fn deadline() -> Instant {
    Instant::now() + Duration::from_secs(600)
}

async fn timed<T>(work: impl Future<Output = T>) -> (T, f64) {
    let started = Instant::now();
    (work.await, started.elapsed().as_secs_f64())
}

/// Asks the same twice. The second time the prompt is cached, which leaves the time for writing.
/// There is no worked example, so guessing ahead gains less than it does in a real task.
async fn chat(hub: &Hub, id: Option<&str>) -> Result<(), Problem> {
    let model = LocalChat::new(hub.clone(), id);
    let (id, seconds) = timed(model.prepare()).await;
    println!("{}: ready in {seconds:.1} s", id?);
    let rows: String = (0..24).map(|row| format!("shop {row},{}\n", row * 37 % 101)).collect();
    let question = format!(
        "sales.csv holds:\nshop,amount\n{rows}\nRead the file with pandas and print the mean amount."
    );
    let request =
        Request::single("Reply with one Python block.", Message::user(question), deadline());
    let (_, cold) = timed(model.complete(&request, &|_| {})).await;
    let (reply, warm) = timed(model.complete(&request, &|_| {})).await;

    let usage = reply?.usage;
    let (read, written) = (usage.cached_tokens as f64, usage.output_tokens as f64);
    println!("  prompt: {:.1} tokens a second, over {read}", read / (cold - warm));
    println!("  generation: {:.1} tokens a second, over {written}", written / warm);
    Ok(())
}

async fn replies(hub: &Hub, id: Option<&str>) -> Result<(), Problem> {
    let (model, system) = (LocalChat::new(hub.clone(), id), "Be brief.");
    for question in [
        format!("{PASSAGE}\nSum this up in two sentences, in French."),
        "Write a Python function for the median of a list.".to_owned(),
        "Why is the sky blue? Answer in three sentences.".to_owned(),
    ] {
        let request = Request::single(system, Message::user(&question), deadline());
        let reply = model.complete(&request, &|_| {}).await?;
        let case = serde_json::json!({
            "system": system,
            "question": question,
            "prompt_tokens": reply.usage.input_tokens,
            "reply": reply.message.text,
        });
        println!("{case}");
    }
    Ok(())
}

async fn speech(hub: &Hub, id: Option<&str>) -> Result<(), Problem> {
    let model = Whisper::new(hub.clone(), id);
    let id = model.prepare().await?;
    let samples = voice::speak("en-us", &PASSAGE.repeat(2))
        .map_err(|error| Problem::caused("cannot run espeak-ng and ffmpeg", &error))?;
    let length = samples.len() as f64 / 16_000.0;
    let (text, seconds) = timed(model.transcribe(samples, deadline())).await;
    let words = text?.split_whitespace().count();
    println!("{id}: {length:.1} s of speech ({words} words) in {seconds:.2} s");
    Ok(())
}
