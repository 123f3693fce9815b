//! A request that went wrong, told as JSON under `/api` and as a page elsewhere.

use axum::extract::Request;
use axum::http::{HeaderValue, StatusCode, Uri, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use serde::Serialize;
use sleuth_agent::Problem;
use sleuth_engine::Refusal;

use crate::html::layout;
use crate::sessions::User;

const MAX_REJECTION_BYTES: usize = 4_000;

#[derive(Debug, Clone)]
pub(crate) struct Failure {
    pub(crate) status: StatusCode,
    pub(crate) problem: Problem,
}

/// The body of every error.
#[derive(Serialize, utoipa::ToSchema)]
pub(crate) struct Error {
    /// What went wrong
    detail: String,
    /// What to do about it
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<String>,
}

impl Failure {
    pub(crate) fn new(status: StatusCode, problem: Problem) -> Self {
        Self { status, problem }
    }

    pub(crate) fn bad_request(problem: Problem) -> Self {
        Self::new(StatusCode::BAD_REQUEST, problem)
    }

    pub(crate) fn conflict(problem: Problem) -> Self {
        Self::new(StatusCode::CONFLICT, problem)
    }

    pub(crate) fn not_found(message: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, Problem::new(message))
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        tracing::error!("{problem}");
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, problem)
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Busy => Self::new(StatusCode::TOO_MANY_REQUESTS, refusal.into()),
            Refusal::Problem(problem) => problem.into(),
        }
    }
}

/// The body is left to [`explain`], which knows who asked.
impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.status, Extension(self.problem)).into_response()
    }
}

pub(crate) fn is_api(uri: &Uri) -> bool {
    uri.path().split('/').nth(1) == Some("api")
}

/// Gives a body to each [`Failure`], and the same form to axum's own rejections.
pub(crate) async fn explain(request: Request, next: Next) -> Response {
    let wants_json = is_api(request.uri());
    let (mut head, body) = next.run(request).await.into_parts();
    if head.status == StatusCode::TOO_MANY_REQUESTS {
        head.headers.insert(header::RETRY_AFTER, HeaderValue::from_static("5"));
    }
    let is_page = head
        .headers
        .get(header::CONTENT_TYPE)
        .is_some_and(|kind| kind.as_bytes().starts_with(b"text/html"));
    if head.status.as_u16() < 400 || is_page {
        return Response::from_parts(head, body);
    }
    let problem = match head.extensions.remove::<Problem>() {
        Some(problem) => problem,
        None => match axum::body::to_bytes(body, MAX_REJECTION_BYTES).await {
            Ok(text) if !text.is_empty() => Problem::new(String::from_utf8_lossy(&text)),
            _ => Problem::new(head.status.canonical_reason().unwrap_or("error").to_lowercase()),
        },
    };
    head.headers.remove(header::CONTENT_TYPE);
    head.headers.remove(header::CONTENT_LENGTH);
    if wants_json {
        (head, Json(Error { detail: problem.message, hint: problem.hint })).into_response()
    } else {
        let page = layout::error(head.status, &problem, head.extensions.get::<User>());
        (head, page).into_response()
    }
}
