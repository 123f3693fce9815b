//! A message, however it was stored.

use std::collections::HashSet;

use sleuth_agent::text::count;
use sleuth_agent::{Problem, text};

use crate::html::attachments::Attachments;
use crate::html::flow::labelled;
use crate::input::InputFile;
use crate::members::{self, Members};
use crate::{Document, html, markdown, office};

#[derive(Default)]
pub(super) struct Message {
    pub headers: Vec<(&'static str, String)>,
    /// What the sender's program shows, in order.
    pub body: Vec<BodyPart>,
    /// What is offered in its place to a program that shows no HTML.
    pub plain_version: String,
    pub attachments: Vec<Attachment>,
}

pub(super) enum BodyPart {
    Text(String),
    Html(String),
}

pub(super) struct Attachment {
    pub name: String,
    /// What the HTML calls it.
    pub content_id: Option<String>,
    /// Or why they cannot be had.
    pub bytes: Result<Vec<u8>, String>,
}

/// `Ann <ann@example.org>`, or whichever half there is.
pub(super) fn mailbox(name: Option<&str>, address: Option<&str>) -> String {
    match (name.filter(|name| !name.is_empty()), address.filter(|address| !address.is_empty())) {
        (Some(name), Some(address)) if name != address => format!("{name} <{address}>"),
        (name, address) => name.or(address).unwrap_or_default().to_owned(),
    }
}

impl Message {
    pub(super) fn present(self, input: &InputFile) -> Result<Document, Problem> {
        let mut embedded = Attachments::new(&input.context.folder);
        let mut body = office::join(self.body.into_iter().map(|part| match part {
            BodyPart::Text(text) => text.replace("\r\n", "\n").trim_end().to_owned(),
            BodyPart::Html(page) => html::fragment(&page, &mut embedded),
        }));
        if says_more(&self.plain_version, &body) {
            let plain = self.plain_version.replace("\r\n", "\n");
            body = office::join([body, labelled("plain-text version", plain.trim())]);
        }
        let mut members = Members::of(input);
        for Attachment { name, content_id, bytes } in self.attachments {
            let name = name.replace(['/', '\\'], "-");
            members.add(&name, bytes.as_deref().map_err(String::clone))?;
            if let Some((id, saved)) = content_id.zip(members.list.last()) {
                body = body.replace(&format!("(cid:{id})"), &format!("({})", saved.name));
            }
        }
        let headers = self.headers.iter().filter(|(_, value)| !value.trim().is_empty());
        let line = |(name, value): &(&str, String)| {
            format!("{name}: {}\n", text::one_line(value, usize::MAX))
        };
        let mut text = format!("{}\n{body}\n", headers.map(line).collect::<String>());
        if members.list.is_empty() {
            return Ok(embedded.into_document(text));
        }
        let cut = input.preview.map(|aim| aim * 2 / 3).filter(|share| text.len() > *share);
        text = cut.map_or_else(|| text.clone(), |share| markdown::shorten(&text, share));
        let intro = format!("{text}\n{}", count(members.list.len(), "attachment"));
        let mut document = members::present(&intro, &members);
        document.complete &= cut.is_none();
        document.media.extend(embedded.into_document(String::new()).media);
        Ok(document)
    }
}

/// Whether `plain` has a number, or more than a few words, that `shown` lacks.
fn says_more(plain: &str, shown: &str) -> bool {
    let words = |text: &str| -> HashSet<String> {
        let outside_links =
            text.split_whitespace().filter(|word| !word.contains("://") && !word.contains("cid:"));
        let words = outside_links.flat_map(|word| word.split(|c: char| !c.is_alphanumeric()));
        words.filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
    };
    let plain = words(plain);
    let shown: HashSet<_> =
        shown.split(|c: char| !c.is_alphanumeric()).map(str::to_lowercase).collect();
    let mut missing = plain.difference(&shown);
    missing.clone().count() * 5 > plain.len() || missing.any(|word| word.parse::<u64>().is_ok())
}
