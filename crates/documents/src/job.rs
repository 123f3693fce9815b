//! The work that is done on untrusted bytes, in whichever process.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use sleuth_agent::Problem;
use sleuth_platform::Folder;

use crate::program::Programs;
use crate::source::Source;
use crate::{Limits, Options, formats, limits, picture, sound};

/// Parsers recurse as deeply as their input nests.
pub(crate) const STACK_BYTES: usize = 64 << 20;

#[derive(Serialize, Deserialize)]
pub(crate) struct Job {
    pub folder: PathBuf,
    pub name: String,
    pub want: Want,
    pub limits: Limits,
    pub programs: Programs,
    pub time: Duration,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Want {
    /// A `Document`, as JSON.
    Document(Options),
    /// Little-endian `f32` samples.
    Samples,
    /// A `MediaFile`, as JSON.
    Picture { page: Option<u32> },
}

/// What all the files of one job share.
pub(crate) struct Context {
    pub folder: Folder,
    pub limits: Limits,
    pub programs: Programs,
    /// When slow work should stop, so that what is done can still be handed back.
    pub deadline: Instant,
    /// What archives may still unpack.
    pub bytes_left: Cell<u64>,
    pub members_left: Cell<u64>,
}

impl Job {
    /// Blocks until the job is done. A parser's panic becomes a problem.
    pub(crate) fn run(&self) -> Result<Vec<u8>, Problem> {
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
            let thread = (thread.spawn_scoped(scope, || self.work()))
                .map_err(|error| Problem::caused("cannot start the reader", &error))?;
            thread.join().unwrap_or_else(|_| Err(crashed(&self.name)))
        })
    }

    fn work(&self) -> Result<Vec<u8>, Problem> {
        let context = Context {
            folder: Folder::at(&self.folder)?,
            limits: self.limits.clone(),
            programs: self.programs.clone(),
            deadline: Instant::now() + self.time.mul_f32(0.85),
            bytes_left: Cell::new(limits::bytes(self.limits.unpacked_mb)),
            members_left: Cell::new(self.limits.members),
        };
        let plain = Options::default();
        let options = if let Want::Document(options) = &self.want { options } else { &plain };
        let source = Source::new(&context, &self.name, options)?;
        let reply = match self.want {
            Want::Document(_) => serde_json::to_vec(&formats::read(&source)?),
            Want::Picture { page } => serde_json::to_vec(&picture::fit(&source, page)?),
            Want::Samples => {
                Ok(sound::samples(&source)?.iter().flat_map(|s| s.to_le_bytes()).collect())
            }
        };
        reply.map_err(|_| crashed(&self.name))
    }
}

/// Turns a parser's panic into a problem, where the rest of the job can go on without it.
pub(crate) fn guarded<T>(
    name: &str,
    parse: impl FnOnce() -> Result<T, Problem>,
) -> Result<T, Problem> {
    catch_unwind(AssertUnwindSafe(parse)).unwrap_or_else(|_| Err(crashed(name)))
}

pub(crate) fn crashed(name: &str) -> Problem {
    Problem::new(format!("the reader failed on {name}, which is probably damaged"))
        .hint("get a fresh copy, or open it with Python")
}
