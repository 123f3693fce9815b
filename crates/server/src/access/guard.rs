//! Turns away whoever is not signed in, and requests that another site made.

use std::time::Duration;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use futures::StreamExt;
use sleuth_agent::Problem;

use crate::app::App;
use crate::failure::{Failure, is_api};
use crate::html::widgets::with_query;
use crate::peer::Peer;
use crate::sessions::{Sessions, User};

/// How soon a stream with nothing to send notices that its session has ended.
const SESSION_CHECK: Duration = Duration::from_secs(1);

/// Lets a request through only with the admin token or a session.
pub(crate) async fn guard(
    State(app): State<App>,
    peer: Peer,
    mut request: Request,
    next: Next,
) -> Response {
    let signed_in = app.sessions.user(&peer).await;
    let has_session = signed_in.is_some();
    let user = match (signed_in, bearer(&peer)) {
        (None, Some(token)) => is_admin_token(&app, token).await.then(User::default),
        (user, _) => user,
    };
    let Some(user) = user else { return turn_away(&request) };
    request.extensions_mut().insert(user.clone());
    let mut response = next.run(request).await;
    response.extensions_mut().insert(user);
    let is_stream = response
        .headers()
        .get(header::CONTENT_TYPE)
        .is_some_and(|kind| kind == "text/event-stream");
    if has_session && is_stream {
        response.map(|body| while_signed_in(body, app.sessions, peer))
    } else {
        response
    }
}

fn while_signed_in(body: Body, sessions: Sessions, peer: Peer) -> Body {
    let start = (body.into_data_stream(), sessions, peer);
    Body::from_stream(futures::stream::unfold(start, async |(mut body, sessions, peer)| {
        loop {
            let next = tokio::time::timeout(SESSION_CHECK, body.next()).await;
            sessions.user(&peer).await?;
            if let Ok(chunk) = next {
                return Some((chunk?, (body, sessions, peer)));
            }
        }
    }))
}

fn bearer(peer: &Peer) -> Option<&str> {
    let (scheme, token) = peer.header("authorization")?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token)
}

pub(super) async fn is_admin_token(app: &App, offered: &str) -> bool {
    let ours = app.engine.settings.admin_token.as_ref();
    let matches = ours.is_some_and(|token| token.matches(offered.trim()));
    if !matches {
        app.guesses.slow_down().await;
    }
    matches
}

fn turn_away(request: &Request) -> Response {
    if is_api(request.uri()) {
        let problem = Problem::new("the admin token is missing or wrong")
            .hint("send SLEUTH_ADMIN_TOKEN as `Authorization: Bearer <token>`");
        let failure = Failure::new(StatusCode::UNAUTHORIZED, problem);
        return ([(header::WWW_AUTHENTICATE, "Bearer")], failure).into_response();
    }
    let wanted = request.uri().path_and_query().map(|path| path.as_str());
    match wanted.filter(|path| request.method() == Method::GET && *path != "/") {
        Some(path) => Redirect::to(&with_query("/login", &[("next", path)])),
        None => Redirect::to("/login"),
    }
    .into_response()
}

/// No other site may make a browser change anything here, nor sign it in or out.
pub(crate) async fn refuse_cross_site(
    State(app): State<App>,
    peer: Peer,
    request: Request,
    next: Next,
) -> Response {
    if !request.method().is_safe() && peer.is_cross_origin(&app.engine.settings.space_hosts) {
        let problem = Problem::new("this request came from another site")
            .hint("use Sleuth's own pages; a proxy must pass on Host or set X-Forwarded-Host");
        return Failure::new(StatusCode::FORBIDDEN, problem).into_response();
    }
    next.run(request).await
}

/// `wanted` if it is a path of this site, and otherwise the home page.
pub(super) fn own_path(wanted: &str) -> &str {
    let is_plain = wanted.bytes().all(|byte| byte.is_ascii_graphic() && !b"\\;\"".contains(&byte));
    if is_plain && wanted.starts_with('/') && !wanted.starts_with("//") { wanted } else { "/" }
}
