//! One compressed stream, which holds a tar file or any other.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use sleuth_agent::Problem;

use super::containers;
use crate::input::InputFile;
use crate::media_type;
use crate::members::Members;

pub(super) struct Compression {
    media_type: &'static str,
    name: &'static str,
    extensions: &'static [&'static str],
    /// Parallel compressors write several streams in a row, and all must be read.
    open: fn(BufReader<File>) -> io::Result<Box<dyn Read>>,
}

const COMPRESSIONS: &[Compression] = &[
    Compression {
        media_type: "application/gzip",
        name: "gzip file",
        extensions: &["gz", "gzip"],
        open: |file| Ok(Box::new(flate2::bufread::MultiGzDecoder::new(file))),
    },
    Compression {
        media_type: "application/x-xz",
        name: "xz file",
        extensions: &["xz"],
        open: |file| Ok(Box::new(lzma_rust2::XzReader::new(file, true))),
    },
    Compression {
        media_type: "application/x-bzip2",
        name: "bzip2 file",
        extensions: &["bz2", "bzip2"],
        open: |file| Ok(Box::new(bzip2::bufread::MultiBzDecoder::new(file))),
    },
    Compression {
        media_type: "application/zstd",
        name: "Zstandard file",
        extensions: &["zst", "zstd"],
        open: |file| {
            let mut decoder = zstd::Decoder::with_buffer(file)?;
            // As `zstd --long` writes them. The limit on memory still holds.
            decoder.window_log_max(31)?;
            Ok(Box::new(decoder))
        },
    },
];

pub(super) fn compression(input: &InputFile) -> Option<&'static Compression> {
    let detected = input.detected_type()?;
    COMPRESSIONS.iter().find(|compression| compression.media_type == detected)
}

impl Compression {
    pub(super) fn unpack(&self, members: &mut Members) -> Result<(), Problem> {
        let input = members.input;
        let corrupt = |error| input.corrupt(self.name, error);
        let mut stream = (self.open)(BufReader::new(input.open()?)).map_err(corrupt)?;
        let mut head = Vec::new();
        stream.by_ref().take(512).read_to_end(&mut head).map_err(corrupt)?;
        let content = head.as_slice().chain(stream);
        if media_type::by_content(&head) == Some("application/x-tar") {
            return containers::tar(members, content);
        }
        let path = Path::new(input.name);
        let has_suffix = self.extensions.contains(&&*input.extension());
        let inner = if has_suffix { path.file_stem() } else { path.file_name() };
        members.add(&inner.unwrap_or_default().to_string_lossy(), Ok(content))
    }
}
