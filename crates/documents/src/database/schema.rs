//! A line for each table of a database: its size, columns and keys.

use sleuth_agent::text::count;
use sleuth_agent::text::one_line;

use super::table::{DatabaseColumn, DatabaseTable};

const COMMENT_CHARS: usize = 200;

pub(super) fn schema(tables: &[DatabaseTable], bytes: usize) -> String {
    let headings: Vec<_> = tables.iter().map(heading).collect();
    let mut spare = bytes.saturating_sub(headings.iter().map(|heading| heading.len() + 3).sum());
    let (mut out, mut bare) = (String::new(), 0);
    for (index, (table, heading)) in tables.iter().zip(headings).enumerate() {
        if out.len() + heading.len() > bytes {
            out += &format!("- … and {}\n", count(tables.len() - index, "more table"));
            bare += tables.len() - index;
            break;
        }
        let details = Some(details(table)).filter(|details| details.len() <= spare);
        bare += usize::from(details.is_none());
        let details = details.unwrap_or_default();
        spare -= details.len();
        out += &format!("- {heading}{details}\n");
    }
    if bare > 0 {
        out +=
            &format!("[the columns of {} are not shown; query for them]\n", count(bare, "table"));
    }
    out
}

fn heading(table: &DatabaseTable) -> String {
    let about = if table.rows_are_estimated { "about " } else { "" };
    let size = table.rows.map(|rows| format!("{about}{}", count(rows, "row")));
    let size = match (table.is_view, size) {
        (true, Some(size)) => format!("view, {size}"),
        (true, None) => "view".to_owned(),
        (false, size) => size.unwrap_or_else(|| "rows not counted".to_owned()),
    };
    format!("{} ({size})", identifier(&table.name))
}

fn details(table: &DatabaseTable) -> String {
    let list =
        |names: &[String]| names.iter().map(|name| identifier(name)).collect::<Vec<_>>().join(", ");
    let comment = |text: &str| match one_line(text, COMMENT_CHARS) {
        text if text.is_empty() => text,
        text => format!(" /* {text} */"),
    };
    let column = |column: &DatabaseColumn| {
        let typed =
            format!("{} {}", identifier(&column.name), one_line(&column.declared_type, 300));
        typed.trim_end().to_owned() + &comment(&column.comment)
    };
    let mut parts = vec![table.columns.iter().map(column).collect::<Vec<_>>().join(", ")];
    if !table.primary_key.is_empty() {
        parts.push(format!("primary key ({})", list(&table.primary_key)));
    }
    parts.extend(table.foreign_keys.iter().map(|key| {
        let (from, to) = (list(&key.columns), list(&key.target_columns));
        format!("({from}) references {}({to})", identifier(&key.target_table))
    }));
    if table.columns.is_empty() {
        String::new()
    } else {
        format!("{}: {}", comment(&table.comment), parts.join("; "))
    }
}

/// As a query must write it. A dot is left to part a schema from a table, and a name that comes
/// quoted is left as it is.
pub(super) fn identifier(name: &str) -> String {
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "_.".contains(c))
        && name.starts_with(|c: char| !c.is_ascii_digit());
    if is_plain || name.contains('"') {
        one_line(name, 200)
    } else {
        format!("\"{}\"", name.replace(char::is_control, " "))
    }
}
