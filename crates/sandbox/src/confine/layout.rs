//! What each back end needs to confine a process.

use std::os::fd::OwnedFd;
use std::path::PathBuf;

use serde::Serialize;
use sleuth_agent::Problem;

use super::access::Access;
use super::{bubblewrap, landlock, seccomp};
use crate::Backend;

#[derive(Default, Serialize)]
pub(crate) struct Confinement {
    /// The command that makes the namespaces, without the program to run in them.
    pub(super) bubblewrap: Option<Vec<PathBuf>>,
    seccomp_call: libc::c_long,
    pub(super) seccomp_filter: Option<Vec<u64>>,
    #[serde(skip)]
    pub(crate) ruleset: Option<OwnedFd>,
}

pub(crate) fn lay_out(backend: Backend, access: &Access) -> Result<Confinement, Problem> {
    let mut confinement = Confinement { seccomp_call: libc::SYS_seccomp, ..Confinement::default() };
    match backend {
        Backend::None => {}
        Backend::Auto | Backend::Bubblewrap => {
            confinement.bubblewrap = Some(bubblewrap::command(access)?);
            confinement.seccomp_filter = Some(seccomp::within_namespaces()?);
        }
        Backend::Landlock => {
            confinement.ruleset = Some(landlock::ruleset(access)?);
            confinement.seccomp_filter =
                Some(seccomp::beside_landlock(landlock::scopes_signals())?);
        }
    }
    Ok(confinement)
}
