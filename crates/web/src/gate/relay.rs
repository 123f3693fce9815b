//! The proxy protocol: `CONNECT` tunnels and absolute-form requests.

use std::convert::Infallible;
use std::sync::Arc;

use bytes::Bytes;
use http_body_util::{Either, Empty, Full};
use hyper::body::{Body, Incoming};
use hyper::ext::ReasonPhrase;
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::{Method, Request, Response, StatusCode, Uri};
use hyper_util::rt::TokioIo;
use sleuth_agent::Problem;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::sync::OwnedSemaphorePermit;
use url::Url;

use super::dial::{CONNECT_TIME, Peer, dial};
use super::state::GateState;
use crate::FetchError;

type ProxyResponse = Response<Either<Incoming, Full<Bytes>>>;
type Slot = Arc<OwnedSemaphorePermit>;

/// Marks a reply as the gate's own. It is removed from every server's reply.
pub(crate) const OWN_REPLY: &str = "x-sleuth-gate";
const HOP_BY_HOP: [&str; 7] = [
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "upgrade",
    OWN_REPLY,
];

pub(super) async fn serve<S>(gate: Arc<GateState>, client: S, slot: OwnedSemaphorePermit)
where
    S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    let slot = Arc::new(slot);
    let service = hyper::service::service_fn(move |request| {
        let (gate, slot) = (gate.clone(), slot.clone());
        async move { Ok::<_, Infallible>(answer(&gate, request, slot).await) }
    });
    let mut server = hyper::server::conn::http1::Builder::new();
    server.preserve_header_case(true).auto_date_header(false);
    // A client that hangs up or talks nonsense harms only itself.
    let _ = server.serve_connection(TokioIo::new(client), service).with_upgrades().await;
}

async fn answer(gate: &GateState, request: Request<Incoming>, slot: Slot) -> ProxyResponse {
    let tunnels = request.method() == Method::CONNECT;
    let url = Url::parse(&format!("{}{}", if tunnels { "https://" } else { "" }, request.uri()));
    let Some(url) = url.ok().filter(|url| tunnels || url.scheme() != "https") else {
        let problem = Problem::new("the gate takes CONNECT, or a whole http:// address");
        return explain(&FetchError::Permanent(problem));
    };
    let outcome = match dial(&gate.policy, &gate.proxies, &url).await {
        Ok((stream, peer)) if tunnels => tunnel(gate, request, stream, peer, slot).await,
        Ok((stream, peer)) => forward(gate, request, &url, stream, peer).await,
        Err(error) => Err(error),
    };
    outcome.unwrap_or_else(|error| {
        gate.record_failure(&url, &error);
        explain(&error)
    })
}

async fn tunnel(
    gate: &GateState,
    request: Request<Incoming>,
    stream: TcpStream,
    peer: Peer,
    slot: Slot,
) -> Result<ProxyResponse, FetchError> {
    match peer {
        Peer::Server => gate.spawn(splice(request, stream, slot)),
        Peer::Proxy { authorization } => {
            let onward = ask_for_tunnel(gate, request.uri(), stream, authorization);
            let onward = tokio::time::timeout(CONNECT_TIME, onward)
                .await
                .map_err(|error| broken("the proxy", &error))??;
            gate.spawn(splice(request, TokioIo::new(onward), slot));
        }
    }
    Ok(Response::new(Either::Right(Full::default())))
}

async fn splice(request: Request<Incoming>, mut far: impl AsyncRead + AsyncWrite + Unpin, _: Slot) {
    if let Ok(near) = hyper::upgrade::on(request).await {
        let _ = tokio::io::copy_bidirectional(&mut TokioIo::new(near), &mut far).await;
    }
}

