//! Signing in through Hugging Face, by OpenID Connect's authorisation code flow.

use std::time::Duration;

use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use reqwest::{Client, RequestBuilder};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use sleuth_agent::{Problem, text};
use sleuth_engine::Settings;
use sleuth_engine::settings::Secret;
use subtle::ConstantTimeEq;
use url::Url;

use super::guard::own_path;
use super::sign_in::{Onward, refusal};
use crate::app::App;
use crate::failure::Failure;
use crate::peer::Peer;
use crate::sessions::{User, set_cookie};

pub(super) const CALLBACK: &str = "/login/callback";
/// Holds the flow's `state`, followed by the path to go on to.
const COOKIE: &str = "sleuth_oauth";
const FLOW_TIME: Duration = Duration::from_secs(600);
const REQUEST_TIME: Duration = Duration::from_secs(20);
const MAX_REPLY_BYTES: usize = 1_000_000;

struct Provider<'a> {
    address: &'a Url,
    client_id: &'a str,
    client_secret: &'a Secret,
}

#[derive(Deserialize)]
struct Endpoints {
    authorization_endpoint: Url,
    token_endpoint: Url,
    userinfo_endpoint: Url,
}

#[derive(Deserialize)]
pub(super) struct Returned {
    #[serde(default)]
    state: String,
    code: Option<String>,
    error: Option<String>,
}

impl<'a> Provider<'a> {
    fn of(settings: &'a Settings) -> Option<Self> {
        Some(Self {
            address: &settings.oauth_provider,
            client_id: settings.oauth_client_id.as_deref()?,
            client_secret: settings.oauth_client_secret.as_ref()?,
        })
    }

    async fn discover(&self) -> Result<(Client, Endpoints), Failure> {
        let client = Client::builder()
            .http1_only()
            .timeout(REQUEST_TIME)
            .redirect(reqwest::redirect::Policy::none())
            .build();
        let client = client.map_err(|error| Problem::caused("cannot set up HTTP", &error))?;
        let base = self.address.as_str().trim_end_matches('/');
        let endpoints =
            fetch(client.get(format!("{base}/.well-known/openid-configuration"))).await?;
        Ok((client, endpoints))
    }

    /// The name of the user who was given `code`.
    async fn user_name(&self, code: &str, redirect_uri: &str) -> Result<String, Failure> {
        #[derive(Deserialize)]
        struct Grant {
            access_token: String,
        }
        #[derive(Deserialize)]
        struct Profile {
            preferred_username: String,
        }

        let (client, endpoints) = self.discover().await?;
        let exchange = client.post(endpoints.token_endpoint).form(&[
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", redirect_uri),
            ("client_id", self.client_id),
        ]);
        let grant: Grant =
            fetch(exchange.basic_auth(self.client_id, Some(self.client_secret.expose()))).await?;
        let profile: Profile =
            fetch(client.get(endpoints.userinfo_endpoint).bearer_auth(grant.access_token)).await?;
        Ok(profile.preferred_username)
    }
}

fn provider(app: &App) -> Result<Provider<'_>, Failure> {
    Provider::of(&app.engine.settings).ok_or_else(|| {
        let problem = Problem::new("signing in with Hugging Face is not set up")
            .hint("put `hf_oauth: true` in the Space's README, or use the admin token");
        Failure::new(StatusCode::NOT_FOUND, problem)
    })
}

/// A reply's body is never quoted, since it may hold a token.
async fn fetch<T: DeserializeOwned>(request: RequestBuilder) -> Result<T, Failure> {
    let failed = |problem: Problem| {
        Failure::new(StatusCode::BAD_GATEWAY, problem.hint("try again, or use the admin token"))
    };
    let broken = |error: reqwest::Error| {
        failed(Problem::caused("the sign-in service failed", &error.without_url()))
    };
    let mut reply =
        request.send().await.and_then(reqwest::Response::error_for_status).map_err(broken)?;
    let mut body = Vec::new();
    while let Some(chunk) =
        reply.chunk().await.map_err(broken)?.filter(|_| body.len() < MAX_REPLY_BYTES)
    {
        body.extend_from_slice(&chunk);
    }
    serde_json::from_slice(&body)
        .map_err(|_| failed(Problem::new("the sign-in service's reply makes no sense")))
}

/// A Space may have several hosts, and the flow must end on the one that holds its cookie.
fn redirect_uri(settings: &Settings, peer: &Peer) -> String {
    let hosts = &settings.space_hosts;
    match hosts.iter().find(|host| host.eq_ignore_ascii_case(peer.host())).or(hosts.first()) {
        Some(host) => format!("https://{host}{CALLBACK}"),
        None if peer.is_https() => format!("https://{}{CALLBACK}", peer.host()),
        None => format!("http://{}{CALLBACK}", peer.host()),
    }
}

pub(super) async fn begin(
    State(app): State<App>,
    peer: Peer,
    Query(Onward { next }): Query<Onward>,
) -> Response {
    let onward = async {
        let (provider, state) = (provider(&app)?, Secret::random()?);
        let mut address = provider.discover().await?.1.authorization_endpoint;
        address.query_pairs_mut().extend_pairs([
            ("response_type", "code"),
            ("client_id", provider.client_id),
            ("redirect_uri", &redirect_uri(&app.engine.settings, &peer)),
            ("scope", "openid profile"),
            ("state", state.expose()),
        ]);
        let cookie =
            set_cookie(COOKIE, &[state.expose(), own_path(&next)].concat(), FLOW_TIME, &peer);
        Ok(([cookie], Redirect::to(address.as_str())).into_response())
    };
    onward.await.unwrap_or_else(|failure| refusal(&app, &next, failure))
}

pub(super) async fn finish(
    State(app): State<App>,
    peer: Peer,
    Query(returned): Query<Returned>,
) -> Response {
    let flow = peer.cookies(COOKIE).find_map(|value| value.split_at_checked(value.find('/')?));
    let (state, next) = flow.unwrap_or_default();
    let onward = async {
        let session =
            app.sessions.open(identify(&app, &peer, state, returned).await?, &peer).await?;
        let cookies = AppendHeaders([session, set_cookie(COOKIE, "", Duration::ZERO, &peer)]);
        Ok((cookies, Redirect::to(own_path(next))).into_response())
    };
    onward.await.unwrap_or_else(|failure| refusal(&app, next, failure))
}

async fn identify(
    app: &App,
    peer: &Peer,
    state: &str,
    returned: Returned,
) -> Result<User, Failure> {
    let (provider, settings) = (provider(app)?, &app.engine.settings);
    let refused = |problem| Err(Failure::new(StatusCode::FORBIDDEN, problem));
    if state.is_empty() || !bool::from(state.as_bytes().ct_eq(returned.state.as_bytes())) {
        return refused(
            Problem::new("this sign-in was not started in this browser, or took too long")
                .hint("start again"),
        );
    }
    let Some(code) = returned.code else {
        let reason = text::one_line(returned.error.as_deref().unwrap_or("no reason given"), 80);
        return refused(Problem::new(format!("Hugging Face did not sign you in ({reason})")));
    };
    let name = provider.user_name(&code, &redirect_uri(settings, peer)).await?;
    if !app.sessions.admits(&name) {
        let problem =
            Problem::new(format!("the user {} may not use this Sleuth", text::one_line(&name, 80)));
        return refused(problem.hint("its owner can add you to SLEUTH_SERVE__USERS"));
    }
    Ok(User { name: Some(name) })
}
