//! Single videos, tools and signed replies that a server has refused, and later requests leave out.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Mutex;

use sleuth_agent::lock;
use sleuth_agent::{Message, Native, Part, Request};

use crate::fault::Kind;

/// Past so many the oldest is forgotten, and its conversation has long ended.
const MOST_KEPT: usize = 4096;

#[derive(Hash)]
pub(crate) enum Item<'a> {
    /// What one model cannot open, the provider's others cannot either.
    Video {
        url: &'a str,
    },
    Tool {
        model: &'a str,
        name: &'a str,
    },
    Signed(&'a serde_json::Value),
}

impl Item<'_> {
    fn digest(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.hash(&mut hasher);
        hasher.finish()
    }
}

#[derive(Default)]
pub(crate) struct Omissions(Mutex<VecDeque<u64>>);

impl Omissions {
    pub(crate) fn contains(&self, item: &Item<'_>) -> bool {
        let digests = lock(&self.0);
        !digests.is_empty() && digests.contains(&item.digest())
    }

    /// Remembers the part of `sent` that a fault of this kind is about.
    pub(crate) fn record(&self, kind: Kind, model: &str, sent: &Request) {
        let items: Vec<_> = match kind {
            // The earlier ones have been opened before.
            Kind::BadVideo => Vec::from_iter(videos(sent).last().map(|url| Item::Video { url })),
            Kind::BadTool(Some(at)) => Vec::from_iter(
                sent.tools.get(at).map(|tool| Item::Tool { model, name: &tool.name }),
            ),
            // A signature covers all that comes before it, so leaving one out breaks the later ones.
            Kind::BadSignature => signed(sent).map(|reply| Item::Signed(&reply.content)).collect(),
            _ => return,
        };
        let mut digests = lock(&self.0);
        digests.extend(items.iter().map(Item::digest));
        let excess = digests.len().saturating_sub(MOST_KEPT);
        digests.drain(..excess);
    }
}

pub(crate) fn parts(request: &Request) -> impl Iterator<Item = &Part> {
    request.messages.iter().flat_map(|message| match message {
        Message::User { parts } => parts.as_slice(),
        _ => &[],
    })
}

pub(crate) fn videos(request: &Request) -> impl Iterator<Item = &str> {
    parts(request).filter_map(|part| match part {
        Part::VideoLink { url } => Some(url.as_str()),
        _ => None,
    })
}

pub(crate) fn signed(request: &Request) -> impl Iterator<Item = &Native> {
    request.messages.iter().filter_map(|message| match message {
        Message::Assistant(said) => said.native.as_ref(),
        _ => None,
    })
}
