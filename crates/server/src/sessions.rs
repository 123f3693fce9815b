//! Signed-in browsers. Each is a file in the home's `sessions/`, so it outlasts a restart, and
//! signing out holds for every server of that home.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use axum::http::{HeaderName, header};
use sha2::{Digest, Sha256};
use sleuth_agent::Problem;
use sleuth_engine::Settings;
use sleuth_engine::settings::Secret;
use sleuth_platform::files::{blocking, create_private_folder, replace};

use crate::peer::Peer;

const COOKIE: &str = "sleuth_session";
const LIFETIME: Duration = Duration::from_secs(14 * 24 * 60 * 60);
/// Past this many, the oldest is signed out.
const MAX_SESSIONS: usize = 200;

pub(crate) type SetCookie = (HeaderName, String);

/// Someone who has been let in.
#[derive(Debug, Clone, Default)]
pub(crate) struct User {
    /// Their name on Hugging Face. The admin token gives none.
    pub(crate) name: Option<String>,
}

#[derive(Clone)]
pub(crate) struct Sessions(pub(crate) Arc<Settings>);

impl Sessions {
    fn folder(&self) -> Result<PathBuf, Problem> {
        Ok(self.0.home()?.join("sessions"))
    }

    /// The name does not give the key away, and changes with SLEUTH_ADMIN_TOKEN.
    fn file(&self, key: &str) -> Result<PathBuf, Problem> {
        let token = self.0.admin_token.as_ref().filter(|token| !token.is_random());
        let digest = Sha256::digest([key, token.map_or("", Secret::expose)].join("\n"));
        Ok(self.folder()?.join(format!("{digest:x}")))
    }

    fn offered(&self, peer: &Peer) -> Vec<PathBuf> {
        peer.cookies(COOKIE).take(4).filter_map(|key| self.file(key).ok()).collect()
    }

    pub(crate) async fn open(&self, user: User, peer: &Peer) -> Result<SetCookie, Problem> {
        let key = Secret::random()?;
        let (folder, file) = (self.folder()?, self.file(key.expose())?);
        blocking(move || {
            remove_oldest(&folder);
            let name = user.name.unwrap_or_default();
            create_private_folder(&folder).and_then(|()| replace(&file, name.as_bytes())).map_err(
                |error| {
                    Problem::caused("cannot keep the sign-in", &error).hint(
                        "set SLEUTH_HOME to a folder that you can write to, on a disk with room",
                    )
                },
            )
        })
        .await?;
        Ok(set_cookie(COOKIE, key.expose(), LIFETIME, peer))
    }

    pub(crate) async fn user(&self, peer: &Peer) -> Option<User> {
        let files = Some(self.offered(peer)).filter(|files| !files.is_empty())?;
        let read = |file: &PathBuf| {
            age(file).filter(|age| *age < LIFETIME).and_then(|_| std::fs::read_to_string(file).ok())
        };
        let name = blocking(move || Ok(files.iter().find_map(read))).await.ok()??;
        let name = Some(name).filter(|name| !name.is_empty());
        // The list of users may have changed since.
        name.as_ref().is_none_or(|name| self.admits(name)).then_some(User { name })
    }

    pub(crate) async fn close(&self, peer: &Peer) -> Result<SetCookie, Problem> {
        let files = self.offered(peer);
        let remove =
            move || files.iter().filter(|file| file.exists()).try_for_each(std::fs::remove_file);
        blocking(move || remove().map_err(|error| Problem::caused("cannot sign out", &error)))
            .await?;
        Ok(set_cookie(COOKIE, "", Duration::ZERO, peer))
    }

    /// Whether `name` is the Space's owner or a listed user.
    pub(crate) fn admits(&self, name: &str) -> bool {
        let settings = &self.0;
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

fn age(file: &Path) -> Option<Duration> {
    Some(file.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default())
}

fn remove_oldest(folder: &Path) {
    let mut files: Vec<_> = std::fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .collect();
    files.sort_by_cached_key(|file| age(file));
    for file in files.iter().skip(MAX_SESSIONS - 1) {
        let _ = std::fs::remove_file(file);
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
