//! The parts that pages are made of. All text goes through maud, which escapes it.

pub(crate) mod assets;
pub(crate) mod highlight;
pub(crate) mod layout;
pub(crate) mod markdown;
pub(crate) mod policy;
pub(crate) mod widgets;
