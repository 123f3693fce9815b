//! A run's cookies, and keeping them in step with the browser's.

use std::collections::BTreeMap;
use std::sync::Mutex;

use cookie_store::{CookieDomain, CookieExpiration, CookieStore};
use reqwest::header::HeaderValue;
use serde::Deserialize;
use serde_json::{Value, json};
use sleuth_agent::lock;
use url::{Host, Url};

const MAX_COOKIES: usize = 3_000;
const MAX_COOKIE_BYTES: usize = 8_192;
/// Setting a cookie that expired at this time removes it.
const EXPIRED: f64 = 1.0;

#[derive(Default)]
pub(crate) struct Jar(Mutex<CookieStore>);

impl reqwest::cookie::CookieStore for Jar {
    fn set_cookies(&self, headers: &mut dyn Iterator<Item = &HeaderValue>, url: &Url) {
        let mut store = lock(&self.0);
        for header in headers.filter(|header| header.len() <= MAX_COOKIE_BYTES) {
            if store.iter_any().count() < MAX_COOKIES {
                // Like a browser, ignore a cookie that is malformed or for another site.
                let _ = store.parse(&String::from_utf8_lossy(header.as_bytes()), url);
            }
        }
    }

    fn cookies(&self, url: &Url) -> Option<HeaderValue> {
        let store = lock(&self.0);
        let pairs: Vec<_> =
            store.get_request_values(url).map(|(name, value)| format!("{name}={value}")).collect();
        HeaderValue::try_from(pairs.join("; ")).ok().filter(|header| !header.is_empty())
    }
}

/// A cookie as the browser describes it.
#[derive(Clone, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Cookie {
    name: String,
    value: String,
    /// Starts with a dot if the cookie is also for subdomains.
    domain: String,
    path: String,
    secure: bool,
    http_only: bool,
    same_site: Option<String>,
    /// Seconds since 1970; negative if it lasts for the run.
    expires: f64,
}

type Cookies = BTreeMap<(String, String, String), Cookie>;

/// What each side held after the last exchange. Either may alter or refuse what it is given.
#[derive(Default)]
pub(crate) struct LastSync {
    jar: Cookies,
    browser: Cookies,
}

impl Jar {
    /// Takes in what the browser has changed, and returns what it must be sent. The jar wins a tie.
    pub(crate) fn merge(&self, browser: Vec<Cookie>, synced: &mut LastSync) -> Vec<Value> {
        let mut store = lock(&self.0);
        let mut browser: Cookies =
            browser.into_iter().map(|cookie| (cookie.key(), cookie)).collect();
        let outgoing = changes(&synced.jar, &list(&store));
        for (key, cookie) in changes(&synced.browser, &browser) {
            if !outgoing.contains_key(&key) {
                cookie.put_into(&mut store);
            }
        }
        // The next exchange must not mistake these for changes of the browser's own.
        for (key, cookie) in &outgoing {
            match cookie.expires == EXPIRED {
                true => browser.remove(key),
                false => browser.insert(key.clone(), cookie.clone()),
            };
        }
        *synced = LastSync { jar: list(&store), browser };
        outgoing.values().map(Cookie::for_browser).collect()
    }
}

/// What is new or different in `now`, and as expired cookies what is gone from it.
fn changes(before: &Cookies, now: &Cookies) -> Cookies {
    let set = now.iter().filter(|(key, cookie)| before.get(key) != Some(cookie));
    let gone = before.iter().filter(|(key, _)| !now.contains_key(key));
    let gone =
        gone.map(|(key, cookie)| (key.clone(), Cookie { expires: EXPIRED, ..cookie.clone() }));
    set.map(|(key, cookie)| (key.clone(), cookie.clone())).chain(gone).collect()
}

fn list(store: &CookieStore) -> Cookies {
    let describe = |stored: &cookie_store::Cookie| {
        let cookie = Cookie {
            name: stored.name().to_owned(),
            value: stored.value().to_owned(),
            domain: match &stored.domain {
                CookieDomain::Suffix(domain)
                    if matches!(Host::parse(domain), Ok(Host::Domain(_))) =>
                {
                    format!(".{domain}")
                }
                other => other.into(),
            },
            path: String::from(&stored.path),
            secure: stored.secure().unwrap_or(false),
            http_only: stored.http_only().unwrap_or(false),
            same_site: stored.same_site().map(|rule| rule.to_string()),
            expires: match stored.expires {
                CookieExpiration::AtUtc(time) => time.unix_timestamp() as f64,
                CookieExpiration::SessionEnd => -1.0,
            },
        };
        (cookie.key(), cookie)
    };
    store.iter_unexpired().map(describe).collect()
}

impl Cookie {
    fn key(&self) -> (String, String, String) {
        (self.domain.clone(), self.path.clone(), self.name.clone())
    }

    fn put_into(&self, store: &mut CookieStore) {
        let Self { name, value, domain, path, .. } = self;
        let lifetime = (self.expires as i64 - jiff::Timestamp::now().as_second()).max(0);
        let attributes = [
            Some(format!("{name}={value}; Path={path}")),
            domain.starts_with('.').then(|| format!("Domain={domain}")),
            self.secure.then(|| "Secure".to_owned()),
            self.http_only.then(|| "HttpOnly".to_owned()),
            self.same_site.as_ref().map(|rule| format!("SameSite={rule}")),
            (self.expires >= 0.0).then(|| format!("Max-Age={lifetime}")),
        ];
        let header = attributes.into_iter().flatten().collect::<Vec<_>>().join("; ");
        if let Ok(url) = format!("https://{}/", domain.trim_start_matches('.')).parse() {
            let _ = store.parse(&header, &url);
        }
    }

    fn for_browser(&self) -> Value {
        let mut fields = json!({
            "name": self.name, "value": self.value, "domain": self.domain, "path": self.path,
            "secure": self.secure, "httpOnly": self.http_only, "expires": self.expires,
        });
        if let (Some(fields), Some(rule)) = (fields.as_object_mut(), &self.same_site) {
            fields.insert("sameSite".into(), rule.as_str().into());
        }
        fields
    }
}
