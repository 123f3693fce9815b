//! Runs one query so that it can only read.

use std::time::Duration;

use futures::TryStreamExt;
use sleuth_agent::{Problem, text};
use sleuth_sandbox::SqlRows;
use tokio_postgres::error::{ErrorPosition, SqlState};
use tokio_postgres::types::{Kind, Type};
use tokio_postgres::{Client, Error, SimpleQueryMessage};

const MAX_BYTES: usize = 400_000_000;
const NARROW_IT: &str = "filter or aggregate in the query";

/// The settings are local, so a pooler passes none of them on to another client. They fix the text
/// forms that Python parses.
pub(crate) async fn begin(client: &Client, time: Duration) -> Result<(), Error> {
    let millis = time.as_millis().clamp(1, i32::MAX as u128);
    let start = format!(
        "begin read only; set local statement_timeout = {millis}; set local DateStyle = ISO;
         set local IntervalStyle = postgres; set local extra_float_digits = 3;
         set local bytea_output = hex; select 1"
    );
    client.batch_execute(&start).await
}

/// The columns of `query`, if it is one statement that only selects. Nothing is run.
pub(crate) async fn columns(client: &Client, query: &str) -> Result<SqlRows, Problem> {
    let only_select = || {
        Problem::new("the database is read-only, and sql() takes one SELECT, WITH, VALUES or TABLE")
            .hint("make one call for each query, and change data in pandas")
    };
    // The server's own parser decides: it prepares only one statement, and takes for a cursor only
    // a query, with no INTO and no WITH that writes.
    let statement = client.prepare(query).await.map_err(|error| match error.as_db_error() {
        Some(it) if it.routine() == Some("exec_parse_message") => only_select(),
        _ => explain(&error, query),
    })?;
    client
        .prepare(&format!("declare sleuth no scroll cursor for {query}"))
        .await
        .map_err(|error| if error.is_closed() { explain(&error, "") } else { only_select() })?;
    let columns = statement.columns().iter();
    let (columns, types) = columns.map(|it| (it.name().to_owned(), type_name(it.type_()))).unzip();
    Ok(SqlRows { columns, types, rows: Vec::new() })
}

fn type_name(kind: &Type) -> String {
    match kind.kind() {
        Kind::Domain(base) => type_name(base),
        Kind::Array(_) if [Type::OID_VECTOR, Type::INT2_VECTOR, Type::BOX_ARRAY].contains(kind) => {
            "text".into()
        }
        Kind::Array(item) => type_name(item) + "[]",
        _ => kind.name().to_owned(),
    }
}

/// Each value in its text form. Too many rows are an error, since a part would give a wrong total.
pub(crate) async fn rows(
    client: &Client,
    query: &str,
    max_rows: usize,
) -> Result<Vec<Vec<Option<String>>>, Problem> {
    let failed = |error| explain(&error, query);
    let mut messages = std::pin::pin!(client.simple_query_raw(query).await.map_err(failed)?);
    let (mut rows, mut bytes) = (Vec::new(), 0);
    while let Some(message) = messages.try_next().await.map_err(failed)? {
        let SimpleQueryMessage::Row(row) = message else { continue };
        let cells = (0..row.len()).map(|at| Ok(row.try_get(at)?.map(str::to_owned)));
        let row: Vec<_> = cells.collect::<Result<_, Error>>().map_err(failed)?;
        bytes += size_of_val(row.as_slice()) + row.iter().flatten().map(String::len).sum::<usize>();
        if rows.len() == max_rows {
            return Err(Problem::new(format!("the query gives more than {max_rows} rows"))
                .hint(format!("{NARROW_IT}; the user can raise SLEUTH_DATABASE__MAX_ROWS")));
        } else if bytes > MAX_BYTES {
            let most = text::size(MAX_BYTES as u64);
            return Err(
                Problem::new(format!("the rows take more than {most} of memory")).hint(NARROW_IT)
            );
        }
        rows.push(row);
    }
    Ok(rows)
}

pub(crate) fn too_slow() -> Problem {
    Problem::new("the query took too long, and was stopped").hint(format!(
        "{NARROW_IT}; the user can raise SLEUTH_DATABASE__TIMEOUT_SECONDS and SLEUTH_CODE__TIMEOUT_SECONDS"
    ))
}

pub(crate) fn explain(error: &Error, query: &str) -> Problem {
    let Some(error) = error.as_db_error() else {
        return Problem::caused("the connection to the database failed", error).hint("try again");
    };
    if error.code() == &SqlState::QUERY_CANCELED {
        return too_slow();
    }
    let mut message = error.message().to_owned();
    if let Some(ErrorPosition::Original(place)) = error.position() {
        let rest: String = query.chars().skip(place.saturating_sub(1) as usize).take(200).collect();
        if !rest.trim().is_empty() {
            message += &format!(", at: {}", text::one_line(&rest, 60));
        }
    }
    message.extend(error.detail().map(|detail| format!("\n{detail}")));
    Problem { message: text::clip(&message, 2_000), hint: error.hint().map(str::to_owned) }
}
