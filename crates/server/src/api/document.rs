//! The OpenAPI document, generated from the routes and their types.

use axum::routing::get;
use axum::{Json, Router};
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};

use super::{eval, runs, start};
use crate::app::App;
use crate::{files, solve};

#[derive(OpenApi)]
#[openapi(
    info(title = "Sleuth", description = "Solves quiz chains, questions about files, and question sets."),
    paths(
        solve::solve, solve::health, eval::evaluate,
        start::ask, start::follow_up, start::quiz, start::again, start::resume,
        runs::list, runs::show, runs::events, runs::cancel, runs::delete,
        files::download, files::answer, files::results,
    ),
    security(("admin_token" = [])),
)]
struct Api;

pub(crate) fn routes() -> Router<App> {
    Router::new().route("/openapi.json", get(document))
}

async fn document() -> Json<utoipa::openapi::OpenApi> {
    let mut document = Api::openapi();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("admin_token", bearer);
    Json(document)
}
