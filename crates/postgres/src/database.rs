//! One attached database: its connections, and the transaction around each query.

use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use sleuth_agent::Problem;
use sleuth_agent::lock;
use sleuth_sandbox::SqlRows;
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout, timeout_at};

use crate::connection::{Connection, Connector};
use crate::functions::{self, Function};
use crate::{Address, passfile, query};

const MAX_CONNECTIONS: usize = 4;
/// A connection that has been idle may have been dropped by a firewall, without a word.
const REUSE_TIME: Duration = Duration::from_secs(5);
/// How long a list of the database's functions is trusted.
const FUNCTIONS_TIME: Duration = Duration::from_secs(5);

/// For one query.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub time: Duration,
    pub rows: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Author {
    Model,
    Sleuth,
}

pub struct Database {
    connector: Connector,
    limits: Limits,
    slots: Semaphore,
    idle: Mutex<Vec<Connection>>,
    functions: tokio::sync::Mutex<Option<(Instant, Vec<Function>)>>,
}

impl Database {
    /// Connects, so that a mistake shows before any model is asked. A password in the URL comes
    /// before `password`, and that before libpq's file.
    pub async fn open(
        mut address: Address,
        password: Option<String>,
        limits: Limits,
    ) -> Result<Self, Problem> {
        let prepare = tokio::task::spawn_blocking(move || {
            address.password =
                address.password.take().or(password).or_else(|| passfile::password_for(&address));
            Connector::new(&address)
        });
        let connector =
            prepare.await.map_err(|error| Problem::caused("cannot connect", &error))??;
        let idle = Mutex::new(vec![connector.connect().await?]);
        let (slots, functions) = (Semaphore::new(MAX_CONNECTIONS), Default::default());
        Ok(Self { connector, limits, slots, idle, functions })
    }

    /// Runs a query that a model wrote.
    pub async fn query(&self, sql: &str, deadline: Instant) -> Result<SqlRows, Problem> {
        self.read(sql, Author::Model, deadline).await
    }

    /// Runs a query of Sleuth's own, whose rows are each one JSON text.
    pub(crate) async fn json(&self, sql: &str, deadline: Instant) -> Result<Vec<String>, Problem> {
        let table = self.read(sql, Author::Sleuth, deadline).await?;
        Ok(table.rows.into_iter().flatten().flatten().collect())
    }

    async fn check_functions(
        &self,
        client: &tokio_postgres::Client,
        sql: &str,
    ) -> Result<(), Problem> {
        let mut known = self.functions.lock().await;
        let (_, list) = match known.take().filter(|(read, _)| read.elapsed() < FUNCTIONS_TIME) {
            Some(fresh) => known.insert(fresh),
            None => {
                let function = |row: Vec<Option<String>>| match row.as_slice() {
                    [Some(name), flag] => Some(Function {
                        name: name.clone(),
                        is_callable_as_field: flag.as_deref() != Some("f"),
                    }),
                    _ => None,
                };
                let rows = query::rows(client, functions::LIST, usize::MAX).await?;
                known.insert((Instant::now(), rows.into_iter().filter_map(function).collect()))
            }
        };
        functions::check(sql, list)
    }

    /// In a read-only transaction, which is never committed. A failure closes the connection.
    async fn read(&self, sql: &str, author: Author, deadline: Instant) -> Result<SqlRows, Problem> {
        let deadline = deadline.min(Instant::now() + self.limits.time);
        let transaction = async {
            let _slot = self.slots.acquire().await;
            let mut connection = self.begin(deadline).await?;
            connection.is_busy = true;
            let (client, mut table) = (&connection.client, SqlRows::default());
            let mut max_rows = usize::MAX;
            if author == Author::Model {
                (table, max_rows) = (query::columns(client, sql).await?, self.limits.rows);
                self.check_functions(client, sql).await?;
            }
            table.rows = query::rows(client, sql, max_rows).await?;
            connection.is_busy = false;
            if connection.client.batch_execute("rollback").await.is_ok() {
                self.idle().push(connection);
            }
            Ok(table)
        };
        timeout_at(deadline, transaction).await.unwrap_or_else(|_| Err(query::too_slow()))
    }

    async fn begin(&self, deadline: Instant) -> Result<Connection, Problem> {
        let left = || deadline.saturating_duration_since(Instant::now());
        let idle = self.idle().pop();
        if let Some(connection) = idle
            && matches!(
                timeout(REUSE_TIME, query::begin(&connection.client, left())).await,
                Ok(Ok(()))
            )
        {
            return Ok(connection);
        }
        let connection = self.connector.connect().await?;
        query::begin(&connection.client, left())
            .await
            .map_err(|error| query::explain(&error, ""))?;
        Ok(connection)
    }

    pub fn close_idle(&self) {
        self.idle().clear();
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Connection>> {
        lock(&self.idle)
    }
}
