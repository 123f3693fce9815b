//! The encoding that a header or a page declares.

use encoding_rs::Encoding;

/// The encoding after the first `charset=`, in a header or in markup.
pub(crate) fn declared(text: &str) -> Option<&'static Encoding> {
    let text = text.to_ascii_lowercase();
    let label = text.split_once("charset=")?.1.trim_start_matches(['"', '\'', ' ']);
    Encoding::for_label(label.split(['"', '\'', ';', ' ', '/', '>']).next()?.as_bytes())
}

pub(crate) fn declared_in_markup(page: &[u8]) -> Option<&'static Encoding> {
    declared(&String::from_utf8_lossy(page.get(..2048).unwrap_or(page)))
}
