//! Reads questions from JSON Lines, a JSON array, CSV or Parquet, by GAIA's or the course's names.

use std::collections::{BTreeMap, HashMap};
use std::io::Read;
use std::path::{Component, Path};

use serde_json::value::RawValue;
use sleuth_agent::{Problem, text};

use super::fields::Fields;
use super::question_table;

const MAX_FILE_BYTES: u64 = 500_000_000;
const SHAPE: &str = r#"write one object a line, like {"task_id": "a", "Question": "Why?"}"#;
const TABLE_SHAPE: &str = "give each row a `task_id` and a `Question`";

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Question {
    pub(crate) id: String,
    pub(crate) text: String,
    pub(crate) level: Option<String>,
    /// `None` where it is private.
    pub(crate) answer: Option<String>,
    /// Relative to the question file, and beneath its folder.
    pub(crate) files: Vec<String>,
    pub(crate) steps: Option<String>,
    /// All the others, by their names in the set.
    pub(crate) fields: BTreeMap<String, String>,
}

/// Blocks while it reads.
pub(super) fn read(path: &Path) -> Result<Vec<Question>, Problem> {
    let name = path.display().to_string();
    let unreadable = |error| Problem::caused(format!("cannot read {name}"), &error);
    let (file, mut bytes) = (std::fs::File::open(path).map_err(unreadable)?, Vec::new());
    (&file).take(MAX_FILE_BYTES).read_to_end(&mut bytes).map_err(unreadable)?;
    if bytes.len() as u64 == MAX_FILE_BYTES {
        let message = format!("{name} is larger than {}", text::size(MAX_FILE_BYTES));
        return Err(Problem::new(message).hint("split it into smaller sets"));
    }
    let extension = path.extension().unwrap_or_default();
    if ["csv", "tsv"].iter().any(|table| extension.eq_ignore_ascii_case(table)) {
        return parse_table(&name, &sleuth_documents::decode_text(&bytes));
    }
    if !bytes.starts_with(b"PAR1") {
        return parse(&name, &sleuth_documents::decode_text(&bytes));
    }
    let rows = sleuth_documents::parquet_rows(file).map_err(|problem| Problem {
        message: format!("{name}: {}", problem.message),
        ..problem
    })?;
    collect(&name, "row", (1..).zip(rows.iter().map(ToString::to_string)), TABLE_SHAPE)
}

/// `name` is where `text` came from, for messages.
pub(super) fn parse(name: &str, text: &str) -> Result<Vec<Question>, Problem> {
    if text.trim_start().starts_with('[') {
        let items: Vec<&RawValue> = serde_json::from_str(text).map_err(|error| {
            Problem::new(format!("{name}, line {}: {}", error.line(), fault(&error))).hint(SHAPE)
        })?;
        return collect(name, "item", (1..).zip(items.into_iter().map(RawValue::get)), SHAPE);
    }
    let lines = text.lines().flat_map(|line| line.trim_end().split('\r'));
    // Files that were joined end to end keep each part's byte order mark.
    let lines = (1..).zip(lines.map(|line| line.trim_start_matches('\u{feff}')));
    collect(name, "line", lines.filter(|(_, line)| !line.trim().is_empty()), SHAPE)
}

pub(super) fn parse_table(name: &str, text: &str) -> Result<Vec<Question>, Problem> {
    collect(name, "line", question_table::rows(name, text)?.into_iter(), TABLE_SHAPE)
}

fn fault(error: &serde_json::Error) -> String {
    if error.is_data() {
        return "not a JSON object".to_owned();
    }
    let message = error.to_string();
    let what = message.rsplit_once(" at line ").map_or(message.as_str(), |(what, _)| what);
    format!("not valid JSON ({what} at column {})", error.column())
}

fn collect(
    name: &str,
    unit: &str,
    records: impl Iterator<Item = (usize, impl AsRef<str>)>,
    shape: &str,
) -> Result<Vec<Question>, Problem> {
    let (mut questions, mut seen) = (Vec::new(), HashMap::new());
    for (number, record) in records {
        let at = |fault: String| Problem::new(format!("{name}, {unit} {number}: {fault}"));
        let question = question(record.as_ref()).map_err(|fault| at(fault).hint(shape))?;
        if let Some(file) = question.files.iter().find(|file| !stays_beneath(file)) {
            return Err(at(format!("the file {} is outside the set's folder", shown(file)))
                .hint("put it beside the question file, and give its name alone"));
        }
        if let Some(first) = seen.insert(question.id.clone(), number) {
            return Err(at(format!("{unit} {first} has the id {} too", shown(&question.id)))
                .hint("give each question its own `task_id`"));
        }
        questions.push(question);
    }
    if questions.is_empty() {
        return Err(Problem::new(format!("{name} holds no questions")).hint(shape));
    }
    Ok(questions)
}

fn shown(value: &str) -> String {
    format!("`{}`", text::one_line(value, 80))
}

/// A set may come from a stranger, and its files go to a model. Its own folder holds the answers.
fn stays_beneath(file: &str) -> bool {
    let steps = Path::new(file).components().filter(|step| *step != Component::CurDir);
    steps.clone().next().is_some() && { steps }.all(|step| matches!(step, Component::Normal(_)))
}

fn question(record: &str) -> Result<Question, String> {
    let mut fields = Fields::of(record).map_err(|error| fault(&error))?;
    let level = fields.take(&["level"]);
    Ok(Question {
        id: fields.take(&["taskid", "id"]).ok_or("there is no `task_id`")?,
        text: fields.take(&["question"]).ok_or("there is no `Question`")?,
        // A data frame with a gap in this column writes 1 as 1.0.
        level: level.map(|level| level.strip_suffix(".0").unwrap_or(&level).to_owned()),
        answer: fields.take(&["finalanswer", "answer"]).filter(|answer| answer != "?"),
        files: fields.take_list(&["filename", "file", "filenames", "files", "folder"]),
        steps: fields.take(&["annotatormetadatasteps", "steps"]),
        fields: fields.rest(),
    })
}

impl Question {
    /// Splits a text that names several files of `folder`. A file's own name may hold a comma.
    pub(super) fn split_files(&mut self, folder: &Path) {
        let [written] = self.files.as_slice() else { return };
        let exists = |name: &str| folder.join(name).exists();
        let splits = [&[';', '|', '\n'][..], &[';', '|', '\n', ',']].map(|separators| {
            written
                .split(separators)
                .map(str::trim)
                .filter(|name| !name.is_empty())
                .collect::<Vec<_>>()
        });
        let is_list = |names: &Vec<&str>| {
            names.iter().all(|name| stays_beneath(name)) && names.iter().any(|name| exists(name))
        };
        let names = splits.into_iter().find(is_list).filter(|_| !exists(written));
        if let Some(names) = names {
            self.files = names.into_iter().map(str::to_owned).collect();
        }
    }
}
