//! Signed-in browsers, and their cookies.

use std::sync::Arc;
use std::time::Duration;

use axum::http::{HeaderName, header};
use sleuth_agent::Problem;
use sleuth_engine::Settings;
use sleuth_engine::settings::Secret;
use sleuth_platform::sha256;
use sleuth_store::{SIGN_IN_LIFETIME, SignIns};

use crate::peer::Peer;

const COOKIE: &str = "sleuth_session";

pub(crate) type SetCookie = (HeaderName, String);

/// Someone who has been let in.
#[derive(Debug, Clone, Default)]
pub(crate) struct User {
    /// Their name on Hugging Face. The admin token gives none.
    pub(crate) name: Option<String>,
}

#[derive(Clone)]
pub(crate) struct Sessions {
    pub(crate) settings: Arc<Settings>,
    pub(crate) stored: Arc<dyn SignIns>,
}

impl Sessions {
    /// It does not give the key away, and changes with SLEUTH_ADMIN_TOKEN.
    fn digest(&self, key: &str) -> String {
        let token = self.settings.admin_token.as_ref().filter(|token| !token.is_random());
        sha256::of([key, token.map_or("", Secret::expose)].join("\n"))
    }

    fn offered(&self, peer: &Peer) -> Vec<String> {
        peer.cookies(COOKIE).take(4).map(|key| self.digest(key)).collect()
    }

    pub(crate) async fn open(&self, user: User, peer: &Peer) -> Result<SetCookie, Problem> {
        let key = Secret::random()?;
        self.stored.open(self.digest(key.expose()), user.name.unwrap_or_default()).await?;
        Ok(set_cookie(COOKIE, key.expose(), SIGN_IN_LIFETIME, peer))
    }

    pub(crate) async fn user(&self, peer: &Peer) -> Option<User> {
        let digests = Some(self.offered(peer)).filter(|digests| !digests.is_empty())?;
        let name = Some(self.stored.name(digests).await.ok()??).filter(|name| !name.is_empty());
        // The list of users may have changed since.
        name.as_ref().is_none_or(|name| self.admits(name)).then_some(User { name })
    }

    pub(crate) async fn close(&self, peer: &Peer) -> Result<SetCookie, Problem> {
        self.stored.close(self.offered(peer)).await?;
        Ok(set_cookie(COOKIE, "", Duration::ZERO, peer))
    }

    /// Whether `name` is the Space's owner or a listed user.
    pub(crate) fn admits(&self, name: &str) -> bool {
        let settings = &self.settings;
        let in_id =
            settings.space_id.as_deref().and_then(|id| id.split_once('/')).map(|(owner, _)| owner);
        let mut admitted = settings
            .users
            .iter()
            .map(String::as_str)
            .chain(settings.space_author.as_deref().or(in_id));
        !name.is_empty() && admitted.any(|admitted| admitted.eq_ignore_ascii_case(name))
    }
}

/// `Lax` and not `Strict`, since the way back from an OAuth provider starts on another site.
pub(crate) fn set_cookie(name: &str, value: &str, lifetime: Duration, peer: &Peer) -> SetCookie {
    let (seconds, secure) = (lifetime.as_secs(), if peer.is_https() { "; Secure" } else { "" });
    (
        header::SET_COOKIE,
        format!("{name}={value}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}"),
    )
}
