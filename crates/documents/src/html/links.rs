//! A page's links in order, each once.

use std::collections::HashSet;

use url::Url;

use crate::{Link, LinkKind};

#[derive(Default)]
pub(super) struct Links {
    pub list: Vec<Link>,
    seen: HashSet<(Url, LinkKind)>,
}

impl Links {
    pub(super) fn add(&mut self, url: &Url, kind: LinkKind, text: &str) {
        if matches!(url.scheme(), "http" | "https") && self.seen.insert((url.clone(), kind)) {
            self.list.push(Link { url: url.clone(), text: text.to_owned(), kind });
        }
    }
}
