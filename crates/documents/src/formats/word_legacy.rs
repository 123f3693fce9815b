//! The other word processor and slide formats, through anydoc: doc, ppt, odt, odp and RTF.

use anydoc::{ConvertError, Format as Kind};
use sleuth_agent::Problem;

use crate::format::{Format, Match};
use crate::html::attachments::{Attachments, extension};
use crate::input::InputFile;
use crate::{Document, office};

pub(super) const FORMAT: Format = Format {
    name: "doc",
    labels: &["doc", "ppt", "pps", "odt", "odp"],
    is_text: false,
    recognise,
    read,
};

/// How old Office files start, and new ones that have a password.
const COMPOUND_FILE: &[u8] = b"\xd0\xcf\x11\xe0";

const UNMARKED: &str = "; a letter in the Symbol font may read as a Latin one (mg for µg), \
    and a raised digit may join the number before it";

fn recognise(input: &InputFile) -> Match {
    let is_candidate = input.head.starts_with(COMPOUND_FILE)
        || input.head.starts_with(b"{\\rtf")
        || input.has_member("content.xml");
    let is_ours =
        |bytes: Vec<u8>| Kind::from_bytes(&bytes).and_then(describe).is_some() || is_locked(&bytes);
    Match::sure_if(is_candidate && input.bytes().is_ok_and(is_ours))
}

/// A format's name, and what anydoc is known to get wrong in it.
fn describe(kind: Kind) -> Option<(&'static str, &'static str)> {
    Some(match kind {
        Kind::Doc => ("doc", "no comments, headers, footers or text boxes; deletions read as text"),
        Kind::Rtf => ("rtf", "no comments, headers or footers; deletions read as text"),
        Kind::Odt => ("odt", "no headers or footers; comments run into the text"),
        Kind::Ppt => ("ppt", "no charts or slide numbers; tables come cell by cell"),
        Kind::Odp => ("odp", "no charts or slide numbers"),
        _ => return None,
    })
}

fn is_locked(bytes: &[u8]) -> bool {
    let stream: Vec<_> = "EncryptedPackage".encode_utf16().flat_map(u16::to_le_bytes).collect();
    bytes.starts_with(COMPOUND_FILE) && bytes.windows(stream.len()).any(|part| part == stream)
}

fn read(input: &InputFile) -> Result<Document, Problem> {
    let bytes = input.bytes()?;
    let kind = match Kind::from_bytes(&bytes) {
        None if is_locked(&bytes) => return Err(input.encrypted()),
        kind => kind.or_else(|| Kind::from_extension(&input.extension())),
    };
    let (format, gaps) = (kind.and_then(describe))
        .ok_or_else(|| input.corrupt("document", "it holds another kind of file"))?;
    let explain = |error| match error {
        ConvertError::Encrypted => input.encrypted(),
        error => input.corrupt(&format!("{format} file"), error),
    };
    let text = anydoc::to_markdown_bytes(&bytes, kind).map_err(explain)?;
    // Its Markdown leaves pictures out, and it cannot render a document that it has handed over.
    let assets = anydoc::to_document(&bytes, kind).map_err(explain)?.assets;
    let mut attachments = Attachments::new(&input.context.folder);
    let files = assets.iter().map(|asset| {
        let file =
            attachments.save(&format!("embedded.{}", extension(&asset.media_type)), &asset.bytes);
        format!("[embedded file]({file})")
    });
    // Only RTF shows in its bytes whether it has any such text.
    let has = |word: &[u8]| bytes.windows(word.len()).any(|part| part == word);
    let is_plain = format == "rtf" && ![&b"\\super"[..], b"Symbol", b"dings"].into_iter().any(has);
    let marks = if is_plain { "" } else { UNMARKED };
    let caveat = format!("[limits of reading {format}: {gaps}{marks}]");
    let markdown =
        office::join([text.trim_end().to_owned()].into_iter().chain(files).chain([caveat]));
    Ok(Document { format: format.to_owned(), ..office::present(input, attachments, markdown) })
}
