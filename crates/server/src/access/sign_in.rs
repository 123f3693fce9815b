//! The sign-in page, and signing in with the admin token.

use axum::Form;
use axum::extract::{Query, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use maud::{Markup, html};
use serde::Deserialize;
use sleuth_agent::Problem;

use super::guard::{is_admin_token, own_path};
use crate::app::App;
use crate::failure::Failure;
use crate::html::widgets::{self, with_query};
use crate::html::{layout, policy};
use crate::peer::Peer;
use crate::sessions::User;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Onward {
    /// Where to go once signed in.
    pub(super) next: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Offer {
    token: String,
    next: String,
}

pub(super) async fn page(
    State(app): State<App>,
    peer: Peer,
    Query(Onward { next }): Query<Onward>,
) -> Response {
    // A Space shows its app in a frame, where no cookie of ours is sent.
    if peer.header("sec-fetch-dest") == Some("iframe")
        && !app.engine.settings.space_hosts.is_empty()
    {
        let policy = policy::content_policy("https://huggingface.co");
        let way_out = html! {
            p.muted { "Signing in does not work inside a frame." }
            a.button.primary href="/" target="_blank" { "Open Sleuth in a new tab" }
        };
        return ([(header::CONTENT_SECURITY_POLICY, policy)], card(way_out)).into_response();
    }
    match app.sessions.user(&peer).await {
        Some(_) => Redirect::to(own_path(&next)).into_response(),
        None => form(&app, &next, None).into_response(),
    }
}

pub(super) async fn with_token(
    State(app): State<App>,
    peer: Peer,
    Form(offer): Form<Offer>,
) -> Result<Response, Failure> {
    if !is_admin_token(&app, &offer.token).await {
        let problem = Problem::new("that is not the admin token")
            .hint("it is not SECRET, and a made-up one changes each time Sleuth starts");
        return Ok(refusal(&app, &offer.next, Failure::new(StatusCode::FORBIDDEN, problem)));
    }
    let cookie = app.sessions.open(User::default(), &peer).await?;
    Ok(([cookie], Redirect::to(own_path(&offer.next))).into_response())
}

pub(super) async fn leave(State(app): State<App>, peer: Peer) -> Result<Response, Failure> {
    Ok(([app.sessions.close(&peer).await?], Redirect::to("/login")).into_response())
}

/// The sign-in page again, with why the last try failed.
pub(super) fn refusal(app: &App, next: &str, failure: Failure) -> Response {
    (failure.status, form(app, next, Some(&failure.problem))).into_response()
}

fn form(app: &App, next: &str, problem: Option<&Problem>) -> Markup {
    let (next, settings) = (own_path(next), &app.engine.settings);
    let has_oauth = settings.oauth_client_id.is_some() && settings.oauth_client_secret.is_some();
    card(html! {
        @if let Some(problem) = problem { (widgets::problem(problem)) }
        @if has_oauth {
            a.button.primary href=(with_query("/login/huggingface", &[("next", next)])) { "Sign in with Hugging Face" }
            p.or { "or" }
        }
        form #sign-in.stack method="post" action="/login" {
            input type="hidden" name="next" value=(next);
            label {
                "Admin token"
                input type="password" name="token" required autofocus[!has_oauth] autocomplete="current-password";
            }
            button.primary[!has_oauth] { "Sign in" }
        }
        p.muted.small { "The token is " code { "SLEUTH_ADMIN_TOKEN" } ". If that is not set, Sleuth prints one when it starts." }
    })
}

fn card(content: Markup) -> Markup {
    layout::page(
        "Sign in",
        None,
        html! { section.card.stack.lone { h1 { "Sign in to Sleuth" } (content) } },
    )
}
