//! A page is read when its work is done, and endless work does not hold it.

use std::time::Duration;

use axum::routing::get;
use sleuth_web::Limits;

use crate::chromium::{body, limits, pages, render, run, session, session_with};
use crate::site::{Site, allowing, later};

const WAITING: &str = "<body>This text stands here until the script has run.";

async fn site(script: &str) -> Site {
    let page = format!(
        "{WAITING}<script type=module>const show = text => document.body.textContent = text;\
         const sleep = ms => new Promise(done => setTimeout(done, ms)); {script}</script>"
    );
    let slow = async || {
        tokio::time::sleep(Duration::from_millis(700)).await;
        "done"
    };
    let module = ([("content-type", "text/javascript")], "export default await 'done'");
    let routes = pages(&[("/", &page), ("/next", "<body>done")])
        .route("/slow", get(slow))
        .route("/never", get(std::future::pending::<()>))
        .route("/module.js", get(module));
    Site::serve(routes).await
}

#[test]
fn late_text_is_caught() {
    let scripts = [
        "show(atob('ZG9u\\nZQ=='))",
        "await sleep(3000); show('done')",
        "let n = 0; const id = setInterval(() => ++n == 4 && (show('done'), clearInterval(id)), 500)",
        "await sleep(200); show(await (await fetch('/slow')).text())",
        "const key = await crypto.subtle.importKey('raw', new Uint8Array(8), 'PBKDF2', false, ['deriveBits']);
         await crypto.subtle.deriveBits({name: 'PBKDF2', hash: 'SHA-256', salt: new Uint8Array(8), iterations: 2e5}, key, 256);
         show('done')",
        "await sleep(20); show((await import('/module.js')).default)",
        "const code = new Blob(['setTimeout(() => postMessage(`done`), 400)']);
         new Worker(URL.createObjectURL(code)).onmessage = event => show(event.data)",
        "let n = 0; (function frame() { show(++n < 10 ? n : 'done'); n < 10 && requestAnimationFrame(frame) })()",
        "await sleep(300); location = '/next'",
        "document.head.innerHTML = '<meta http-equiv=refresh content=\"1;url=/next\">'",
    ];
    run(async move {
        let sites = futures::future::join_all(scripts.map(site)).await;
        let session = session(&sites.iter().collect::<Vec<_>>()).await;
        for (site, script) in sites.iter().zip(scripts) {
            let page = render(&session, site, "/").await;
            assert_eq!((body(&page), page.notes), ("done".into(), vec![]), "{script}");
        }
    });
}

#[test]
fn endless_work_is_noted_and_does_not_hold_the_page() {
    let timers = "the page keeps running timers, and may still change";
    let cases = [
        ("setInterval(() => show(`The time is now ${Date()}`), 200)", timers),
        ("for (;;) await sleep(300)", timers),
        ("await fetch('/never')", "the page was still waiting for SITE/never"),
        ("await sleep(50_000)", "a timer may change the page in"),
    ];
    run(async move {
        let check = async |(script, note): (&str, &str)| {
            let site = site(script).await;
            let page = render(&session(&[&site]).await, &site, "/").await;
            let note = note.replace("SITE/", site.url("/").as_str());
            assert!(matches!(&page.notes[..], [only] if only.starts_with(&note)), "{page:?}");
        };
        futures::future::join_all(cases.map(check)).await;
    });
}

#[test]
fn a_page_that_hangs_ends_at_its_limit_and_the_run_goes_on() {
    run(async {
        let site = site("await sleep(0); show('so far'); for (;;);").await;
        let brief = Limits { page_time: Duration::from_secs(8), ..limits() };
        let session = session_with(allowing(&[&site]), brief).await;
        let never = site.url("/never");
        let (page, silent) =
            tokio::join!(render(&session, &site, "/"), session.render(&never, later()));
        assert_eq!(body(&page), "so far");
        assert!(page.notes.contains(&"a script that would not end was stopped".into()));
        assert_eq!(silent.unwrap_err().message, format!("{never} did not load within 8 s"));
        assert_eq!(body(&render(&session, &site, "/next").await), "done");
    });
}

/// The page's own limit is 90 s here, at which it would be noted as not having settled.
#[test]
fn a_subresource_that_hangs_is_named_and_left_out() {
    let (without, waiting) = ("did not arrive, and the page is shown without it", "still waiting");
    let sync = "<script>try { const r = new XMLHttpRequest; r.open('GET', '/never', false); r.send() } catch {}</script>";
    let cases = [
        ("<img src=/never>", waiting),
        ("<iframe src=/never></iframe>", waiting),
        ("<link rel=stylesheet href=/never>", without),
        ("<script src=/never></script>", without),
        ("<script defer src=/never></script>", without),
        (sync, without),
    ];
    run(async move {
        let check = async |(markup, words): (&str, &str)| {
            let html = format!("{markup}{WAITING}<script>document.write('The' + ' end.')</script>");
            let routes = pages(&[("/", &html)]).route("/never", get(std::future::pending::<()>));
            let site = Site::serve(routes).await;
            let page = render(&session(&[&site]).await, &site, "/").await;
            let names_it = |note: &String| note.contains("/never") && note.contains(words);
            assert!(page.html.contains("The end.") && page.notes.iter().any(names_it), "{page:?}");
        };
        futures::future::join_all(cases.map(check)).await;
    });
}

#[test]
fn a_style_sheet_that_hangs_does_not_cost_the_screenshot() {
    run(async {
        let html =
            "<link rel=stylesheet href=/never><svg width=300 height=300><circle r=99 /></svg>";
        let routes = pages(&[("/", html)]).route("/never", get(std::future::pending::<()>));
        let site = Site::serve(routes).await;
        let page = render(&session(&[&site]).await, &site, "/").await;
        assert!(page.screenshot.is_some(), "{page:?}");
    });
}
