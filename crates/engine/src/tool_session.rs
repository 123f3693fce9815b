//! The reader and the tools without a model or a stored run, for `sleuth read` and MCP.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use sleuth_agent::{Mask, Problem, ToolOutput, ToolSpec, Toolbox};
use sleuth_documents::Document;
use sleuth_platform::Folder;
use sleuth_platform::files::blocking;
use sleuth_session::{ReadOptions, Services, Session};
use sleuth_store::Upload;
use sleuth_web::HostPort;
use tempfile::TempDir;
use tokio::time::Instant;

use crate::{Shared, configs};

/// Its folder is deleted when it is dropped.
pub struct ToolSession {
    session: Session,
    tools: Toolbox,
    mask: Arc<Mask>,
    /// For each call.
    time: Duration,
    _scratch: TempDir,
}

impl ToolSession {
    pub async fn open(shared: &Shared) -> Result<Self, Problem> {
        let (scratch, policy) = (scratch()?, configs::policy(&shared.settings, &[]));
        let services = shared.services(policy, scratch.path().join("packages"), Default::default());
        Self::new(shared, services.await?, scratch)
    }

    /// Starts sooner. `named` is an address that the local user gave, which may then be a private one.
    pub async fn open_to_read(shared: &Shared, named: Option<&url::Url>) -> Result<Self, Problem> {
        let (scratch, named) = (scratch()?, named.and_then(HostPort::of));
        let (policy, packages) =
            (configs::policy(&shared.settings, named.as_slice()), scratch.path().join("packages"));
        let services = shared.unprobed_services(policy, packages, Default::default());
        Self::new(shared, services.await?, scratch)
    }

    fn new(shared: &Shared, services: Services, scratch: TempDir) -> Result<Self, Problem> {
        let session = Session::new(services, Folder::at(&scratch.path().join("work"))?, |_| {});
        let (mask, time) = (
            Arc::clone(&shared.mask),
            configs::question_time(&shared.settings, Default::default()),
        );
        Ok(Self { tools: session.tools(None), session, mask, time, _scratch: scratch })
    }

    pub fn folder(&self) -> &Folder {
        self.session.folder()
    }

    /// Copies a file in, and returns the name that it has here.
    pub async fn add_file(&self, path: &Path) -> Result<String, Problem> {
        let (upload, folder) = (Upload::from(path.to_owned()), self.folder().clone());
        blocking(move || upload.copy_into(&folder)).await
    }

    /// All of an address or a file as text, or with `preview` what a first request would hold.
    pub async fn read(
        &self,
        target: &str,
        preview: bool,
        whole_page: bool,
    ) -> Result<Document, Problem> {
        let options = ReadOptions { preview, whole_page, ..ReadOptions::default() };
        let reading = self.session.reader().read(target.to_owned(), options, self.deadline());
        let loaded = sleuth_agent::due_at(self.deadline(), reading).await?;
        self.session.reader().clear_cache();
        let markdown = preview.then(|| loaded.opening(usize::MAX));
        let document = Arc::unwrap_or_clone(loaded).document;
        Ok(Document { markdown: markdown.unwrap_or(document.markdown), ..document })
    }

    pub fn tools(&self) -> Vec<ToolSpec> {
        self.tools.specs()
    }

    /// `arguments` is JSON text.
    pub async fn call(&self, tool: &str, arguments: &str) -> ToolOutput {
        let calling = self.tools.call(tool, arguments, self.deadline());
        let mut output = sleuth_agent::due_at(self.deadline(), calling).await;
        self.mask.text(&mut output.text);
        output
    }

    fn deadline(&self) -> Instant {
        Instant::now() + self.time
    }
}

fn scratch() -> Result<TempDir, Problem> {
    TempDir::with_prefix("sleuth-")
        .map_err(|error| Problem::caused("cannot make a temporary folder", &error))
}
