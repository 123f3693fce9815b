//! A parser's panic as a problem.

use std::panic::{AssertUnwindSafe, catch_unwind};

use sleuth_agent::Problem;

/// Turns a parser's panic into a problem, where the rest of the request can go on without it.
pub(crate) fn catch<T>(
    name: &str,
    parse: impl FnOnce() -> Result<T, Problem>,
) -> Result<T, Problem> {
    catch_unwind(AssertUnwindSafe(parse)).unwrap_or_else(|_| Err(crashed(name)))
}

pub(crate) fn crashed(name: &str) -> Problem {
    Problem::new(format!("the reader failed on {name}, which is probably damaged"))
        .hint("get a fresh copy, or open it with Python")
}
