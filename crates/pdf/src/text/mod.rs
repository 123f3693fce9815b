//! From level glyphs to words, phrases and lines.

pub(crate) mod direction;
pub(crate) mod kinds;
pub(crate) mod lines;
pub(crate) mod phrases;
pub(crate) mod words;
