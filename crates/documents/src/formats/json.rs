//! JSON, JSON-LD and JSON Lines. The text is given as it is, so that no digit changes.

use regex::{Captures, Regex};
use serde::de::IgnoredAny;
use serde_json::{Deserializer, Map, Value};
use sleuth_agent::Problem;

use crate::decode::FileEncoding;
use crate::format::{Format, Match};
use crate::input::InputFile;
use crate::outline::{self, Entry, Outline};
use crate::table::literal;
use crate::{Column, Document, Table, markdown};

const MAX_TABLES: usize = 5;

pub(super) const FORMAT: Format = Format {
    name: "json",
    labels: &["json", "jsonl", "ndjson", "jsonld", "geojson", "ipynb", "application/json"],
    is_text: true,
    recognise,
    read,
};

fn recognise(input: &InputFile) -> Match {
    let start = input.head_text.trim_start();
    let is_cut = input.size > input.head.len() as u64;
    let mut values = Deserializer::from_str(start).into_iter::<IgnoredAny>();
    let is_valid = values.find_map(Result::err).is_none_or(|error| error.is_eof() && is_cut);
    Match::sure_if(start.starts_with(['{', '[']) && is_valid)
}

fn read(input: &InputFile) -> Result<Document, Problem> {
    let text = input.text()?;
    let values = match parse(&text) {
        Ok(values) => values,
        Err(error) => {
            let shown = markdown::fence("", &text);
            return Ok(Document::new(format!("Not valid JSON: {error}. As text:\n{shown}")));
        }
    };
    let encoding = FileEncoding::of(input.open()?, input.charset()).ok();
    let encoding = encoding.and_then(|encoding| encoding.python_name());
    let encoding = encoding.as_deref().unwrap_or("utf-8");
    let file = format!("open({}, encoding='{encoding}')", literal(input.name));

    let is_lines = values.len() == text.lines().filter(|line| !line.trim().is_empty()).count();
    let is_labelled_lines = matches!(&*input.extension(), "jsonl" | "ndjson");
    let (value, load) = match <[Value; 1]>::try_from(values) {
        Ok([value]) if !(is_lines && is_labelled_lines) => {
            (value, Some(format!("__import__('json').load({file})")))
        }
        values => {
            let load = format!("[__import__('json').loads(l) for l in {file} if l.strip()]");
            (Value::Array(values.map_or_else(|all| all, Vec::from)), is_lines.then_some(load))
        }
    };
    let mut tables = Vec::new();
    if let Some(load) = load {
        find_tables(&value, &load, &mut tables);
    }
    let line = |table: &Table| {
        format!("{}. Load: `{}`\n", markdown::count(table.rows, "record"), table.load)
    };
    let intro: String = tables.iter().map(line).collect();
    let document = outline::present(input, ("json", &text), &intro, || {
        let mut outline = Outline::default();
        outline.add_json("", &value);
        Ok(outline)
    });
    Ok(Document { tables, ..document })
}

/// Every value in `text`. Python writes and reads `NaN` and `Infinity`, so they pass as nulls.
fn parse(text: &str) -> serde_json::Result<Vec<Value>> {
    let strictly = |text: &str| Deserializer::from_str(text).into_iter().collect::<Result<_, _>>();
    strictly(text).or_else(|error: serde_json::Error| {
        let Ok(token) = Regex::new(r#"("(?:[^"\\]|\\.)*")|NaN|-?Infinity"#) else {
            return Err(error);
        };
        let keep_strings =
            |found: &Captures| found.get(1).map_or("null", |m| m.as_str()).to_owned();
        strictly(&token.replace_all(text, keep_strings))
    })
}

/// The lists of objects in `value`, which the Python expression `load` gives.
fn find_tables(value: &Value, load: &str, tables: &mut Vec<Table>) {
    match value {
        _ if tables.len() == MAX_TABLES => {}
        Value::Array(items) if !items.is_empty() && items.iter().all(Value::is_object) => {
            let mut fields = Outline::default();
            items
                .iter()
                .filter_map(Value::as_object)
                .for_each(|item| flatten("", item, &mut fields));
            tables.push(Table {
                load: format!("pd.json_normalize({load})"),
                columns: fields.entries.into_iter().map(column).collect(),
                rows: items.len() as u64,
            });
        }
        Value::Object(fields) => {
            for (key, field) in fields.iter().filter(|(_, f)| f.is_array() || f.is_object()) {
                find_tables(field, &format!("{load}[{}]", literal(key)), tables);
            }
        }
        _ => {}
    }
}

/// Names fields as `json_normalize` does, which puts a record's nested ones last.
fn flatten(prefix: &str, record: &Map<String, Value>, fields: &mut Outline) {
    let mut ordered: Vec<_> = record.iter().collect();
    ordered.sort_by_key(|(_, value)| prefix.is_empty() && value.is_object());
    for (key, value) in ordered {
        let path = format!("{prefix}{key}");
        match value {
            Value::Object(inner) => flatten(&format!("{path}."), inner, fields),
            Value::String(text) => fields.add(&path, "text", || text.clone()),
            _ => fields.add(&path, outline::kind(value), || outline::sample(value)),
        }
    }
}

fn column(Entry { path, kinds, sample }: Entry) -> Column {
    let kinds: Vec<_> = kinds.iter().map(|(kind, _)| *kind).filter(|k| *k != "null").collect();
    let kind = match kinds.as_slice() {
        [] => "empty",
        [only] => only,
        ["integer", "number"] | ["number", "integer"] => "number",
        _ => "mixed",
    };
    Column { name: path, kind: kind.to_owned(), sample, values: Vec::new() }
}
