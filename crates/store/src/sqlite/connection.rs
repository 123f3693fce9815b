//! One connection to the database: opened when first needed, and used off the async runtime.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rusqlite::{Connection, ErrorCode};
use sleuth_agent::Problem;
use sleuth_platform::FileLock;
use sleuth_platform::files::{blocking, create_private_folder};
use tokio::sync::Mutex;

use super::schema;
use crate::inputs::remedy;

/// For another process to finish its write.
const BUSY_WAIT: Duration = Duration::from_secs(10);
/// For this process's earlier calls.
const QUEUE_WAIT: Duration = Duration::from_secs(30);
const BUSY_HINT: &str = "another process keeps it locked: stop that one, or try again";

pub(super) struct SharedConnection {
    home: PathBuf,
    open: Arc<Mutex<Option<Connection>>>,
}

impl SharedConnection {
    pub(super) fn new(home: &Path) -> Self {
        Self { home: home.to_owned(), open: Arc::default() }
    }

    pub(super) async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, Problem> {
        let (home, slot) = (self.home.clone(), Arc::clone(&self.open));
        // A task of its own, since a caller that stops polling would block the queue behind it.
        let task = tokio::spawn(async move {
            let slot = tokio::time::timeout(QUEUE_WAIT, slot.lock_owned()).await;
            let mut slot = slot.map_err(|_| busy(&home))?;
            blocking(move || {
                let connection = slot.take().map_or_else(|| open(&home), Ok)?;
                work(slot.insert(connection)).map_err(|error| explain(&home, &error))
            })
            .await
        });
        task.await.map_err(|error| Problem::caused("the run store stopped", &error))?
    }
}

pub(super) fn open(home: &Path) -> Result<Connection, Problem> {
    let path = home.join("runs.sqlite");
    // SQLite's change to write-ahead logging does not wait for a rival, so openers take turns.
    let lock = create_private_folder(&home.join("runs"))
        .and_then(|()| FileLock::acquire_blocking(&path.with_extension("lock"), BUSY_WAIT))
        .map_err(|error| {
            Problem::caused(format!("cannot keep runs in {}", home.display()), &error)
                .hint(remedy(error.kind()))
        })?;
    let _lock = lock.ok_or_else(|| busy(home))?;
    let opened = Connection::open(&path).and_then(|mut db| {
        db.busy_timeout(BUSY_WAIT)?;
        Ok((schema::migrate(&mut db)?, db))
    });
    match opened.map_err(|error| explain(home, &error))? {
        (version, db) if version <= schema::MIGRATIONS.len() => Ok(db),
        (version, _) => Err(Problem::new(format!(
            "the run store {} has format {version}, from a newer Sleuth",
            path.display()
        ))
        .hint("upgrade Sleuth, or set SLEUTH_HOME to another folder")),
    }
}

fn busy(home: &Path) -> Problem {
    Problem::new(format!("the run store in {} is busy", home.display())).hint(BUSY_HINT)
}

/// Only a damaged file is worth moving aside, since that hides every run.
fn explain(home: &Path, error: &rusqlite::Error) -> Problem {
    let hint = match error.sqlite_error_code() {
        Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => {
            "it is damaged: move that file aside, or set SLEUTH_HOME to another folder"
        }
        Some(ErrorCode::DiskFull) => remedy(ErrorKind::StorageFull),
        Some(ErrorCode::ReadOnly | ErrorCode::PermissionDenied) => {
            remedy(ErrorKind::PermissionDenied)
        }
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => BUSY_HINT,
        _ => {
            "check that its disk has free space and that you can write there, or set SLEUTH_HOME to another folder"
        }
    };
    let path = home.join("runs.sqlite");
    Problem::caused(format!("cannot use the run store {}", path.display()), error).hint(hint)
}
