//! Where a page can keep a value out of sight: comments and attributes.
//!
//! An aside waits for the end of its block, so that it never splits a word or an address.

use std::collections::HashSet;

use dom_query::NodeRef;

use super::attachments::Attachments;
use super::flow::Flow;

pub(super) const MAX_ASIDE_BYTES: usize = 1_000;
const MAX_TOTAL_BYTES: usize = 6_000;

/// Starts of `data-` attributes that frameworks and trackers write.
const NOISY_DATA: [&str; 19] = [
    "sleuth-",
    "v-",
    "react",
    "astro",
    "svelte",
    "next",
    "ng-",
    "bs-",
    "mw",
    "test",
    "toggle",
    "dismiss",
    "track",
    "analytics",
    "ga-",
    "gtm",
    "src",
    "lazy",
    "file-",
];
#[derive(Default)]
pub(super) struct Asides {
    pending: Vec<String>,
    comments: HashSet<String>,
    spent: usize,
    left_out: usize,
}

impl Asides {
    pub(super) fn pending(&self) -> usize {
        self.pending.len()
    }

    /// Holds back part of the page's own content, which is never left out.
    pub(super) fn defer(&mut self, text: String) {
        self.pending.push(text);
    }

    /// Ends `out` with the asides met since there were `first`.
    pub(super) fn write_since(&mut self, first: usize, out: &mut Flow) {
        for aside in self.pending.drain(first.min(self.pending.len())..) {
            out.annotate(&aside);
        }
    }

    pub(super) fn left_out(&self) -> Option<String> {
        (self.left_out > 0).then(|| {
            format!("[{} more comments and attributes are only in the HTML]", self.left_out)
        })
    }

    pub(super) fn within_limit(&mut self, text: String) -> Option<String> {
        let fits = text.len() <= MAX_ASIDE_BYTES && self.spent + text.len() <= MAX_TOTAL_BYTES;
        if fits {
            self.spent += text.len();
        } else {
            self.left_out += 1;
        }
        fits.then_some(text)
    }

    pub(super) fn comment(&mut self, comment: &str) {
        let comment = comment.trim();
        let is_markup = comment.starts_with("[if ") || comment.contains("[endif]");
        if !is_markup
            && comment.contains(char::is_alphanumeric)
            && self.comments.insert(comment.to_owned())
        {
            let aside = self.within_limit(format!("<!-- {comment} -->"));
            self.pending.extend(aside);
        }
    }

    pub(super) fn attributes(&mut self, node: NodeRef, attachments: &mut Attachments) {
        let mut pairs = Vec::new();
        for attribute in node.attrs() {
            let (name, value) = (&*attribute.name.local, attribute.value.trim());
            let telling = match name.strip_prefix("data-") {
                Some(rest) => !NOISY_DATA.iter().any(|noise| rest.starts_with(noise)),
                None => name == "title" && !node.has_name("a") && !node.has_name("link"),
            };
            if telling && !value.is_empty() {
                pairs.push(pair(name, &attachments.replace_data_uris(value)));
            }
        }
        if !pairs.is_empty() {
            let aside = self.within_limit(format!("{{{}}}", pairs.join(" ")));
            self.pending.extend(aside);
        }
    }
}

/// `name="value"`, in the quotes that the value does not use.
pub(super) fn pair(name: &str, value: &str) -> String {
    let quote = if value.contains('"') { '\'' } else { '"' };
    format!("{name}={quote}{value}{quote}")
}
