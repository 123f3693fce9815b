//! Internal to Sleuth: hosted models with quota, retry and fallback.

mod candidate;
mod capabilities;
mod classify;
mod clock;
mod config;
mod endpoint;
mod fallback;
mod fault;
mod give_up;
mod http;
mod model_list;
mod models;
mod node;
mod omissions;
mod pending;
mod prepared;
mod price;
mod provider;
mod quota;
mod rate_limit;
mod repair;
mod retry;
mod schema;
mod shared_quota;
mod speech;
mod stated_limits;
mod status;
mod wire;

pub use capabilities::Thinking;
pub use config::Config;
pub use models::Models;
pub use price::ModelPrice;
pub use provider::{KEY_VARIABLES, ModelId, Provider};
pub use shared_quota::{QuotaRow, SharedQuotas};
pub use speech::Speech;
pub use status::{CallsLeft, LastRequest, ModelStatus};
