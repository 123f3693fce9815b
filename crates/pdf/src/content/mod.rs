//! What a page draws: its glyphs, rules and pictures, and its annotations.

pub(crate) mod annotations;
pub(crate) mod device;
pub(crate) mod drawing;
pub(crate) mod fonts;
mod strings;
mod symbols;
pub(crate) mod visibility;
