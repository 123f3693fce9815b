//! Serves a task's files. Anything may have written them, so none is served as active content.

use std::io::{Read, Seek};

use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use sleuth_agent::{Problem, RunKind};
use sleuth_platform::Folder;
use tokio::io::AsyncReadExt;
use tokio_util::io::ReaderStream;

use crate::app::{App, Named};
use crate::failure::{Error, Failure};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');
const RASTER_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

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
    params(("id" = String, Path), ("task" = u32, Path), ("name" = String, Path)),
    responses(
        (status = 200, description = "The bytes", content_type = "application/octet-stream"),
        (status = 404, description = "No such run, task or file", body = Error),
    ),
)]
pub(crate) async fn download(
    State(app): State<App>,
    Named(run): Named,
    Path((_, task, name)): Path<(String, u32, String)>,
) -> Result<Response, Failure> {
    if !(1..=run.tasks).contains(&task) {
        return Err(Failure::not_found("this run has no such task"));
    }
    app.blocking(move |engine| serve(&engine.store.files.task(&run.id, task)?, &name)).await
}

/// Download an evaluation's `report.json` or `answers.jsonl`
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
    app.blocking(move |engine| serve(&Folder::at(&engine.store.files.eval(&run.id))?, &name)).await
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
