//! Database servers that Python's `sql()` can query, with no password or socket of its own.

use serde::Serialize;
use sleuth_agent::Problem;
use tokio::time::Instant;

#[async_trait::async_trait]
pub trait SqlHandler: Send + Sync {
    /// What `sql()` takes as `database`.
    fn names(&self) -> Vec<String>;

    /// `database` is one of `names`. The future is dropped if the code is interrupted, and the code
    /// sees the text of an error.
    async fn query(
        &self,
        database: &str,
        query: &str,
        deadline: Instant,
    ) -> Result<SqlRows, Problem>;
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct SqlRows {
    pub columns: Vec<String>,
    /// For each column, PostgreSQL's name of its type, such as `int8` or `text[]`. A type that
    /// Python does not know stays text.
    pub types: Vec<String>,
    /// Values in PostgreSQL's text form; `None` is null.
    pub rows: Vec<Vec<Option<String>>>,
}
