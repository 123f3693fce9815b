//! Settings: what there is, and how they are read.

mod dotenv;
mod layers;
mod mcp;
mod reported;
mod table;
mod value;
mod values;

pub use layers::Layers;
pub use mcp::McpServer;
pub use sleuth_providers::KEY_VARIABLES;
pub use table::{DECLARED, Settings};
pub use value::{Count, Dollars, LogFormat, Secret, Temperature};
pub use values::Declared;
