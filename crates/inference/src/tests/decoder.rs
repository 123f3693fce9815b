//! The chat network against transformers, and its cache.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use super::assert_close;
use super::tiny::Case;
use crate::chat::decoder::{Config, Decoder};
use crate::chat::prefix::Prefixes;
use crate::chat::quantise::quantise;
use crate::work::Stop;

const NEVER: Stop<'_> = Stop(&|| false);

fn load(case: &Case) -> Decoder {
    let folder = case.folder();
    let weights = folder.path().join("weights.gguf");
    quantise(folder.path(), &weights, |_, _| {}).unwrap();
    Decoder::load(Config::read(folder.path()).unwrap(), &weights).unwrap()
}

#[test]
fn llama_and_qwen3_match_transformers() {
    for case in ["llama", "qwen3"].map(Case::named) {
        assert_close(&load(&case).read(&case.tokens, NEVER).unwrap(), &case.expected, 1e-4);
    }
}

#[test]
fn smollm3_matches_transformers_only_without_rotation_in_its_fourth_layer() {
    let mut case = Case::named("smollm3");
    let logits = |case: &Case| load(case).read(&case.tokens, NEVER).unwrap();
    assert_close(&logits(&case), &case.expected, 1e-4);
    case.config["no_rope_layers"] = json!([1, 1, 1, 0, 1]);
    assert_close(&logits(&case), &case.expected, 1e-4);
    case.config["no_rope_layers"] = json!([1, 1, 1, 1, 1]);
    assert!(logits(&case).iter().zip(&case.expected).any(|(a, b)| (a - b).abs() > 0.01));
}

#[test]
fn a_saved_prefix_is_not_read_again_unless_its_file_is_damaged() {
    let (case, folder) = (Case::named("qwen3"), tempfile::TempDir::new().unwrap());
    let (start, rest) = case.tokens.split_at(70);
    let prefixes = Prefixes { all: vec![start.to_vec()], folder: folder.path().into() };
    let resume = |stop| {
        let mut decoder = load(&case);
        prefixes.read(&mut decoder, start, stop)?;
        decoder.read(rest, NEVER)
    };
    let at_once = Stop(&|| true);
    resume(NEVER).unwrap();
    assert_close(&resume(at_once).unwrap(), &case.expected, 1e-4);

    let file = std::fs::read_dir(folder.path()).unwrap().next().unwrap().unwrap();
    std::fs::write(file.path(), "damaged").unwrap();
    resume(at_once).unwrap_err();
    assert_close(&resume(NEVER).unwrap(), &case.expected, 1e-4);
}

#[test]
fn saving_a_prefix_keeps_the_others_and_removes_an_outdated_one() {
    let (case, folder) = (Case::named("qwen3"), tempfile::TempDir::new().unwrap());
    let all = Vec::from_iter(case.tokens.chunks(30).take(2).map(<[u32]>::to_vec));
    let (prefixes, mut decoder) = (Prefixes { all, folder: folder.path().into() }, load(&case));
    std::fs::write(folder.path().join("examples-0123"), "outdated").unwrap();
    for stop in [NEVER, Stop(&|| true)] {
        prefixes.all.iter().for_each(|prefix| prefixes.read(&mut decoder, prefix, stop).unwrap());
    }
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 2);
}

#[test]
fn the_configuration_of_transformers_5_is_read() {
    let mut case = Case::named("qwen3");
    let theta = case.config["rope_theta"].take();
    case.config["rope_parameters"] = json!({"rope_type": "default", "rope_theta": theta});
    assert_close(&load(&case).read(&case.tokens, NEVER).unwrap(), &case.expected, 1e-4);
}

#[test]
fn quantised_logits_stay_near_the_exact_ones() {
    // The logits run from -3.7 to 2.3.
    let case = Case::named("qwen3_quantised");
    assert_close(&load(&case).read(&case.tokens, NEVER).unwrap(), &case.expected, 0.8);
}

#[test]
fn the_cache_never_changes_the_logits() {
    let case = Case::named("qwen3");
    let (mut decoder, mut random) = (load(&case), fastrand::Rng::with_seed(1));
    for _ in 0..20 {
        let shared = random.usize(..case.tokens.len());
        let other = [&case.tokens[..shared], &vec![39; random.usize(1..50)]].concat();
        let kept = decoder.rewind(&other);
        decoder.read(&other[kept..], NEVER).unwrap();

        assert_eq!(decoder.rewind(&case.tokens), shared);
        let steps = case.tokens[shared..].chunks(random.usize(1..20));
        let logits = steps.map(|step| decoder.read(step, NEVER).unwrap()).collect::<Vec<_>>();
        assert_close(logits.last().unwrap(), &case.expected, 1e-4);
    }
}

#[test]
fn a_stop_between_layers_keeps_the_finished_chunks() {
    let case = Case::named("qwen3");
    let (mut decoder, checks) = (load(&case), AtomicUsize::new(0));
    let in_second_chunk = || checks.fetch_add(1, Ordering::Relaxed) == 3;
    decoder.read(&case.tokens, Stop(&in_second_chunk)).unwrap_err();
    assert_eq!(decoder.rewind(&case.tokens), 96);
    assert_close(&decoder.read(&case.tokens[96..], NEVER).unwrap(), &case.expected, 1e-4);
}

#[test]
fn what_would_be_computed_wrongly_is_refused() {
    for (key, value, message) in [
        ("model_type", json!("gemma"), "its architecture is gemma, not llama or qwen3 or smollm3"),
        ("rope_scaling", json!({"type": "yarn"}), "scaled rotary embeddings are not supported"),
        ("attention_bias", json!(true), "layers with biases are not supported"),
    ] {
        let mut case = Case::named("llama");
        case.config[key] = value;
        let error = Config::read(case.folder().path()).err().unwrap().to_string();
        assert_eq!(error.lines().next(), Some(message));
    }
}
