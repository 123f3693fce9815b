//! The web pages.

mod actions;
mod ask_form;
mod evaluation;
mod heading;
mod home;
mod run;
mod run_list;
mod status;

use axum::Router;
use axum::routing::{get, post};

use crate::app::App;
pub use run::export::export_html;

pub(crate) fn routes(app: &App) -> Router<App> {
    Router::new()
        .route("/", get(home::page))
        .route("/live", get(home::live))
        .route("/ask", post(home::ask).layer(app.upload_limit()))
        .route("/quiz", post(home::quiz))
        .route("/runs/{id}", get(run::page::page))
        .route("/runs/{id}/ask", post(run::page::follow_up).layer(app.upload_limit()))
        .route("/runs/{id}/live", get(run::page::live))
        .route("/runs/{id}/tasks/{task}", get(run::page::one_task))
        .route("/runs/{id}/tasks/{task}/files", get(run::page::all_files))
        .route("/runs/{id}/tasks/{task}/requests/{seq}", get(run::request::page))
        .route("/runs/{id}/export", get(run::export::download))
        .route("/runs/{id}/cancel", post(actions::cancel))
        .route("/runs/{id}/again", post(actions::again))
        .route("/runs/{id}/resume", post(actions::resume))
        .route("/runs/{id}/delete", get(actions::confirm_delete).post(actions::delete))
        .route("/runs/{id}/submit", post(evaluation::submit))
        .route("/evaluations", get(evaluation::page).post(evaluation::start))
        .route("/evaluations/live", get(evaluation::live))
        .route("/compare", get(evaluation::compare::page))
        .route("/status", get(status::page).post(status::try_online))
}
