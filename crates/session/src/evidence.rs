//! Reads a task's files and links, side by side, before the model is asked anything.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use sleuth_agent::{Event, Events, Part, Problem, Profile};
use tokio::time::Instant;

use crate::LoadedDocument;

/// Enough for all the links of a quiz page, so that one which hangs holds up no other.
const AT_ONCE: usize = 12;
/// For all the evidence of a task together.
const MAX_BYTES: usize = 48_000;
const MIN_BYTES_EACH: usize = 600;
const MAX_ATTACHMENTS: usize = 10;
const MAX_ATTACHED_BYTES: usize = 13_000_000;

/// One page or file that the first request shows.
pub struct ContextItem {
    /// The URL or the file's name.
    pub target: String,
    pub loaded: Result<Arc<LoadedDocument>, Problem>,
}

impl ContextItem {
    fn text(&self, max_bytes: usize) -> String {
        match &self.loaded {
            Ok(loaded) => format!("# {}\n{}", loaded.title(), loaded.opening(max_bytes)),
            Err(problem) => format!("# {}\nThis could not be read: {problem}", self.target),
        }
    }

    pub fn logged(self, events: &dyn Events, started: Instant) -> Self {
        let loaded = self.loaded.as_ref();
        events.emit(Event::Evidence {
            source: self.target.clone(),
            format: loaded.map_or("unreadable", |loaded| &loaded.document.format).to_owned(),
            file: loaded.ok().map(|loaded| loaded.saved.file.clone()),
            text: loaded.map_or_else(ToString::to_string, |loaded| loaded.opening(usize::MAX)),
            millis: started.elapsed().as_millis() as u64,
        });
        self
    }
}

#[derive(Default)]
pub struct Evidence(pub Vec<ContextItem>);

/// Gathering gets a third of the time left. What is slower can still be read with `read`.
pub fn gathering_deadline(deadline: Instant) -> Instant {
    let left = deadline.saturating_duration_since(Instant::now());
    Instant::now() + (left / 3).min(Duration::from_secs(120))
}

impl Evidence {
    /// Adds what `read` makes of each target, in order.
    pub async fn gather<F>(
        &mut self,
        events: &dyn Events,
        targets: Vec<String>,
        read: impl Fn(String) -> F,
    ) where
        F: Future<Output = Result<Arc<LoadedDocument>, Problem>>,
    {
        let mut reads = Vec::new();
        for target in targets {
            let loaded = read(target.clone());
            reads.push(async move {
                let started = Instant::now();
                ContextItem { target, loaded: loaded.await }.logged(events, started)
            });
        }
        self.0.extend(futures::stream::iter(reads).buffered(AT_ONCE).collect::<Vec<_>>().await);
    }

    pub fn documents(&self) -> impl Iterator<Item = &LoadedDocument> {
        self.0.iter().filter_map(|item| item.loaded.as_deref().ok())
    }

    /// Every item in order. When they do not all fit, the long ones share what the short leave.
    pub fn text(&self, model: &Profile) -> String {
        let mut room = MAX_BYTES.min(model.context_tokens);
        let mut lengths: Vec<_> = self.0.iter().map(|item| item.text(usize::MAX).len()).collect();
        lengths.sort_unstable();
        let mut share = usize::MAX;
        for (length, still_to_fit) in lengths.iter().zip((1..=lengths.len()).rev()) {
            if *length > room / still_to_fit {
                share = (room / still_to_fit).max(MIN_BYTES_EACH);
                break;
            }
            room -= length;
        }
        self.0.iter().map(|item| item.text(share)).collect::<Vec<_>>().join("\n\n")
    }

    /// Pictures and clips, each after its name. Those past the limit are only named.
    pub fn attachments(&self) -> Vec<Part> {
        let mut bytes = 0;
        let attached = self.documents().flat_map(|loaded| &loaded.attachments).enumerate();
        (attached.flat_map(|(place, part)| {
            let Part::Media(media) = part else { return vec![part.clone()] };
            bytes += media.bytes.len();
            if place < MAX_ATTACHMENTS && bytes <= MAX_ATTACHED_BYTES {
                vec![Part::text(format!("{}:", media.file)), part.clone()]
            } else {
                vec![Part::text(part.as_text())]
            }
        }))
        .collect()
    }
}
