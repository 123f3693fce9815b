//! Internal to Sleuth: the confined Python process and its packages.

mod config;
#[cfg_attr(not(target_os = "linux"), path = "confine/unsupported.rs")]
mod confine;
mod environment;
mod output;
mod packages;
mod process;
mod runtime;
mod sandbox;
mod session;
mod uv;
mod workspace;
mod zygote;

pub use config::{Backend, Config, Limits};
pub use environment::PACKAGES;
pub use sandbox::{Ready, Sandbox};
pub use session::{Execution, PythonSession};
pub use workspace::Workspace;
