//! Delimited text, streamed: a preview takes the same memory whatever the file's size.

mod call;
mod quoting;
mod read_ahead;
mod records;
mod sniff;

use std::io::{BufRead, BufReader, Read};
use std::ops::Range;
use std::rc::Rc;
use std::time::Instant;

use encoding_rs_io::DecodeReaderBytesBuilder;
use sleuth_agent::{Problem, text};

use self::records::{Dialect, End};
use crate::Document;
use crate::decode::FileEncoding;
use crate::format::{Format, Match};
use crate::input::InputFile;
use crate::table::{self, Finder, Lines, Origin, SAMPLE_ROWS, Scan, duckdb};

const SAMPLE_BYTES: u64 = 128 * 1024;
const MAX_EMPTY_LINES: usize = 100_000;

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
    let file = TextFile::open(input)?;
    let mut start = Vec::new();
    file.reader()?
        .take(SAMPLE_BYTES)
        .read_to_end(&mut start)
        .map_err(|error| failed(input, &error))?;
    let is_all = (start.len() as u64) < SAMPLE_BYTES;
    let start = String::from_utf8_lossy(&start);
    let guess = sniff::guess(whole_lines(&start, is_all));
    let mut dialect = guess.dialect;
    if !is_all && !dialect.has_escapes && file.has_escaped_quotes(dialect)? {
        dialect.has_escapes = true;
    }
    // Only in a short file is a column known to be blank all the way down.
    let is_short = is_all && guess.rows.len() < SAMPLE_ROWS;
    let width = guess.rows.iter().map(Vec::len).max().filter(|_| is_short).unwrap_or(0);
    let is_used = |column| {
        guess
            .rows
            .iter()
            .any(|row| row.get(column).is_some_and(|cell: &String| !cell.trim().is_empty()))
    };
    let bands = table::side_by_side(&guess.rows, &(0..width).map(is_used).collect::<Vec<_>>());

    let origin = Origin { delimiter: Some(dialect.delimiter), ..Origin::default() };
    let mut pass = file.scan(dialect, &origin, &bands)?;
    if pass.end == End::InsideQuotes {
        dialect = Dialect { quote: None, has_escapes: false, ..dialect };
        pass = file.scan(dialect, &origin, &bands)?;
    }
    if pass.tables.is_empty() {
        return Err(Problem::new(format!("{} is empty but for blank rows", input.name)));
    }
    let is_large = duckdb::is_needed(
        pass.tables.iter().map(Scan::cells).sum(),
        input.size,
        &input.context.limits,
    );
    let pandas = call::pandas(input.name, dialect, &file.encoding, pass.has_errors);
    let duckdb =
        call::duckdb(input.name, dialect, &file.encoding).filter(|_| is_large && !pass.has_errors);
    let mut notes = pass.notes(dialect, &file.encoding);
    if is_large && duckdb.is_none() {
        notes.push("Too large for pandas at once: add `chunksize=1_000_000`, or `usecols`".into());
    }
    let place = |scan: &Scan| format!("rows {} to {}", scan.area().0.start + 1, scan.area().0.end);
    let document = table::present_all(&pass.tables, input.share(1), place, |scan, share| {
        let mut summary =
            duckdb.as_ref().map_or_else(|| scan.for_pandas(&pandas), |call| scan.for_duckdb(call));
        summary.notes.extend(notes.iter().cloned());
        summary.present(&scan.excerpt, None, share)
    });
    Ok(Document { complete: document.complete && pass.end != End::Stopped, ..document })
}

fn failed(input: &InputFile, error: &std::io::Error) -> Problem {
    Problem::caused(format!("cannot read {}", input.name), error)
}

struct TextFile<'a> {
    input: &'a InputFile<'a>,
    encoding: FileEncoding,
}

/// What one pass over the file found.
struct Pass<'a> {
    tables: Vec<Scan<'a>>,
    end: End,
    /// Whether it holds a byte that its encoding lacks, which Python would refuse.
    has_errors: bool,
    /// The first cell that is not ASCII, in a file that is not UTF-8.
    accented: Option<String>,
}

impl<'a> TextFile<'a> {
    fn open(input: &'a InputFile<'a>) -> Result<Self, Problem> {
        let encoding = FileEncoding::of(input.open()?, input.charset());
        Ok(Self { input, encoding: encoding.map_err(|error| failed(input, &error))? })
    }

