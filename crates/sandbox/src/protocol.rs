//! What Sleuth and the worker say to each other (see channel.py): one JSON object a line.

use std::io;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;
use sleuth_agent::{Answer, Problem, text};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::time::Instant;

use crate::{SqlHandler, SqlRows};

const MAX_MESSAGE_BYTES: u64 = 64 << 20;
const MAX_ROWS_BYTES: u64 = 200_000_000;

pub(crate) enum Request {
    Run { code: String, sql: Option<Arc<dyn SqlHandler>> },
    SaveVariables,
    RestoreVariables,
}

/// The code can forge a message, so nothing in one is trusted.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum WorkerMessage {
    Sql { id: u64, database: String, query: String },
    Result(Box<CallResult>),
}

/// The counterpart of `CallResult` in interpreter.py.
#[derive(Default, Deserialize)]
pub(crate) struct CallResult {
    pub(crate) text: String,
    pub(crate) failed: bool,
    pub(crate) answer: Option<Answer>,
    pub(crate) answer_is_literal: bool,
    pub(crate) answer_is_exception: bool,
    pub(crate) submit_url: Option<String>,
    pub(crate) explanation: String,
    pub(crate) assumptions: Vec<String>,
    pub(crate) sources: Vec<(String, String)>,
    pub(crate) cannot_answer: Option<String>,
    pub(crate) assigned_answer: Option<Answer>,
    pub(crate) last_value: Option<Answer>,
    pub(crate) images: Vec<String>,
    pub(crate) restored: Vec<String>,
    pub(crate) lost: Vec<String>,
}

/// Sends `request`, and serves the worker's queries until its result comes. Sets `queried` if a
/// database server was asked.
pub(crate) async fn exchange(
    worker: &mut BufReader<UnixStream>,
    request: &Request,
    deadline: Instant,
    queried: &mut bool,
) -> io::Result<CallResult> {
    let (message, handler) = match request {
        Request::Run { code, sql } => {
            let databases = sql.as_ref().map(|sql| sql.names()).unwrap_or_default();
            (json!({"do": "run", "code": code, "databases": databases}), sql.as_deref())
        }
        Request::SaveVariables => (json!({"do": "save"}), None),
        Request::RestoreVariables => (json!({"do": "restore"}), None),
    };
    worker.write_all(&json_line(&message)?).await?;
    loop {
        let mut line = Vec::new();
        (&mut *worker).take(MAX_MESSAGE_BYTES).read_until(b'\n', &mut line).await?;
        let (id, database, query) = match serde_json::from_slice(&line)? {
            WorkerMessage::Result(result) => return Ok(*result),
            WorkerMessage::Sql { id, database, query } => (id, database, query),
        };
        let rows = match handler.filter(|handler| handler.names().contains(&database)) {
            None => Err(Problem::new("there is no such database")),
            Some(handler) => {
                *queried = true;
                tokio::select! {
                    rows = handler.query(&database, &query, deadline) => rows,
                    // The code was interrupted, and waits no longer.
                    _ = worker.fill_buf() => continue,
                }
            }
        };
        let line = tokio::task::spawn_blocking(move || rows_line(id, rows)).await??;
        worker.write_all(&line).await?;
    }
}

fn rows_line(id: u64, rows: Result<SqlRows, Problem>) -> io::Result<Vec<u8>> {
    #[derive(Serialize)]
    struct Found {
        id: u64,
        table: SqlRows,
    }
    let problem = match rows.map(|table| json_line(&Found { id, table })) {
        Ok(Ok(line)) if line.len() as u64 > MAX_ROWS_BYTES => {
            Problem::new(format!("the rows are larger than {}", text::size(MAX_ROWS_BYTES)))
                .hint("filter or aggregate in the query")
        }
        Ok(line) => return line,
        Err(problem) => problem,
    };
    json_line(&json!({"id": id, "error": problem.to_string()}))
}

pub(crate) fn json_line(value: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    Ok(line)
}
