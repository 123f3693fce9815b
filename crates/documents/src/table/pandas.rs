//! Writing the pandas call that loads a scanned table.

use super::cell::PANDAS_MISSING;
use super::column::{ColumnType, Notation, TypedColumn};
use super::scan::{Origin, Scan};

/// `text` as a Python string. Whatever it holds stays text, in code and in a Markdown code span.
pub(crate) fn literal(text: &str) -> String {
    let mut out = String::from("'");
    for c in text.chars() {
        match c {
            '\\' | '\'' => out.extend(['\\', c]),
            '\t' => out.push_str("\\t"),
            '\n' => out.push_str("\\n"),
            _ if c.is_control() || c == '`' => out += &format!("\\x{:02x}", u32::from(c)),
            _ => out.push(c),
        }
    }
    out + "'"
}

pub(super) fn call(
    start: &str,
    scan: &Scan,
    columns: &[TypedColumn],
    notation: Notation,
) -> String {
    let mut parts = vec![start.to_owned()];
    parts.extend(shape(scan, columns));
    parts.extend(notation.decimal_comma.then(|| "decimal=','".to_owned()));
    let thousands = notation.thousands.map(|mark| literal(&char::from(mark).to_string()));
    parts.extend(thousands.map(|mark| format!("thousands={mark}")));
    parts.extend(types(scan, columns, notation));
    parts.extend(missing(scan, columns));
    let tail = if scan.more_blanks > 0 { ".dropna(how='all', ignore_index=True)" } else { "" };
    format!("{}){tail}", parts.join(", "))
}

/// Which rows and columns to take, and their names.
fn shape(scan: &Scan, columns: &[TypedColumn]) -> Vec<String> {
    let mut parts = Vec::new();
    let is_text = scan.origin != Origin::Sheet;
    // A sheet's header may be a number or a date, which pandas would keep as such.
    let is_kept = |name: &String| name.trim() == name && (is_text || !super::is_typed(name));
    let needs_names = scan.header.len() < columns.len() || !scan.header.iter().all(is_kept);
    let above = scan.layout.start + usize::from(needs_names && scan.layout.has_header);
    if !scan.skipped.is_empty() {
        let rows = (0..above).chain(scan.skipped.iter().copied()).map(|row| row.to_string());
        parts.push(format!("skiprows=[{}]", join(rows)));
    } else if above > 0 {
        parts.push(format!("skiprows={above}"));
    }
    if needs_names {
        let names = join(columns.iter().map(|column| literal(&column.name)));
        parts.push(format!("header=None, names=[{names}]"));
    }
    if scan.longest > columns.len() {
        parts.push(format!("usecols=range({}), index_col=False", columns.len()));
    }
    if !scan.footnotes.is_empty() || scan.gap.1 > 0 {
        parts.push(format!("nrows={}", scan.rows + scan.more_blanks));
    }
    parts
}

fn types(scan: &Scan, columns: &[TypedColumn], notation: Notation) -> Vec<String> {
    let dtype = dictionary("dtype", columns, |TypedColumn { kind, stats, .. }| {
        let numbers = stats.numbers_in(notation);
        // pandas drops the thousands mark wherever it stands, so `1.2.3` would become 123.
        let could_lose_marks =
            notation.thousands.is_some() && !stats.first.contains(char::is_alphabetic);
        let could_be_misread = numbers.count + stats.codes > 0 || could_lose_marks;
        let overflows_float = numbers.range.is_some_and(|(least, most)| most.max(-least) > 9e15);
        match kind {
            ColumnType::Text if could_be_misread => Some("str".to_owned()),
            ColumnType::Date(_) if notation.thousands == Some(b'.') => Some("str".to_owned()),
            ColumnType::Integer if scan.more_blanks > 0 => Some("'Int64'".into()),
            ColumnType::Integer if overflows_float && stats.values < scan.rows => {
                Some("'Int64'".into())
            }
            _ => None,
        }
    });
    let format = |column: &TypedColumn| match &column.kind {
        ColumnType::Date(format) => Some(literal(format)),
        _ => None,
    };
    let dates = dictionary("date_format", columns, format).map(|formats| {
        let dated = columns.iter().filter(|column| format(column).is_some());
        format!("parse_dates=[{}], {formats}", join(dated.map(|column| literal(&column.name))))
    });
    dtype.into_iter().chain(dates).collect()
}

/// Adds people's marks for a missing value, and takes away those of pandas that are words here.
fn missing(scan: &Scan, columns: &[TypedColumn]) -> Vec<String> {
    let has_words = columns.iter().any(|TypedColumn { kind, stats, .. }| {
        let is_missing = |mark| stats.missing_marks(kind).any(|(missing, _)| missing == mark);
        stats.marks.iter().any(|(mark, _)| PANDAS_MISSING.contains(mark) && !is_missing(*mark))
    });
    let values = dictionary("na_values", columns, |TypedColumn { kind, stats, .. }| {
        let marks = stats.missing_marks(kind).map(|(mark, _)| mark);
        let mut marks: Vec<_> =
            marks.filter(|m| has_words || !PANDAS_MISSING.contains(m)).collect();
        if has_words && (scan.more_blanks > 0 || stats.missing(kind, scan.rows) > 0) {
            marks.push("");
        }
        (!marks.is_empty()).then(|| format!("[{}]", join(marks.into_iter().map(literal))))
    });
    has_words.then(|| "keep_default_na=False".to_owned()).into_iter().chain(values).collect()
}

/// The argument `name`, with an entry for each column that has a value, if any has.
fn dictionary(
    name: &str,
    columns: &[TypedColumn],
    value: impl Fn(&TypedColumn) -> Option<String>,
) -> Option<String> {
    let entry =
        |column: &TypedColumn| Some(format!("{}: {}", literal(&column.name), value(column)?));
    let entries = join(columns.iter().filter_map(entry));
    (!entries.is_empty()).then(|| format!("{name}={{{entries}}}"))
}

fn join(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}
