//! Outlook's `.msg`: a compound file with a stream for each property, as [MS-OXMSG] names them.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Write};
use std::path::{Path, PathBuf};

use cfb::CompoundFile;
use encoding_rs::{Encoding, UTF_16LE};
use sleuth_agent::Problem;

use super::message::{Attachment, BodyPart, Message, mailbox};
use crate::decode::decode_declared;
use crate::format::{Format, Match};
use crate::input::InputFile;
use crate::{Document, panics};

pub(crate) const FORMAT: Format = Format {
    name: "mail",
    labels: &["msg", "application/vnd.ms-outlook"],
    is_text: false,
    recognise: |input| {
        let has_properties =
            |store: Store| !store.children(Path::new("/"), "__substg1.0_").is_empty();
        Match::sure_if(
            input.head.starts_with(b"\xd0\xcf\x11\xe0")
                && Store::open(input).is_ok_and(has_properties),
        )
    },
    read,
};

/// The stream of the properties that have a fixed size.
const FIXED: &str = "__properties_version1.0";

// Where several properties may hold a thing, the best comes first.
const SUBJECT: &[u16] = &[0x0037];
const SENDER_NAME: &[u16] = &[0x0042, 0x0c1a];
const SENDER_ADDRESS: &[u16] = &[0x5d02, 0x5d01, 0x0065, 0x0c1f];
const DISPLAY_NAME: &[u16] = &[0x3001];
const ADDRESS: &[u16] = &[0x39fe, 0x3003];
const RECIPIENT_TYPE: &[u16] = &[0x0c15];
const SENT: &[u16] = &[0x0039, 0x0e06];
const START: &[u16] = &[0x0060];
const END: &[u16] = &[0x0061];
const CODE_PAGE: &[u16] = &[0x3ffd, 0x3fde];
const HTML_CODE_PAGE: &[u16] = &[0x3fde];
const PLAIN_BODY: &[u16] = &[0x1000];
const HTML_BODY: u16 = 0x1013;
const RTF_BODY: u16 = 0x1009;
const FILE_NAME: &[u16] = &[0x3707, 0x3704, 0x3001];
const CONTENT_ID: &[u16] = &[0x3712];
const FILE_DATA: u16 = 0x3701;
/// Each header, its type of recipient, and the property that lists their names.
const RECIPIENTS: [(&str, u64, u16); 3] =
    [("To", 1, 0x0e04), ("Cc", 2, 0x0e03), ("Bcc", 3, 0x0e02)];

fn read(input: &InputFile) -> Result<Document, Problem> {
    let (mut store, root) = (Store::open(input)?, Path::new("/"));
    store.encoding = store.encoding(CODE_PAGE);
    let mut headers = vec![("From", store.mailbox(root, SENDER_NAME, SENDER_ADDRESS))];
    let mut recipients = Vec::new();
    for path in store.children(root, "__recip_") {
        let kind = store.number(&path, RECIPIENT_TYPE).map_or(1, |kind| kind & 0xf);
        recipients.push((kind, store.mailbox(&path, DISPLAY_NAME, ADDRESS)));
    }
    for (name, wanted, listed) in RECIPIENTS {
        let all = recipients.iter().filter(|(kind, _)| *kind == wanted);
        let all = all.map(|(_, mailbox)| mailbox.as_str()).collect::<Vec<_>>().join(", ");
        headers.push((
            name,
            if all.is_empty() { store.text(root, &[listed]).unwrap_or(all) } else { all },
        ));
    }
    for (name, ids) in [("Date", SENT), ("Start", START), ("End", END)] {
        headers.extend(store.number(root, ids).and_then(time).map(|time| (name, time)));
    }
    headers.extend(store.text(root, SUBJECT).map(|subject| ("Subject", subject)));

    let plain = store.text(root, PLAIN_BODY).unwrap_or_default();
    let page = store
        .binary(root, HTML_BODY)
        .map(|page| decode_declared(&page, store.encoding(HTML_CODE_PAGE)));
    let (body, plain_version) = match page.or_else(|| store.text(root, &[HTML_BODY])) {
        Some(page) => (BodyPart::Html(page), plain),
        None if plain.trim().is_empty() => (BodyPart::Text(store.rich_text(input)), plain),
        None => (BodyPart::Text(plain), String::new()),
    };
    let paths = store.children(root, "__attach_");
    let attachments = paths.iter().map(|path| store.attachment(path)).collect();
    Message { headers, body: vec![body], plain_version, attachments }.present(input)
}

/// From tenths of a microsecond since 1601.
fn time(ticks: u64) -> Option<String> {
    let seconds = i64::try_from(ticks / 10_000_000).ok().filter(|seconds| *seconds > 0)?;
    let time = jiff::Timestamp::from_second(seconds - 11_644_473_600).ok()?;
    Some(time.strftime("%Y-%m-%d %H:%M:%S UTC").to_string())
}

struct Store {
    file: CompoundFile<BufReader<File>>,
    /// Of the texts that are not in Unicode.
    encoding: Option<&'static Encoding>,
}

