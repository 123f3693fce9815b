//! Runs and their events in SQLite, and each run's files in a folder beside it.

mod follow;
mod prune;
mod records;
mod schema;

use std::fs::File;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};
use sleuth_agent::{Event, Problem, RunKind, RunStatus, TaskStatus};
use sleuth_platform::Folder;
use tokio::sync::watch;

use crate::Job;
pub use records::{Record, RunSummary, WholeRequest, requests};

#[derive(Clone)]
pub struct Store {
    home: PathBuf,
    connection: Arc<Mutex<Connection>>,
    changed: watch::Sender<()>,
}

/// The right to work on a run. The system frees it when the process ends, however it ends.
pub(crate) struct Claim(#[expect(dead_code, reason = "held for its lock")] File);

pub fn now_millis() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

impl Store {
    pub fn open(home: &Path) -> Result<Self, Problem> {
        std::fs::DirBuilder::new().recursive(true).mode(0o700).create(home.join("runs")).map_err(
            |error| {
                Problem::caused(format!("cannot keep runs in {}", home.display()), &error)
                    .hint("set SLEUTH_HOME to a folder that you can write to")
            },
        )?;
        let connection = Arc::new(Mutex::new(schema::open(&home.join("runs.sqlite"))?));
        Ok(Self { home: home.to_owned(), connection, changed: watch::Sender::new(()) })
    }

    fn with<T>(
        &self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>,
    ) -> Result<T, Problem> {
        work(&mut self.connection.lock().unwrap_or_else(PoisonError::into_inner)).map_err(|error| {
            Problem::caused(format!("the run store in {} failed", self.home.display()), &error)
                .hint("check that its disk has room, or set SLEUTH_HOME to another folder")
        })
    }

    /// The folder of a run. `id` must come from the store, not from a user.
    pub fn run_path(&self, id: &str) -> PathBuf {
        self.home.join("runs").join(id)
    }

    /// The files that came with the run's question.
    pub fn input_folder(&self, id: &str) -> Result<Folder, Problem> {
        Folder::at(&self.run_path(id).join("input"))
    }

    pub fn task_folder(&self, id: &str, task: u32) -> Result<Folder, Problem> {
        Folder::at(&self.run_path(id).join(format!("task-{task}")))
    }

    /// An empty folder for a task. One left by an earlier try is set aside, since it may hold half a
    /// download under the name that the whole one should get.
    pub(crate) fn fresh_task_folder(&self, id: &str, task: u32) -> Result<Folder, Problem> {
        let folder = self.task_folder(id, task)?;
        if folder.files().is_empty() {
            return Ok(folder);
        }
        let aside = folder.path().with_extension(format!("until-{}", now_millis()));
        std::fs::rename(folder.path(), &aside)
            .map_err(|error| Problem::caused(format!("cannot make {}", aside.display()), &error))?;
        self.task_folder(id, task)
    }

    /// `None` while another process, or another part of this one, works on the run.
    pub(crate) fn claim(&self, id: &str) -> Result<Option<Claim>, Problem> {
        let path = Folder::at(&self.run_path(id))?.path().join("lock");
        let failed = |error: &std::io::Error| {
            Problem::caused(format!("cannot lock {}", path.display()), error)
        };
        let file = File::create(&path).map_err(|error| failed(&error))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Claim(file))),
            Err(std::fs::TryLockError::WouldBlock) => Ok(None),
            Err(std::fs::TryLockError::Error(error)) => Err(failed(&error)),
        }
    }

    /// `job` is the masked JSON of a [`Job`].
    pub(crate) fn create(&self, run: &RunSummary, job: &serde_json::Value) -> Result<(), Problem> {
        self.with(|db| {
            db.execute(
                "INSERT INTO runs (id, kind, status, input, job, parent, served, created) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                params![run.id, run.kind.as_str(), run.status.as_str(), run.input, job.to_string(), run.parent, run.served, run.created],
            )
        })?;
        self.changed.send_replace(());
        Ok(())
    }

    /// Adds `body`, the masked JSON of `event`, to the log, and brings the run's totals up to date.
    pub(crate) fn append(
        &self,
        id: &str,
        task: Option<u32>,
        event: &Event,
        body: &serde_json::Value,
    ) -> Result<(), Problem> {
        let at = now_millis();
        self.with(|db| {
            let db = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            db.prepare_cached(
                "INSERT INTO events (run, seq, at, task, body)
                 SELECT ?1, coalesce(max(seq), 0) + 1, ?2, ?3, ?4 FROM events WHERE run = ?1",
            )?
            .execute(params![id, at, task, body.to_string()])?;
            count_in(&db, id, task, event, at)?;
            db.commit()
        })?;
        self.changed.send_replace(());
        Ok(())
    }

    /// Marks a finished run as waiting for its turn again.
    pub(crate) fn reopen(&self, id: &str) -> Result<(), Problem> {
        self.with(|db| {
            db.execute("UPDATE runs SET status = 'queued', finished = NULL WHERE id = ?", [id])
        })
        .map(drop)
    }

    fn select(
        &self,
        clauses: &str,
        values: impl rusqlite::Params,
    ) -> Result<Vec<RunSummary>, Problem> {
        self.with(|db| {
            let mut select =
                db.prepare_cached(&format!("SELECT {} FROM runs {clauses}", RunSummary::COLUMNS))?;
            select.query_map(values, RunSummary::from_row)?.collect()
        })
    }

    /// The newest runs first, without those that are part of another.
    pub fn runs(&self, limit: u32, offset: u32) -> Result<Vec<RunSummary>, Problem> {
        self.select(
            "WHERE parent IS NULL ORDER BY created DESC, rowid DESC LIMIT ? OFFSET ?",
            [limit, offset],
        )
    }

    /// The newest first.
    pub fn runs_of_kind(&self, kind: RunKind, limit: u32) -> Result<Vec<RunSummary>, Problem> {
        self.select(
            "WHERE kind = ? ORDER BY created DESC, rowid DESC LIMIT ?",
            params![kind.as_str(), limit],
        )
    }

    pub fn run(&self, id: &str) -> Result<Option<RunSummary>, Problem> {
        Ok(self.select("WHERE id = ?", [id])?.pop())
    }

    pub(crate) fn open_runs(&self) -> Result<Vec<RunSummary>, Problem> {
        self.select("WHERE finished IS NULL ORDER BY created", [])
    }

    /// The one run whose id starts with `start`.
    pub fn find(&self, start: &str) -> Result<RunSummary, Problem> {
        let mut runs = self.select("WHERE substr(id, 1, length(?1)) = ?1 LIMIT 2", [start])?;
        match (runs.pop(), runs.is_empty()) {
            (Some(run), true) => Ok(run),
            (Some(_), false) => Err(Problem::new(format!("several runs start with `{start}`"))
                .hint("give more of the id")),
            (None, _) => Err(Problem::new(format!("there is no run `{start}`"))
                .hint("`sleuth runs list` shows the ids")),
        }
    }

    pub fn job(&self, id: &str) -> Result<Job, Problem> {
        let text: Option<String> = self.with(|db| {
            db.query_row("SELECT job FROM runs WHERE id = ?", [id], |row| row.get(0)).optional()
        })?;
        serde_json::from_str(&text.unwrap_or_default())
            .map_err(|error| Problem::caused(format!("cannot read the job of run {id}"), &error))
    }

    /// Up to `limit` records that follow record `after`, in order.
    pub fn records_after(&self, id: &str, after: u32, limit: u32) -> Result<Vec<Record>, Problem> {
        self.with(|db| {
            db.prepare_cached("SELECT seq, at, task, body FROM events WHERE run = ? AND seq > ? ORDER BY seq LIMIT ?")?
                .query_map(params![id, after, limit], Record::from_row)?
                .collect()
        })
    }

    pub fn task_records(&self, id: &str, task: u32) -> Result<Vec<Record>, Problem> {
        self.with(|db| {
            let select =
                "SELECT seq, at, task, body FROM events WHERE run = ? AND task = ? ORDER BY seq";
            db.prepare_cached(select)?.query_map(params![id, task], Record::from_row)?.collect()
        })
    }

    pub(crate) fn last_seq(&self, id: &str) -> Result<u32, Problem> {
        self.with(|db| {
            db.query_row("SELECT coalesce(max(seq), 0) FROM events WHERE run = ?", [id], |row| {
                row.get(0)
            })
        })
    }

    pub fn records(&self, id: &str) -> Result<Vec<Record>, Problem> {
        self.records_after(id, 0, u32::MAX)
    }

    /// Closes the open runs whose process has died, but for those that a server will take up.
    pub fn close_abandoned(&self) -> Result<(), Problem> {
        for run in self.open_runs()?.iter().filter(|run| !run.served) {
            // It may have finished between the listing and the claim.
            if let Some(_claim) = self.claim(&run.id)?
                && self.run(&run.id)?.is_some_and(|run| run.status.is_open())
            {
                let problem = Problem::new("the process was stopped before the run finished")
                    .hint(format!("go on with `sleuth runs resume {}`", run.id));
                let event =
                    Event::RunFinished { status: RunStatus::Failed, problem: Some(problem) };
                self.append(&run.id, None, &event, &serde_json::json!(event))?;
            }
        }
        Ok(())
    }
}

