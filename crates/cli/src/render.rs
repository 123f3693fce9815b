//! Lays out an answer for a terminal.

use sleuth_agent::{AnswerTable, Json, text};

const MAX_ROWS: usize = 200;

/// An answer that gains from layout, as Markdown: a text of several lines, rows, or a mapping.
pub(crate) fn markdown(json: &Json) -> Option<String> {
    match json.to_string_value() {
        Some(text) => Some(text).filter(|text| text::is_markdown(text)),
        None => table(json),
    }
}

fn table(json: &Json) -> Option<String> {
    let table = AnswerTable::of(json)?;
    let AnswerTable { header, rows } = &table;
    let line = |cells: &Vec<String>| {
        format!(
            "|{}|\n",
            cells
                .iter()
                .map(|cell| escaped(&text::one_line(cell, 200)))
                .collect::<Vec<_>>()
                .join("|")
        )
    };
    let rule: String = (0..table.columns())
        .map(|column| if table.is_numeric(column) { "|-:" } else { "|:-" })
        .collect();
    let head = if header.is_empty() { String::new() } else { format!("{rule}|\n{}", line(header)) };
    let body: String = rows.iter().take(MAX_ROWS).map(line).collect();
    let more = rows
        .len()
        .checked_sub(MAX_ROWS + 1)
        .map(|more| format!("And {} more rows; `--json` or a pipe gives them all.", more + 1));
    Some(format!("{head}{rule}|\n{body}|-\n{}", more.unwrap_or_default()))
}

fn escaped(text: &str) -> String {
    text.chars().flat_map(|c| ["\\*~|`".contains(c).then_some('\\'), Some(c)]).flatten().collect()
}
