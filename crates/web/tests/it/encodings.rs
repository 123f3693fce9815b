//! The browser, on text whose header names no encoding.

use std::convert::Infallible;

use axum::Router;
use axum::body::Body;
use axum::routing::get;
use encoding_rs::{KOI8_R, SHIFT_JIS, WINDOWS_1252};
use futures::StreamExt;

use crate::chromium::{render, run, session};
use crate::site::Site;

fn files(files: Vec<(&str, &'static str, Vec<u8>)>) -> Router {
    let add = |routes: Router, (path, media_type, body)| {
        routes.route(path, get(([("content-type", media_type)], body)))
    };
    files.into_iter().fold(Router::new(), add)
}

#[test]
fn utf8_is_read_wherever_it_comes() {
    let late = format!("<!--{}--><p>x ≤ 5", "a ".repeat(200_000));
    let fetches = "<script>fetch('/data').then(r => r.text()).then(t => document.body.append(t))</script><body>";
    let endless = || {
        let start = futures::stream::iter([Ok::<_, Infallible>("<p>x ≤ 5".repeat(500))]);
        Body::from_stream(start.chain(futures::stream::pending()))
    };
    let routes = files(vec![
        ("/page", "text/html", "<p>x ≤ 5".into()),
        ("/late", "text/html", late.into()),
        ("/frame", "text/html", "<iframe src=/late></iframe>".into()),
        ("/script", "text/html", "<p><script src=/a.js></script>".into()),
        ("/a.js", "text/javascript", "document.write('x ≤ 5')".into()),
        ("/style", "text/html", "<link rel=stylesheet href=/a.css><p>".into()),
        ("/a.css", "text/css", "p::after { content: 'x ≤ 5' }".into()),
        ("/fetch", "text/html", fetches.into()),
        ("/data", "text/plain", r#"["x ≤ 5"]"#.into()),
        ("/stream", "text/html", "é<iframe src=/endless></iframe>".into()),
    ])
    .route(
        "/endless",
        get(async move || {
            ([("content-type", "text/html"), ("content-length", "99999")], endless())
        }),
    );
    run(async {
        let site = Site::serve(routes).await;
        let session = session(&[&site]).await;
        for path in ["/page", "/late", "/frame", "/script", "/style", "/fetch", "/stream"] {
            let page = render(&session, &site, path).await;
            assert!(page.html.contains("x ≤ 5"), "{path}: {:.300} {:?}", page.html, site.seen());
            if path == "/fetch" {
                assert_eq!(page.fetched, [(site.url("/data"), r#"["x ≤ 5"]"#.into())]);
            }
        }
    });
}

#[test]
fn legacy_encodings_are_still_read() {
    let cases = [
        ("/french", WINDOWS_1252, "", "Le café est très bon à Genève"),
        ("/japanese", SHIFT_JIS, "", "これは日本語の文章です。東京は晴れ"),
        ("/russian", KOI8_R, "<meta charset=koi8-r>", "да"),
        ("/valid-as-utf8", WINDOWS_1252, "<meta charset=windows-1252>", "Ã©"),
    ];
    let pages = cases.map(|(path, encoding, head, words)| {
        (path, "text/html", encoding.encode(&format!("{head}<p>{words}")).0.into_owned())
    });
    run(async move {
        let site = Site::serve(files(pages.into())).await;
        let session = session(&[&site]).await;
        for (path, .., words) in cases {
            let page = render(&session, &site, path).await;
            assert!(page.html.contains(words), "{page:?}");
        }
    });
}
