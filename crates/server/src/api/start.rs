//! Starting runs.

use axum::Json;
use axum::extract::{Query, Request, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use utoipa::{IntoParams, IntoResponses, ToSchema};

use super::bodies::RunDetail;
use crate::app::{App, Named};
use crate::failure::{Error, Failure};
use crate::once::ActionKey;
use crate::peer::Peer;
use crate::question::{Question, json_body};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Patience {
    /// Whether to answer only once the run has ended. True for a question, otherwise false
    pub(super) wait: Option<bool>,
}

#[derive(IntoResponses)]
#[expect(dead_code, reason = "it only describes the replies")]
pub(super) enum Started {
    /// The run has ended, and its `status` says how
    #[response(status = 200)]
    Ended(RunDetail),
    /// The run has begun, and `Location` is its address
    #[response(status = 202)]
    Begun(RunDetail),
    /// The request cannot be used
    #[response(status = "4XX")]
    Refused(Error),
    /// Too many runs; `Retry-After` says when to try again
    #[response(status = 429)]
    Busy(Error),
}

#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes the form")]
struct QuestionForm {
    question: String,
    explain: Option<bool>,
    verify: Option<bool>,
    /// Every part that has a file name is taken as a file
    #[schema(value_type = Option<Vec<FileBytes>>)]
    files: (),
}

#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
struct FileBytes(());

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Quiz {
    /// The first task's address
    url: String,
    /// To submit under, in place of `EMAIL`
    email: Option<String>,
}

pub(super) async fn reply(app: &App, id: String, wait: bool) -> Result<Response, Failure> {
    if wait && let Some(run) = app.engine.runner.running(&id) {
        run.wait().await;
    }
    let status = if wait { StatusCode::OK } else { StatusCode::ACCEPTED };
    let location = [(header::LOCATION, format!("/api/runs/{id}"))];
    Ok((status, location, Json(RunDetail::load(app, id).await?)).into_response())
}

/// Ask a question, with or without files
#[utoipa::path(
    post, path = "/api/ask", tag = "Start", params(Patience), responses(Started),
    request_body(content((Question = "application/json"), (QuestionForm = "multipart/form-data"))),
)]
pub(super) async fn ask(
    State(app): State<App>,
    peer: Peer,
    key: ActionKey,
    Query(patience): Query<Patience>,
    request: Request,
) -> Result<Response, Failure> {
    start_question(&app, key, peer, None, patience, request).await
}

/// Follow up a question, with its turns, files and Python variables
#[utoipa::path(
    post, path = "/api/runs/{id}/ask", tag = "Start", params(("id" = String, Path), Patience), responses(Started),
    request_body(content((Question = "application/json"), (QuestionForm = "multipart/form-data"))),
)]
pub(super) async fn follow_up(
    State(app): State<App>,
    Named(run): Named,
    peer: Peer,
    key: ActionKey,
    Query(patience): Query<Patience>,
    request: Request,
) -> Result<Response, Failure> {
    start_question(&app, key, peer, Some(run.id), patience, request).await
}

async fn start_question(
    app: &App,
    key: ActionKey,
    peer: Peer,
    follows: Option<String>,
    patience: Patience,
    request: Request,
) -> Result<Response, Failure> {
    let mut question = Question::default();
    question.receive(app, request).await?;
    let wait = question.wait.or(patience.wait).unwrap_or(true);
    reply(app, question.start(app, key, peer, follows).await?, wait).await
}

/// Start a quiz chain
#[utoipa::path(post, path = "/api/quiz", tag = "Start", params(Patience), request_body = Quiz, responses(Started))]
pub(super) async fn quiz(
    State(app): State<App>,
    peer: Peer,
    key: ActionKey,
    Query(patience): Query<Patience>,
    request: Request,
) -> Result<Response, Failure> {
    let quiz: Quiz = json_body(request).await?;
    let run = app.start_quiz(key, &quiz.url, quiz.email.as_deref(), &peer).await?;
    reply(&app, run, patience.wait.unwrap_or(false)).await
}

/// Start a new run with the input and the files of this one
#[utoipa::path(post, path = "/api/runs/{id}/again", tag = "Start", params(("id" = String, Path), Patience), responses(Started))]
pub(super) async fn again(
    State(app): State<App>,
    Named(run): Named,
    key: ActionKey,
    Query(patience): Query<Patience>,
) -> Result<Response, Failure> {
    reply(&app, app.repeat(key, run).await?, patience.wait.unwrap_or(false)).await
}

/// Go on with a run that failed or was cancelled
#[utoipa::path(post, path = "/api/runs/{id}/resume", tag = "Start", params(("id" = String, Path), Patience), responses(Started))]
pub(super) async fn resume(
    State(app): State<App>,
    Named(run): Named,
    key: ActionKey,
    Query(patience): Query<Patience>,
) -> Result<Response, Failure> {
    reply(&app, app.resume(key, run).await?, patience.wait.unwrap_or(false)).await
}
