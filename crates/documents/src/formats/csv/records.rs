//! Splitting delimited text into the records that pandas sees, so that row numbers agree.

use std::io::{self, BufRead};

use csv_core::{ReadFieldResult, ReaderBuilder};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Dialect {
    /// A space stands for any run of spaces.
    pub delimiter: u8,
    /// `None` if all quotes are plain text.
    pub quote: Option<u8>,
    /// Whether a backslash makes plain text of the next character.
    pub has_escapes: bool,
    /// Whether spaces follow delimiters.
    pub skips_spaces: bool,
}

/// How the text ended.
#[derive(PartialEq, Eq)]
pub(super) enum End {
    Clean,
    InsideQuotes,
    /// `take` asked for no more.
    Stopped,
}

/// Gives each record of UTF-8 `input` to `take`, an empty line as one empty cell. It goes by field,
/// since a reader of whole records would drop empty lines, and miss a quote after a space.
pub(super) fn split(
    input: impl BufRead,
    dialect: Dialect,
    mut take: impl FnMut(&[&str]) -> bool,
) -> io::Result<End> {
    let mut parser = ReaderBuilder::new();
    parser.delimiter(dialect.delimiter).quoting(dialect.quote.is_some());
    let mut parser = parser.quote(dialect.quote.unwrap_or(b'"')).build();
    let (mut text, mut ends, mut buffer) = (Vec::new(), Vec::new(), [0; 4096]);
    let (mut in_field, mut is_escaped, mut previous) = (false, false, b'\n');
    let mut is_quoted = false;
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
            if is_escaped || first == b'\\' && dialect.has_escapes {
                // The parser knows escapes only within quotes.
                text.extend(is_escaped.then_some(first));
                (is_escaped, in_field) = (!is_escaped, true);
            } else if !in_field && ends.is_empty() && matches!(first, b'\r' | b'\n') {
                if !is_added && (previous, first) != (b'\r', b'\n') && !take(&[""]) {
                    return Ok(End::Stopped);
                }
            } else if in_field || first != b' ' || !dialect.skips_spaces {
                let part = if dialect.has_escapes { before_escape(rest) } else { rest };
                is_quoted |= Some(first) == dialect.quote;
                let (result, read, written) = parser.read_field(part, &mut buffer);
                text.extend_from_slice(buffer.split_at(written).0);
                (used, in_field) = (read, true);
                if let ReadFieldResult::Field { record_end } = result {
                    in_field = false;
                    ends.push(text.len());
                    if record_end {
                        // To pandas `""` is no empty line, but a row as `,` is.
                        if std::mem::take(&mut is_quoted)
                            && ends.len() == 1
                            && text.trim_ascii().is_empty()
                        {
                            ends.push(text.len());
                        }
                        if !take(&cells(&text, &ends)) {
                            return Ok(End::Stopped);
                        }
                        text.clear();
                        ends.clear();
                    }
                }
            }
            let (done, left) = rest.split_at(used);
            (previous, rest) = (done.last().copied().unwrap_or(previous), left);
        }
        input.consume(length);
    }
}

fn before_escape(bytes: &[u8]) -> &[u8] {
    bytes.split_at(bytes.iter().take(32).take_while(|byte| **byte != b'\\').count()).0
}

fn cells<'a>(text: &'a [u8], ends: &[usize]) -> Vec<&'a str> {
    let (text, mut start) = (str::from_utf8(text).unwrap_or_default(), 0);
    let cell = |end: &usize| text.get(std::mem::replace(&mut start, *end)..*end).unwrap_or("");
    ends.iter().map(cell).collect()
}

/// When it skips a row, the C parser of pandas misses a quote that follows a leading delimiter, a
/// space or a backslash. It may then skip rows of data too.
pub(super) fn is_unskippable(row: &[&str], dialect: Dialect) -> bool {
    let is_quoted = |cell: &&str| cell.contains([char::from(dialect.delimiter), '\n', '\r', '"']);
    match row {
        _ if dialect.skips_spaces || dialect.has_escapes => row.iter().any(is_quoted),
        ["", second, ..] => is_quoted(second),
        _ => false,
    }
}
