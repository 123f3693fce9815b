//! Serves a task's files. Anything may have written them, so none is served as active content.

use std::io::{Read, Seek};

use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use sleuth_agent::{Answer, AnswerTable, Problem, RunKind, text};
use sleuth_platform::Folder;
use sleuth_store::FileVersion;
use sleuth_store::inert_csv::{separator_if_formulas, write_as_text};
use sleuth_workflows::eval::load_report;
use tokio::io::AsyncReadExt;
use tokio_util::io::ReaderStream;
use utoipa::IntoParams;

use crate::app::{App, Named};
use crate::failure::{Error, Failure};
use crate::timeline::TaskLog;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');
const RASTER_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/// Which copy of a task's file is wanted, and in what form.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct FileQuery {
    /// The picture as it was at the record with this `at`
    step: Option<i64>,
    /// The file as it was when the task started afresh at this time
    until: Option<i64>,
    /// In a CSV file, put `'` before each cell that a spreadsheet would run as a formula
    #[serde(default)]
    inert: bool,
}

pub(crate) fn version_query(version: FileVersion) -> String {
    match version {
        FileVersion::Latest => String::new(),
        FileVersion::Step(at) => format!("?step={at}"),
        FileVersion::Until(at) => format!("?until={at}"),
    }
}

pub(crate) fn address(run: &str, task: u32, name: &str) -> String {
    format!("/api/runs/{run}/tasks/{task}/files/{}", utf8_percent_encode(name, ESCAPED))
}

/// The type of a picture that is safe to show, judged by its first bytes and never by its name.
pub(crate) fn raster_type(head: &[u8]) -> Option<&'static str> {
    Some(sleuth_documents::media_type("", head)).filter(|found| RASTER_TYPES.contains(found))
}

/// A `Content-Disposition` for the last step of `name`.
pub(crate) fn disposition(how: &str, name: &str) -> String {
    let name = utf8_percent_encode(name.rsplit('/').next().unwrap_or_default(), ESCAPED);
    format!("{how}; filename=\"{name}\"; filename*=UTF-8''{name}")
}

/// Download a file of a task
#[utoipa::path(
    get, path = "/api/runs/{id}/tasks/{task}/files/{name}", tag = "Runs",
    params(("id" = String, Path), ("task" = u32, Path), ("name" = String, Path), FileQuery),
    responses(
        (status = 200, description = "The bytes", content_type = "application/octet-stream"),
        (status = 404, description = "No such run, task or file", body = Error),
    ),
)]
pub(crate) async fn download(
    State(app): State<App>,
    Named(run): Named,
    Path((_, task, name)): Path<(String, u32, String)>,
    Query(query): Query<FileQuery>,
) -> Result<Response, Failure> {
    if !(1..=run.tasks).contains(&task) {
        return Err(Failure::not_found("this run has no such task"));
    }
    app.engine.store.fetch_files(&run.id).await?;
    let version = query.step.map(FileVersion::Step).or(query.until.map(FileVersion::Until));
    app.blocking(move |engine| {
        let folder =
            engine.store.files.version(&run.id, task, version.unwrap_or(FileVersion::Latest));
        let folder = folder.ok_or_else(|| Failure::not_found("no such files were kept"))?;
        let Some(separator) = query.inert.then(|| separator_if_formulas(&folder, &name)).flatten()
        else {
            return serve(&folder, &name);
        };
        let original = folder.open(&name)?;
        let sent = tempfile::tempfile().and_then(|mut copy| {
            write_as_text(original, &mut copy, separator)?;
            copy.rewind()?;
            send(copy, &name)
        });
        Ok(sent.map_err(|error| Problem::caused(format!("cannot copy {name}"), &error))?)
    })
    .await
}

