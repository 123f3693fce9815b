//! Plain text and source code.

use sleuth_agent::Problem;

use crate::format::{Format, Match};
use crate::input::InputFile;
use crate::{Document, markdown};

pub(super) const FORMAT: Format = Format {
    name: "text",
    labels: LABELS,
    is_text: true,
    recognise: |input| Match::likely_if(input.is_text()),
    read,
};

/// Markdown, then code, whose extension serves as the language of its block.
const LABELS: &[&str] = &[
    "md", "markdown", "py", "js", "mjs", "ts", "jsx", "tsx", "rs", "c", "h", "cpp", "hpp", "cs",
    "java", "kt", "go", "rb", "php", "pl", "r", "jl", "lua", "swift", "sh", "bat", "ps1", "sql",
    "css", "toml", "ini", "tex", "diff",
];

pub(super) fn read(input: &InputFile) -> Result<Document, Problem> {
    let text = input.text()?.replace("\r\n", "\n").replace('\r', "\n");
    let extension = input.extension();
    let is_code = LABELS.iter().skip(2).any(|code| *code == extension);
    Ok(Document::new(if is_code { markdown::fence(&extension, &text) } else { text }))
}