/// Brings the run's row up to date with `event`.
fn count_in(
    db: &Connection,
    id: &str,
    task: Option<u32>,
    event: &Event,
    at: i64,
) -> rusqlite::Result<usize> {
    let update =
        |sql: &str, values: &[&dyn rusqlite::ToSql]| db.prepare_cached(sql)?.execute(values);
    // Providers report these, so they are bounded before they are added up.
    let bounded = |tokens: u64| u32::try_from(tokens).unwrap_or(u32::MAX);
    match event {
        Event::RunStarted { .. } => update("UPDATE runs SET status = 'running', finished = NULL WHERE id = ?", params![id]),
        Event::RunFinished { status, .. } => update(
            "UPDATE runs SET status = ?, finished = ?, bytes = NULL WHERE id = ?",
            params![status.as_str(), at, id],
        ),
        Event::TaskStarted { .. } => update("UPDATE runs SET tasks = max(tasks, ?) WHERE id = ?", params![task.unwrap_or(0), id]),
        Event::TaskFinished { status: TaskStatus::Correct, .. } => update("UPDATE runs SET correct = correct + 1 WHERE id = ?", params![id]),
        // What a part spends, the run that it belongs to spends too.
        Event::ModelReply { usage, .. } => update(
            "UPDATE runs
             SET calls = calls + 1, input_tokens = input_tokens + ?2, output_tokens = output_tokens + ?3
             WHERE id IN (?1, (SELECT parent FROM runs WHERE id = ?1))",
            params![id, bounded(usage.input_tokens), bounded(usage.output_tokens)],
        ),
        _ => Ok(0),
    }
}
