//! The web pages. All text goes through maud, which escapes it.

pub(crate) mod assets;
mod evaluation;
mod highlight;
mod home;
pub(crate) mod layout;
pub(crate) mod live;
pub(crate) mod run;
mod run_list;
mod status;
pub(crate) mod widgets;

use axum::Router;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::Response;
use axum::routing::{get, post};
use maud::{Markup, html};
use sleuth_agent::Problem;

use crate::access::User;
use crate::app::App;

pub(crate) fn routes(app: &App) -> Router<App> {
    Router::new()
        .route("/", get(home::page))
        .route("/live", get(home::live))
        .route("/ask", post(home::ask).layer(app.upload_limit()))
        .route("/quiz", post(home::quiz))
        .route("/runs/{id}", get(run::page))
        .route("/runs/{id}/live", get(run::live))
        .route("/runs/{id}/tasks/{task}", get(run::one_task))
        .route("/runs/{id}/tasks/{task}/requests/{seq}", get(run::request::page))
        .route("/runs/{id}/export", get(run::export))
        .route("/runs/{id}/cancel", post(run::cancel))
        .route("/runs/{id}/again", post(run::again))
        .route("/runs/{id}/resume", post(run::resume))
        .route("/runs/{id}/submit", post(evaluation::submit))
        .route("/evaluations", get(evaluation::page).post(evaluation::start))
        .route("/evaluations/live", get(evaluation::live))
        .route("/compare", get(evaluation::compare::page))
        .route("/status", get(status::page).post(status::try_online))
}

pub(crate) fn content_policy(frame_ancestors: &str) -> String {
    format!(
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
         connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors {frame_ancestors}"
    )
}

/// Adds the headers that a reply has not chosen for itself.
pub(crate) async fn protect(mut response: Response) -> Response {
    let usual = [
        (header::CONTENT_SECURITY_POLICY, content_policy("'none'")),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff".into()),
        (header::REFERRER_POLICY, "same-origin".into()),
        (header::CACHE_CONTROL, "no-store".into()),
    ];
    for (name, value) in usual {
        if let Ok(value) = HeaderValue::try_from(value) {
            response.headers_mut().entry(name).or_insert(value);
        }
    }
    response
}

pub(crate) fn with_query(path: &str, pairs: &[(&str, &str)]) -> String {
    let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
    format!("{path}?{query}")
}

pub(crate) fn error(status: StatusCode, problem: &Problem, user: Option<&User>) -> Markup {
    let title = status.canonical_reason().unwrap_or("Error");
    let content = html! {
        section.card.stack.lone {
            h1 { (title) }
            (widgets::problem(problem))
            a.button href="/" { "Back to the runs" }
        }
    };
    layout::page(title, user.map(|user| (user, layout::Tab::Runs)), content)
}
