//! A clock that only the test moves.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use sleuth_agent::{Event, Message, Request};
use sleuth_providers::Models;
use tokio::task::{JoinHandle, spawn_blocking};

use crate::stand_in::*;

/// A paused clock jumps ahead whenever the runtime is idle, even in the middle of an exchange,
/// unless a blocking task is running. This holds one, so that only the test moves the clock.
pub(crate) struct Clock {
    _hold: std::sync::mpsc::Sender<()>,
    pub(crate) notices: Arc<Mutex<Vec<String>>>,
}

impl Clock {
    pub(crate) fn held() -> Self {
        let (hold, released) = std::sync::mpsc::channel();
        spawn_blocking(move || released.recv());
        Self { _hold: hold, notices: Arc::default() }
    }

    pub(crate) fn start(&self, models: &Models, text: &str, seconds: u64) -> JoinHandle<String> {
        let (model, notices) = (models.solver(), self.notices.clone());
        let request = Request::single("", Message::user(text), within(seconds));
        let events = move |event| {
            if let Event::Notice { text } = event {
                notices.lock().unwrap().push(text);
            }
        };
        tokio::spawn(async move { outcome(model.complete(&request, &events).await) })
    }

    pub(crate) async fn until_notice(&self, text: &str) {
        until(|| self.notices.lock().unwrap().iter().any(|notice| notice == text)).await;
    }

    pub(crate) async fn pass(&self, seconds: u64) {
        tokio::time::advance(Duration::from_secs(seconds)).await;
        for _ in 0..10 {
            yield_briefly().await;
        }
    }
}

async fn yield_briefly() {
    spawn_blocking(|| std::thread::sleep(Duration::from_millis(2))).await.unwrap();
}

pub(crate) async fn until(holds: impl Fn() -> bool) {
    let started = std::time::Instant::now();
    while !holds() {
        assert!(started.elapsed().as_secs() < 60, "it never happened");
        yield_briefly().await;
    }
}

pub(crate) async fn finish(task: JoinHandle<String>) -> String {
    until(|| task.is_finished()).await;
    task.await.unwrap()
}
