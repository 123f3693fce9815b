//! The run store in SQLite.

mod connection;
mod schema;
mod search;

use std::path::Path;

use rusqlite::types::Type;
use rusqlite::{Connection, OptionalExtension, Row, TransactionBehavior, params};
use serde_json::Value;
use sleuth_agent::{Problem, RunKind, RunStatus};
use tokio::sync::watch;

use crate::index::{LogIndex, Spending};
use crate::{NewRecord, Record, RunFilter, RunSize, RunStore, RunSummary};
use connection::SharedConnection;

const SELECT_RUNS: &str = "SELECT id, kind, status, input, parent, served, created, finished, \
                           tasks, correct, calls, input_tokens, output_tokens, cost, follows, \
                           iif(status = 'done', answer, NULL) AS preview, files FROM runs";
const SELECT_RECORDS: &str = "SELECT seq, at, task, body FROM events";

/// With a write-ahead log, the reader never waits for the writer.
pub(crate) struct SqliteStore {
    writer: SharedConnection,
    reader: SharedConnection,
    changed: watch::Sender<()>,
}

impl SqliteStore {
    pub(crate) fn new(home: &Path) -> Self {
        let (writer, reader) = (SharedConnection::new(home), SharedConnection::new(home));
        Self { writer, reader, changed: watch::Sender::new(()) }
    }

    pub(crate) fn check(home: &Path) -> Result<(), Problem> {
        connection::open(home).map(drop)
    }

    /// Does `work` in one transaction.
    async fn write(
        &self,
        id: &str,
        work: impl FnOnce(&Connection, &str) -> rusqlite::Result<usize> + Send + 'static,
    ) -> Result<(), Problem> {
        let id = id.to_owned();
        let transact = move |db: &mut Connection| {
            let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            work(&transaction, &id)?;
            transaction.commit()
        };
        self.writer.with(transact).await?;
        self.changed.send_replace(());
        Ok(())
    }

    async fn select<T: Send + 'static>(
        &self,
        sql: String,
        values: impl rusqlite::Params + Send + 'static,
        from_row: fn(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>, Problem> {
        self.reader
            .with(move |db| db.prepare_cached(&sql)?.query_map(values, from_row)?.collect())
            .await
    }
}

#[async_trait::async_trait]
impl RunStore for SqliteStore {
    async fn create(&self, run: &RunSummary, job: &Value) -> Result<(), Problem> {
        let (new, job) = (run.clone(), job.clone());
        self.write(&run.id, move |db, id| {
            db.execute(
                "INSERT INTO runs (id, kind, status, input, job, parent, served, created)
                 VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                params![
                    id,
                    new.kind.as_str(),
                    new.status.as_str(),
                    new.input,
                    job.to_string(),
                    new.parent,
                    new.served,
                    new.created
                ],
            )?;
            search::index_job(db, id, &new.input, &job).map(|()| 1)
        })
        .await
    }

    async fn append(&self, id: &str, records: Vec<NewRecord>) -> Result<(), Problem> {
        self.write(id, move |db, id| {
            let mut insert = db.prepare_cached(
                "INSERT INTO events (run, seq, at, task, body)
                 SELECT ?1, coalesce(max(seq), 0) + 1, ?2, ?3, ?4 FROM events WHERE run = ?1",
            )?;
            for record in &records {
                insert.execute(params![id, record.at, record.task, record.body])?;
            }
            let index = LogIndex::new(&records);
            update_totals(db, id, &index)?;
            search::index_log(db, id, &index)?;
            Ok(records.len())
        })
        .await
    }

    async fn reopen(&self, id: &str) -> Result<(), Problem> {
        let sql = "UPDATE runs SET status = 'queued', finished = NULL WHERE id = ?";
        self.write(id, move |db, id| db.execute(sql, [id])).await
    }

    async fn delete(&self, id: &str) -> Result<(), Problem> {
        self.write(id, |db, id| db.execute("DELETE FROM runs WHERE id = ?1 OR parent = ?1", [id]))
            .await?;
        // A few pages at a time, so that the logs of running tasks get their turn.
        let free_pages = |db: &mut Connection| {
            Ok(db
                .prepare("PRAGMA incremental_vacuum(256)")?
                .query_map([], |_| Ok(()))?
                .flatten()
                .count())
        };
        while self.writer.with(free_pages).await? == 256 {}
        Ok(())
    }

    async fn get(&self, id: &str) -> Result<Option<RunSummary>, Problem> {
        Ok(self
            .select(format!("{SELECT_RUNS} WHERE id = ?"), [id.to_owned()], run_from_row)
            .await?
            .pop())
    }

    async fn list(&self, filter: RunFilter) -> Result<Vec<RunSummary>, Problem> {
        let RunFilter {
            with_parts,
            kind,
            status,
            only_open,
            search,
            follows,
            id_prefix,
            limit,
            offset,
        } = filter;
        // These two are written out, so that their indexes are used.
        let parts = if with_parts { "" } else { "AND parent IS NULL" };
        let open = if only_open { "AND finished IS NULL" } else { "" };
        let sql = format!(
            "{SELECT_RUNS} WHERE kind = coalesce(?1, kind) AND substr(id, 1, length(?2)) = ?2 {parts} {open}
             AND status = coalesce(?6, status) AND (?7 IS NULL OR follows = ?7) AND {}
             ORDER BY created DESC, rowid DESC LIMIT ?3 OFFSET ?4",
            search::HOLDS_WORDS
        );
        let values = (
            kind.map(RunKind::as_str),
            id_prefix.unwrap_or_default(),
            limit.unwrap_or(u32::MAX),
            offset,
            search::words(&search),
            status.map(RunStatus::as_str),
            follows,
        );
        self.select(sql, values, run_from_row).await
    }

