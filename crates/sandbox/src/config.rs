use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use sleuth_agent::{Problem, Slots};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Config {
    /// The Python environment is kept in `python` beneath this folder.
    pub cache: PathBuf,
    pub backend: Backend,
    pub limits: Limits,
    /// The interpreter to build on, in place of the one that uv finds.
    pub python: Option<PathBuf>,
}

/// What confines Python.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    /// The first of bubblewrap and Landlock that works.
    #[default]
    Auto,
    Bubblewrap,
    Landlock,
    None,
}

impl std::fmt::Display for Backend {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Auto => "auto",
            Self::Bubblewrap => "bubblewrap",
            Self::Landlock => "landlock",
            Self::None => "none",
        })
    }
}

impl std::str::FromStr for Backend {
    type Err = Problem;

    fn from_str(name: &str) -> Result<Self, Problem> {
        let all = [Self::Auto, Self::Bubblewrap, Self::Landlock, Self::None];
        all.into_iter().find(|one| one.to_string().eq_ignore_ascii_case(name)).ok_or_else(|| {
            Problem::new(format!("there is no sandbox named {name:?}"))
                .hint("set SLEUTH_SANDBOX to auto, bubblewrap, landlock or none")
        })
    }
}

/// How many sessions may have a process, and what each may use with all the processes it starts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    pub sessions: usize,
    pub memory_mb: u64,
    /// The size of the task's folder.
    pub disk_mb: u64,
    pub processes: u64,
    /// How much of a call's output is kept.
    pub output_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        let sessions = Slots::for_each_core(8);
        Self { sessions, memory_mb: 4096, disk_mb: 2048, processes: 64, output_bytes: 16_000 }
    }
}
