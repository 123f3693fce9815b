//! Internal to Sleuth: the network gate, fetching, the browser and search.

mod browser;
mod charset;
mod cookies;
mod error;
mod fetch;
mod gate;
mod limits;
mod plain;
mod policy;
mod scripts;
mod session;
pub mod sources;

pub use browser::{Action, Browsed, Browser, Prefetched, Rendered, Screenshots, Verb};
pub use error::FetchError;
pub use fetch::{Fetch, Response, Saved};
pub use gate::Proxies;
pub use limits::Limits;
pub use policy::{HostPort, Policy};
pub use reqwest::Method;
pub use scripts::needs_scripts;
pub use session::WebSession;

/// Sites turn away clients that do not look like a browser.
const USER_AGENT: &str = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) \
                          Chrome/156.0.0.0 Safari/537.36";

/// An address for a message, without the parts that usually hold credentials.
fn shown(url: &url::Url) -> String {
    sleuth_agent::text::one_line(
        &format!("{}{}", url.origin().ascii_serialization(), url.path()),
        200,
    )
}
