//! An answer that is a table.

use std::collections::HashMap;

use serde_json::value::RawValue;

use crate::Json;

/// Cells are text, with every digit kept. A null is an empty cell.
pub struct AnswerTable {
    /// Empty for a mapping, whose rows are its names and values.
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl AnswerTable {
    /// Of a list of records with the same names, or of a mapping.
    pub fn of(json: &Json) -> Option<Self> {
        let Ok(records) = serde_json::from_str::<Vec<&RawValue>>(json.as_str()) else {
            let rows = fields(json.as_str())?.into_iter().map(|(name, cell)| vec![name, cell]);
            return Some(Self { header: Vec::new(), rows: rows.collect() });
        };
        let split = |record: &RawValue| Some(fields(record.get())?.into_iter().unzip());
        let (header, _): (Vec<_>, Vec<_>) = split(records.first()?)?;
        let row = |record| split(record).filter(|(names, _)| *names == header).map(|(_, row)| row);
        let rows = records.into_iter().map(row).collect::<Option<_>>()?;
        Some(Self { header, rows })
    }

    pub fn columns(&self) -> usize {
        self.rows.first().map_or(0, Vec::len)
    }

    pub fn is_numeric(&self, column: usize) -> bool {
        let is_number = |cell: &String| cell.is_empty() || cell.parse::<f64>().is_ok();
        self.rows.iter().all(|row| row.get(column).is_some_and(is_number))
    }
}

/// An object's names and values in their order. An empty one has none to show.
fn fields(object: &str) -> Option<Vec<(String, String)>> {
    let values: HashMap<String, &RawValue> = serde_json::from_str(object).ok()?;
    let order: serde_json::Map<_, _> = serde_json::from_str(object).ok()?;
    let field = |(name, _)| {
        let value = values.get(&name)?;
        let cell = if value.get() == "null" { String::new() } else { Json::from(*value).plain() };
        Some((name, cell))
    };
    order.into_iter().map(field).collect::<Option<Vec<_>>>().filter(|fields| !fields.is_empty())
}

impl crate::Answer {
    /// One line for a list, in which a table or an encoded file is only named.
    pub fn preview(&self, max_chars: usize) -> String {
        let table = if let Self::Json(json) = self { AnswerTable::of(json) } else { None };
        let plain = match table.filter(|table| !table.header.is_empty()) {
            Some(AnswerTable { header, rows }) => {
                let unit = if rows.len() == 1 { "row" } else { "rows" };
                format!("Table of {} {unit}: {}", rows.len(), header.join(", "))
            }
            None => self.plain(),
        };
        match plain.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,")) {
            Some((kind, _)) => crate::text::one_line(&format!("A file ({kind})"), max_chars),
            None => crate::text::one_line(&plain, max_chars),
        }
    }
}
