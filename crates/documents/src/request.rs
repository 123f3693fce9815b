//! The work that is done on untrusted bytes, in whichever process.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use sleuth_agent::Problem;
use sleuth_platform::Folder;

use crate::context::ParseContext;
use crate::input::InputFile;
use crate::installed::Programs;
use crate::panics::crashed;
use crate::{Limits, Options, formats, limits, sound};

/// Parsers recurse as deeply as their input nests.
pub(crate) const STACK_BYTES: usize = 64 << 20;

#[derive(Serialize, Deserialize)]
pub(crate) struct ParseRequest {
    pub folder: PathBuf,
    pub name: String,
    pub operation: Operation,
    pub limits: Limits,
    pub programs: Programs,
    pub time: Duration,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Operation {
    /// A `Document`, as JSON.
    Document(Options),
    /// A `Document` or a `Problem` for each of these files, as JSON.
    Documents(Vec<String>, Options),
    /// Little-endian `f32` samples.
    Samples,
    /// A `MediaFile`, as JSON.
    Picture { page: Option<u32> },
}

impl ParseRequest {
    /// Blocks until the work is done. A parser's panic becomes a problem.
    pub(crate) fn run(&self) -> Result<Vec<u8>, Problem> {
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
            let thread = (thread.spawn_scoped(scope, || self.work()))
                .map_err(|error| Problem::caused("cannot start the reader", &error))?;
            thread.join().unwrap_or_else(|_| Err(crashed(&self.name)))
        })
    }

    fn work(&self) -> Result<Vec<u8>, Problem> {
        let (folder, plain) = (Folder::at(&self.folder)?, Options::default());
        let deadline = Instant::now() + self.time.mul_f32(0.85);
        // Each file has the limits to itself.
        let context = || ParseContext {
            folder: folder.clone(),
            limits: self.limits.clone(),
            programs: self.programs.clone(),
            deadline,
            bytes_left: limits::bytes(self.limits.unpacked_mb).into(),
            members_left: self.limits.members.into(),
        };
        let read = |name: &String, options| {
            formats::read(&InputFile::new(&context(), name, options, formats::read)?)
        };
        let context = context();
        let media = || {
            let input = InputFile::new(&context, &self.name, &plain, formats::read)?;
            input.check_size().map(|()| input)
        };
        let reply = match &self.operation {
            Operation::Document(options) => serde_json::to_vec(&read(&self.name, options)?),
            Operation::Documents(names, options) => {
                serde_json::to_vec(&Vec::from_iter(names.iter().map(|name| read(name, options))))
            }
            Operation::Picture { page } => serde_json::to_vec(&formats::picture(&media()?, *page)?),
            Operation::Samples => {
                Ok(sound::samples(&media()?)?.iter().flat_map(|s| s.to_le_bytes()).collect())
            }
        };
        reply.map_err(|_| crashed(&self.name))
    }
}
