use std::convert::Infallible;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::{Path, RawQuery};
use axum::http::{HeaderMap, StatusCode};
use axum::routing::{any, get};
use futures::StreamExt;
use sleuth_agent::Problem;
use sleuth_web::{Browser, Fetch, FetchError, Limits, Method, Saved, WebSession};

use crate::site::{Site, allowing, folder, later, session, text};

async fn echo(method: Method, headers: HeaderMap, body: String) -> String {
    let header = |name| headers.get(name).map_or("-", |value| value.to_str().unwrap());
    format!("{method} {} {} {} {body}", header("authorization"), header("x-key"), header("cookie"))
}

fn routes() -> Router {
    let redirect = async |Path(status): Path<u16>, RawQuery(to): RawQuery| {
        (StatusCode::from_u16(status).unwrap(), [("location", to.unwrap_or_default())])
    };
    let chunks = || futures::stream::repeat(Ok::<_, Infallible>("0123456789"));
    let drip = move || {
        chunks().then(async |chunk| {
            tokio::time::sleep(Duration::from_millis(50)).await;
            chunk
        })
    };
    let login = (StatusCode::FOUND, [("set-cookie", "id=7; HttpOnly"), ("location", "/echo")]);
    Router::new()
        .route("/echo", any(echo))
        .route("/redirect/{status}", any(redirect))
        .route("/login", get(login))
        .route("/endless", get(async move || Body::from_stream(chunks())))
        .route("/drip", get(async move || Body::from_stream(drip())))
}

fn post(site: &Site, path: &str) -> Fetch {
    let headers = vec![("Authorization".into(), "token".into()), ("X-Key".into(), "key".into())];
    Fetch { method: Method::POST, headers, body: Some("body".into()), ..site.get(path) }
}

#[tokio::test]
async fn credentials_follow_a_redirect_only_within_the_origin() {
    let (site, other) = (Site::serve(routes()).await, Site::serve(routes()).await);
    let session = session(allowing(&[&site, &other])).await;
    assert_eq!(text(&session, post(&site, "/redirect/307?/echo")).await, "POST token key - body");
    assert_eq!(text(&session, post(&site, "/redirect/302?/echo")).await, "GET token key - ");
    let away = format!("/redirect/308?{}", other.url("/echo"));
    let secret = Fetch { same_origin_only: true, ..post(&site, &away) };
    assert!(matches!(session.send(secret, later()).await, Err(FetchError::Refused(_))));
    assert_eq!(other.seen(), [""; 0]);
    assert_eq!(text(&session, post(&site, &away)).await, "POST - - - body");
}

#[tokio::test]
async fn any_status_is_a_reply_and_a_redirect_loop_is_not() {
    let site = Site::serve(routes()).await;
    let session = session(allowing(&[&site])).await;
    let reply = session.send(site.get("/redirect/301?/gone"), later()).await.unwrap();
    assert_eq!((reply.status, reply.url), (404, site.url("/gone")));
    let error = session.send(site.get("/redirect/302"), later()).await.unwrap_err();
    assert_eq!(
        error.to_string(),
        format!("{} redirects more than 20 times", site.url("/redirect/302"))
    );
}

#[tokio::test]
async fn cookies_last_for_the_run_alone() {
    let site = Site::serve(routes()).await;
    let (first, second) = (session(allowing(&[&site])).await, session(allowing(&[&site])).await);
    assert_eq!(text(&first, site.get("/login")).await, "GET - - id=7 ");
    assert_eq!(text(&second, site.get("/echo")).await, "GET - - - ");
}

#[tokio::test]
async fn an_endless_or_dripping_reply_ends_at_its_limit_and_leaves_no_file() {
    let site = Site::serve(routes()).await;
    let (_keep, folder) = folder();
    let save = async |limits, path| {
        let session =
            WebSession::open(allowing(&[&site]), Browser::new(None), limits).await.unwrap();
        session.send(site.get(path), later()).await?.save(&folder).await
    };
    let small = Limits { max_bytes: 5_000, ..Limits::default() };
    let message = format!("{} is larger than the limit of 5 kB", site.url("/endless"));
    assert_eq!(save(small, "/endless").await, Err(FetchError::Permanent(Problem::new(message))));
    let brief = Limits { request_time: Duration::from_millis(500), ..Limits::default() };
    let message = format!("{} did not finish its reply within 0.5 s", site.url("/drip"));
    assert_eq!(save(brief, "/drip").await, Err(FetchError::Transient(Problem::new(message))));
    assert_eq!(folder.files(), []);
}

#[tokio::test]
async fn a_cut_body_or_no_reply_is_transient() {
    for reply in ["", "HTTP/1.0 200 OK\r\nContent-Length: 9\r\n\r\nabc"] {
        let site = Site::raw(reply).await;
        let session = session(allowing(&[&site])).await;
        let read = async { session.send(site.get("/?key=hidden"), later()).await?.bytes(99).await };
        let error = read.await.unwrap_err();
        assert!(error.is_transient() && !error.to_string().contains("hidden"), "{error}");
    }
}

#[tokio::test]
async fn a_download_gets_a_safe_and_telling_name() {
    for (path, header, name) in [
        ("/a/sales%202024.csv?v=1", "X: y", "sales 2024.csv"),
        ("/export/", "Content-Type: text/CSV; charset=utf-8", "export.csv"),
        ("/x", r#"Content-Disposition: attachment; filename="a;\"b\".txt""#, "a;\"b\".txt"),
        ("/x", "Content-Disposition: inline; filename=e.txt; FILENAME*=UTF-8''%C3%A9.txt", "é.txt"),
        ("/x", "Content-Disposition: attachment; filename=../../.env", "env"),
    ] {
        let site = Site::raw(format!("HTTP/1.0 200 OK\r\n{header}\r\n\r\nabc")).await;
        let (session, (_keep, folder)) = (session(allowing(&[&site])).await, folder());
        let saved = session.send(site.get(path), later()).await.unwrap().save(&folder).await;
        assert_eq!(saved, Ok(Saved { name: name.into(), size: 3 }));
        assert_eq!(folder.read(name, 9).unwrap(), b"abc");
    }
}

#[tokio::test]
async fn text_is_decoded_as_it_was_written() {
    for (media_type, body, expected) in [
        ("text/plain", &b"\xef\xbb\xbf\xc3\xa9"[..], "é"),
        ("text/plain", b"\xff\xfe\xe9\x00", "é"),
        ("text/plain", b"caf\xe9", "café"),
        ("text/plain; Charset=\"KOI8-R\"", b"\xc4\xc1", "да"),
        ("text/html", b"<meta charset=koi8-r>\xc4\xc1", "<meta charset=koi8-r>да"),
    ] {
        let head = format!("HTTP/1.0 200 OK\r\nContent-Type: {media_type}\r\n\r\n");
        let site = Site::raw([head.as_bytes(), body].concat()).await;
        assert_eq!(text(&session(allowing(&[&site])).await, site.get("/")).await, expected);
    }
}

#[tokio::test]
async fn a_header_cannot_hold_a_second_one() {
    let site = Site::serve(routes()).await;
    let fetch = Fetch { headers: vec![("A".into(), "b\r\nC: d".into())], ..site.get("/echo") };
    let error = session(allowing(&[&site])).await.send(fetch, later()).await.unwrap_err();
    assert_eq!(Problem::from(error).message, "the header `A` is not valid");
}
