//! Copies a CSV file so that a spreadsheet shows each cell as text, and runs none as a formula.

use std::io::Read;

use sleuth_agent::text;
use sleuth_platform::Folder;

/// The separator of a CSV file in which a spreadsheet would run some cell as a formula.
pub fn separator_if_formulas(folder: &Folder, name: &str) -> Option<u8> {
    [".csv", ".tsv"].iter().find(|end| name.to_lowercase().ends_with(*end))?;
    let mut start = Vec::new();
    folder.open(name).ok()?.take(4_096).read_to_end(&mut start).ok()?;
    let header = start.split(|byte| *byte == b'\n').next()?;
    let separator =
        *b"\t;,".iter().max_by_key(|sign| header.iter().filter(|byte| byte == sign).count())?;
    let mut rows =
        reader(folder.open(name).ok()?, separator).into_byte_records().map_while(Result::ok);
    rows.any(|row| row.iter().any(is_formula)).then_some(separator)
}

pub fn write_as_text(
    from: impl Read,
    to: impl std::io::Write,
    separator: u8,
) -> std::io::Result<()> {
    let mut writer = csv::WriterBuilder::new().delimiter(separator).flexible(true).from_writer(to);
    for row in reader(from, separator).into_byte_records() {
        writer.write_record(
            row?.iter().map(|cell| [if is_formula(cell) { &b"'"[..] } else { b"" }, cell].concat()),
        )?;
    }
    writer.flush()
}

fn reader<R: Read>(from: R, separator: u8) -> csv::Reader<R> {
    csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(from)
}

fn is_formula(cell: &[u8]) -> bool {
    let cell = String::from_utf8_lossy(cell);
    text::inert_cell(&cell) != cell
}
