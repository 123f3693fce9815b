//! An evaluation's files. Each is replaced whole, so a kill leaves the one before or the one after.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::json;
use sleuth_agent::Problem;
use sleuth_platform::{FileLock, files};

use super::report::FORMAT;
use super::{Report, RowStatus};

const REPORT: &str = "report.json";
const ANSWERS: &str = "answers.jsonl";

/// A folder that this process alone may write an evaluation to.
pub(super) struct Output {
    folder: PathBuf,
    _lock: FileLock,
}

impl Output {
    pub(super) fn lock(folder: &Path) -> Result<Self, Problem> {
        let lock = std::fs::create_dir_all(folder)
            .and_then(|()| FileLock::try_acquire(&folder.join(".lock")));
        let lock = lock.map_err(|error| cannot_write(folder, &error))?.ok_or_else(|| {
            Problem::new(format!("another evaluation is writing to {}", folder.display()))
                .hint("wait for it to finish, or give another --out")
        })?;
        Ok(Self { folder: folder.to_owned(), _lock: lock })
    }

    /// The report goes first, since it is what a later run goes on from.
    pub(super) fn save(&self, report: &Report) -> Result<(), Problem> {
        let over = |status| matches!(status, RowStatus::Answered | RowStatus::Failed);
        let answers = report.tasks.iter().filter(|row| over(row.status)).map(|row| {
            let line = json!({
                "task_id": row.task_id,
                "model_answer": row.answer.as_deref().unwrap_or_default(),
                "reasoning_trace": row.reasoning_trace,
            });
            format!("{line}\n")
        });
        replace(&self.folder.join(REPORT), format!("{:#}\n", json!(report)).as_bytes())?;
        replace(&self.folder.join(ANSWERS), answers.collect::<String>().as_bytes())
    }
}

/// The report in `folder`, if one has been written.
pub(super) fn load(folder: &Path) -> Result<Option<Report>, Problem> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }

    let path = folder.join(REPORT);
    let unreadable = |error: &dyn std::error::Error| {
        Problem::caused(format!("cannot read {} as a report", path.display()), error)
            .hint("move it away, or give another --out")
    };
    let bytes = match std::fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        read => read.map_err(|error| unreadable(&error))?,
    };
    let Versioned { format } = serde_json::from_slice(&bytes).map_err(|e| unreadable(&e))?;
    if format > FORMAT {
        return Err(Problem::new(format!("{} was written by a newer Sleuth", path.display()))
            .hint("upgrade Sleuth, or give another --out"));
    }
    serde_json::from_slice(&bytes).map(Some).map_err(|error| unreadable(&error))
}

pub(super) fn replace(path: &Path, bytes: &[u8]) -> Result<(), Problem> {
    let written = std::fs::create_dir_all(path.parent().unwrap_or(path))
        .and_then(|()| files::replace(path, bytes));
    written.map_err(|error| cannot_write(path, &error))
}

fn cannot_write(path: &Path, error: &std::io::Error) -> Problem {
    Problem::caused(format!("cannot write to {}", path.display()), error)
        .hint("check that it can be written to, and that its disk has room")
}
