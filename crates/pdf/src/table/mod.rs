//! Tables: those with a grid of rules, and those whose text is only aligned.

pub(crate) mod aligned;
mod columns;
pub(crate) mod continued;
mod grid;
mod rows;
pub(crate) mod ruled;
mod spans;
