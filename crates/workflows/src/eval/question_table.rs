//! A question set in CSV, as spreadsheets and data frames write it.

use std::sync::LazyLock;

use csv::StringRecord;
use regex::Regex;
use serde_json::value::RawValue;
use sleuth_agent::{Json, Problem, text};
use sleuth_platform::sha256;

use super::fields::bare;

const DELIMITERS: [u8; 4] = *b"|\t;,";
/// Titles and notes may stand above the header.
const HEADER_WITHIN: usize = 50;
/// Added as a last row, which only a quote that is never closed can swallow.
const END: &str = "\u{0}end";

#[expect(clippy::unwrap_used, reason = "the patterns are constants")]
static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    let item = r#"'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)""#;
    let python_list = format!(r"^\[(?:\s*(?:{item})\s*,?)*\s*\]$");
    [item, &python_list, r"^-?[0-9]+,[0-9]+$"].map(|pattern| Regex::new(pattern).unwrap())
});

/// Each row as a JSON object, with its line. `name` is for messages.
pub(super) fn rows(name: &str, text: &str) -> Result<Vec<(usize, String)>, Problem> {
    let text = format!("{}\n{END}", text.replace("\r\n", "\n").replace('\r', "\n"));
    let headers = DELIMITERS.into_iter().filter_map(|delimiter| {
        let is_header =
            |(_, row): &(_, StringRecord)| row.iter().any(|cell| bare(cell) == "question");
        Some((delimiter, records(&text, delimiter).take(HEADER_WITHIN).find(is_header)?))
    });
    let (delimiter, (top, header)) = headers.max_by_key(|(_, (_, row))| row.len()).ok_or_else(|| {
        Problem::new(format!("{name} has no column `Question`"))
            .hint("name the columns in a row above the questions, such as task_id,Question,Final answer,files")
    })?;
    let mut rows = Vec::new();
    for (line, row) in records(&text, delimiter).filter(|(line, _)| *line > top) {
        let at = |fault: Problem| Problem {
            message: format!("{name}, line {line}: {}", fault.message),
            ..fault
        };
        if row.iter().all(|cell| cell.is_empty() || cell == END) || row == header {
            continue;
        }
        if row.iter().any(|cell| cell.ends_with(END)) {
            return Err(at(Problem::new("a quotation mark is never closed")
                .hint("close it, and double any inside a cell")));
        }
        if row.iter().skip(header.len()).any(|cell| !cell.is_empty()) {
            let hint =
                format!("put a cell that holds `{}` in quotation marks", char::from(delimiter));
            return Err(at(Problem::new("there are more cells than columns").hint(hint)));
        }
        rows.push((line, object(&header, &row, delimiter).map_err(at)?));
    }
    Ok(rows)
}

/// Each with the line on which it starts.
fn records(text: &str, delimiter: u8) -> impl Iterator<Item = (usize, StringRecord)> {
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(delimiter).has_headers(false).flexible(true).trim(csv::Trim::All);
    let records = reader.from_reader(text.as_bytes()).into_records().map_while(Result::ok);
    records.map(|row| {
        // The reader's position is before any blank lines that it skipped.
        let (line, byte) =
            row.position().map_or((0, 0), |at| (at.line() as usize, at.byte() as usize));
        (
            line + text
                .get(byte..)
                .unwrap_or_default()
                .bytes()
                .take_while(|byte| *byte == b'\n')
                .count(),
            row,
        )
    })
}

fn object(header: &StringRecord, row: &StringRecord, delimiter: u8) -> Result<String, Problem> {
    let [_, _, decimal_comma] = &*PATTERNS;
    let (mut fields, mut asked) = (Vec::new(), String::new());
    for (name, cell) in header.iter().zip(row).filter(|(_, cell)| !cell.is_empty()) {
        let column = bare(name);
        let (is_answer, is_file) = (column.ends_with("answer"), column.starts_with("file"));
        if is_answer && delimiter == b';' && decimal_comma.is_match(cell) {
            return Err(Problem::new(format!(
                "the answer `{}` may be a number or a list",
                text::one_line(cell, 40)
            ))
            .hint("write a number like 1234.5, and a list with a space after each comma"));
        }
        if is_file || column == "question" {
            asked += cell;
        }
        let value =
            list(cell).filter(|_| is_answer || is_file).unwrap_or_else(|| Json::string(cell));
        fields.push(format!("{}:{}", Json::string(name).as_str(), value.as_str()));
    }
    // Unlike a row's number, this stays the same when other rows are added.
    if !header.iter().any(|name| ["taskid", "id"].contains(&bare(name).as_str())) {
        fields.push(format!(r#""task_id":"{:.10}""#, sha256::of(asked)));
    }
    Ok(format!("{{{}}}", fields.join(",")))
}

/// A list in JSON, or a list of strings as Python prints it.
fn list(cell: &str) -> Option<Json> {
    let [item, python_list, _] = &*PATTERNS;
    if serde_json::from_str::<Vec<&RawValue>>(cell).is_ok() {
        return Json::parse(cell);
    }
    let items = python_list.is_match(cell).then(|| item.captures_iter(cell))?;
    let items =
        items.filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str().replace("\\'", "'")));
    Json::parse(&serde_json::json!(items.collect::<Vec<_>>()).to_string())
}
