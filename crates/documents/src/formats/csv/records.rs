//! Splitting delimited text into the records that pandas sees, so that row numbers agree.

use std::io::{self, BufRead};

use csv_core::{ReadFieldResult, ReaderBuilder};

#[derive(Clone, Copy)]
pub(super) struct Dialect {
    /// A space stands for any run of spaces.
    pub delimiter: u8,
    /// Whether `"` quotes a cell, or is plain text.
    pub has_quotes: bool,
    /// Whether spaces follow delimiters.
    pub skips_spaces: bool,
}

/// How the text ended.
#[derive(PartialEq, Eq)]
pub(super) enum End {
    Clean,
    InsideQuotes,
}

/// Gives each record of UTF-8 `input` to `take`, an empty line as one empty cell. It goes by field,
/// since a reader of whole records would drop empty lines, and miss a quote after a space.
pub(super) fn split(
    input: impl BufRead,
    dialect: Dialect,
    mut take: impl FnMut(&[&str]),
) -> io::Result<End> {
    let mut parser =
        ReaderBuilder::new().delimiter(dialect.delimiter).quoting(dialect.has_quotes).build();
    let (mut text, mut ends, mut buffer) = (Vec::new(), Vec::new(), [0; 4096]);
    let (mut in_field, mut previous) = (false, b'\n');
    // Only an open quote can swallow the added line end.
    let mut input = io::Read::chain(input, &b"\n"[..]);
    loop {
        let is_added = input.get_mut().0.fill_buf()?.is_empty();
        let mut rest = input.fill_buf()?;
        let length = rest.len();
        if length == 0 {
            return Ok(if in_field { End::InsideQuotes } else { End::Clean });
        }
        while let Some(&first) = rest.first() {
            let mut used = 1;
            if !in_field && ends.is_empty() && matches!(first, b'\r' | b'\n') {
                if !is_added && (previous, first) != (b'\r', b'\n') {
                    take(&[""]);
                }
            } else if in_field || first != b' ' || !dialect.skips_spaces {
                let (result, read, written) = parser.read_field(rest, &mut buffer);
                text.extend_from_slice(buffer.get(..written).unwrap_or_default());
                (used, in_field) = (read, !matches!(result, ReadFieldResult::Field { .. }));
                ends.extend((!in_field).then_some(text.len()));
                if result == (ReadFieldResult::Field { record_end: true }) {
                    take(&cells(&text, &ends));
                    text.clear();
                    ends.clear();
                }
            }
            let (done, left) = rest.split_at(used);
            (previous, rest) = (done.last().copied().unwrap_or(previous), left);
        }
        input.consume(length);
    }
}

fn cells<'a>(text: &'a [u8], ends: &[usize]) -> Vec<&'a str> {
    let (text, mut start) = (str::from_utf8(text).unwrap_or_default(), 0);
    let cell = |end: &usize| text.get(std::mem::replace(&mut start, *end)..*end).unwrap_or("");
    ends.iter().map(cell).collect()
}
