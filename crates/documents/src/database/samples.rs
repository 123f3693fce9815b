//! The rows and values that show how a database spells things, so that a first query can be right.

use std::collections::HashMap;

use sleuth_agent::text::count;
use sleuth_agent::text::one_line;

use super::schema::identifier;
use super::table::DatabaseTable;
use crate::markdown;

const CELL_CHARS: usize = 60;
/// A table of no more rows than this may be shown whole.
const WHOLE_ROWS: usize = 40;
/// A column with no more different values than this has them listed.
const LISTED_VALUES: usize = 25;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Detail {
    Rows(usize),
    Values,
    Whole,
}

/// Every table gets each level of detail before any gets the next.
pub(super) fn samples(tables: &[DatabaseTable], bytes: usize) -> String {
    let (mut shown, mut spare) = (vec![String::new(); tables.len()], bytes);
    for detail in [Detail::Rows(1), Detail::Rows(3), Detail::Values, Detail::Whole] {
        for (table, shown) in tables.iter().zip(&mut shown) {
            if let Some(text) = sample(table, detail)
                && let Some(left) = spare.saturating_add(shown.len()).checked_sub(text.len())
            {
                (spare, *shown) = (left, text);
            }
        }
    }
    match shown.concat() {
        rows if rows.is_empty() => rows,
        rows => format!("\nSome rows, with the columns in that order:\n{rows}"),
    }
}

fn sample(table: &DatabaseTable, detail: Detail) -> Option<String> {
    let read = table.sample.len();
    let is_all_read = !table.rows_are_estimated && table.rows == Some(read as u64);
    let rows = match detail {
        _ if read == 0 => return None,
        Detail::Rows(rows) => rows,
        Detail::Values => 3,
        Detail::Whole if is_all_read && read <= WHOLE_ROWS => read,
        Detail::Whole => return None,
    };
    let is_whole = is_all_read && rows >= read;
    let mut out = format!("{}{}:\n", identifier(&table.name), if is_whole { " (all)" } else { "" });
    for row in table.sample.iter().take(rows) {
        let cells = row.iter().map(|cell| one_line(cell.as_deref().unwrap_or("NULL"), CELL_CHARS));
        markdown::push_row(&mut out, cells, 0);
    }
    if detail == Detail::Values && !is_whole {
        let facts: Vec<_> = (0..table.columns.len()).filter_map(|at| values(table, at)).collect();
        if !facts.is_empty() {
            let among = if is_all_read {
                "all rows".into()
            } else {
                format!("only {}", count(read, "row"))
            };
            out += &format!("Values in {among}: {}\n", facts.join("; "));
        }
    }
    Some(out)
}

/// A column's few values, the commonest first; or the range of its dates; and whether it has nulls.
fn values(table: &DatabaseTable, place: usize) -> Option<String> {
    let cells = table.sample.iter().filter_map(|row| row.get(place));
    let mut counts: HashMap<&str, usize> = HashMap::new();
    cells.clone().flatten().for_each(|cell| *counts.entry(cell).or_default() += 1);
    let mut different: Vec<_> = counts.keys().copied().collect();
    different.sort_by_key(|value| (std::cmp::Reverse(counts.get(value)), *value));

    let column = table.columns.get(place)?;
    let is_text =
        ["char", "text"].iter().any(|it| column.declared_type.to_lowercase().contains(it));
    let are_numbers = !is_text && different.iter().all(|value| value.parse::<f64>().is_ok());
    let are_dates = different.iter().all(|value| {
        value
            .get(..10)
            .is_some_and(|day| day.parse::<jiff::civil::Date>().is_ok() && day.contains('-'))
    });
    let are_few = different.len() <= LISTED_VALUES
        && different.iter().all(|value| value.chars().count() < CELL_CHARS);
    let are_codes = different.len() <= 8 && different.len() * 4 <= table.sample.len();
    let mut facts = Vec::new();
    if let (true, Some(first), Some(last)) =
        (are_dates, different.iter().min(), different.iter().max())
    {
        facts.push(format!("{} to {}", quoted(first), quoted(last)));
    } else if are_numbers && are_codes {
        facts.extend(different.iter().map(|value| one_line(value, CELL_CHARS)));
    } else if !are_numbers && are_few && !column.declared_type.starts_with("enum(") {
        facts.extend(different.iter().map(|value| quoted(value)));
    }
    if cells.clone().any(Option::is_none) {
        facts.push(if different.is_empty() { "all NULL" } else { "some NULL" }.into());
    }
    (!facts.is_empty()).then(|| format!("{} {}", identifier(&column.name), facts.join(", ")))
}

/// As SQL writes it, with its spaces, which a filter must match.
fn quoted(value: &str) -> String {
    format!("'{}'", value.replace('\'', "''").replace(char::is_control, " "))
}
