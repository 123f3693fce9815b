//! Archives and compressed files: unpacked beside themselves, listed, and their members read.

mod compressed;
mod containers;

use std::io::BufReader;

use sleuth_agent::Problem;
use sleuth_agent::text::count;

use crate::Document;
use crate::format::{Format, Match};
use crate::input::InputFile;
use crate::members::{self, Members};

const SEVEN_ZIP: &str = "application/x-7z-compressed";
const TAR: &str = "application/x-tar";

pub(super) const FORMAT: Format = Format {
    name: "archive",
    labels: &[],
    is_text: false,
    recognise: |input| match input.detected_type() {
        Some(SEVEN_ZIP | TAR) => Match::Sure,
        // Many formats are ZIP files; a broken one of those is better refused by its own reader.
        Some("application/zip") => Match::Likely,
        _ => Match::sure_if(compressed::compression(input).is_some()),
    },
    read,
};

fn read(input: &InputFile) -> Result<Document, Problem> {
    let mut members = Members::of(input);
    match (input.detected_type(), compressed::compression(input)) {
        (_, Some(compression)) => compression.unpack(&mut members)?,
        (Some(SEVEN_ZIP), _) => containers::seven_zip(&mut members)?,
        (Some(TAR), _) => containers::tar(&mut members, BufReader::new(input.open()?))?,
        _ => containers::zip(&mut members)?,
    }
    let intro = format!("Archive of {}", count(members.list.len(), "file"));
    Ok(members::present(&intro, &members))
}
