//! LoadedDocument questions from JSON Lines, a JSON array or Parquet, by GAIA's or the course's names.

use std::collections::HashMap;
use std::io::Read;
use std::path::{Component, Path};

use serde_json::value::RawValue;
use sleuth_agent::{Json, Problem, text};

use crate::score::as_written;

const MAX_FILE_BYTES: u64 = 500_000_000;
const SHAPE: &str = r#"write one object a line, like {"task_id": "a", "Question": "Why?"}"#;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Question {
    pub(crate) id: String,
    pub(crate) text: String,
    pub(crate) level: Option<String>,
    /// `None` where it is private.
    pub(crate) answer: Option<String>,
    /// Relative to the question file, and beneath its folder.
    pub(crate) file: Option<String>,
    pub(crate) steps: Option<String>,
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
    if !bytes.starts_with(b"PAR1") {
        return parse(&name, &sleuth_documents::decode_text(&bytes));
    }
    let rows = sleuth_documents::parquet_rows(file).map_err(|problem| Problem {
        message: format!("{name}: {}", problem.message),
        ..problem
    })?;
    collect(&name, "row", (1..).zip(rows.iter().map(ToString::to_string)))
}

/// `name` is where `text` came from, for messages.
pub(super) fn parse(name: &str, text: &str) -> Result<Vec<Question>, Problem> {
    if text.trim_start().starts_with('[') {
        let items: Vec<&RawValue> = serde_json::from_str(text).map_err(|error| {
            Problem::new(format!("{name}, line {}: {}", error.line(), fault(&error))).hint(SHAPE)
        })?;
        return collect(name, "item", (1..).zip(items.into_iter().map(RawValue::get)));
    }
    let lines = text.lines().flat_map(|line| line.trim_end().split('\r'));
    // Files that were joined end to end keep each part's byte order mark.
    let lines = (1..).zip(lines.map(|line| line.trim_start_matches('\u{feff}')));
    collect(name, "line", lines.filter(|(_, line)| !line.trim().is_empty()))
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
) -> Result<Vec<Question>, Problem> {
    let (mut questions, mut seen) = (Vec::new(), HashMap::new());
    for (number, record) in records {
        let at = |fault: String| Problem::new(format!("{name}, {unit} {number}: {fault}"));
        let question = question(record.as_ref()).map_err(|fault| at(fault).hint(SHAPE))?;
        if let Some(file) = question.file.as_ref().filter(|file| !stays_beneath(file)) {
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
        return Err(Problem::new(format!("{name} holds no questions")).hint(SHAPE));
    }
    Ok(questions)
}

fn shown(value: &str) -> String {
    format!("`{}`", text::one_line(value, 80))
}

/// A set may come from a stranger, and its files go to a model.
fn stays_beneath(file: &str) -> bool {
    Path::new(file)
        .components()
        .all(|step| matches!(step, Component::Normal(_) | Component::CurDir))
}

fn question(record: &str) -> Result<Question, String> {
    let fields = Fields::of(record).map_err(|error| fault(&error))?;
    let notes = fields.text(&["annotatormetadata"]).and_then(|notes| Fields::of(&notes).ok());
    let level = fields.text(&["level"]);
    Ok(Question {
        id: fields.text(&["taskid", "id"]).ok_or("there is no `task_id`")?,
        text: fields.text(&["question"]).ok_or("there is no `Question`")?,
        // A data frame with a gap in this column writes 1 as 1.0.
        level: level.map(|level| level.strip_suffix(".0").unwrap_or(&level).to_owned()),
        answer: fields.text(&["finalanswer", "answer"]).filter(|answer| answer != "?"),
        file: fields.text(&["filename", "file"]),
        steps: notes.and_then(|notes| notes.text(&["steps"])).or_else(|| fields.text(&["steps"])),
    })
}

/// An object's fields, by their names in lower case with letters alone.
struct Fields(HashMap<String, Json>);

impl Fields {
    fn of(object: &str) -> Result<Self, serde_json::Error> {
        let raw: std::collections::BTreeMap<String, &RawValue> = serde_json::from_str(object)?;
        let bare = |name: &str| name.replace(|c: char| !c.is_alphanumeric(), "").to_lowercase();
        Ok(Self(raw.into_iter().map(|(name, value)| (bare(&name), value.into())).collect()))
    }

    /// The first of `names` that is neither null nor blank. A number keeps its digits.
    fn text(&self, names: &[&str]) -> Option<String> {
        let values = names.iter().filter_map(|name| self.0.get(*name));
        let texts = values.filter(|value| value.as_str() != "null").map(as_written);
        texts.map(|text| text.trim().to_owned()).find(|text| !text.is_empty())
    }
}
