//! Making sense of rows of text: where each table lies, what its columns hold, what is dirty,
//! and how Python must be called to get the same table.

mod boundary;
mod cell;
mod column;
mod date;
mod describe;
pub(crate) mod duckdb;
mod excerpt;
mod finder;
mod header;
mod layout;
mod notation;
mod origin;
mod pandas;
mod python;
mod repairs;
mod rows;
mod scan;
mod summary;
mod sums;
mod totals;
pub(crate) mod typed;

pub(crate) use boundary::side_by_side;
pub(crate) use cell::is_typed;
pub(crate) use excerpt::Excerpt;
pub(crate) use finder::{Finder, SAMPLE_ROWS};
pub(crate) use origin::{Lines, Origin};
pub use python::literal;
pub(crate) use scan::Scan;
pub(crate) use summary::{Summary, present_all};
