//! One real Chromium for the tests that do not end it.

use std::sync::LazyLock;
use std::time::Duration;

use axum::Router;
use axum::response::Html;
use axum::routing::get;
use sleuth_web::{Browser, Limits, Policy, Rendered, WebSession};
use tokio::runtime::Runtime;

use crate::site::{Site, allowing, later};

/// The browser lives on the runtime that started it, so those tests share that too.
pub(crate) fn run(test: impl Future<Output = ()> + Send + 'static) {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
    if let Err(error) = RUNTIME.block_on(RUNTIME.spawn(test)) {
        std::panic::resume_unwind(error.into_panic());
    }
}

/// Generous, so that no test depends on the machine's speed.
pub(crate) fn limits() -> Limits {
    Limits { page_time: Duration::from_secs(90), ..Limits::default() }
}

pub(crate) async fn session_with(policy: Policy, limits: Limits) -> WebSession {
    static BROWSER: LazyLock<Browser> = LazyLock::new(|| Browser::new(None));
    WebSession::open(policy, BROWSER.clone(), limits).await.unwrap()
}

pub(crate) async fn session(sites: &[&Site]) -> WebSession {
    session_with(allowing(sites), limits()).await
}

pub(crate) fn pages(pages: &[(&str, &str)]) -> Router {
    let add = |routes: Router, (path, html): &(&str, &str)| {
        routes.route(path, get(Html(html.to_string())))
    };
    pages.iter().fold(Router::new(), add)
}

pub(crate) async fn render(session: &WebSession, site: &Site, path: &str) -> Rendered {
    session.render(&site.url(path), later()).await.unwrap()
}

/// The page's body without its scripts.
pub(crate) fn body(page: &Rendered) -> String {
    let (_, body) = page.html.split_once("<body>").unwrap_or_else(|| panic!("{page:?}"));
    let body = body.rsplit_once("</body>").unwrap().0;
    regex::Regex::new(r"(?s)<script.*?</script>|\n\s+").unwrap().replace_all(body, "").into_owned()
}
