//! What a rendered page holds.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use axum::http::StatusCode;
use axum::response::Redirect;
use axum::routing::get;

use crate::chromium::{body, pages, render, run, session};
use crate::site::{Site, later};

#[test]
fn the_page_is_flattened() {
    let cases = [
        (
            "<p id=a><b slot=s>light</b><i>unused</i></p>
             <script>a.attachShadow({mode: 'closed'}).innerHTML = 'in <slot name=s></slot>'</script>",
            r#"<p id="a">in <slot name="s"><b slot="s">light</b></slot><span data-sleuth-hidden=""><i>unused</i></span></p>"#,
        ),
        ("<div><template shadowrootmode=closed>declared</template></div>", "<div>declared</div>"),
        (
            "<div class=gone><p class=gone>a</p></div><!-- b --><p data-sleuth-hidden>c &lt; d</p>",
            r#"<div class="gone" data-sleuth-hidden=""><p class="gone">a</p></div><!-- b --><p>c &lt; d</p>"#,
        ),
        ("<p class=code title=42>-</p>", r#"<p class="code" title="42">"é" 42-!</p>"#),
        (
            "<form><input name=attributes><input id=b type=checkbox><textarea id=c></textarea>
             <select id=d><option selected>x<option>y</select></form>
             <script>document.forms[0][0].value = 'v'; b.checked = true; c.value = '<t>'; d.value = 'y'</script>",
            r#"<form><input name="attributes" value="v"><input id="b" type="checkbox" checked=""><textarea id="c">&lt;t&gt;</textarea><select id="d"><option>x</option><option selected="">y</option></select></form>"#,
        ),
        ("<script>document.write('half \\ud83d, whole 😀 \\\\ud83d')</script>", "half \u{fffd}, whole 😀 \\ud83d"),
    ];
    let style = r#"<style>.gone { display: none } .code::before { content: '"\e9" ' attr(title) }
                   .code::after { content: '!' }</style><body>"#;
    run(async move {
        for (markup, expected) in cases {
            let site = Site::serve(pages(&[("/", &format!("{style}{markup}"))])).await;
            let page = render(&session(&[&site]).await, &site, "/").await;
            assert_eq!((body(&page), page.screenshot), (expected.into(), None));
        }
    });
}

#[test]
fn frames_of_any_origin_are_folded_in() {
    run(async {
        let inner = "<title>t</title><a href=data.csv>file</a><iframe sandbox srcdoc=deep></iframe>
                     <script>setTimeout(() => document.body.append('late'), 300)</script>";
        let other = Site::serve(pages(&[("/in/page", inner)])).await;
        let frame = other.url("/in/page").as_str().replace("127.0.0.1", "localhost");
        let site =
            Site::serve(pages(&[("/", &format!("<a href=x>x</a><iframe src={frame}></iframe>"))]))
                .await;
        let page = render(&session(&[&site, &other]).await, &site, "/").await;
        let link = frame.replace("page", "data.csv");
        let expected = format!(
            r#"<a href="x">x</a><div data-sleuth-frame="{frame}"><a href="{link}">file</a><div data-sleuth-frame="about:srcdoc">deep</div>late</div>"#
        );
        assert_eq!((body(&page), page.notes), (expected, vec![]));
    });
}

#[test]
fn canvas_text_is_read_in_order_and_a_drawing_gets_a_screenshot() {
    let canvas = "<body><canvas id=c></canvas><script>
        const pen = c.getContext('2d');
        pen.fillText('resized', 5, 130); c.width = 400; pen.font = '16px sans-serif';
        pen.fillText('cleared', 5, 100); pen.clearRect(0, 80, 400, 40);
        pen.fillText('covered', 5, 100); pen.fillRect(0, 80, 400, 40);
        pen.fillText('column', 200, 50); pen.strokeText('column', 201, 51);
        pen.fillText('the second', 5, 50);
        const spare = new OffscreenCanvas(99, 20);
        spare.getContext('2d').fillText('Sum <all>', 0, 15);
        pen.translate(0, -100); pen.drawImage(spare, 5, 105);
        </script>";
    let chart = "<body><svg width=300 height=200></svg><div style='height: 9000px'></div>";
    run(async move {
        let icon = "<body><svg width=16 height=16></svg>";
        let site = Site::serve(pages(&[("/", canvas), ("/chart", chart), ("/icon", icon)])).await;
        let session = session(&[&site]).await;
        let page = render(&session, &site, "/").await;
        let text = "Sum &lt;all&gt;\nthe second column";
        assert_eq!(
            body(&page),
            format!(r#"<canvas id="c" width="400" data-sleuth-canvas="">{text}</canvas>"#)
        );
        assert!(page.screenshot.unwrap().starts_with(b"\x89PNG"));
        let tall = render(&session, &site, "/chart").await.screenshot.unwrap();
        assert_eq!(tall[20..24], 4_000_u32.to_be_bytes());
        assert_eq!(render(&session, &site, "/icon").await.screenshot, None);
        let (_, pending) = session
            .render_with_screenshot(
                &site.url("/icon"),
                None,
                sleuth_web::Screenshots::Always,
                later(),
            )
            .await
            .unwrap();
        // The next page must not get into the picture.
        assert!(render(&session, &site, "/chart").await.has_drawing);
        let png = pending.unwrap().await.unwrap().unwrap();
        assert!(png.starts_with(b"\x89PNG") && png[20..24] != tall[20..24]);
    });
}

#[test]
fn a_page_that_came_incomplete_is_loaded_again_or_says_so() {
    run(async {
        let asked = Arc::new(AtomicU32::new(0));
        let data = move || match asked.fetch_add(1, SeqCst) {
            0 | 1 => std::future::ready((StatusCode::SERVICE_UNAVAILABLE, "busy")),
            _ => std::future::ready((StatusCode::OK, "the task")),
        };
        let show = |path| {
            format!(
                "<body><script>fetch('{path}').then(r => r.text()).then(t => document.body.append(t))</script>"
            )
        };
        let routes = pages(&[("/", &show("/data")), ("/gone", &show("/nothing"))]);
        let site = Site::serve(routes.route("/data", get(data))).await;
        let half =
            "HTTP/1.1 200 OK\r\ncontent-type: text/html\r\ncontent-length: 99\r\n\r\n<p>half";
        let cutting = Site::raw(half).await;
        let session = session(&[&site, &cutting]).await;

        let page = render(&session, &site, "/").await;
        assert_eq!((body(&page).as_str(), page.notes), ("the task", vec![]));
        render(&session, &site, "/gone").await;
        assert_eq!(site.seen().iter().filter(|path| *path == "/gone").count(), 1);

        let page = render(&session, &cutting, "/page").await;
        assert_eq!(page.notes, ["the connection broke, and the page's end is missing"]);
        assert!(cutting.seen().iter().filter(|seen| seen.starts_with("GET /page")).count() > 1);
    });
}

#[test]
fn console_json_dialogs_and_errors_are_reported_for_their_own_page() {
    let noisy = "<body>a<script>
        console.log('%ccode %d', 'color: red', 7, {deep: {list: [1, 2n]}});
        fetch('/data').then(reply => reply.json()); fetch('/quiet').then(reply => reply.text());
        onbeforeunload = () => 'stay'; onpagehide = () => console.log('leaving');
        alert('Read me'); window.print(); missing()</script>";
    run(async move {
        let routes =
            pages(&[("/", noisy), ("/quiet", "<body>b")]).route("/data", get(r#"{"n": 1}"#));
        let site = Site::serve(routes).await;
        let session = session(&[&site]).await;
        let page = render(&session, &site, "/").await;
        assert_eq!(page.console, [r#"code 7 {"deep":{"list":[1,"2"]}}"#]);
        assert_eq!(page.fetched, [(site.url("/data"), r#"{"n": 1}"#.into())]);
        let error = "script error: ReferenceError: missing is not defined";
        assert_eq!(page.notes, ["a dialog (alert) was accepted: Read me", error]);
        let next = render(&session, &site, "/quiet").await;
        assert_eq!((next.console, next.fetched, next.notes), (vec![], vec![], vec![]));
    });
}

#[test]
fn each_address_gives_its_own_page_and_status() {
    run(async {
        let sealed = [("content-type", "text/html"), ("content-security-policy", "sandbox")];
        let guarded = (StatusCode::UNAUTHORIZED, [("www-authenticate", "Basic realm=x")]);
        let routes = pages(&[("/", "<body>at<script>document.write(location.hash)</script>")])
            .route("/old", get(Redirect::to("/")))
            .route("/sealed", get((sealed, "<body>no scripts")))
            .route("/guarded", get(guarded))
            .route(
                "/teapot",
                get((StatusCode::IM_A_TEAPOT, [("content-type", "text/html")], "<body>tea")),
            );
        let site = Site::serve(routes).await;
        let session = session(&[&site]).await;
        for (path, end, status, text) in [
            ("/old", "/", 200, Some("at")),
            ("/#one", "/#one", 200, Some("at#one")),
            ("/#two", "/#two", 200, Some("at#two")),
            ("/", "/", 200, Some("at")),
            ("/teapot", "/teapot", 418, Some("tea")),
            ("/missing", "/missing", 404, None),
            ("/guarded", "/guarded", 401, None),
            ("/sealed", "/sealed", 200, Some("no scripts")),
        ] {
            let page = render(&session, &site, path).await;
            let shown = (!page.html.is_empty()).then(|| body(&page));
            assert_eq!((page.url, page.status, shown.as_deref()), (site.url(end), status, text));
            assert_eq!((page.notes, page.file_type), (vec![], None));
        }
    });
}

#[test]
fn a_file_is_told_from_a_page() {
    run(async {
        for media_type in
            ["text/csv", "application/pdf", "application/json", "image/png", "audio/ogg"]
        {
            let site =
                Site::raw(format!("HTTP/1.0 200 OK\r\nContent-Type: {media_type}\r\n\r\n1,2"))
                    .await;
            let page = render(&session(&[&site]).await, &site, "/file").await;
            assert_eq!((page.file_type.as_deref(), page.html.as_str()), (Some(media_type), ""));
        }
    });
}