    /// The file in UTF-8.
    fn reader(&self) -> Result<impl BufRead + use<>, Problem> {
        let mut decoder = DecodeReaderBytesBuilder::new();
        // What is known to be UTF-8 passes through as it is.
        decoder
            .encoding(self.encoding.python_name().map(|_| self.encoding.encoding))
            .strip_bom(true);
        Ok(BufReader::with_capacity(1 << 16, decoder.build(self.input.open()?)))
    }

    /// Whether the first `\"` in the file, however late it comes, is an escape.
    fn has_escaped_quotes(&self, dialect: Dialect) -> Result<bool, Problem> {
        let (mut reader, mut chunk) = (self.reader()?, Vec::new());
        let mut next = |chunk: &mut Vec<u8>| {
            chunk.clear();
            reader.by_ref().take(SAMPLE_BYTES).read_to_end(chunk)?;
            reader.by_ref().take(SAMPLE_BYTES).read_until(b'\n', chunk).map(|_| !chunk.is_empty())
        };
        while next(&mut chunk).map_err(|error| failed(self.input, &error))? {
            let text = chunk.contains(&b'\\').then(|| String::from_utf8_lossy(&chunk));
            if let Some(text) = text.filter(|text| text.contains("\\\"")) {
                let bad = |has_escapes| quoting::count(&text, Dialect { has_escapes, ..dialect }).1;
                return Ok(bad(true) < bad(false));
            }
        }
        Ok(false)
    }

    /// Looks for tables in each of the `bands` of columns.
    fn scan<'o>(
        &self,
        dialect: Dialect,
        origin: &'o Origin,
        bands: &[Range<usize>],
    ) -> Result<Pass<'o>, Problem> {
        let finder = |band: &Range<usize>| Finder::new(origin, band.clone(), self.input.room());
        let mut finders: Vec<_> = bands.iter().map(finder).collect();
        let is_utf8 = self.encoding.python_name().is_none();
        let (mut has_errors, mut accented, mut rows) = (false, None, 0_usize);
        let mut lines = Lines::default();
        let take = |row: &[&str]| {
            if !is_utf8 {
                for cell in row.iter().filter(|cell| !cell.is_ascii()) {
                    has_errors |= cell.contains(|c| matches!(c, '\u{80}'..='\u{9f}' | '\u{fffd}'));
                    accented.get_or_insert_with(|| text::one_line(cell, 40));
                }
            }
            for finder in &mut finders {
                finder.push(row);
            }
            if matches!(row, [only] if only.trim_ascii().is_empty())
                && lines.empty.len() < MAX_EMPTY_LINES
            {
                lines.empty.push(rows);
            } else if lines.unskippable.is_none() && records::is_unskippable(row, dialect) {
                lines.unskippable = Some(rows);
            }
            rows += 1;
            !rows.is_multiple_of(4096) || Instant::now() < self.input.context.deadline
        };
        let end = match self.input.size {
            ..=SAMPLE_BYTES => records::split(self.reader()?, dialect, take),
            _ => read_ahead::split(self.reader()?, dialect, take),
        };
        let end = end.map_err(|error| failed(self.input, &error))?;
        let mut tables: Vec<_> = finders.into_iter().flat_map(Finder::finish).collect();
        let lines = Rc::new(Lines { are_partial: end == End::Stopped, ..lines });
        tables.iter_mut().for_each(|table| table.lines = Rc::clone(&lines));
        Ok(Pass { tables, end, has_errors, accented })
    }
}

impl Pass<'_> {
    fn notes(&self, dialect: Dialect, encoding: &FileEncoding) -> Vec<String> {
        let name = encoding.encoding.name();
        let accented = self.accented.as_ref().filter(|_| encoding.is_guess);
        let notes = [
            dialect
                .quote
                .is_none()
                .then(|| "Quotes do not pair up, so all are read as plain text".into()),
            accented.map(|cell| {
                format!("The encoding, {name}, is a guess: check that {cell:?} reads rightly")
            }),
            self.has_errors.then(|| format!("Some bytes are not {name}, and load as \u{fffd}")),
        ];
        notes.into_iter().flatten().collect()
    }
}
