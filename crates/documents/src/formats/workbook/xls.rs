//! The number formats and comments of an Excel 97 to 2003 file, which calamine does not give.

use std::collections::HashMap;
use std::io::{Read, Seek};

use calamine::{Data, Range};

use super::annotations::Annotations;

// Record types, from [MS-XLS].
const FORMULA: u16 = 0x06;
const END: u16 = 0x0a;
const NOTE: u16 = 0x1c;
const CONTINUE: u16 = 0x3c;
const OBJECT: u16 = 0x5d;
const SHEET: u16 = 0x85;
const SHORT_NUMBERS: u16 = 0xbd;
const CELL_STYLE: u16 = 0xe0;
const TEXT: u16 = 0x1b6;
const NUMBER: u16 = 0x203;
const SHORT_NUMBER: u16 = 0x27e;
const NUMBER_FORMAT: u16 = 0x41e;
const START: u16 = 0x809;

pub(super) struct Records {
    bytes: Vec<u8>,
    /// Where each sheet starts.
    sheets: Vec<usize>,
    /// The number format of each cell style.
    formats: Vec<String>,
}

impl Records {
    pub(super) fn read(file: impl Read + Seek) -> Option<Self> {
        let mut bytes = Vec::new();
        let mut file = cfb::CompoundFile::open(file).ok()?;
        file.open_stream("Workbook").ok()?.read_to_end(&mut bytes).ok()?;
        let (mut sheets, mut formats, mut custom) = (Vec::new(), Vec::new(), HashMap::new());
        for (kind, body) in substream(&bytes) {
            match kind {
                SHEET => sheets.push(u32::from_le_bytes(*body.first_chunk()?) as usize),
                NUMBER_FORMAT => drop(custom.insert(word(body, 0), text(body.get(4..)?))),
                CELL_STYLE => {
                    let id = word(body, 1);
                    let built_in = ssfmt::format_code_from_id(id.into()).unwrap_or("General");
                    formats.push(custom.get(&id).cloned().unwrap_or(built_in.to_owned()));
                }
                _ => {}
            }
        }
        Some(Self { bytes, sheets, formats })
    }

    pub(super) fn annotations(&self, sheet: usize, values: &Range<Data>) -> Annotations {
        let mut annotations = Annotations::default();
        let bytes = self.sheets.get(sheet).and_then(|start| self.bytes.get(*start..));
        let (mut texts, mut object, mut unread) = (HashMap::<_, String>::new(), 0, 0);
        for (kind, body) in substream(bytes.unwrap_or_default()) {
            let (row, column) = (u32::from(word(body, 0)), u32::from(word(body, 1)));
            match kind {
                NUMBER | SHORT_NUMBER | FORMULA | SHORT_NUMBERS => {
                    let cells =
                        if kind == SHORT_NUMBERS { body.len().saturating_sub(6) / 6 } else { 1 };
                    for (index, column) in (0..cells).zip(column..) {
                        let format = self.formats.get(usize::from(word(body, 2 + index * 3)));
                        if let Some((value, format)) = values.get_value((row, column)).zip(format) {
                            annotations.set_format((row, column), value, format);
                        }
                    }
                }
                OBJECT => object = word(body, 3),
                TEXT => unread = usize::from(word(body, 5)),
                CONTINUE if unread > 0 => {
                    let part = text(body);
                    unread = unread.saturating_sub(part.encode_utf16().count());
                    texts.entry(object).or_default().push_str(&part);
                }
                NOTE => {
                    let comment = texts.remove(&word(body, 3));
                    annotations.comments.extend(comment.map(|text| ((row, column), text)));
                }
                _ => {}
            }
        }
        annotations
    }
}

/// Each record's type and body up to the end of the sheet, which may hold charts with their own.
fn substream(mut bytes: &[u8]) -> impl Iterator<Item = (u16, &[u8])> {
    let mut depth = 0;
    std::iter::from_fn(move || {
        let kind = word(bytes, 0);
        let (body, rest) = bytes.get(4..)?.split_at_checked(word(bytes, 1).into())?;
        depth += i32::from(kind == START) - i32::from(kind == END);
        bytes = rest;
        (depth > 0).then_some((if depth > 1 { START } else { kind }, body))
    })
}

fn word(bytes: &[u8], index: usize) -> u16 {
    bytes.as_chunks().0.get(index).map_or(0, |pair| u16::from_le_bytes(*pair))
}

/// A flag, then characters of one byte or two.
fn text(bytes: &[u8]) -> String {
    match bytes.split_first() {
        Some((1, wide)) => encoding_rs::UTF_16LE.decode_without_bom_handling(wide).0.into_owned(),
        _ => bytes.iter().skip(1).map(|byte| char::from(*byte)).collect(),
    }
}
