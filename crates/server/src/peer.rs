//! Where a request comes from, seen through any proxy or tunnel.

use std::convert::Infallible;
use std::net::SocketAddr;

use axum::extract::{ConnectInfo, FromRequestParts};
use axum::http::HeaderMap;
use axum::http::request::Parts;

/// Any of these means that the peer is a proxy or a tunnel, and not the machine's own user.
const FORWARDING_HEADERS: [&str; 6] =
    ["forwarded", "via", "x-real-ip", "true-client-ip", "cf-connecting-ip", "x-client-ip"];

#[derive(Clone)]
pub(crate) struct Peer {
    address: Option<SocketAddr>,
    headers: HeaderMap,
}

impl<S: Sync> FromRequestParts<S> for Peer {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        let address = parts.extensions.get().map(|ConnectInfo(address)| *address);
        Ok(Self { address, headers: parts.headers.clone() })
    }
}

impl Peer {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// Each proxy on the way may add to a list, whose first item is what the browser used.
    fn outermost(&self, name: &str) -> Option<&str> {
        self.header(name)?.split(',').next().map(str::trim)
    }

    /// Whether this is the machine's own user, who may name private hosts.
    pub(crate) fn is_local(&self) -> bool {
        let mut names = self.headers.keys().map(|name| name.as_str());
        let forwarded =
            names.any(|name| name.starts_with("x-forwarded") || FORWARDING_HEADERS.contains(&name));
        self.address.is_some_and(|address| address.ip().to_canonical().is_loopback()) && !forwarded
    }

    /// Whether the browser speaks HTTPS, though the proxy in front of Sleuth does not.
    pub(crate) fn is_https(&self) -> bool {
        self.outermost("x-forwarded-proto") == Some("https")
            || self.header("origin").is_some_and(|origin| origin.starts_with("https://"))
    }

    /// The host in the browser's address bar.
    pub(crate) fn host(&self) -> &str {
        self.outermost("x-forwarded-host").or(self.header("host")).unwrap_or_default()
    }

    /// Whether a page of another origin made the browser send this. `aliases` are our other hosts.
    pub(crate) fn is_cross_origin(&self, aliases: &[String]) -> bool {
        // The browser's own word holds whatever a proxy did to `Host`. Plain HTTP goes without it.
        if let Some(site) = self.header("sec-fetch-site") {
            return !["same-origin", "none"].contains(&site);
        }
        self.headers.get("origin").is_some_and(|origin| {
            let host = origin.to_str().ok().and_then(|origin| origin.split_once("://"));
            let mut ours = aliases.iter().map(String::as_str).chain([self.host()]);
            !host.is_some_and(|(_, host)| ours.any(|ours| ours.eq_ignore_ascii_case(host)))
        })
    }

    pub(crate) fn cookies(&self, name: &str) -> impl Iterator<Item = &str> {
        // Another program on this host may have set a cookie that is not ASCII.
        let pairs = self
            .headers
            .get_all("cookie")
            .into_iter()
            .flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
        pairs.filter_map(move |pair| {
            str::from_utf8(pair).ok()?.trim().strip_prefix(name)?.strip_prefix('=')
        })
    }
}
