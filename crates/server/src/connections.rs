//! Accepts connections, and drops those that dawdle.

use std::time::Duration;

use axum::Router;
use axum::body::{Body, BodyDataStream};
use axum::extract::{ConnectInfo, Request};
use axum::http::header;
use axum::serve::Listener;
use futures::StreamExt;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::time::Instant;

use crate::question::is_multipart;

/// For a request's head, and so also for a connection that is idle between requests.
const HEAD_TIME: Duration = Duration::from_secs(15);
const BODY_TIME: Duration = Duration::from_secs(30);
const UPLOAD_TIME: Duration = Duration::from_secs(30 * 60);
/// For the rest of an upload that has been refused.
const DISCARD_TIME: Duration = Duration::from_secs(60);

pub(crate) async fn accept(mut listener: TcpListener, routes: Router) {
    loop {
        // This one waits and tries again when the process is out of descriptors.
        let (stream, peer) = Listener::accept(&mut listener).await;
        let _ = stream.set_nodelay(true);
        let routes = TowerToHyperService::new(routes.clone());
        let service = service_fn(move |mut request: Request<hyper::body::Incoming>| {
            request.extensions_mut().insert(ConnectInfo(peer));
            routes.call(request)
        });
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(HEAD_TIME);
        tokio::spawn(http.serve_connection(TokioIo::new(stream), service));
    }
}

pub(crate) async fn limit_body_time(request: Request) -> Request {
    let is_upload = is_multipart(request.headers());
    let deadline = Instant::now() + if is_upload { UPLOAD_TIME } else { BODY_TIME };
    // A client that asks before it sends needs no such care.
    let must_be_read = is_upload && !request.headers().contains_key(header::EXPECT);
    request.map(|body| {
        let body = UnreadBody { rest: body.into_data_stream(), must_be_read };
        let chunks = futures::stream::try_unfold(body, move |mut body| async move {
            let chunk = tokio::time::timeout_at(deadline, body.rest.next())
                .await
                .map_err(axum::Error::new)?;
            Ok::<_, axum::Error>(chunk.transpose()?.map(|chunk| (chunk, body)))
        });
        Body::from_stream(chunks.fuse())
    })
}

/// A browser whose upload is cut off shows a broken connection, and never the reply that says why.
struct UnreadBody {
    rest: BodyDataStream,
    must_be_read: bool,
}

impl Drop for UnreadBody {
    fn drop(&mut self) {
        if self.must_be_read
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            let mut rest = std::mem::replace(&mut self.rest, Body::empty().into_data_stream());
            let discard = async move { while let Some(Ok(_)) = rest.next().await {} };
            runtime.spawn(tokio::time::timeout(DISCARD_TIME, discard));
        }
    }
}