/// Download the whole of a task's answer: a table as CSV, a text as it is, anything else as JSON
#[utoipa::path(
    get, path = "/api/runs/{id}/tasks/{task}/answer", tag = "Runs",
    params(("id" = String, Path), ("task" = u32, Path)),
    responses(
        (status = 200, description = "The answer", content_type = "application/octet-stream"),
        (status = 404, description = "No such run or task, or it has no answer", body = Error),
    ),
)]
pub(crate) async fn answer(
    State(app): State<App>,
    Named(run): Named,
    Path((_, number)): Path<(String, u32)>,
) -> Result<Response, Failure> {
    let task =
        TaskLog { number, records: app.engine.store.runs.task_records(&run.id, number).await? };
    app.engine.store.fetch_files(&run.id).await?;
    app.blocking(move |engine| {
        let json = match task.ending().and_then(|ending| ending.answer) {
            Some(Answer::Json(json)) => json,
            Some(Answer::File(name)) => {
                return serve(&engine.store.files.task(&run.id, number)?, name);
            }
            None => return Err(Failure::not_found("this task has no answer")),
        };
        let (extension, bytes) = match (AnswerTable::of(json), json.to_string_value()) {
            (Some(table), _) => (
                "csv",
                as_csv(&table)
                    .map_err(|error| Problem::caused("cannot write the table", &error))?,
            ),
            (_, Some(text)) => {
                (if text::is_markdown(&text) { "md" } else { "txt" }, text.into_bytes())
            }
            _ => ("json", json.as_str().into()),
        };
        let name = disposition("attachment", &format!("answer-{}.{extension}", run.id));
        Ok(([(header::CONTENT_DISPOSITION, name)], bytes).into_response())
    })
    .await
}

fn as_csv(table: &AnswerTable) -> std::io::Result<Vec<u8>> {
    let mut rows = csv::Writer::from_writer(Vec::new());
    for row in std::iter::once(&table.header).chain(&table.rows).filter(|row| !row.is_empty()) {
        rows.write_record(row.iter().map(|cell| text::inert_cell(cell).into_owned()))?;
    }
    let bytes = rows.into_inner().map_err(|error| error.into_error())?;
    // Without this mark Excel takes the file for one in its own code page.
    Ok(if bytes.is_ascii() { bytes } else { [b"\xef\xbb\xbf", bytes.as_slice()].concat() })
}

/// Download an evaluation's `report.json`, `report.csv` or `answers.jsonl`
#[utoipa::path(
    get, path = "/api/runs/{id}/results/{name}", tag = "Runs",
    params(("id" = String, Path), ("name" = String, Path)),
    responses(
        (status = 200, description = "The results so far", content_type = "application/octet-stream"),
        (status = 404, description = "No such evaluation or file", body = Error),
    ),
)]
pub(crate) async fn results(
    State(app): State<App>,
    Named(run): Named,
    Path((_, name)): Path<(String, String)>,
) -> Result<Response, Failure> {
    if run.kind != RunKind::Eval {
        return Err(Failure::not_found("this run is not an evaluation"));
    }
    // The files of a large evaluation lag behind its journal.
    let report = load_report(&app.engine.store, &run.id).await?;
    let bytes = report.and_then(|report| report.file(&name));
    let bytes = bytes.ok_or_else(|| Failure::not_found("this evaluation has no such results"))?;
    Ok(([(header::CONTENT_DISPOSITION, disposition("attachment", &name))], bytes).into_response())
}

fn serve(folder: &Folder, name: &str) -> Result<Response, Failure> {
    let file = folder.open(name).map_err(|problem| Failure::new(StatusCode::NOT_FOUND, problem))?;
    Ok(send(file, name).map_err(|error| Problem::caused(format!("cannot read {name}"), &error))?)
}

fn send(mut file: std::fs::File, name: &str) -> std::io::Result<Response> {
    let (mut head, size) = (Vec::new(), file.metadata()?.len());
    file.by_ref().take(64).read_to_end(&mut head)?;
    file.rewind()?;
    let (kind, how) = raster_type(&head)
        .map_or(("application/octet-stream", "attachment"), |kind| (kind, "inline"));
    let headers = [
        (header::CONTENT_TYPE, kind.to_owned()),
        (header::CONTENT_LENGTH, size.to_string()),
        (header::CONTENT_DISPOSITION, disposition(how, name)),
        (
            header::CONTENT_SECURITY_POLICY,
            "default-src 'none'; frame-ancestors 'none'; sandbox".to_owned(),
        ),
    ];
    // The task may still be writing to it.
    let bytes = ReaderStream::with_capacity(tokio::fs::File::from_std(file).take(size), 1 << 16);
    Ok((headers, Body::from_stream(bytes)).into_response())
}