async fn ask_for_tunnel(
    gate: &GateState,
    target: &Uri,
    proxy: TcpStream,
    authorization: Option<HeaderValue>,
) -> Result<hyper::upgrade::Upgraded, FetchError> {
    let request = Request::connect(target).header(header::HOST, target.to_string());
    let mut request = request.body(Empty::<Bytes>::new()).map_err(|e| broken("the proxy", &e))?;
    request.headers_mut().extend(authorization.map(|value| (header::PROXY_AUTHORIZATION, value)));
    let reply = exchange(gate, proxy, request).await.map_err(|e| broken("the proxy", &e))?;
    if !reply.status().is_success() {
        return Err(turned_down(reply.status(), target));
    }
    hyper::upgrade::on(reply).await.map_err(|error| broken("the proxy", &error))
}

async fn forward(
    gate: &GateState,
    mut request: Request<Incoming>,
    url: &Url,
    stream: TcpStream,
    peer: Peer,
) -> Result<ProxyResponse, FetchError> {
    // What goes on is the address as it was judged, not as the client spelt it.
    let host = &url[url::Position::BeforeHost..url::Position::AfterPort];
    let path = &url[url::Position::BeforePath..url::Position::AfterQuery];
    let headers = request.headers_mut();
    strip(headers);
    headers.insert(header::HOST, host.parse().map_err(|error| broken(host, &error))?);
    let target = match peer {
        Peer::Server => path.to_owned(),
        Peer::Proxy { authorization } => {
            headers.extend(authorization.map(|value| (header::PROXY_AUTHORIZATION, value)));
            format!("http://{host}{path}")
        }
    };
    *request.uri_mut() = target.parse().map_err(|error| broken(host, &error))?;
    let mut reply = exchange(gate, stream, request).await.map_err(|error| broken(host, &error))?;
    if reply.status() == StatusCode::PROXY_AUTHENTICATION_REQUIRED {
        return Err(turned_down(reply.status(), host));
    }
    strip(reply.headers_mut());
    // In HTTP/1.0 a body ends with its connection, so the client could not tell a cut one.
    *reply.version_mut() = hyper::Version::HTTP_11;
    Ok(reply.map(Either::Left))
}

async fn exchange<B>(
    gate: &GateState,
    stream: TcpStream,
    request: Request<B>,
) -> hyper::Result<Response<Incoming>>
where
    B: Body<Data = Bytes, Error: std::error::Error + Send + Sync> + Send + 'static,
{
    let (mut sender, connection) = hyper::client::conn::http1::Builder::new()
        .preserve_header_case(true)
        .title_case_headers(true)
        .allow_spaces_after_header_name_in_responses(true)
        .allow_obsolete_multiline_headers_in_responses(true)
        .ignore_invalid_headers_in_responses(true)
        .handshake(TokioIo::new(stream))
        .await?;
    gate.spawn(connection.with_upgrades());
    sender.send_request(request).await
}

fn strip(headers: &mut HeaderMap) {
    for name in HOP_BY_HOP {
        headers.remove(name);
    }
}

fn broken(peer: &str, error: &dyn std::error::Error) -> FetchError {
    FetchError::Transient(Problem::caused(format!("no reply from {peer}"), error))
}

fn turned_down(status: StatusCode, target: impl std::fmt::Display) -> FetchError {
    let problem = Problem::new(format!("the proxy answered {status} for {target}"))
        .hint("check HTTP_PROXY and HTTPS_PROXY");
    if status.is_server_error() {
        FetchError::Transient(problem)
    } else {
        FetchError::Permanent(problem)
    }
}

fn explain(error: &FetchError) -> ProxyResponse {
    let mut reply = Response::new(Either::Right(Full::from(format!("{error}\n"))));
    *reply.status_mut() = match error {
        FetchError::Refused(_) => StatusCode::FORBIDDEN,
        FetchError::Transient(_) | FetchError::Permanent(_) => StatusCode::BAD_GATEWAY,
    };
    let headers = reply.headers_mut();
    headers.insert(OWN_REPLY, HeaderValue::from_static("1"));
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8"));
    // The status line is all that Python shows of a tunnel that was refused.
    if let Ok(reason) = ReasonPhrase::try_from(error.to_string().replace('\n', "; ")) {
        reply.extensions_mut().insert(reason);
    }
    reply
}
