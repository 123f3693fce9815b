//! Looking at runs, stopping them and deleting them.

use axum::Json;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response, sse};
use futures::StreamExt;
use serde::Deserialize;
use utoipa::IntoParams;

use super::bodies::{Run, RunDetail};
use crate::app::{App, Named};
use crate::failure::{Error, Failure};
use crate::live::{Resume, event_stream};
use crate::run_search::RunSearch;

const USUAL_LIMIT: u32 = 100;
const MAX_LIMIT: u32 = 1_000;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Window {
    /// 100 unless given, and at most 1000
    limit: Option<u32>,
    offset: Option<u32>,
}

/// List runs, the newest first
#[utoipa::path(
    get, path = "/api/runs", tag = "Runs", params(Window, RunSearch),
    responses((status = 200, description = "The runs", body = Vec<Run>)),
)]
pub(super) async fn list(
    State(app): State<App>,
    Query(window): Query<Window>,
    Query(search): Query<RunSearch>,
) -> Result<Json<Vec<Run>>, Failure> {
    let (limit, offset) =
        (window.limit.unwrap_or(USUAL_LIMIT).min(MAX_LIMIT), window.offset.unwrap_or(0));
    let runs = app.list(search.filter(limit, offset)?).await?;
    Ok(Json(runs.into_iter().map(Run::from).collect()))
}

/// Show a run with its answers
#[utoipa::path(
    get, path = "/api/runs/{id}", tag = "Runs", params(("id" = String, Path)),
    responses(
        (status = 200, description = "The run", body = RunDetail),
        (status = 404, description = "No such run", body = Error),
    ),
)]
pub(super) async fn show(
    State(app): State<App>,
    Named(run): Named,
) -> Result<Json<RunDetail>, Failure> {
    RunDetail::load(&app, run.id).await.map(Json)
}

/// Cancel a run
///
/// Answers once it has stopped. A run that has finished is left as it is.
#[utoipa::path(
    post, path = "/api/runs/{id}/cancel", tag = "Runs", params(("id" = String, Path)),
    responses(
        (status = 200, description = "The run", body = RunDetail),
        (status = 404, description = "No such run", body = Error),
        (status = 409, description = "Another process is working on it", body = Error),
    ),
)]
pub(super) async fn cancel(
    State(app): State<App>,
    Named(run): Named,
) -> Result<Json<RunDetail>, Failure> {
    app.cancel(&run.id).await?;
    RunDetail::load(&app, run.id).await.map(Json)
}

/// Delete a run with its log, its files and its uploads
#[utoipa::path(
    delete, path = "/api/runs/{id}", tag = "Runs", params(("id" = String, Path)),
    responses(
        (status = 204, description = "It is deleted"),
        (status = 404, description = "No such run", body = Error),
        (status = 409, description = "It is at work, or is a part of an evaluation", body = Error),
    ),
)]
pub(super) async fn delete(
    State(app): State<App>,
    Named(run): Named,
) -> Result<StatusCode, Failure> {
    app.delete(&run).await.map(|()| StatusCode::NO_CONTENT)
}

/// Follow a run's log
///
/// Each event's data is one JSON record, and its id is the record's `seq`. The stream ends with the run.
#[utoipa::path(
    get, path = "/api/runs/{id}/events", tag = "Runs",
    params(
        ("id" = String, Path),
        ("Last-Event-ID" = Option<u32>, Header, description = "Resume after this record"),
        ("after" = Option<u32>, Query, description = "The same, where no header can be set"),
    ),
    responses(
        (status = 200, description = "Server-sent events", body = String, content_type = "text/event-stream"),
        (status = 204, description = "The run has finished, and no record is left"),
        (status = 404, description = "No such run", body = Error),
    ),
)]
pub(super) async fn events(
    State(app): State<App>,
    Named(run): Named,
    Resume { after, .. }: Resume,
) -> Result<Response, Failure> {
    let records = app.engine.store.follow(&run.id, after);
    let next = app.engine.store.runs.records_after(&run.id, after, 1);
    if !run.status.is_open() && next.await?.is_empty() {
        // This is what tells an `EventSource` not to connect again.
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    Ok(event_stream(
        records.map(|record| sse::Event::default().id(record.seq.to_string()).json_data(record)),
    ))
}