impl Store {
    fn open(input: &InputFile) -> Result<Self, Problem> {
        let file = CompoundFile::open(BufReader::new(input.open()?));
        Ok(Self {
            file: file.map_err(|error| input.corrupt("Outlook message", error))?,
            encoding: None,
        })
    }

    fn children(&self, owner: &Path, prefix: &str) -> Vec<PathBuf> {
        let entries = self.file.read_storage(owner).into_iter().flatten();
        entries
            .filter(|entry| entry.name().starts_with(prefix))
            .map(|entry| entry.path().into())
            .collect()
    }

    fn stream(&mut self, path: &Path) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.file.open_stream(path)?.read_to_end(&mut bytes).map(|_| bytes)
    }

    fn binary(&mut self, owner: &Path, id: u16) -> Option<Vec<u8>> {
        self.stream(&property(owner, id, "0102")).ok()
    }

    fn text(&mut self, owner: &Path, ids: &[u16]) -> Option<String> {
        ids.iter().find_map(|id| {
            let text = match self.stream(&property(owner, *id, "001F")) {
                Ok(bytes) => UTF_16LE.decode(&bytes).0.into_owned(),
                Err(_) => decode_declared(
                    &self.stream(&property(owner, *id, "001E")).ok()?,
                    self.encoding,
                ),
            };
            Some(text.trim_end_matches('\0').to_owned()).filter(|text| !text.is_empty())
        })
    }

    /// An entry has a type, an id, flags and a value. A header of whole or half entries leads them.
    fn number(&mut self, owner: &Path, ids: &[u16]) -> Option<u64> {
        let bytes = self.stream(&owner.join(FIXED)).ok()?;
        let entries =
            bytes.get(if owner == Path::new("/") { 32 } else { 8 }..)?.as_chunks::<16>().0;
        ids.iter().find_map(|id| {
            let entry =
                entries.iter().find(|[_, _, low, high, ..]| [*low, *high] == id.to_le_bytes())?;
            Some(u64::from_le_bytes(*entry.last_chunk()?))
        })
    }

    fn encoding(&mut self, ids: &[u16]) -> Option<&'static Encoding> {
        codepage::to_encoding_no_replacement(self.number(Path::new("/"), ids)? as u16)
    }

    fn mailbox(&mut self, owner: &Path, name: &[u16], address: &[u16]) -> String {
        // Exchange's own addresses say nothing to a reader.
        let mut addresses = address.iter().filter_map(|id| self.text(owner, &[*id]));
        let address = addresses.find(|address| !address.starts_with('/'));
        mailbox(self.text(owner, name).as_deref(), address.as_deref())
    }

    fn rich_text(&mut self, input: &InputFile) -> String {
        let Some(packed) = self.binary(Path::new("/"), RTF_BODY) else { return String::new() };
        let convert = || {
            let rtf = compressed_rtf::decompress_rtf(&packed).ok()?;
            let bytes: Vec<_> = rtf.chars().map(|c| c as u8).collect();
            anydoc::to_markdown_bytes(&bytes, Some(anydoc::Format::Rtf)).ok()
        };
        let text = panics::catch(input.name, || Ok(convert())).ok().flatten();
        text.unwrap_or_else(|| "[not read: the text is damaged]".to_owned())
    }

    fn attachment(&mut self, owner: &Path) -> Attachment {
        let mut name = self.text(owner, FILE_NAME).unwrap_or_else(|| "attachment".to_owned());
        let inner = property(owner, FILE_DATA, "000D");
        if self.file.is_stream(inner.join(FIXED)) && !name.ends_with(".msg") {
            name += ".msg";
        }
        let bytes = match self.binary(owner, FILE_DATA) {
            Some(bytes) => Ok(bytes),
            None => self.as_own_file(&inner).map_err(|_| "the message does not hold it".to_owned()),
        };
        Attachment { name, content_id: self.text(owner, CONTENT_ID), bytes }
    }

    /// An attached message or object lies open within this file.
    fn as_own_file(&mut self, storage: &Path) -> io::Result<Vec<u8>> {
        let mut copy = CompoundFile::create(Cursor::new(Vec::new()))?;
        for entry in self.file.walk_storage(storage)?.skip(1).collect::<Vec<_>>() {
            let path = entry.path().strip_prefix(storage).map_err(io::Error::other)?;
            if entry.is_storage() {
                copy.create_storage(path)?;
                continue;
            }
            let mut bytes = self.stream(entry.path())?;
            if path == Path::new(FIXED) {
                // The header of a message that stands alone is longer.
                let end = bytes.len().min(24);
                bytes.splice(end..end, [0; 8]);
            }
            copy.create_stream(path)?.write_all(&bytes)?;
        }
        copy.flush()?;
        Ok(copy.into_inner().into_inner())
    }
}

fn property(owner: &Path, id: u16, data_type: &str) -> PathBuf {
    owner.join(format!("__substg1.0_{id:04X}{data_type}"))
}
