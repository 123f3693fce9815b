//! Writing the pandas call that loads a scanned table.

use super::cell::{CellType, PANDAS_MISSING, shape};
use super::column::{ColumnType, TypedColumn};
use super::notation::Notation;
use super::python::{join, literal};
use super::scan::Scan;

pub(super) fn call(
    start: &str,
    scan: &Scan,
    columns: &[TypedColumn],
    notation: Notation,
) -> String {
    let mut parts = vec![start.to_owned()];
    parts.extend(area(scan, columns));
    parts.extend(notation.decimal_comma.then(|| "decimal=','".to_owned()));
    let thousands = notation.thousands.map(|mark| literal(&char::from(mark).to_string()));
    parts.extend(thousands.map(|mark| format!("thousands={mark}")));
    parts.extend(types(scan, columns, notation));
    parts.extend(missing(scan, columns));
    let blanks = if scan.more_blanks > 0 { ".dropna(how='all', ignore_index=True)" } else { "" };
    let repairs = entries(columns, |column| repair(column, notation));
    let repairs = repairs.map(|entries| format!(".assign(**{entries})")).unwrap_or_default();
    format!("{}){blanks}{repairs}", parts.join(", "))
}

/// Which rows and columns to take, and their names.
fn area(scan: &Scan, columns: &[TypedColumn]) -> Vec<String> {
    let (layout, is_sheet) = (&scan.layout, scan.origin.is_sheet());
    let (rows, taken) = scan.area();
    // A sheet's header may be a number, a date or a time, which pandas would keep as such.
    let is_kept = |(name, column): (&String, &TypedColumn)| {
        let is_text = matches!(shape(name), CellType::Text)
            && !name.starts_with(|c: char| c.is_ascii_digit() || c == '-');
        let is_same = *name == column.name || name.trim() == name && taken.start == 0;
        is_same && (is_text || !is_sheet || name.is_empty())
    };
    let needs_names = layout.header.len() != 1
        || layout.has_row_names
        || scan.is_beside_another
        || layout.names.len() < taken.end
        || scan.origin.corrected_in(layout.header.start).next().is_some()
        || !layout.names.iter().skip(taken.start).zip(columns).all(is_kept);
    let mut above = if needs_names { layout.header.end } else { layout.header.start };
    // `header` passes over rows too, and parses them in full.
    let mut header = None;
    if scan.lines.unskippable.is_some_and(|row| row < above) {
        let empty = scan.lines.empty.partition_point(|row| *row < layout.header.end);
        (above, header) = (0, layout.header.end.checked_sub(empty + 1));
    }
    let skipped = join(scan.skipped.iter().map(usize::to_string));
    // In a sheet, pandas counts some of the skipped rows among `nrows`.
    let skips_end = is_sheet && scan.ends_early() && !skipped.is_empty();
    let mut parts = Vec::from_iter(match above {
        _ if skips_end => Some(format!(
            "skiprows=lambda row: not {above} <= row < {} or row in [{skipped}]",
            rows.end
        )),
        0 if skipped.is_empty() => None,
        _ if skipped.is_empty() => Some(format!("skiprows={above}")),
        0 => Some(format!("skiprows=[{skipped}]")),
        _ => Some(format!("skiprows=[*range({above}), {skipped}]")),
    });
    if needs_names {
        let names = join(columns.iter().map(|column| literal(&column.name)));
        let header = header.map_or("None".to_owned(), |row| row.to_string());
        parts.push(format!("header={header}, names=[{names}]"));
    } else {
        parts.extend(header.map(|row| format!("header={row}")));
    }
    if taken.start > 0 {
        parts.push(format!("usecols=range({}, {}), index_col=False", taken.start, taken.end));
    } else if scan.longest > taken.end
        || header.is_some() && (layout.header.is_empty() || scan.ends_early())
        || scan.is_beside_another
    {
        parts.push(format!("usecols=range({}), index_col=False", taken.end));
    }
    if scan.ends_early() && !skips_end {
        parts.push(format!("nrows={}", scan.rows + scan.more_blanks));
    }
    parts
}

/// The function that mends a column of the frame, if it needs that.
fn repair(column: &TypedColumn, notation: Notation) -> Option<String> {
    let repair = column.repair.filter(|r| !r.filled.is_empty() || !r.corrected.is_empty())?;
    let mut values = format!("df[{}]", literal(&column.name));
    if !repair.corrected.is_empty() {
        let is_number = matches!(column.kind, ColumnType::Integer | ColumnType::Number);
        let entry = |(row, text): &(u64, String)| match shape(text.trim()) {
            CellType::Number([point, comma]) if is_number => {
                let number = if notation.decimal_comma { comma } else { point };
                let value = number.map_or(0.0, |number| number.value);
                if column.kind == ColumnType::Integer {
                    format!("{row}: {value}")
                } else {
                    format!("{row}: {value:?}")
                }
            }
            _ => format!("{row}: {}", literal(text)),
        };
        let entries = join(repair.corrected.iter().map(entry));
        values = format!("pd.Series([{{{entries}}}.get(*cell) for cell in {values}.items()])");
        if is_number {
            values = format!("pd.to_numeric({values})");
        }
    }
    let list = |rows: &[u64]| join(rows.iter().map(u64::to_string));
    let has_only_blanks = column.stats.marks.is_empty();
    Some(match (repair.filled.len(), repair.blank.len()) {
        (0, _) => format!("lambda df: {values}"),
        (_, 0) if has_only_blanks => format!("lambda df: {values}.ffill()"),
        (filled, blank) if has_only_blanks && blank <= filled => {
            format!("lambda df: {values}.ffill().drop([{}])", list(&repair.blank))
        }
        _ => format!(
            "lambda df: {values}.pipe(lambda s: s.fillna(s.ffill()[[{}]]))",
            list(&repair.filled)
        ),
    })
}

fn types(scan: &Scan, columns: &[TypedColumn], notation: Notation) -> Vec<String> {
    let dtype = dictionary("dtype", columns, |TypedColumn { kind, stats, repair, .. }| {
        let numbers = stats.numbers_in(notation);
        // pandas drops the thousands mark wherever it stands, so `1.2.3` would become 123.
        let could_lose_marks =
            notation.thousands.is_some() && !stats.first.contains(char::is_alphabetic);
        let could_be_misread = numbers.count + stats.codes > 0 || could_lose_marks;
        let overflows_float = numbers.range.is_some_and(|(least, most)| most.max(-least) > 9e15);
        match kind {
            ColumnType::Integer if repair.is_some_and(|r| !r.corrected.is_empty()) => None,
            ColumnType::Integer if repair.is_some_and(|r| !r.filled.is_empty()) => {
                Some("'Int64'".into())
            }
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
    let values = dictionary("na_values", columns, |TypedColumn { kind, stats, repair, .. }| {
        let marks = stats.missing_marks(kind).map(|(mark, _)| mark);
        let mut marks: Vec<_> =
            marks.filter(|m| has_words || !PANDAS_MISSING.contains(m)).collect();
        if has_words
            && (scan.more_blanks > 0 || stats.missing(kind, scan.rows) > 0 || repair.is_some())
        {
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
    Some(format!("{name}={}", entries(columns, value)?))
}

fn entries(
    columns: &[TypedColumn],
    value: impl Fn(&TypedColumn) -> Option<String>,
) -> Option<String> {
    let entry =
        |column: &TypedColumn| Some(format!("{}: {}", literal(&column.name), value(column)?));
    let entries = join(columns.iter().filter_map(entry));
    (!entries.is_empty()).then(|| format!("{{{entries}}}"))
}
