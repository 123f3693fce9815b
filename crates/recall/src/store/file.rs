//! The embedded index: one SQLite file, whose vectors are scanned exactly.

use std::path::PathBuf;
use std::time::Duration;

use rusqlite::{Connection, TransactionBehavior};
use sleuth_agent::Problem;

use super::backend::{Change, Row, Store, Vector};
use crate::Example;
use crate::blocking::blocking;

const FORMAT: u32 = 1;
const SCHEMA: &str = "CREATE TABLE IF NOT EXISTS examples (
    id TEXT PRIMARY KEY, question TEXT NOT NULL, answer TEXT NOT NULL, steps TEXT NOT NULL,
    model TEXT, vector BLOB
) STRICT";

pub(super) struct IndexFile(pub(super) PathBuf);

impl IndexFile {
    /// Gives `work` the database and its format, which is 0 before the first write.
    async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection, u32) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, Problem> {
        let (path, name) = (self.0.clone(), self.name());
        let done = blocking(move || {
            let mut database = Connection::open(path)?;
            database.busy_timeout(Duration::from_secs(30))?;
            let format = database.pragma_query_value(None, "user_version", |row| row.get(0))?;
            (format <= FORMAT).then(|| work(&mut database, format)).transpose()
        });
        match done.await? {
            Ok(Some(value)) => Ok(value),
            Ok(None) => Err(Problem::new(format!("{name} was written by a newer Sleuth"))
                .hint("upgrade Sleuth, or delete that file and index again")),
            Err(error) => Err(Problem::caused(format!("cannot use {name}"), &error)
                .hint("if that file is damaged, delete it and index again")),
        }
    }
}

#[async_trait::async_trait]
impl Store for IndexFile {
    fn name(&self) -> String {
        format!("the index {}", self.0.display())
    }

    async fn rows(&self) -> Result<Vec<Row>, Problem> {
        if matches!(tokio::fs::try_exists(&self.0).await, Ok(false)) {
            return Ok(Vec::new());
        }
        self.with(|database, format| {
            if format == 0 {
                return Ok(Vec::new());
            }
            let mut select =
                database.prepare("SELECT id, question, answer, steps, model FROM examples")?;
            let rows = select.query_map([], |row| {
                let (id, question, answer, steps, model): (_, _, _, _, Option<_>) =
                    row.try_into()?;
                let example = Example { id, question, answer, steps };
                Ok(Row { example, vector: model.map_or(Vector::Missing, Vector::Of) })
            });
            rows?.collect()
        })
        .await
    }

    async fn write(&self, changes: Vec<Change>) -> Result<(), Problem> {
        if let Some(folder) = self.0.parent() {
            (tokio::fs::create_dir_all(folder).await)
                .map_err(|e| Problem::caused(format!("cannot make {}", folder.display()), &e))?;
        }
        self.with(move |database, _| {
            let change = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
            change.execute_batch(SCHEMA)?;
            change.pragma_update(None, "user_version", FORMAT)?;
            for Change { row: Row { example, vector }, values, .. } in changes {
                let bytes: Option<Vec<u8>> =
                    values.map(|values| values.into_iter().flat_map(f32::to_le_bytes).collect());
                let Example { id, question, answer, steps } = example;
                change.execute(
                    "INSERT OR REPLACE INTO examples VALUES (?, ?, ?, ?, ?, ?)",
                    (id, question, answer, steps, vector.model(None), bytes),
                )?;
            }
            change.commit()
        })
        .await
    }

    async fn nearest(
        &self,
        vector: &[f32],
        count: usize,
        min_similarity: f32,
    ) -> Result<Vec<(String, Option<f32>)>, Problem> {
        let vector = vector.to_vec();
        let scan = self.with(move |database, _| {
            let mut select = database
                .prepare("SELECT id, vector FROM examples WHERE vector NOT NULL ORDER BY id")?;
            let scored = select.query_map([], |row| {
                let stored = row.get_ref(1)?.as_blob()?.as_chunks().0.iter();
                let products = stored.zip(&vector).map(|(bytes, x)| f32::from_le_bytes(*bytes) * x);
                Ok((row.get(0)?, products.sum()))
            });
            scored?.collect()
        });
        let mut scored: Vec<(String, f32)> = scan.await?;
        scored.retain(|(_, similarity)| *similarity >= min_similarity);
        scored.sort_by(|a, b| b.1.total_cmp(&a.1));
        Ok(scored.into_iter().take(count).map(|(id, score)| (id, Some(score))).collect())
    }
}
