//! The headers that limit what a page may do.

use axum::http::{HeaderValue, header};
use axum::response::Response;

pub(crate) fn content_policy(frame_ancestors: &str) -> String {
    format!(
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
         connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors {frame_ancestors}"
    )
}

/// Adds the headers that a reply has not chosen for itself.
pub(crate) async fn protect(mut response: Response) -> Response {
    let usual = [
        (header::CONTENT_SECURITY_POLICY, content_policy("'none'")),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff".into()),
        (header::REFERRER_POLICY, "same-origin".into()),
        (header::CACHE_CONTROL, "no-store".into()),
    ];
    for (name, value) in usual {
        if let Ok(value) = HeaderValue::try_from(value) {
            response.headers_mut().entry(name).or_insert(value);
        }
    }
    response
}
