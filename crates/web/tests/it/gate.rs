use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use sleuth_agent::Problem;
use sleuth_web::{Browser, Fetch, FetchError, Limits, Policy, Proxies, WebSession};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;

use crate::site::{Site, allowing, later, session, text};

const HELLO: &str = "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello";

/// Sends `request` as Python would, and returns the status line and the open connection.
async fn ask(session: &WebSession, request: &str) -> (String, BufReader<UnixStream>) {
    let mut stream = BufReader::new(UnixStream::connect(session.gate_socket()).await.unwrap());
    stream.write_all(format!("{request} HTTP/1.1\r\nHost: x\r\n\r\n").as_bytes()).await.unwrap();
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        assert_ne!(stream.read_line(&mut head).await.unwrap(), 0);
    }
    (head.lines().next().unwrap().to_owned(), stream)
}

#[tokio::test]
async fn a_server_that_is_not_allowed_gets_no_request() {
    let closed = Site::raw(HELLO).await;
    let (host, url) = (closed.host(), closed.url("/"));
    let site = Site::raw(format!("HTTP/1.1 302 Found\r\nLocation: {url}\r\n\r\n")).await;
    let session = session(allowing(&[&site])).await;
    let refusal = Problem::new(format!("{host} was refused: it is not a public address"))
        .hint(format!("to let it through, add {host} to SLEUTH_NETWORK__ALLOW"));
    for fetch in [closed.get("/"), closed.get(&format!("https://{host}")), site.get("/")] {
        let error = session.send(fetch, later()).await.unwrap_err();
        assert_eq!(error, FetchError::Refused(refusal.clone()));
    }
    let by_name = format!("GET http://localhost:{}/", url.port().unwrap());
    for request in [format!("GET {url}"), format!("CONNECT {host}"), by_name] {
        let (status, _) = ask(&session, &request).await;
        assert!(status.starts_with("HTTP/1.1 403") && status.ends_with("SLEUTH_NETWORK__ALLOW"));
    }
    assert_eq!(closed.seen(), [""; 0]);
}

#[tokio::test]
async fn offline_blocked_and_file_addresses_are_refused() {
    let site = Site::raw(HELLO).await;
    let offline = session(Policy { offline: true, ..allowing(&[&site]) }).await;
    let blocking =
        session(Policy { blocked: vec!["127.0.0.1/key".into()], ..allowing(&[&site]) }).await;
    for (session, path, says) in [
        (&offline, "/", "SLEUTH_NETWORK__OFFLINE"),
        (&blocking, "/key/1", "benchmark answers"),
        (&blocking, "file://localhost/no-such-file", "cannot be fetched"),
    ] {
        let error = session.send(site.get(path), later()).await.unwrap_err();
        assert!(!error.is_transient() && error.to_string().contains(says), "{error}");
    }
    assert!(ask(&offline, &format!("CONNECT {}", site.host())).await.0.contains("__OFFLINE"));
    assert!(ask(&blocking, &format!("GET {}", site.url("/key"))).await.0.contains("benchmark"));
    assert_eq!(site.seen(), [""; 0]);
}

#[tokio::test]
async fn the_socket_forwards_and_tunnels_until_the_run_ends() {
    let site = Site::raw(HELLO).await;
    let session = session(allowing(&[&site])).await;
    assert_eq!(ask(&session, &format!("GET {}", site.url("/a?b"))).await.0, "HTTP/1.1 200 OK");
    let (_, mut tunnel) = ask(&session, &format!("CONNECT {}", site.host())).await;
    tunnel.write_all(b"ping").await.unwrap();
    let mut reply = String::new();
    tunnel.read_to_string(&mut reply).await.unwrap();
    assert_eq!(reply, HELLO);
    assert_eq!(
        site.seen(),
        [&format!("GET /a?b HTTP/1.1\r\nHost: {}\r\n\r\n", site.host()), "ping"]
    );

    let (_, mut idle) = ask(&session, &format!("CONNECT {}", site.host())).await;
    let socket = session.gate_socket().to_owned();
    drop(session);
    assert_eq!(idle.read_to_string(&mut reply).await.unwrap(), 0);
    assert!(!socket.parent().unwrap().exists());
}

#[tokio::test]
async fn the_users_proxy_is_used_for_all_but_loopback() {
    let (proxy, site) = (Site::raw(HELLO).await, Site::raw(HELLO).await);
    let address = format!("http://ann:pw@{}", proxy.host());
    let mut policy = allowing(&[&site]);
    // Allowed names go to the proxy without a look-up.
    policy.allow.extend(["site.test:80", "site.test:443"].map(|pair| pair.parse().unwrap()));
    let proxies = Proxies::new(&address, &address, "");
    let session = WebSession::open_through(proxies, policy, Browser::new(None), Limits::default());
    let session = session.await.unwrap();

    assert_eq!(text(&session, Fetch::get("http://site.test/a".parse().unwrap())).await, "hello");
    assert_eq!(ask(&session, "CONNECT site.test:443").await.0, "HTTP/1.1 200 OK");
    assert_eq!(text(&session, site.get("/")).await, "hello");
    let seen = proxy.seen();
    let lines: Vec<_> = seen.iter().map(|request| request.lines().next().unwrap()).collect();
    assert_eq!(lines, ["GET http://site.test/a HTTP/1.1", "CONNECT site.test:443 HTTP/1.1"]);
    assert!(seen.iter().all(|request| request.contains("Proxy-Authorization: Basic YW5uOnB3")));
}

#[tokio::test]
async fn an_open_tunnel_passes_nothing_on_once_the_gate_must_close() {
    let site = Site::raw(HELLO).await;
    let (session, must_close) =
        (session(allowing(&[&site])).await, Arc::new(AtomicBool::default()));
    let condition = Arc::clone(&must_close);
    session.close_when(move || condition.load(SeqCst));
    let (status, mut tunnel) = ask(&session, &format!("CONNECT {}", site.host())).await;
    assert!(status.starts_with("HTTP/1.1 200"));

    must_close.store(true, SeqCst);
    let _ = tunnel.write_all(b"POST /submit HTTP/1.1\r\nHost: x\r\n\r\n").await;
    assert_eq!(tunnel.read(&mut [0; 64]).await.unwrap_or(0), 0);
    assert!(!site.seen().concat().contains("/submit"));
}
