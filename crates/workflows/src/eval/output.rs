//! An evaluation's folder: a report that is replaced whole, and a journal of the rows that have
//! changed since. A kill can cut off only the journal's last line.

use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sleuth_agent::Problem;
use sleuth_platform::{FileLock, files};

use super::files::{ANSWERS, REPORT, TABLE};
use super::report::FORMAT;
use super::{Report, Row};

const JOURNAL: &str = "report.journal";

/// A line of the journal.
#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    pub(super) revision: i64,
    pub(super) place: usize,
    pub(super) row: Row,
}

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

    pub(super) fn record(&self, change: &Entry) -> Result<(), Problem> {
        self.append(JOURNAL, &format!("{}\n", serde_json::json!(change)))
    }

    pub(super) fn add_answer(&self, line: &str) -> Result<(), Problem> {
        self.append(ANSWERS, line)
    }

    fn append(&self, name: &str, line: &str) -> Result<(), Problem> {
        let path = self.folder.join(name);
        let file = File::options().append(true).create(true).open(&path);
        file.and_then(|mut file| file.write_all(line.as_bytes()).and_then(|()| file.sync_data()))
            .map_err(|error| cannot_write(&path, &error))
    }
}

/// Writes all the files afresh. The report goes first, since it is what a later run goes on from.
pub(super) fn save(outputs: &[Output], report: &mut Report) -> Result<(), Problem> {
    report.refresh();
    report.revision = sleuth_store::now_millis().max(report.revision.saturating_add(1));
    for name in [REPORT, ANSWERS, TABLE] {
        let bytes = report.file(name).ok_or_else(|| Problem::new(format!("cannot make {name}")))?;
        outputs.iter().try_for_each(|output| replace(&output.folder.join(name), &bytes))?;
    }
    for output in outputs {
        // One that stays is of an older revision, and so is ignored.
        let _ = std::fs::remove_file(output.folder.join(JOURNAL));
    }
    Ok(())
}

/// The results in `folder` as they stand, if any have been written. Blocks.
pub fn load(folder: &Path) -> Result<Option<Report>, Problem> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }

    let path = folder.join(REPORT);
    let unreadable = |error: &dyn std::error::Error| {
        Problem::caused(format!("cannot read {} as a report", path.display()), error)
            .hint("move it away, or give another --out")
    };
    // Opened first, since a writer deletes it once there is a newer report.
    let journal = File::open(folder.join(JOURNAL));
    let bytes = match std::fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        read => read.map_err(|error| unreadable(&error))?,
    };
    let Versioned { format } = serde_json::from_slice(&bytes).map_err(|e| unreadable(&e))?;
    if format > FORMAT {
        return Err(Problem::new(format!("{} was written by a newer Sleuth", path.display()))
            .hint("upgrade Sleuth, or give another --out"));
    }
    let mut report: Report = serde_json::from_slice(&bytes).map_err(|e| unreadable(&e))?;
    let journal = match journal {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        opened => Some(opened.map_err(|error| unreadable(&error))?),
    };
    for line in journal.into_iter().flat_map(|file| BufReader::new(file).split(b'\n')) {
        let change = serde_json::from_slice::<Entry>(&line.map_err(|e| unreadable(&e))?);
        if let Some(change) = change.ok().filter(|change| change.revision == report.revision) {
            report.put(change.place, change.row);
        }
    }
    report.refresh();
    Ok(Some(report))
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
