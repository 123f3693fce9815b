//! `POST /solve` and `GET /healthz`, whose bodies the quiz protocol fixes.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};
use sleuth_agent::lock;
use sleuth_engine::{Engine, Refusal};
use sleuth_workflows::quiz::QuizJob;
use sleuth_workflows::{Job, RunRequest};
use tokio::time::Instant;

use crate::failure::Error;
use crate::peer::Peer;

const MAX_BODY_BYTES: usize = 1_000_000;
const BODY_TIME: Duration = Duration::from_secs(15);

struct Solver {
    engine: Engine,
    started: Instant,
    guesses: Guesses,
}

pub(crate) fn routes(engine: Engine) -> Router {
    let preflight = || async { StatusCode::NO_CONTENT };
    Router::new()
        .route("/solve", post(solve).options(preflight))
        .route("/healthz", get(health).options(preflight))
        .layer(axum::middleware::map_response(allow_any_origin))
        .with_state(Arc::new(Solver {
            engine,
            started: Instant::now(),
            guesses: Guesses::default(),
        }))
}

async fn allow_any_origin(mut response: Response) -> Response {
    response.headers_mut().extend([
        (header::ACCESS_CONTROL_ALLOW_ORIGIN, HeaderValue::from_static("*")),
        (header::ACCESS_CONTROL_ALLOW_METHODS, HeaderValue::from_static("GET, POST, OPTIONS")),
        (header::ACCESS_CONTROL_ALLOW_HEADERS, HeaderValue::from_static("content-type, *")),
        (header::ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static("location, retry-after")),
    ]);
    response
}

/// Say that the server is up
#[utoipa::path(
    get, path = "/healthz", tag = "Quiz protocol", security(()),
    responses((status = 200, description = "`status` and `uptime_seconds`", body = Object)),
)]
async fn health(State(solver): State<Arc<Solver>>) -> Json<Value> {
    Json(json!({ "status": "ok", "uptime_seconds": solver.started.elapsed().as_secs() }))
}

fn detail(status: StatusCode, text: &str) -> Response {
    (status, Json(json!({ "detail": text }))).into_response()
}

#[derive(utoipa::ToSchema)]
#[expect(dead_code, reason = "it only describes the body, which is read more leniently")]
struct Solve {
    /// The first task's address
    url: String,
    /// The value of `SECRET`
    secret: String,
    /// To submit under, in place of `EMAIL`
    email: Option<String>,
}

/// Start a quiz chain, as a grader does
#[utoipa::path(
    post, path = "/solve", tag = "Quiz protocol", security(()), request_body = Solve,
    responses(
        (status = 200, description = "The run has begun, and `Location` is its address", body = Object),
        (status = 400, description = "The body cannot be used", body = Error),
        (status = 403, description = "The secret is wrong", body = Error),
        (status = 429, description = "Too many runs", body = Error),
    ),
)]
async fn solve(State(solver): State<Arc<Solver>>, peer: Peer, body: Body) -> Response {
    let body =
        match tokio::time::timeout(BODY_TIME, axum::body::to_bytes(body, MAX_BODY_BYTES)).await {
            Ok(Ok(body)) => body,
            Ok(Err(_)) => return detail(StatusCode::PAYLOAD_TOO_LARGE, "Request too large"),
            Err(_) => return detail(StatusCode::REQUEST_TIMEOUT, "Request too slow"),
        };
    let request: Value =
        serde_json::from_slice(body.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&body))
            .unwrap_or_default();
    let field = |name| request.get(name).and_then(Value::as_str).filter(|text| !text.is_empty());
    let (Some(url), Some(secret)) = (field("url"), field("secret")) else {
        return detail(StatusCode::BAD_REQUEST, "Invalid JSON");
    };
    let settings = &solver.engine.settings;
    if !settings.secret.as_ref().is_some_and(|ours| ours.matches(secret)) {
        solver.guesses.slow_down().await;
        return detail(StatusCode::FORBIDDEN, "Invalid secret");
    }

    let job = match QuizJob::new(url, field("email").or(settings.email.as_deref()), peer.is_local())
    {
        Ok(job) => job,
        Err(problem) => return detail(StatusCode::BAD_REQUEST, &problem.to_string()),
    };
    match solver.engine.runner.submit(RunRequest { served: true, ..Job::Quiz(job).into() }).await {
        Ok(run) => {
            ([(header::LOCATION, format!("/api/runs/{}", run.id))], Json(json!({ "status": "ok" })))
                .into_response()
        }
        Err(Refusal::Busy) => {
            ([(header::RETRY_AFTER, "5")], detail(StatusCode::TOO_MANY_REQUESTS, "Too many runs"))
                .into_response()
        }
        Err(Refusal::Problem(problem)) => {
            tracing::error!("{problem}");
            detail(StatusCode::INTERNAL_SERVER_ERROR, "The run could not be stored")
        }
    }
}

/// Slows the replies to repeated wrong guesses. The right secret never waits.
#[derive(Default)]
pub(crate) struct Guesses(Mutex<Option<(u32, Instant)>>);

impl Guesses {
    const FREE: u32 = 3;
    const FORGOTTEN_AFTER: Duration = Duration::from_secs(60);

    pub(crate) async fn slow_down(&self) {
        let count = {
            let mut recent = lock(&self.0);
            let earlier = recent.filter(|(_, last)| last.elapsed() < Self::FORGOTTEN_AFTER);
            recent
                .insert((earlier.map_or(1, |(count, _)| count.saturating_add(1)), Instant::now()))
                .0
        };
        tokio::time::sleep(Duration::from_millis(100) * count.saturating_sub(Self::FREE).min(20))
            .await;
    }
}
