//! Audio. It is listed for transcription, which is done elsewhere.

use sleuth_agent::Problem;

use crate::format::{Format, Match};
use crate::input::InputFile;
use crate::{Document, MediaFile, MediaKind, sound};

pub(super) const FORMAT: Format = Format {
    name: "audio",
    labels: &[
        "mp3",
        "wav",
        "flac",
        "m4a",
        "aac",
        "ogg",
        "oga",
        "opus",
        "aiff",
        "amr",
        "wma",
        "audio/mpeg",
    ],
    is_text: false,
    recognise: |input| Match::sure_if(media_type(input).is_some()),
    read,
};

fn media_type(input: &InputFile) -> Option<&'static str> {
    match input.detected_type()? {
        // Its list of tracks may stand at its end.
        "video/mp4" if input.extension() == "m4a" => Some("audio/mp4"),
        proven => Some(proven).filter(|proven| proven.starts_with("audio/")),
    }
}

fn read(input: &InputFile) -> Result<Document, Problem> {
    let markdown = format!("Audio, {:.1} s\n", sound::seconds(input)?);
    let clip = match media_type(input) {
        Some(known) => MediaFile::new(input.name, known, MediaKind::Audio),
        None => sound::save_track(input)?,
    };
    Ok(Document { media: vec![clip], ..Document::new(markdown) })
}