    async fn job(&self, id: &str) -> Result<String, Problem> {
        let (sql, id) = ("SELECT job FROM runs WHERE id = ?", id.to_owned());
        let job = self.reader.with(move |db| db.query_row(sql, [id], |row| row.get(0)).optional());
        Ok(job.await?.unwrap_or_default())
    }

    async fn records_after(
        &self,
        id: &str,
        after: u32,
        limit: u32,
    ) -> Result<Vec<Record>, Problem> {
        let sql = format!("{SELECT_RECORDS} WHERE run = ? AND seq > ? ORDER BY seq LIMIT ?");
        self.select(sql, (id.to_owned(), after, limit), record_from_row).await
    }

    async fn task_records(&self, id: &str, task: u32) -> Result<Vec<Record>, Problem> {
        let sql = format!("{SELECT_RECORDS} WHERE run = ? AND task = ? ORDER BY seq");
        self.select(sql, (id.to_owned(), task), record_from_row).await
    }

    async fn log_size(&self, id: &str) -> Result<(u32, u64), Problem> {
        let sql = "SELECT count(*), coalesce(sum(octet_length(body)), 0) FROM events WHERE run = ?";
        let size = |row: &Row<'_>| Ok((row.get(0)?, row.get::<_, i64>(1)?.unsigned_abs()));
        Ok(self.select(sql.into(), [id.to_owned()], size).await?.pop().unwrap_or_default())
    }

    async fn sizes(&self) -> Result<Vec<RunSize>, Problem> {
        let sql = "SELECT id, parent, finished, bytes FROM runs WHERE finished IS NOT NULL ORDER BY finished DESC";
        self.select(sql.into(), (), |row| {
            let bytes = row.get::<_, Option<i64>>(3)?.map(i64::unsigned_abs);
            Ok(RunSize { id: row.get(0)?, parent: row.get(1)?, finished: row.get(2)?, bytes })
        })
        .await
    }

    async fn set_size(&self, id: &str, bytes: u64) -> Result<(), Problem> {
        let bytes = i64::try_from(bytes).unwrap_or(i64::MAX >> 20);
        self.write(id, move |db, id| {
            db.execute("UPDATE runs SET bytes = ? WHERE id = ?", (bytes, id))
        })
        .await
    }

    fn changes(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }
}

fn update_totals(db: &Connection, id: &str, index: &LogIndex) -> rusqlite::Result<()> {
    let update =
        |sql: &str, values: &[&dyn rusqlite::ToSql]| db.prepare_cached(sql)?.execute(values);
    if let Some((status, finished)) = index.status {
        let sql = "UPDATE runs SET status = ?, finished = ?, bytes = NULL WHERE id = ?";
        update(sql, params![status.as_str(), finished, id])?;
    }
    if index.tasks > 0 || index.correct > 0 {
        let sql = "UPDATE runs SET tasks = max(tasks, ?), correct = correct + ? WHERE id = ?";
        update(sql, params![index.tasks, index.correct, id])?;
    }
    if let Some(Spending { calls, input_tokens, output_tokens, cost }) = index.spent {
        update(
            "UPDATE runs
             SET calls = calls + ?2, input_tokens = input_tokens + ?3, output_tokens = output_tokens + ?4,
                 cost = round(cost + ?5, 9)
             WHERE id IN (?1, (SELECT parent FROM runs WHERE id = ?1))",
            params![id, calls, input_tokens, output_tokens, cost],
        )?;
    }
    Ok(())
}

fn run_from_row(row: &Row<'_>) -> rusqlite::Result<RunSummary> {
    let unknown = |column| rusqlite::Error::InvalidColumnType(column, "word".into(), Type::Text);
    Ok(RunSummary {
        id: row.get(0)?,
        kind: RunKind::from_word(&row.get::<_, String>(1)?).ok_or_else(|| unknown(1))?,
        status: RunStatus::from_word(&row.get::<_, String>(2)?).ok_or_else(|| unknown(2))?,
        input: row.get(3)?,
        parent: row.get(4)?,
        served: row.get(5)?,
        created: row.get(6)?,
        finished: row.get(7)?,
        tasks: row.get(8)?,
        correct: row.get(9)?,
        calls: row.get(10)?,
        input_tokens: row.get::<_, i64>(11)?.unsigned_abs(),
        output_tokens: row.get::<_, i64>(12)?.unsigned_abs(),
        follows: row.get("follows")?,
        answer_preview: row.get("preview")?,
        files: serde_json::from_str(&row.get::<_, String>("files")?).unwrap_or_default(),
        cost: row.get("cost")?,
    })
}

fn record_from_row(row: &Row<'_>) -> rusqlite::Result<Record> {
    Ok(Record::stored(row.get(0)?, row.get(1)?, row.get(2)?, &row.get::<_, String>(3)?))
}
