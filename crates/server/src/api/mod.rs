//! The routes under `/api`. Their doc comments are the text of the OpenAPI document.

mod bodies;
pub(crate) mod document;
mod eval;
mod runs;
mod start;

use axum::Router;
use axum::routing::{get, post};

use crate::app::App;
use crate::files;

pub(crate) fn routes(app: &App) -> Router<App> {
    Router::new()
        .route("/api/ask", post(start::ask).layer(app.upload_limit()))
        .route("/api/eval", post(eval::evaluate))
        .route("/api/quiz", post(start::quiz))
        .route("/api/runs", get(runs::list))
        .route("/api/runs/{id}", get(runs::show).delete(runs::delete))
        .route("/api/runs/{id}/ask", post(start::follow_up).layer(app.upload_limit()))
        .route("/api/runs/{id}/events", get(runs::events))
        .route("/api/runs/{id}/cancel", post(runs::cancel))
        .route("/api/runs/{id}/again", post(start::again))
        .route("/api/runs/{id}/resume", post(start::resume))
        .route("/api/runs/{id}/results/{name}", get(files::results))
        .route("/api/runs/{id}/tasks/{task}/answer", get(files::answer))
        .route("/api/runs/{id}/tasks/{task}/files/{*name}", get(files::download))
}
