//! The tables of a database, with their keys, sizes and some rows.

use std::time::Duration;

use futures::StreamExt;
use sleuth_agent::Problem;
use sleuth_documents::{DatabaseTable, SAMPLE_CELL_CHARS, SAMPLE_ROWS};
use tokio::time::Instant;

use crate::Database;

/// A table that the statistics put above this is neither counted nor read through.
const MAX_COUNTED_ROWS: u64 = 500_000;
/// For one table, which may be locked, or far larger than its statistics say.
const TABLE_TIME: Duration = Duration::from_secs(5);
const ALL_TABLES_TIME: Duration = Duration::from_secs(15);

impl Database {
    /// From the catalog alone, so sizes are estimates and there are no rows.
    pub async fn tables(&self, deadline: Instant) -> Result<Vec<DatabaseTable>, Problem> {
        let rows = self.json(include_str!("catalog.sql"), deadline).await?;
        let tables = rows.iter().map(|row| serde_json::from_str(row)).collect::<Result<_, _>>();
        tables.map_err(|error| Problem::caused("cannot read the database's catalog", &error))
    }

    /// Counts and samples as many of `tables` as time allows, the first first. Views are never run.
    pub async fn sample(&self, tables: &mut [DatabaseTable], deadline: Instant) {
        let deadline = deadline.min(Instant::now() + ALL_TABLES_TIME);
        let work: Vec<_> = (tables.iter_mut().filter(|table| !table.is_view))
            .map(|table| self.sample_table(table, deadline))
            .collect();
        futures::stream::iter(work).buffer_unordered(2).collect::<()>().await;
    }

    async fn sample_table(&self, table: &mut DatabaseTable, deadline: Instant) {
        let deadline = deadline.min(Instant::now() + TABLE_TIME);
        if deadline <= Instant::now() {
            return;
        }
        // The catalog query has quoted every name.
        let name = &table.name;
        if table.rows.is_none_or(|rows| rows <= MAX_COUNTED_ROWS)
            && let Ok(count) = self.json(&format!("select count(*) from {name}"), deadline).await
        {
            table.rows = count.first().and_then(|count| count.parse().ok());
            table.rows_are_estimated = false;
        }
        // The first rows of a table are often all of one day or one kind.
        let spread = match table.rows.filter(|rows| *rows > SAMPLE_ROWS as u64) {
            None => String::new(),
            Some(rows) => {
                let method = if table.rows_are_estimated { "system" } else { "bernoulli" };
                let percent = 100.0 * SAMPLE_ROWS as f64 / rows as f64;
                format!("tablesample {method} ({percent}) repeatable (0)")
            }
        };
        let cell = |name: &str| format!("left(t.{name}::text, {SAMPLE_CELL_CHARS})");
        let cells: Vec<_> = table.columns.iter().map(|column| cell(&column.name)).collect();
        for spread in [spread.as_str(), ""] {
            let cells = cells.join(", ");
            let query = format!(
                "select to_json(array[{cells}]) from {name} t {spread} limit {SAMPLE_ROWS}"
            );
            let rows = self.json(&query, deadline).await.unwrap_or_default();
            table.sample = rows.iter().filter_map(|row| serde_json::from_str(row).ok()).collect();
            if !table.sample.is_empty() || spread.is_empty() {
                break;
            }
        }
    }
}
