//! The files of statistics programs: a table whose variables and coded values have labels.

mod dataset;
pub(super) mod spss;
pub(super) mod stata;
