//! Files that lie inside a document, saved into the task's folder so that they can be named.

use std::collections::HashMap;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use regex::{Captures, Regex};
use sleuth_platform::Folder;

use crate::{Document, MediaFile, MediaKind, media_type};

const MAX_FILES: usize = 500;
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

/// A short one in running text may be an example to copy, and stays.
static LONG_DATA_URI: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new("data:[-+./;=0-9A-Za-z]*;base64,[+/=0-9A-Za-z]{200,}").ok());

pub(crate) struct Attachments<'a> {
    folder: &'a Folder,
    /// The name that each content was saved under.
    saved: HashMap<Vec<u8>, String>,
    /// The folder's files and their sizes. A document is often read twice, first as a preview.
    earlier: Option<Vec<(String, u64)>>,
    media: Vec<MediaFile>,
}

impl<'a> Attachments<'a> {
    pub(crate) fn new(folder: &'a Folder) -> Self {
        Self { folder, saved: HashMap::new(), earlier: None, media: Vec::new() }
    }

    /// The file's name in the folder, or else why it is not there.
    pub(crate) fn save(&mut self, wanted: &str, bytes: &[u8]) -> String {
        if let Some(name) = self.saved.get(bytes) {
            return name.clone();
        }
        if self.saved.len() == MAX_FILES {
            return format!("not saved: over {MAX_FILES} files");
        }
        let earlier = self.earlier.get_or_insert_with(|| self.folder.files()).iter();
        let mut alike = earlier.filter(|(_, size)| *size == bytes.len() as u64);
        let same =
            alike.find(|(name, size)| self.folder.read(name, *size).is_ok_and(|b| b == bytes));
        let file = match same
            .map_or_else(|| self.folder.save(wanted, bytes), |(name, _)| Ok(name.clone()))
        {
            Ok(file) => file,
            Err(problem) => return format!("not saved: {}", problem.message),
        };
        let media_type = media_type(&file, bytes);
        let kind = match media_type.split_once('/') {
            Some(("image", subtype)) if subtype != "svg+xml" => Some(MediaKind::Image),
            Some(("audio", _)) => Some(MediaKind::Audio),
            _ => None,
        };
        if let Some(kind) = kind {
            self.media.push(MediaFile { file: file.clone(), media_type: media_type.into(), kind });
        }
        self.saved.insert(bytes.to_vec(), file.clone());
        file
    }

    /// Saves what a `data:` URI holds, as `wanted` or else under a name that shows its type.
    pub(super) fn save_data_uri(&mut self, uri: &str, wanted: Option<&str>) -> String {
        let (header, data) = uri.split_once(',').unwrap_or((uri, ""));
        let header = header.to_ascii_lowercase();
        let mut bytes: Vec<u8> = percent_encoding::percent_decode_str(data).collect();
        if header.ends_with("base64") {
            bytes.retain(|byte| !byte.is_ascii_whitespace());
            match BASE64.decode(&bytes) {
                Ok(decoded) => bytes = decoded,
                Err(_) => return self.save("invalid-base64.txt", uri.as_bytes()),
            }
        }
        let declared = header.trim_start_matches("data:").split(';').next().unwrap_or_default();
        self.save(wanted.unwrap_or(&format!("embedded.{}", extension(declared))), &bytes)
    }

    pub(super) fn replace_data_uris(&mut self, text: &str) -> String {
        let Some(pattern) = LONG_DATA_URI.as_ref().filter(|_| text.contains(";base64,")) else {
            return text.to_owned();
        };
        let save = |found: &Captures| {
            format!("[data URI: {}]", self.save_data_uri(found.get_match().as_str(), None))
        };
        pattern.replace_all(text, save).into_owned()
    }

    pub(crate) fn into_document(self, markdown: String) -> Document {
        Document { media: self.media, ..Document::new(markdown) }
    }
}

/// The usual extension for a media type.
pub(crate) fn extension(media_type: &str) -> &str {
    let subtype = media_type.rsplit('/').next().unwrap_or_default().trim_start_matches("x-");
    match subtype.split('+').next().unwrap_or_default() {
        "" | "plain" => "txt",
        "jpeg" => "jpg",
        "mpeg" => "mp3",
        "javascript" => "js",
        word if word.len() <= 7 && word.bytes().all(|byte| byte.is_ascii_alphanumeric()) => word,
        _ => "bin",
    }
}
