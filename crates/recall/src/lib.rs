//! Internal to Sleuth: retrieval of worked examples, and of passages in files.

mod blocking;
mod corpus;
mod dedup;
mod example;
mod fusion;
mod indexing;
mod passages;
mod recall;
mod search;
mod store;

pub use example::Example;
pub use indexing::Indexed;
pub use passages::Terms;
pub use recall::{Config, Recall};
pub use search::{Hit, Query};
pub use store::Location;

/// Makes the table, the function and the grants in a new Supabase project.
pub const SUPABASE_SQL: &str = include_str!("../supabase.sql");
