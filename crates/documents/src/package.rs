//! Bounded access to the parts of a ZIP package, such as docx, xlsx or EPUB.

use std::fs::File;
use std::io::{BufReader, Read};

use sleuth_agent::{Problem, text};
use zip::ZipArchive;
use zip::result::ZipError;

use crate::input::InputFile;
use crate::{decode, limits};

pub(crate) struct Package<'a> {
    input: &'a InputFile<'a>,
    pub zip: ZipArchive<BufReader<File>>,
    /// What may still be unpacked, whatever sizes the package declares.
    room: u64,
}

impl<'a> Package<'a> {
    /// Refuses a package that declares more members or bytes than the limits allow.
    pub(crate) fn open(input: &'a InputFile<'a>) -> Result<Self, Problem> {
        let zip = ZipArchive::new(BufReader::new(input.open()?)).map_err(|error| match error {
            // Few know that a workbook is a ZIP file, and fewer the names of a ZIP file's parts.
            ZipError::InvalidArchive(_) => {
                Problem::new(format!("{} is damaged or cut short", input.name))
                    .hint("get a fresh copy")
            }
            error => input.corrupt("ZIP file", error),
        })?;
        let limits = &input.context.limits;
        let room = limits::bytes(limits.unpacked_mb);
        if zip.len() as u64 > limits.members {
            return Err(too_many(input));
        }
        if zip.decompressed_size().is_some_and(|size| size > u128::from(room)) {
            return Err(too_large(input));
        }
        Ok(Self { input, zip, room })
    }

    /// The bytes of the part `name`, or `None` if there is none. Case does not matter.
    pub(crate) fn bytes(&mut self, name: &str) -> Result<Option<Vec<u8>>, Problem> {
        let in_any_case = || {
            let mut names = self.zip.file_names();
            names.position(|other| other.is_ok_and(|other| other.eq_ignore_ascii_case(name)))
        };
        let Some(index) = self.zip.index_for_name(name).or_else(in_any_case) else {
            return Ok(None);
        };
        let input = self.input;
        if self.zip.by_index_raw(index).is_ok_and(|part| part.encrypted()) {
            return Err(input.encrypted());
        }
        let part = self.zip.by_index(index).map_err(|error| input.corrupt("ZIP file", error))?;
        let mut bytes = Vec::new();
        (part.take(self.room.saturating_add(1)).read_to_end(&mut bytes))
            .map_err(|error| input.corrupt("ZIP file", error))?;
        self.room = self.room.checked_sub(bytes.len() as u64).ok_or_else(|| too_large(input))?;
        Ok(Some(bytes))
    }

    pub(crate) fn text(&mut self, name: &str) -> Result<Option<String>, Problem> {
        Ok(self.bytes(name)?.map(|bytes| decode::decode_text(&bytes)))
    }
}

pub(crate) fn too_many(input: &InputFile) -> Problem {
    let most = input.context.limits.members;
    Problem::new(format!("{} holds more than the limit of {most} files", input.name))
        .hint(limits::raise("members"))
}

pub(crate) fn too_large(input: &InputFile) -> Problem {
    let most = text::size(limits::bytes(input.context.limits.unpacked_mb));
    Problem::new(format!("{} unpacks to more than the limit of {most}", input.name))
        .hint(limits::raise("unpacked_mb"))
}
