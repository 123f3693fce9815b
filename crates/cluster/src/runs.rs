//! The run store in PostgreSQL.

use std::collections::HashSet;

use serde_json::Value;
use sleuth_agent::{Event, Problem, RunKind, RunStatus};
use sleuth_platform::sha256;
use sleuth_store::index::{JobIndex, LogIndex, search_words};
use sleuth_store::{NewRecord, Record, RunFilter, RunSize, RunStore, RunSummary};
use tokio::sync::watch;

use crate::database::{Database, Values, cell, storable};
use crate::ownership::{Fence, HOLD_ENDS};
use crate::rows::{self, SELECT_RECORDS, SELECT_RUNS};

#[derive(Clone)]
pub struct PostgresStore {
    db: Database,
    changed: watch::Sender<()>,
    fence: Option<Fence>,
}

impl PostgresStore {
    pub fn new(db: Database) -> Self {
        Self { db, changed: watch::Sender::new(()), fence: None }
    }

    pub(crate) fn fenced(&self, fence: &Fence) -> Self {
        Self { fence: Some(fence.clone()), ..self.clone() }
    }

    /// Returns the run's id, or that of an open run of the same chain, in which case nothing is stored.
    pub(crate) async fn insert(&self, run: &RunSummary, job: &Value) -> Result<String, Problem> {
        let JobIndex { follows, files, text } = JobIndex::new(&run.id, &run.input, job);
        let chain = serde_json::json!([job.get("url"), job.get("email")]).to_string();
        let chain = (run.kind == RunKind::Quiz).then(|| sha256::of(chain));
        let sql = format!(
            "WITH new AS (
                 INSERT INTO runs (id, kind, status, input, job, parent, served, created, follows, files, chain, held_until)
                 VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, {HOLD_ENDS})
                 ON CONFLICT DO NOTHING RETURNING id
             ), searched AS (INSERT INTO search_texts SELECT id, $12 FROM new)
             SELECT id FROM new UNION ALL SELECT id FROM runs WHERE id = $1 OR (chain = $11 AND finished IS NULL)"
        );
        let RunSummary { id, parent, served, created, .. } = run;
        let (kind, status) = (run.kind.as_str(), run.status.as_str());
        let (input, job, text) = (storable(&run.input), job.to_string(), storable(&text));
        let values: Values<'_> = &[
            id, &kind, &status, &input, &job, parent, served, created, &follows, &files, &chain,
            &text,
        ];
        // A statement does not see the rival that it has waited for.
        for _ in 0..3 {
            if let Some(id) = self.db.column(&sql, values).await?.into_iter().next() {
                return Ok(id);
            }
        }
        Err(Problem::new("the same chain keeps being started elsewhere").hint("try again"))
    }

    /// Says whether the records were stored.
    pub(crate) async fn append_if(
        &self,
        id: &str,
        must_be_open: bool,
        records: &[NewRecord],
    ) -> Result<bool, Problem> {
        let fence = self.fence.as_ref().filter(|fence| fence.id == id);
        let (opening, attempt) = fence.map(|fence| (fence.opening, fence.attempt)).unzip();
        let times: Vec<_> = records.iter().map(|record| record.at).collect();
        let tasks: Vec<_> = records.iter().map(|record| record.task.map(i64::from)).collect();
        let bodies: Vec<_> = records.iter().map(|record| record.body.as_str()).collect();
        let awaits_verdict = records.iter().rev().find_map(|record| match record.event {
            Event::Submission { .. } => Some(true),
            Event::Verdict { .. } | Event::Notice { .. } | Event::TaskFinished { .. } => {
                Some(false)
            }
            _ => None,
        });
        let index = LogIndex::new(records);
        let (status, finished) = index.status.map(|(it, finished)| (it.as_str(), finished)).unzip();
        let texts: Vec<_> = index.texts.iter().map(|text| storable(text)).collect();
        let (spent, answer) =
            (index.spent.unwrap_or_default(), index.answer.as_deref().map(storable));
        #[rustfmt::skip]
        let values: Values<'_> = &[
            &id, &fastrand::i64(1..), &(must_be_open || fence.is_some()), &opening, &attempt,
            &times, &tasks, &bodies, &status, &finished.flatten(),
            &i64::from(index.tasks), &i64::from(index.correct), &i64::from(spent.calls), &spent.input_tokens, &spent.output_tokens,
            &spent.cost, &answer, &awaits_verdict, &index.spent.is_some(), &texts,
        ];
        let stored = self.db.column::<bool>(include_str!("append.sql"), values).await?;
        self.changed.send_replace(());
        Ok(stored == [true])
    }

    async fn records(&self, condition: &str, values: Values<'_>) -> Result<Vec<Record>, Problem> {
        let rows = self.db.query(&format!("{SELECT_RECORDS} WHERE {condition}"), values).await?;
        rows.iter().map(rows::record).collect()
    }
}

#[async_trait::async_trait]
impl RunStore for PostgresStore {
    async fn create(&self, run: &RunSummary, job: &Value) -> Result<(), Problem> {
        match self.insert(run, job).await? {
            id if id == run.id => Ok(()),
            id => Err(Problem::new(format!("run {id} is solving the same chain"))),
        }
    }

    async fn append(&self, id: &str, records: Vec<NewRecord>) -> Result<(), Problem> {
        // A log with a gap would mislead whoever resumes from it, so a failed write ends the lease.
        if let Some(fence) = self.fence.as_ref().filter(|fence| fence.lost.is_cancelled()) {
            return Err(fence.lose());
        }
        match (self.append_if(id, false, &records).await, &self.fence) {
            (Ok(true), _) => Ok(()),
            (result, Some(fence)) => {
                let lost = fence.lose();
                result.and(Err(lost))
            }
            (result, None) => result.and(Err(Problem::new(format!("there is no run `{id}`")))),
        }
    }

