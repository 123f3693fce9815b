use std::time::Duration;

use sleuth_agent::{Media, Problem, QueueTime, Slots};
use sleuth_platform::Folder;
use sleuth_sandbox::Backend;
use tokio::time::{Instant, timeout_at};

use crate::installed::Programs;
use crate::request::{Operation, ParseRequest};
use crate::{Document, Limits, MediaFile, Options, limits, panics, picture, sound, worker};

const LONGEST_SECONDS: u64 = 24 * 60 * 60;

/// Reads the files of a task's folder. Clones share one bound on how many are parsed at once.
#[derive(Debug, Clone)]
pub struct Reader {
    limits: Limits,
    programs: Programs,
    sandbox: Backend,
    workers: Slots,
}

impl Reader {
    pub fn new(limits: Limits) -> Self {
        let workers = Slots::new("a file reader", limits.workers);
        Self { limits, programs: Programs::find(), sandbox: Backend::Auto, workers }
    }

    /// Chooses what confines the child process, in place of the first back end that works.
    pub fn with_sandbox(self, sandbox: Backend) -> Self {
        Self { sandbox, ..self }
    }

    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// The file as Markdown.
    pub async fn read(
        &self,
        folder: &Folder,
        name: &str,
        options: &Options,
        deadline: Instant,
    ) -> Result<Document, Problem> {
        let json = self.run(folder, name, Operation::Document(options.clone()), deadline).await?;
        off_runtime(name, move || serde_json::from_slice(&json).ok()).await
    }

    /// Many small files for the cost of one child process. The results are in the order of `names`.
    pub async fn read_several(
        &self,
        folder: &Folder,
        names: &[String],
        options: &Options,
        deadline: Instant,
    ) -> Vec<Result<Document, Problem>> {
        let operation = Operation::Documents(names.to_vec(), options.clone());
        if let [first, _, ..] = names
            && let Ok(json) = self.run(folder, first, operation, deadline).await
            && let Ok(all) = off_runtime(first, move || serde_json::from_slice(&json).ok()).await
        {
            return all;
        }
        // A file that crashes its parser must not take the others with it.
        let mut all = Vec::new();
        for name in names {
            all.push(self.read(folder, name, options, deadline).await);
        }
        all
    }

    /// Changes with anything but the file and the options that could change a result.
    pub fn fingerprint(&self) -> String {
        let program = std::env::current_exe().and_then(|path| path.metadata()?.modified());
        format!("{:?} {:?} {:?}", program.ok(), self.limits, self.programs)
    }

    /// The sound of an audio or video file, at 16 kHz in one channel.
    pub async fn samples(
        &self,
        folder: &Folder,
        name: &str,
        deadline: Instant,
    ) -> Result<Vec<f32>, Problem> {
        let bytes = self.run(folder, name, Operation::Samples, deadline).await?;
        off_runtime(name, move || Some(sound::from_bytes(&bytes))).await
    }

    /// An image, or a PDF's `page` counted from 1, as PNG or JPEG of a size for a vision model.
    pub async fn picture(
        &self,
        folder: &Folder,
        name: &str,
        page: Option<u32>,
        deadline: Instant,
    ) -> Result<Media, Problem> {
        let json = self.run(folder, name, Operation::Picture { page }, deadline).await?;
        let folder = folder.clone();
        let load = move || {
            let MediaFile { file, media_type, .. } = serde_json::from_slice(&json).ok()?;
            let bytes = folder.read(&file, picture::MAX_BYTES);
            Some(bytes.map(|bytes| Media { file, media_type, bytes: bytes.into() }))
        };
        off_runtime(name, load).await?
    }

    async fn run(
        &self,
        folder: &Folder,
        name: &str,
        operation: Operation,
        deadline: Instant,
    ) -> Result<Vec<u8>, Problem> {
        let queued = QueueTime::start();
        let turn = self.workers.acquire().await?;
        let deadline = queued.extend(deadline);
        let late = || {
            // The task's own deadline is no setting of the reader's.
            let raise = if Instant::now() < deadline {
                format!(", or {}", limits::raise("seconds"))
            } else {
                String::new()
            };
            Problem::new(format!("reading {name} took too long"))
                .hint(format!("read the part you need with Python{raise}"))
        };
        let now = Instant::now();
        let most = Duration::from_secs(self.limits.seconds.min(LONGEST_SECONDS));
        let time = deadline.saturating_duration_since(now).min(most);
        if time.is_zero() {
            return Err(late());
        }
        let path = std::path::Path::new(name);
        let request = ParseRequest {
            folder: folder.path().to_owned(),
            name: path.strip_prefix(folder.path()).unwrap_or(path).to_string_lossy().into_owned(),
            operation,
            limits: self.limits.clone(),
            programs: self.programs.clone(),
            time,
        };
        let work = async {
            if let Some(executable) = worker::executable() {
                return worker::run(executable, self.sandbox, &request).await;
            }
            // A thread cannot be stopped, so it keeps its turn until it ends.
            let thread = tokio::task::spawn_blocking(move || (request.run(), turn).0);
            thread.await.unwrap_or_else(|_| Err(panics::crashed(name)))
        };
        timeout_at(now + time, work).await.map_err(|_| late())?
    }
}

/// Unpacks a reply, which may be large, without holding up other tasks.
async fn off_runtime<T: Send + 'static>(
    name: &str,
    unpack: impl FnOnce() -> Option<T> + Send + 'static,
) -> Result<T, Problem> {
    tokio::task::spawn_blocking(unpack).await.ok().flatten().ok_or_else(|| panics::crashed(name))
}
