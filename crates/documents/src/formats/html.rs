//! Web pages.

use encoding_rs::Encoding;
use sleuth_agent::Problem;

use crate::format::{Format, Match};
use crate::input::InputFile;
use crate::{Document, decode, html};

pub(super) const FORMAT: Format = Format {
    name: "html",
    labels: &["html", "htm", "xhtml", "text/html", "application/xhtml+xml"],
    is_text: true,
    recognise,
    read,
};

fn recognise(input: &InputFile) -> Match {
    let text = input.head_text.to_ascii_lowercase();
    let mut rest = text.trim_start();
    let preambles = [("<!--", "-->"), ("<?xml", "?>")];
    while let Some((_, end)) = preambles.iter().find(|(start, _)| rest.starts_with(start)) {
        rest = rest.split_once(end).map_or("", |(_, after)| after.trim_start());
    }
    let tag = rest.strip_prefix('<').and_then(|tag| tag.split(['>', ' ', '\n', '\r', '\t']).next());
    match tag.unwrap_or_default() {
        _ if rest.starts_with("<!doctype html") => Match::Sure,
        "html" => Match::Sure,
        "head" | "body" | "meta" | "title" | "div" | "span" | "p" | "pre" | "a" | "h1" | "h2"
        | "h3" | "ul" | "table" | "form" | "script" | "style" | "main" | "img" => Match::Likely,
        _ => Match::No,
    }
}

fn read(input: &InputFile) -> Result<Document, Problem> {
    let encoding = input.charset().or_else(|| declared_encoding(&input.head));
    let mut text = decode::decode_declared(&input.bytes()?, encoding);
    if text.starts_with("<?xml") {
        text = html::close_empty_tags(&text);
    }
    let (url, folder) = (input.options.url.as_ref(), &input.context.folder);
    let convert = if input.options.whole_page { html::whole_page } else { html::article };
    Ok(convert(&text, url, folder))
}

/// The encoding that a `<meta>` tag names.
fn declared_encoding(head: &[u8]) -> Option<&'static Encoding> {
    let head = String::from_utf8_lossy(head).to_ascii_lowercase();
    let mut tags = head.split("<meta").skip(1).filter_map(|tag| tag.split('>').next());
    let value = tags.find_map(|tag| tag.split_once("charset="))?.1;
    let label = value.split(['"', '\'', ' ', ';', '/']).find(|label| !label.is_empty())?;
    Encoding::for_label_no_replacement(label.as_bytes())
}
