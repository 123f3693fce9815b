//! Many files at once: an index of them, search over it, and the catalogue of a first request.

mod catalogue;
mod index;
mod indexed;
mod listing;
mod name_pattern;
mod search;
mod table_groups;

pub(crate) use catalogue::catalogue;
pub(crate) use index::FileIndex;
pub use listing::LOAD_SCRIPT;
pub(crate) use search::Ranking;
