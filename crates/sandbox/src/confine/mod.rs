//! Lays out a session's confinement on Linux. The forked process applies it (see confine.py).

mod access;
mod bubblewrap;
mod landlock;
mod layout;
mod probe;
mod seccomp;
mod worker;

pub(crate) use access::Access;
pub(crate) use layout::{Confinement, lay_out};
pub(crate) use probe::probe;
pub use worker::WorkerConfinement;
