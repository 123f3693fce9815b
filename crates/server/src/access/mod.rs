//! Who may come in: the holder of the admin token, and the users that OAuth vouches for.

pub(crate) mod guard;
mod oauth;
mod sign_in;

use axum::Router;
use axum::routing::{get, post};

use crate::app::App;

pub(crate) fn routes() -> Router<App> {
    Router::new()
        .route("/login", get(sign_in::page).post(sign_in::with_token))
        .route("/login/huggingface", get(oauth::begin))
        .route(oauth::CALLBACK, get(oauth::finish))
        .route("/logout", post(sign_in::leave))
}
