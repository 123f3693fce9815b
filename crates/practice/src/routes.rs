//! HTTP: pages, their files and endpoints, and the submit address.

use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::extract::{DefaultBodyLimit, FromRequestParts, Path, RawQuery, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method, StatusCode, Uri, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{any, get, post};
use axum::{Json, Router};
use serde_json::json;

use crate::chain::{Chain, ENTRY_PATH, SUBMIT_PATH};
use crate::grader::{self, Refusal};
use crate::task::Call;
use crate::task_page;

const MAX_BODY_BYTES: usize = 1_000_000;

pub(crate) fn router(chain: Chain) -> Router {
    Router::new()
        .route("/", get(Redirect::temporary(ENTRY_PATH)))
        .route(ENTRY_PATH, get(show_task))
        .route(&format!("{ENTRY_PATH}/{{slug}}"), get(show_task))
        .route("/files/{slug}/{*name}", any(task_endpoint))
        .route(SUBMIT_PATH, post(submit))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .with_state(chain)
}

async fn show_task(State(chain): State<Chain>, Origin(origin): Origin, uri: Uri) -> Response {
    off_runtime(move || {
        let position = chain.position_of_path(uri.path())?;
        let task = chain.task(position, "", &origin)?;
        Some(Html(task_page::html(&chain, position, &origin, &task.body)).into_response())
    })
    .await
}

async fn task_endpoint(
    State(chain): State<Chain>,
    Origin(origin): Origin,
    Path((slug, name)): Path<(String, String)>,
    RawQuery(query): RawQuery,
    method: Method,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let call = Call { method, headers, query: query.unwrap_or_default(), body };
    off_runtime(move || {
        chain.task(chain.position_of_slug(&slug)?, "", &origin)?.serve(&name, &call)
    })
    .await
}

async fn submit(
    State(chain): State<Chain>,
    Origin(origin): Origin,
    body: Result<Bytes, BytesRejection>,
) -> Response {
    let body = match body {
        Ok(body) => body,
        Err(cut) => return Refusal(cut.status(), "Send a whole body under 1 MB").into_response(),
    };
    off_runtime(move || Some(grader::grade(&chain, &origin, &body).map(Json).into_response())).await
}

/// Making a task may pack an archive or encode an image. `None` is a 404.
async fn off_runtime(work: impl FnOnce() -> Option<Response> + Send + 'static) -> Response {
    match tokio::task::spawn_blocking(work).await {
        Ok(Some(response)) => response,
        Ok(None) => Refusal(StatusCode::NOT_FOUND, "Not found").into_response(),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, Json(json!({ "error": self.1 }))).into_response()
    }
}

/// The site as the visitor reaches it. It holds nothing that HTML or a script would have to escape.
struct Origin(String);

impl FromRequestParts<Chain> for Origin {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &Chain) -> Result<Self, Refusal> {
        let plain = |c: char| c.is_ascii_alphanumeric() || ".-_:[]".contains(c);
        let host = parts.headers.get(header::HOST).and_then(|host| host.to_str().ok());
        let host = host.filter(|host| !host.is_empty() && host.chars().all(plain));
        let host = host.ok_or(Refusal(StatusCode::BAD_REQUEST, "Bad Host header"))?;
        let secure = parts.headers.get("x-forwarded-proto").is_some_and(|scheme| scheme == "https");
        Ok(Self(format!("{}://{host}", if secure { "https" } else { "http" })))
    }
}
