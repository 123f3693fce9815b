//! The files that show a report to people and other programs.

use std::collections::BTreeSet;

use serde_json::json;
use sleuth_agent::text;

use super::{Report, Row};

pub(super) const REPORT: &str = "report.json";
pub(super) const ANSWERS: &str = "answers.jsonl";
pub(super) const TABLE: &str = "report.csv";

type Cell = fn(&Row) -> Option<String>;
const COLUMNS: [(&str, Cell); 17] = [
    ("task_id", |row| Some(row.task_id.clone())),
    ("question", |row| Some(row.question.clone())),
    ("level", |row| row.level.clone()),
    ("file_name", |row| row.file_name.clone()),
    ("status", |row| Some(row.status.as_str().into())),
    ("answer", |row| row.answer.clone()),
    ("expected", |row| row.expected.clone()),
    ("correct", |row| row.correct.map(|correct| correct.to_string())),
    ("right", |row| row.right.map(|right| right.to_string())),
    ("model_labelled_reason", |row| row.judgement.as_ref().map(|mark| mark.reason.clone())),
    ("forced", |row| row.forced.clone()),
    ("problem", |row| Some(row.problem.as_ref().or(row.missing_file.as_ref())?.message.clone())),
    ("calls", |row| Some(row.cost.calls.to_string())),
    ("tokens", |row| Some(row.cost.tokens().to_string())),
    ("cost", |row| row.cost.dollars.map(|dollars| dollars.to_string())),
    ("millis", |row| Some(row.cost.millis.to_string())),
    ("run", |row| row.run.clone()),
];

impl Report {
    /// The content of `report.json`, `answers.jsonl` or `report.csv`; `None` for another name.
    pub fn file(&self, name: &str) -> Option<Vec<u8>> {
        match name {
            REPORT => Some((serde_json::to_string_pretty(self).ok()? + "\n").into()),
            ANSWERS => {
                let ended = self.tasks.iter().filter(|row| row.status.has_ended());
                Some(ended.map(answer_line).collect::<String>().into())
            }
            TABLE => table(&self.tasks).ok(),
            _ => None,
        }
    }
}

/// As GAIA's leaderboard wants it.
pub(super) fn answer_line(row: &Row) -> String {
    let line = json!({
        "task_id": row.task_id,
        "model_answer": row.answer.as_deref().unwrap_or_default(),
        "reasoning_trace": row.reasoning_trace,
    });
    format!("{line}\n")
}

fn table(rows: &[Row]) -> std::io::Result<Vec<u8>> {
    let mut table = csv::Writer::from_writer(Vec::new());
    let mut write = |cells: Vec<String>| {
        table.write_record(cells.iter().map(|cell| text::inert_cell(cell).into_owned()))
    };
    let fields: BTreeSet<_> = rows.iter().flat_map(|row| row.fields.keys()).collect();
    let heading = |field: &&String| {
        let is_taken = COLUMNS.iter().any(|(name, _)| name.eq_ignore_ascii_case(field));
        format!("{}{field}", if is_taken { "set." } else { "" })
    };
    write(
        COLUMNS.iter().map(|(name, _)| (*name).into()).chain(fields.iter().map(heading)).collect(),
    )?;
    for row in rows {
        let own = fields.iter().map(|field| row.fields.get(*field).cloned());
        let cells = COLUMNS.iter().map(|(_, cell)| cell(row)).chain(own);
        write(cells.map(Option::unwrap_or_default).collect())?;
    }
    table.into_inner().map_err(csv::IntoInnerError::into_error)
}
