//! Lays out an answer for a terminal.

use serde_json::value::RawValue;
use sleuth_agent::{Json, text};

const MAX_ROWS: usize = 200;

/// An answer that gains from layout, as Markdown: a text of several lines, rows, or a mapping.
pub(crate) fn markdown(json: &Json) -> Option<String> {
    match json.to_string_value() {
        // One line is a value, such as `2*3*7`, unless it marks something as bold.
        Some(text) => {
            Some(text).filter(|text| text.contains('\n') || text.matches("**").count() > 1)
        }
        None => table(json),
    }
}

fn table(json: &Json) -> Option<String> {
    let (header, rows): (Vec<String>, Vec<Vec<String>>) =
        match serde_json::from_str::<Vec<&RawValue>>(json.as_str()) {
            Ok(records) => {
                let records: Vec<_> =
                    records.iter().map(|record| fields(record.get())).collect::<Option<_>>()?;
                let names = |record: &[(String, String)]| {
                    record.iter().map(|(name, _)| name.clone()).collect::<Vec<_>>()
                };
                let header = names(records.first()?);
                records.iter().all(|record| names(record) == header).then_some(())?;
                (
                    header,
                    records
                        .into_iter()
                        .map(|record| record.into_iter().map(|(_, cell)| cell).collect())
                        .collect(),
                )
            }
            Err(_) => (
                Vec::new(),
                fields(json.as_str())?.into_iter().map(|(name, cell)| vec![name, cell]).collect(),
            ),
        };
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
    let is_number = |column: usize| {
        rows.iter().all(|row| {
            row.get(column).is_some_and(|cell| cell.is_empty() || cell.parse::<f64>().is_ok())
        })
    };
    let rule: String = (0..rows.first()?.len())
        .map(|column| if is_number(column) { "|-:" } else { "|:-" })
        .collect();
    let head =
        if header.is_empty() { String::new() } else { format!("{rule}|\n{}", line(&header)) };
    let body: String = rows.iter().take(MAX_ROWS).map(line).collect();
    let more = rows
        .len()
        .checked_sub(MAX_ROWS + 1)
        .map(|more| format!("And {} more rows; `--json` or a pipe gives them all.", more + 1));
    Some(format!("{head}{rule}|\n{body}|-\n{}", more.unwrap_or_default()))
}

/// An object's names and values in their order, with every digit kept.
fn fields(object: &str) -> Option<Vec<(String, String)>> {
    let values: std::collections::HashMap<String, &RawValue> = serde_json::from_str(object).ok()?;
    let order: serde_json::Map<_, _> = serde_json::from_str(object).ok()?;
    let cell = |value: &RawValue| {
        Some(Json::from(value).plain()).filter(|_| value.get() != "null").unwrap_or_default()
    };
    order.into_iter().map(|(name, _)| Some((name.clone(), cell(values.get(&name)?)))).collect()
}

fn escaped(text: &str) -> String {
    text.chars().flat_map(|c| ["\\*~|`".contains(c).then_some('\\'), Some(c)]).flatten().collect()
}
