//! What a format tells the registry about itself.

use sleuth_agent::Problem;

use crate::Document;
use crate::input::InputFile;

pub(crate) struct Format {
    pub name: &'static str,
    /// Extensions and media types that suggest this format when the content proves none.
    pub labels: &'static [&'static str],
    /// Whether its files are text. A label never makes text of a binary file, or the reverse.
    pub is_text: bool,
    pub recognise: fn(&InputFile) -> Match,
    /// May ignore `InputFile::preview`: what is too long is then cut in the middle.
    pub read: fn(&InputFile) -> Result<Document, Problem>,
}

/// What a file's content says about its format.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Match {
    No,
    /// Counts only if no label says otherwise.
    Likely,
    Sure,
}

impl Match {
    pub(crate) fn sure_if(proven: bool) -> Self {
        if proven { Self::Sure } else { Self::No }
    }

    pub(crate) fn likely_if(plausible: bool) -> Self {
        if plausible { Self::Likely } else { Self::No }
    }
}
