//! Internal to Sleuth: hosted models with quota, retry and fallback.

mod capabilities;
mod classify;
mod config;
mod endpoint;
mod fallback;
mod fault;
mod http;
mod models;
mod node;
mod prepared;
mod provider;
mod quota;
mod rate_limit;
mod repair;
mod retry;
mod speech;
mod wire;

pub use capabilities::Thinking;
pub use config::Config;
pub use endpoint::ModelStatus;
pub use models::Models;
pub use provider::{KEY_VARIABLES, ModelId, Provider};
pub use speech::Speech;

/// What these locks guard is valid after every statement, so a poisoned one is still usable.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