    async fn reopen(&self, id: &str) -> Result<(), Problem> {
        let sql = format!(
            "WITH reopened AS (
                 UPDATE runs SET status = 'queued', finished = NULL, opening = opening + 1, attempt = 0,
                     submitted = NULL, held_until = {HOLD_ENDS}, last_write = $2
                 WHERE id = $1 AND (finished IS NOT NULL OR held_until < now()) AND NOT EXISTS (
                     SELECT FROM runs AS rival WHERE chain = runs.chain AND finished IS NULL AND id <> $1)
                 RETURNING id)
             SELECT id FROM reopened UNION ALL SELECT id FROM runs WHERE id = $1 AND last_write = $2"
        );
        if self.db.query(&sql, &[&id, &fastrand::i64(1..)]).await?.is_empty() {
            return Err(Problem::new(format!(
                "run {id}, or another of its chain, is still running"
            )));
        }
        Ok(())
    }

    async fn delete(&self, id: &str) -> Result<(), Problem> {
        self.db.query("DELETE FROM runs WHERE id = $1 OR parent = $1", &[&id]).await.map(drop)
    }

    async fn get(&self, id: &str) -> Result<Option<RunSummary>, Problem> {
        let rows = self.db.query(&format!("{SELECT_RUNS} WHERE id = $1"), &[&storable(id)]).await?;
        rows.first().map(rows::run).transpose()
    }

    async fn list(&self, filter: RunFilter) -> Result<Vec<RunSummary>, Problem> {
        // These two are written out, so that their indexes are used.
        let parts = if filter.with_parts { "" } else { "AND parent IS NULL" };
        let open = if filter.only_open { "AND finished IS NULL" } else { "" };
        let sql = format!(
            "{SELECT_RUNS} WHERE kind = coalesce($1, kind) AND status = coalesce($2, status)
             AND starts_with(id, $3) AND ($4::text IS NULL OR follows = $4) {parts} {open}
             AND NOT EXISTS (SELECT FROM unnest($5::text[]) AS word WHERE NOT EXISTS (
                 SELECT FROM search_texts WHERE run = runs.id AND strpos(text, word) > 0))
             ORDER BY created DESC, place DESC LIMIT $6 OFFSET $7"
        );
        let values: Values<'_> = &[
            &filter.kind.map(RunKind::as_str),
            &filter.status.map(RunStatus::as_str),
            &storable(&filter.id_prefix.unwrap_or_default()),
            &filter.follows.as_deref().map(storable),
            &search_words(&storable(&filter.search)),
            &filter.limit.map(i64::from),
            &i64::from(filter.offset),
        ];
        self.db.query(&sql, values).await?.iter().map(rows::run).collect()
    }

    async fn job(&self, id: &str) -> Result<String, Problem> {
        let mut jobs = self.db.column("SELECT job FROM runs WHERE id = $1", &[&id]).await?;
        Ok(jobs.pop().unwrap_or_default())
    }

    async fn records_after(
        &self,
        id: &str,
        after: u32,
        limit: u32,
    ) -> Result<Vec<Record>, Problem> {
        let values: Values<'_> = &[&id, &i64::from(after), &i64::from(limit)];
        self.records("run = $1 AND seq > $2 ORDER BY seq LIMIT $3", values).await
    }

    async fn task_records(&self, id: &str, task: u32) -> Result<Vec<Record>, Problem> {
        self.records("run = $1 AND task = $2 ORDER BY seq", &[&id, &i64::from(task)]).await
    }

    async fn log_size(&self, id: &str) -> Result<(u32, u64), Problem> {
        let sql =
            "SELECT count(*), coalesce(sum(octet_length(body)), 0) FROM events WHERE run = $1";
        let rows = self.db.query(sql, &[&id]).await?;
        rows.first().map_or(Ok((0, 0)), |row| Ok((rows::count(row, 0)?, rows::count(row, 1)?)))
    }

    async fn sizes(&self) -> Result<Vec<RunSize>, Problem> {
        let sql = "SELECT id, parent, finished, bytes FROM runs WHERE finished IS NOT NULL ORDER BY finished DESC";
        let size = |row| {
            let bytes = cell::<Option<i64>>(row, 3)?.map(i64::unsigned_abs);
            Ok(RunSize { id: cell(row, 0)?, parent: cell(row, 1)?, finished: cell(row, 2)?, bytes })
        };
        self.db.query(sql, &[]).await?.iter().map(size).collect()
    }

    async fn set_size(&self, id: &str, bytes: u64) -> Result<(), Problem> {
        let bytes = i64::try_from(bytes).unwrap_or(i64::MAX >> 20);
        self.db.query("UPDATE runs SET bytes = $2 WHERE id = $1", &[&id, &bytes]).await.map(drop)
    }

    fn changes(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    async fn held_runs(&self) -> Result<HashSet<String>, Problem> {
        let sql =
            "SELECT id FROM runs WHERE finished IS NULL AND coalesce(held_until > now(), true)";
        Ok(self.db.column(sql, &[]).await?.into_iter().collect())
    }

    fn has_lost_lease(&self) -> bool {
        self.fence.as_ref().is_some_and(Fence::is_lost)
    }

    async fn check_lease(&self) -> Result<(), Problem> {
        let Some(fence) = &self.fence else { return Ok(()) };
        fence.check(&self.db).await
    }
}
