//! JSON, JSON-LD and JSON Lines. The text is given as it is, so that no digit changes.

use regex::{Captures, Regex};
use serde::de::IgnoredAny;
use serde_json::Deserializer;
use serde_json::value::RawValue;
use sleuth_agent::Problem;
use sleuth_agent::text::count;

use crate::decode::FileEncoding;
use crate::format::{Format, Match};
use crate::input::InputFile;
use crate::outline;
use crate::shape::{Shape, Walk};
use crate::table::literal;
use crate::{Column, Document, Table, markdown};

const MAX_TABLES: usize = 5;

pub(super) const FORMAT: Format = Format {
    name: "json",
    labels: &["json", "jsonl", "ndjson", "jsonld", "geojson", "application/json"],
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

pub(super) fn read(input: &InputFile) -> Result<Document, Problem> {
    let text = input.text()?;
    let is_labelled_lines = matches!(&*input.extension(), "jsonl" | "ndjson");
    let line_end = if text.contains('\n') { '\n' } else { '\r' };
    let lines = text.split(line_end).filter(|line| !line.trim().is_empty()).count();
    let (shape, values) = match parse(&text, is_labelled_lines && lines == 1) {
        Ok(parsed) => parsed,
        Err(error) => {
            let shown = markdown::fence("", &text);
            return Ok(Document::new(format!("Not valid JSON: {error}. As text:\n{shown}")));
        }
    };
    let encoding = FileEncoding::of(input.open()?, input.charset()).ok();
    let encoding = encoding.and_then(|encoding| encoding.python_name());
    let encoding = encoding.as_deref().unwrap_or("utf-8");
    let file = format!("open({}, encoding='{encoding}')", literal(input.name));

    let load = match values {
        None => Some(format!("__import__('json').load({file})")),
        Some(values) => (values == lines)
            .then(|| format!("[__import__('json').loads(l) for l in {file} if l.strip()]")),
    };
    let mut tables = Vec::new();
    if let Some(load) = load {
        find_tables(&shape, &load, &mut tables);
    }
    let line = |table: &Table| format!("{}. Load: `{}`\n", count(table.rows, "record"), table.load);
    let intro: String = tables.iter().map(line).collect();
    let document = outline::present(input, ("json", &text), &intro, || Ok(shape.outline()));
    Ok(Document { tables, ..document })
}

/// The shape of the one value in `text`; or else that of a list of its values, and their number.
/// Python writes and reads `NaN` and `Infinity`, so they pass as nulls.
fn parse(text: &str, is_list: bool) -> serde_json::Result<(Shape, Option<usize>)> {
    let strictly = |text: &str| {
        let (mut shape, mut source) = (Shape::default(), Deserializer::from_str(text));
        shape.add(&mut source, &mut Walk::default())?;
        if source.end().is_ok() && !is_list {
            return Ok((shape, None));
        }
        let (mut list, mut walk, mut count) = (Shape::list(), Walk::default(), 0);
        for value in Deserializer::from_str(text).into_iter::<&RawValue>() {
            list.add_item(&mut Deserializer::from_str(value?.get()), &mut walk)?;
            count += 1;
        }
        Ok((list, Some(count)))
    };
    strictly(text).or_else(|error: serde_json::Error| {
        let Ok(token) = Regex::new(r#"("(?:[^"\\]|\\.)*")|NaN|-?Infinity"#) else {
            return Err(error);
        };
        let keep_strings =
            |found: &Captures| found.get(1).map_or("null", |m| m.as_str()).to_owned();
        strictly(&token.replace_all(text, keep_strings))
    })
}

/// The lists of objects in the value that the Python expression `load` gives.
fn find_tables(shape: &Shape, load: &str, tables: &mut Vec<Table>) {
    let items = shape.items.as_deref();
    match (shape.kinds.as_slice(), items.map(|items| (items.kinds.as_slice(), items))) {
        _ if tables.len() == MAX_TABLES => {}
        ([("list", 1)], Some(([("object", rows)], record))) => {
            let mut columns = Vec::new();
            flatten("", record, &mut columns);
            columns.sort_by_key(|(place, _)| *place);
            let columns = columns.into_iter().map(|(_, column)| column).collect();
            tables.push(Table {
                load: format!("pd.json_normalize({load})"),
                columns,
                rows: *rows,
                warnings: Vec::new(),
            });
        }
        ([("object", 1)], _) => {
            for (key, field) in &shape.fields {
                find_tables(field, &format!("{load}[{}]", literal(key)), tables);
            }
        }
        _ => {}
    }
}

/// Names and places fields as `json_normalize` does, which puts a record's nested ones last.
fn flatten(prefix: &str, record: &Shape, columns: &mut Vec<((u64, bool, u64), Column)>) {
    for (key, field) in &record.fields {
        let name = format!("{prefix}{key}");
        flatten(&format!("{name}."), field, columns);
        let Some((item, value)) = field.first_place else { continue };
        let kinds = field.kinds.iter().map(|(kind, _)| *kind);
        let kinds: Vec<_> = kinds.filter(|kind| !matches!(*kind, "null" | "object")).collect();
        let kind = match kinds.as_slice() {
            [] => "empty",
            [only] => only,
            ["integer", "number"] | ["number", "integer"] => "number",
            _ => "mixed",
        };
        let sample = field.sample.as_str().map_or_else(|| field.sample_as_json(), str::to_owned);
        let sample = sleuth_agent::text::one_line(&sample, 40);
        let column = Column { name, kind: kind.to_owned(), sample, ..Column::default() };
        columns.push(((item, !prefix.is_empty(), value), column));
    }
}
