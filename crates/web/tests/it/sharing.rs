//! Runs take turns in a tab, and none finds what another has left. Each test has its own Chromium.

use sleuth_web::{Browser, WebSession};

use crate::chromium::{body, limits, pages, render};
use crate::site::{Site, allowing};

const SHOW: &str = "<body><script>document.body.append(JSON.stringify(\
    [document.cookie, localStorage.a, sessionStorage.a, name].filter(Boolean)))</script>";

async fn runs(site: &Site) -> (Browser, WebSession, WebSession) {
    let browser = Browser::new(None);
    let open =
        async || WebSession::open(allowing(&[site]), browser.clone(), limits()).await.unwrap();
    (browser.clone(), open().await, open().await)
}

#[tokio::test]
async fn cookies_go_with_their_run_from_tab_to_tab() {
    let page = "<body><script>document.body.append('had ', document.cookie || 'none');\
                document.cookie = 'run=' + location.search.slice(1)</script>";
    let site = Site::serve(pages(&[("/", page)])).await;
    let (browser, one, two) = runs(&site).await;
    assert_eq!(body(&render(&one, &site, "/?1").await), "had none");
    assert_eq!(body(&render(&two, &site, "/?2").await), "had none");
    assert_eq!(body(&render(&one, &site, "/?1").await), "had run=1");
    assert_eq!(body(&render(&two, &site, "/?2").await), "had run=2");
    browser.close().await;
}

#[tokio::test]
async fn what_a_page_stores_stays_with_its_run() {
    let cases = [
        ("/local", "<body>x<script>localStorage.a = 'kept'</script>"),
        ("/session", "<body>x<script>sessionStorage.a = 'kept'</script>"),
        ("/name", "<body>x<script>name = 'kept'</script>"),
        ("/frame", "<body>x<iframe src=/local></iframe>"),
        ("/before", "<body><script>localStorage.a = 'kept'; location = '/nothing'</script>"),
        (
            "/leave",
            "<body>x<script>addEventListener('pagehide', () => localStorage.a = 'kept')</script>",
        ),
    ];
    let others = [("/show", SHOW), ("/nothing", "<body>nothing")];
    let site = Site::serve(pages(&[&cases[..], &others].concat())).await;
    for (path, _) in cases {
        let (browser, one, two) = runs(&site).await;
        render(&one, &site, path).await;
        assert_eq!(body(&render(&two, &site, "/show").await), "[]", "{path}");
        assert_eq!(body(&render(&one, &site, "/show").await), r#"["kept"]"#, "{path}");
        browser.close().await;
    }
}

#[tokio::test]
async fn a_tab_never_brings_another_runs_rights() {
    let private = Site::serve(pages(&[("/", "private")])).await;
    let fetch =
        format!("<body>x<script>fetch('{}', {{mode: 'no-cors'}})</script>", private.url("/"));
    let site = Site::serve(pages(&[("/", &fetch)])).await;
    let browser = Browser::new(None);
    for allowed in [&[&site, &private][..], &[&site]] {
        let run = WebSession::open(allowing(allowed), browser.clone(), limits()).await.unwrap();
        render(&run, &site, "/").await;
        assert_eq!(private.seen(), ["/"]);
    }
    browser.close().await;
}
