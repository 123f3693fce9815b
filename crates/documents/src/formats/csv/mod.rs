//! Delimited text, streamed: a preview takes the same memory whatever the file's size.

mod records;
mod sniff;

use std::io::{BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use sleuth_agent::Problem;

use self::records::{Dialect, End};
use crate::Document;
use crate::decode::FileEncoding;
use crate::format::{Format, Match};
use crate::input::InputFile;
use crate::table::{Excerpt, Layout, Origin, Scan, literal};

const SAMPLE_BYTES: u64 = 128 * 1024;

pub(super) const FORMAT: Format = Format {
    name: "csv",
    labels: &["csv", "tsv", "tab", "psv", "text/csv", "text/tab-separated-values"],
    is_text: true,
    recognise,
    read,
};

/// Prose and code have commas too, so a file with no label must be plainly a table.
fn recognise(input: &InputFile) -> Match {
    let guess = sniff::guess(whole_lines(&input.head_text, input.head.len() as u64 == input.size));
    let is_table = guess.rows.len() >= 3 && guess.evenness >= 0.9 && guess.typed >= 0.15;
    Match::likely_if(is_table && guess.dialect.delimiter != b' ')
}

fn whole_lines(start: &str, is_all: bool) -> &str {
    start.rsplit_once(['\n', '\r']).filter(|_| !is_all).map_or(start, |(lines, _)| lines)
}

fn read(input: &InputFile) -> Result<Document, Problem> {
    let failed = |error| Problem::caused(format!("cannot read {}", input.name), &error);
    let encoding = FileEncoding::of(input.open()?, input.charset()).map_err(failed)?;
    let open = || {
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder.encoding(Some(encoding.encoding)).strip_bom(true);
        input.open().map(|file| BufReader::with_capacity(1 << 16, decoder.build(file)))
    };
    let mut start = Vec::new();
    open()?.take(SAMPLE_BYTES).read_to_end(&mut start).map_err(failed)?;
    let is_all = (start.len() as u64) < SAMPLE_BYTES;
    let start = String::from_utf8_lossy(&start);
    let sample = whole_lines(&start, is_all);

    let mut guess = sniff::guess(sample);
    let (is_utf8, mut has_errors) = (encoding.python_name().is_none(), false);
    let (scan, excerpt) = loop {
        let layout = Layout::of(&guess.rows);
        let mut scan = Scan::new(layout, Origin::Text { delimiter: guess.dialect.delimiter });
        let mut excerpt = Excerpt::new(input.room(), layout.width);
        let take = |row: &[&str]| {
            has_errors |= !is_utf8 && row.iter().any(|cell| is_misread(cell));
            if scan.push(row) {
                excerpt.push(row);
            }
        };
        if records::split(open()?, guess.dialect, take).map_err(failed)? == End::Clean {
            break (scan, excerpt);
        }
        guess = sniff::measure(sample, Dialect { has_quotes: false, ..guess.dialect });
    };
    if scan.is_empty() {
        return Err(Problem::new(format!("{} is empty but for blank rows", input.name)));
    }

    let mut summary = scan.finish(&call(input.name, guess.dialect, &encoding, has_errors));
    if !guess.dialect.has_quotes {
        summary.notes.push("A quote is never closed, so all quotes are read as plain text".into());
    }
    if has_errors {
        summary
            .notes
            .push(format!("Some bytes are not {}, and show as \u{fffd}", encoding.encoding.name()));
    }
    Ok(summary.present(&excerpt, None, input.share(1)))
}

/// Whether it holds a byte that its encoding lacks, which Python would refuse.
fn is_misread(cell: &str) -> bool {
    !cell.is_ascii() && cell.contains(|c| matches!(c, '\u{80}'..='\u{9f}' | '\u{fffd}'))
}

/// The pandas call as far as the dialect goes, without its closing bracket.
fn call(name: &str, dialect: Dialect, encoding: &FileEncoding, has_errors: bool) -> String {
    let separator = match dialect.delimiter {
        b',' => None,
        b' ' => Some(r"sep=r'\s+'".to_owned()),
        other => Some(format!("sep={}", literal(&char::from(other).to_string()))),
    };
    // pandas would unpack a file with such a name, whatever is in it.
    let looks_packed = matches!(&*crate::media_type::extension(name), "gz" | "zip" | "tar");
    let parts = [
        Some(format!("pd.read_csv({}", literal(name))),
        separator,
        encoding.python_name().map(|codec| format!("encoding='{codec}'")),
        has_errors.then(|| "encoding_errors='replace'".into()),
        looks_packed.then(|| "compression=None".into()),
        (!dialect.has_quotes).then(|| "quoting=3".into()),
        (dialect.skips_spaces && dialect.delimiter != b' ').then(|| "skipinitialspace=True".into()),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
