//! Internal to Sleuth: the confined Python process and its packages.

mod config;
#[cfg_attr(not(target_os = "linux"), path = "confine/unsupported.rs")]
mod confine;
mod environment;
mod output;
mod packages;
mod process;
mod sandbox;
mod session;
mod uv;
mod zygote;

pub use config::{Backend, Config, Limits};
pub use environment::PACKAGES;
pub use sandbox::{Ready, Sandbox, Workspace};
pub use session::{Execution, PythonSession};
