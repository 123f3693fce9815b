//! Whisper on synthetic speech, and the cutting of recordings.

use tokio::time::Instant;

use super::tiny::Case;
use super::voice::speak;
use super::{assert_close, far_off, real_hub};
use crate::Whisper;
use crate::speech::clips::{MAX_SAMPLES, RATE, split, without_long_pauses};
use crate::speech::network::Network;
use crate::work::Stop;

const TINY: &str = "openai/whisper-tiny";

/// In lower case, without punctuation.
async fn heard(samples: Vec<f32>) -> String {
    let text = Whisper::new(real_hub(), Some(TINY)).transcribe(samples, far_off()).await.unwrap();
    text.to_lowercase().replace(|c: char| c.is_ascii_punctuation(), "")
}

fn noise(seconds: usize, level: f32) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..seconds * RATE).map(|_| level * (random.f32() - 0.5)).collect()
}

#[tokio::test]
async fn the_network_matches_transformers() {
    let folder = real_hub().fetch(&crate::speech::KIND, Some(TINY)).await.unwrap().folder;
    let (case, network) = (Case::named("whisper"), Network::load(&folder).unwrap());
    let tone: Vec<_> = (0..24_000).map(|i| (f64::from(i * i) / 2e4).sin() as f32 / 2.0).collect();
    let mut decoding = network.encode(&tone, Stop(&|| false)).unwrap();
    network.decode(&mut decoding, &case.tokens[..1]).unwrap();
    let logits = network.decode(&mut decoding, &case.tokens[1..]).unwrap();
    assert_close(&logits.into_iter().step_by(1000).collect::<Vec<_>>(), &case.expected, 2e-3);
}

#[tokio::test]
async fn speech_on_both_sides_of_a_long_pause_is_heard() {
    let [before, after] = ["this is the first part", "we will send the answer tomorrow"]
        .map(|text| speak("en-us", text).unwrap());
    let text = heard([before, vec![0.0; 40 * RATE], after].concat()).await;
    assert!(text.starts_with("this is the first part we will send the answer"), "{text}");
}

#[tokio::test]
async fn no_word_is_lost_in_a_long_recording() {
    let text = "This is a story about a small family. They live in a house near the river. \
        Every morning the children go to school. Their mother is a teacher in the city. \
        Their father works in the hospital. In the evening they have dinner together. \
        Sometimes they listen to music. On Sunday they visit their grandmother. \
        She always has many questions for them. Next summer they will travel to America. \
        Everyone is very happy about it. They want to see the mountains. \
        They also want to swim in the ocean. That is the end of the story.";
    let samples = speak("en-us", text).unwrap();
    assert_eq!(split(&samples).len(), 2);
    let (said, heard) = (text.to_lowercase().replace('.', ""), heard(samples).await);
    // The smallest model mishears the start of the last sentence, well after the seam.
    assert!(heard.starts_with(said.split_once(" that is").unwrap().0), "{heard}");
    assert!(heard.ends_with(" end of the story"), "{heard}");
}

#[tokio::test]
async fn the_language_is_detected_and_kept() {
    let samples = speak("es", "Buenos días. Muchas gracias por la información.").unwrap();
    assert_eq!(heard(samples).await, "buenos días muchas gracias por la información");
}

#[tokio::test]
async fn silence_and_noise_give_nothing() {
    for samples in [vec![], vec![0.3], vec![0.0; 90 * RATE], vec![f32::NAN; RATE], noise(5, 0.02)] {
        assert_eq!(heard(samples).await, "");
    }
}

#[tokio::test]
async fn the_deadline_holds() {
    let model = Whisper::new(real_hub(), Some(TINY));
    assert_eq!((model.prepare().await, model.is_cached()), (Ok(TINY.into()), true));
    let late = model.transcribe(noise(60, 0.5), Instant::now()).await;
    assert_eq!(late.unwrap_err().message, "the recording was not transcribed in time");
}

#[test]
fn clips_cover_the_recording_and_end_in_pauses() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..10 {
        let mut samples = Vec::new();
        for _ in 0..random.usize(1..40) {
            samples.extend(noise(random.usize(1..8), 0.5));
            samples.extend(vec![0.0; random.usize(RATE / 10..RATE)]);
        }
        let clips = split(&samples);
        assert!(clips.concat() == samples && clips.iter().all(|clip| clip.len() <= MAX_SAMPLES));
        assert!(clips.iter().all(|clip| clip.last() == Some(&0.0)));
    }
}

#[test]
fn only_long_pauses_are_shortened() {
    let with_pause = |len| [noise(1, 0.01), vec![0.0; len], noise(1, 0.5)].concat();
    assert!(without_long_pauses(with_pause(RATE / 2)) == with_pause(RATE / 2));
    assert!(without_long_pauses(noise(3, 0.0005)) == noise(3, 0.0005));
    assert!(without_long_pauses(with_pause(9 * RATE)) == with_pause(RATE));
}
