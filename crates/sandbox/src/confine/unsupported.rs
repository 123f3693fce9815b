//! Outside Linux the only back end is `none`.

use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sleuth_agent::Problem;

use crate::Backend;

#[expect(dead_code, reason = "nothing here can enforce it")]
pub(crate) struct Access {
    pub(crate) python: PathBuf,
    pub(crate) readable: Vec<PathBuf>,
    pub(crate) writable: PathBuf,
}

#[derive(Serialize)]
pub(crate) struct Confinement {
    #[serde(skip)]
    pub(crate) ruleset: Option<OwnedFd>,
}

/// The file reader's child runs unconfined.
#[derive(Debug, Serialize, Deserialize)]
pub struct WorkerConfinement;

impl WorkerConfinement {
    pub async fn new(_: Backend, _: &Path, _: &Path, _: &[PathBuf]) -> Result<Self, Problem> {
        Ok(Self)
    }

    pub fn command(&self, executable: &Path) -> Result<tokio::process::Command, Problem> {
        Ok(sleuth_platform::child::command(executable))
    }

    pub fn apply(&self) -> Result<(), Problem> {
        Ok(())
    }
}

pub(crate) fn lay_out(_: Backend, _: &Access) -> Result<Confinement, Problem> {
    Ok(Confinement { ruleset: None })
}

pub(crate) async fn probe(_: Backend) -> Result<(), Problem> {
    Err(Problem::new("it needs Linux"))
}
