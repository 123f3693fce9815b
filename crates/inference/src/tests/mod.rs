//! Tests of the whole crate. The real models are the smallest of their kind.

mod chat;
mod decoder;
mod hub;
mod mirror;
mod retrieval;
mod speech;
mod tiny;
mod voice;
mod work;

use std::path::PathBuf;
use std::time::Duration;

use sleuth_agent::Progress;
use tokio::time::Instant;

use crate::{Hub, HubConfig};

/// The real hub, with the user's cache.
fn real_hub() -> Hub {
    let home = || std::env::home_dir().unwrap().join(".cache/sleuth");
    let cache = std::env::var_os("SLEUTH_CACHE").map_or_else(home, PathBuf::from);
    Hub::new(HubConfig { cache, endpoint: None, token: None }, Progress::default())
}

fn far_off() -> Instant {
    Instant::now() + Duration::from_secs(1800)
}

#[track_caller]
pub(crate) fn assert_close(actual: &[f32], expected: &[f32], tolerance: f32) {
    assert_eq!(actual.len(), expected.len());
    let gaps = actual.iter().zip(expected).map(|(a, b)| (a - b).abs());
    let widest = gaps.max_by(f32::total_cmp).unwrap();
    println!("widest gap: {widest:e}");
    assert!(widest <= tolerance, "off by {widest}:\n{actual:?}\n{expected:?}");
}
