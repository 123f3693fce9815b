//! Resolving a host, judging its addresses, and connecting to exactly those.

use std::net::IpAddr;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use futures::future::select_ok;
use hyper::header::HeaderValue;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use sleuth_agent::Problem;
use tokio::net::TcpStream;
use url::Url;

use crate::{FetchError, HostPort, Policy};

pub(super) const CONNECT_TIME: Duration = Duration::from_secs(15);
/// How long an address is tried alone before the next one joins in.
const HEAD_START: Duration = Duration::from_millis(200);
const MAX_ADDRESSES: usize = 8;

/// The user's own proxies, which the gate goes on through.
#[derive(Debug, Clone)]
pub struct Proxies(Arc<Matcher>);

impl Proxies {
    /// From `HTTP_PROXY`, `HTTPS_PROXY`, `ALL_PROXY` and `NO_PROXY`, which are read once.
    pub fn from_env() -> Self {
        static READ: LazyLock<Proxies> = LazyLock::new(|| Proxies(Arc::new(Matcher::from_env())));
        READ.clone()
    }

    /// Takes the values of `HTTP_PROXY`, `HTTPS_PROXY` and `NO_PROXY`; an empty one is unset.
    pub fn new(http: &str, https: &str, except: &str) -> Self {
        Self(Arc::new(Matcher::builder().http(http).https(https).no(except).build()))
    }

    pub(super) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    fn choose(&self, scheme: &str, target: &HostPort) -> Option<Intercept> {
        // To a proxy, loopback would mean its own machine.
        if target.addresses().is_some_and(|known| known.iter().any(IpAddr::is_loopback)) {
            return None;
        }
        self.0.intercept(&format!("{scheme}://{target}").parse().ok()?)
    }
}

pub(super) enum Peer {
    Server,
    Proxy { authorization: Option<HeaderValue> },
}

/// Connects to the host of `url`, or to the user's proxy for it, if the policy lets it through.
pub(super) async fn dial(
    policy: &Policy,
    proxies: &Proxies,
    url: &Url,
) -> Result<(TcpStream, Peer), FetchError> {
    let target = policy.screen(url).map_err(FetchError::Refused)?;
    let attempt = async {
        match proxies.choose(url.scheme(), &target) {
            Some(proxy) => through(&proxy, policy, &target).await,
            None => directly(policy, &target).await,
        }
    };
    tokio::time::timeout(CONNECT_TIME, attempt).await.unwrap_or_else(|_| {
        let seconds = CONNECT_TIME.as_secs();
        let message = format!("cannot connect to {target} within {seconds} s");
        Err(FetchError::Transient(Problem::new(message)))
    })
}

async fn directly(policy: &Policy, target: &HostPort) -> Result<(TcpStream, Peer), FetchError> {
    let mut addresses = resolve(target).await?;
    addresses.retain(|address| policy.admits(target, *address));
    if addresses.is_empty() {
        return Err(FetchError::Refused(target.refusal()));
    }
    Ok((connect(target, addresses).await?, Peer::Server))
}

async fn through(
    proxy: &Intercept,
    policy: &Policy,
    target: &HostPort,
) -> Result<(TcpStream, Peer), FetchError> {
    // The proxy picks the address, so all must pass. Behind one, public names often do not resolve.
    let admitted = policy.allow.contains(target)
        || match resolve(target).await {
            Ok(addresses) => addresses.iter().all(|address| policy.admits(target, *address)),
            Err(_) => !target.has_private_name(),
        };
    if !admitted {
        return Err(FetchError::Refused(target.refusal()));
    }
    let url = Url::parse(&proxy.uri().to_string()).ok().filter(|url| url.scheme() == "http");
    let Some(relay) = url.as_ref().and_then(HostPort::of) else {
        let problem = Problem::new("the proxy's address does not start with http://")
            .hint("name an http:// proxy in HTTP_PROXY and HTTPS_PROXY");
        return Err(FetchError::Permanent(problem));
    };
    let stream =
        async { connect(&relay, resolve(&relay).await?).await }.await.map_err(|error| {
            FetchError::Transient(Problem::from(error).hint("check HTTP_PROXY and HTTPS_PROXY"))
        })?;
    Ok((stream, Peer::Proxy { authorization: proxy.basic_auth().cloned() }))
}

/// Never empty.
async fn resolve(target: &HostPort) -> Result<Vec<IpAddr>, FetchError> {
    if let Some(known) = target.addresses() {
        return Ok(known);
    }
    let found = tokio::net::lookup_host((target.host.to_string(), target.port)).await;
    let addresses: Vec<_> = found.into_iter().flatten().map(|address| address.ip()).collect();
    if addresses.is_empty() {
        let problem = Problem::new(format!("cannot find the host {}", target.host));
        return Err(FetchError::Transient(problem.hint("check the address and the network")));
    }
    Ok(addresses)
}

/// `addresses` must not be empty.
async fn connect(target: &HostPort, addresses: Vec<IpAddr>) -> Result<TcpStream, FetchError> {
    let attempts = addresses.into_iter().take(MAX_ADDRESSES).zip(0..).map(|(address, turn)| {
        Box::pin(async move {
            if turn > 0 && !address.is_loopback() {
                tokio::time::sleep(HEAD_START * turn).await;
            }
            let stream = TcpStream::connect((address, target.port)).await?;
            stream.set_nodelay(true).map(|()| stream)
        })
    });
    select_ok(attempts).await.map(|(stream, _)| stream).map_err(|error| {
        FetchError::Transient(Problem::caused(format!("cannot connect to {target}"), &error))
    })
}
