//! The places where examples and their vectors can be kept.

mod backend;
mod file;
mod supabase;

use std::path::PathBuf;

use sleuth_agent::Problem;

pub(crate) use backend::{Change, Row, Store, Vector};

/// Where examples and their vectors are kept.
#[derive(Clone)]
pub enum Location {
    File(PathBuf),
    Supabase { url: url::Url, key: String, table: String, function: String },
}

pub(crate) fn open(location: Location) -> Result<Box<dyn Store>, Problem> {
    Ok(match location {
        Location::File(path) => Box::new(file::IndexFile(path)),
        Location::Supabase { url, key, table, function } => {
            Box::new(supabase::Supabase::new(&url, key, table, &function)?)
        }
    })
}
