//! The stylesheet, the script and the icon, all inside the binary.

use std::sync::LazyLock;

use axum::Router;
use axum::http::header;
use axum::routing::get;
use sleuth_platform::sha256;

pub(super) const STYLE: &str = include_str!("../../assets/style.css");
pub(super) const ICON: &str = include_str!("../../assets/icon.svg");

const ASSETS: [(&str, &str, &str); 3] = [
    ("style.css", "text/css; charset=utf-8", STYLE),
    ("app.js", "text/javascript; charset=utf-8", include_str!("../../assets/app.js")),
    ("icon.svg", "image/svg+xml", ICON),
];

/// It changes with the content, so a browser may keep what it has for good.
pub(super) fn address(name: &str) -> String {
    static VERSION: LazyLock<String> = LazyLock::new(|| {
        format!("{:.8}", sha256::of(ASSETS.map(|(_, _, content)| content).concat()))
    });
    format!("/static/{name}?v={}", *VERSION)
}

pub(crate) fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    ASSETS.into_iter().fold(Router::new(), |routes, (name, kind, content)| {
        let headers =
            [(header::CONTENT_TYPE, kind), (header::CACHE_CONTROL, "max-age=31536000, immutable")];
        routes.route(&format!("/static/{name}"), get(async move || (headers, content)))
    })
}
