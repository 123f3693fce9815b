//! Internal to Sleuth: routes, sign-in, web pages and MCP.

mod access;
mod api;
mod app;
mod connections;
mod evaluation;
mod failure;
mod files;
mod html;
mod live;
mod mcp;
mod mcp_tools;
mod once;
mod outcomes;
mod pages;
mod peer;
mod question;
mod run_search;
mod sessions;
mod solve;
mod timeline;

use axum::Router;
use axum::middleware::{from_fn, from_fn_with_state, map_request, map_response};
use sleuth_engine::Engine;
use tokio::net::TcpListener;

use app::App;
pub use mcp::serve_mcp;
pub use pages::export_html;

/// Serves until the future is dropped.
pub async fn serve(engine: Engine, listener: TcpListener) {
    let app = App::new(engine.clone());
    // The fallback is behind the guard too, so a stranger cannot tell which routes exist.
    let guarded = Router::new()
        .merge(api::routes(&app))
        .merge(pages::routes(&app))
        .fallback(async || failure::Failure::not_found("there is nothing at this address"))
        .layer(from_fn_with_state(app.clone(), access::guard::guard));
    let site = guarded
        .merge(access::routes())
        .merge(html::assets::routes())
        .merge(api::document::routes())
        .layer(from_fn_with_state(app.clone(), access::guard::refuse_cross_site))
        .layer(from_fn(failure::explain))
        .layer(map_request(connections::limit_body_time))
        .layer(map_response(html::policy::protect))
        .with_state(app);
    connections::accept(listener, site.merge(solve::routes(engine))).await;
}
