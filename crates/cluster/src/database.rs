//! A few connections to PostgreSQL, which outlast its restart.
//!
//! Every change is one statement that is safe to send twice. With no open transaction, a frozen
//! process holds no lock.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use sleuth_agent::Problem;
use sleuth_agent::lock;
use sleuth_postgres::{Address, Connection, Connector};
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout_at};
use tokio_postgres::types::{FromSql, ToSql};
use tokio_postgres::{Row, Statement};

const CONNECTIONS: usize = 4;
const FORMAT: i64 = 1;
/// For one statement, with all its retries.
const TIME: Duration = Duration::from_secs(60);
const RETRY_PAUSE: Duration = Duration::from_millis(200);
/// Classes of SQLSTATE: a lost connection, a deadlock, no room for a connection, a shutdown.
const TRANSIENT: [&str; 4] = ["08", "40", "53300", "57P"];

pub(crate) type Values<'a> = &'a [&'a (dyn ToSql + Sync)];

#[derive(Clone)]
pub struct Database(Arc<Pool>);

struct Pool {
    connector: Connector,
    /// Without the password.
    url: String,
    idle: Mutex<Vec<Prepared>>,
    turns: Semaphore,
    /// Until then a failure is not retried, since the URL may be wrong.
    was_reached: AtomicBool,
}

struct Prepared {
    connection: Connection,
    statements: HashMap<String, Statement>,
}

enum QueryError {
    Transient(Problem),
    Lasting(Problem),
}

impl Database {
    /// Connects when it is first used, and then makes its tables if need be.
    pub fn new(url: &str) -> Result<Self, Problem> {
        let address = Address::parse(url)?;
        Ok(Self(Arc::new(Pool {
            connector: Connector::new(&address)?,
            url: address.to_string(),
            idle: Mutex::default(),
            turns: Semaphore::new(CONNECTIONS),
            was_reached: AtomicBool::new(false),
        })))
    }

    pub(crate) async fn query(&self, sql: &str, values: Values<'_>) -> Result<Vec<Row>, Problem> {
        let (pool, deadline) = (&self.0, Instant::now() + TIME);
        let mut last = Problem::new(format!("{} did not answer in time", pool.url))
            .hint("check that the server is running, and not overloaded");
        while let Ok(result) = timeout_at(deadline, pool.query(sql, values)).await {
            match result {
                Ok(rows) => return Ok(rows),
                Err(QueryError::Transient(problem)) if pool.was_reached.load(Relaxed) => {
                    last = problem;
                }
                Err(QueryError::Transient(problem) | QueryError::Lasting(problem)) => {
                    return Err(problem);
                }
            }
            tokio::time::sleep(RETRY_PAUSE).await;
            if Instant::now() >= deadline {
                break;
            }
        }
        Err(last)
    }

    /// The first column of each row.
    pub(crate) async fn column<T: for<'a> FromSql<'a>>(
        &self,
        sql: &str,
        values: Values<'_>,
    ) -> Result<Vec<T>, Problem> {
        self.query(sql, values).await?.iter().map(|row| cell(row, 0)).collect()
    }

    /// With a fresh connection, and no retry.
    pub(crate) async fn check(&self) -> Result<String, Problem> {
        let (QueryError::Transient(problem) | QueryError::Lasting(problem)) =
            match self.0.connect().await {
                Ok(_) => return Ok(self.0.url.clone()),
                Err(error) => error,
            };
        Err(problem)
    }
}

impl Pool {
    /// A connection goes back only after a whole exchange.
    async fn query(&self, sql: &str, values: Values<'_>) -> Result<Vec<Row>, QueryError> {
        let _turn = self.turns.acquire().await;
        let idle = lock(&self.idle).pop();
        let mut prepared = match idle.filter(|idle| !idle.connection.client.is_closed()) {
            Some(idle) => idle,
            None => self.connect().await?,
        };
        let client = &prepared.connection.client;
        let statement = match prepared.statements.get(sql) {
            Some(known) => known.clone(),
            None => {
                let statement = client.prepare(sql).await.map_err(|error| self.explain(&error))?;
                prepared.statements.insert(sql.to_owned(), statement.clone());
                statement
            }
        };
        let rows = client.query(&statement, values).await.map_err(|error| self.explain(&error))?;
        lock(&self.idle).push(prepared);
        Ok(rows)
    }

    async fn connect(&self) -> Result<Prepared, QueryError> {
        let connection = self.connector.connect().await.map_err(QueryError::Transient)?;
        let client = &connection.client;
        let set_up = async {
            client.batch_execute("SET search_path = sleuth; SET statement_timeout = '60s'").await?;
            if !self.was_reached.load(Relaxed) {
                client.batch_execute(include_str!("schema.sql")).await?;
            }
            client.query_one("SELECT version FROM format", &[]).await?.try_get::<_, i64>(0)
        };
        let format = set_up.await.map_err(|error| self.explain(&error))?;
        if format > FORMAT {
            let message = format!("{} has format {format}, from a newer Sleuth", self.url);
            return Err(QueryError::Lasting(Problem::new(message).hint("upgrade Sleuth")));
        }
        self.was_reached.store(true, Relaxed);
        Ok(Prepared { connection, statements: HashMap::new() })
    }

    fn explain(&self, error: &tokio_postgres::Error) -> QueryError {
        let what = format!("cannot use {}", self.url);
        let Some(refusal) = error.as_db_error() else {
            return QueryError::Transient(
                Problem::caused(what, error).hint("check that the server is running"),
            );
        };
        let problem = Problem::new(format!("{what}: {}", refusal.message()));
        if TRANSIENT.iter().any(|class| refusal.code().code().starts_with(class)) {
            QueryError::Transient(problem)
        } else {
            QueryError::Lasting(problem.hint("check that its user may create and write the schema `sleuth`, and that its disk has room"))
        }
    }
}

pub(crate) fn cell<'a, T: FromSql<'a>>(row: &'a Row, column: usize) -> Result<T, Problem> {
    row.try_get(column).map_err(|error| Problem::caused("the database holds a bad row", &error))
}

/// PostgreSQL's text cannot hold the zero character. JSON has it escaped.
pub(crate) fn storable(text: &str) -> String {
    text.replace('\0', "\u{FFFD}")
}
