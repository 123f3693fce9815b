//! The reader and the tools without a model or a stored run, for `sleuth read` and MCP.

use std::path::Path;
use std::sync::Arc;

use sleuth_agent::{Problem, ToolOutput, ToolSpec, Toolbox};
use sleuth_documents::Document;
use sleuth_platform::Folder;
use sleuth_web::HostPort;
use tempfile::TempDir;
use tokio::time::Instant;

use crate::desk::Desk;
use crate::guard::Spent;
use crate::reading::How;
use crate::run::Run;
use crate::{Engine, Upload, tools};

/// Its folder is deleted when it is dropped.
pub struct Workbench {
    desk: Arc<Desk>,
    tools: Toolbox,
    _scratch: TempDir,
}

impl Workbench {
    /// `named` is an address that the local user gave, which may then be a private one.
    pub async fn open(engine: &Engine, named: Option<&url::Url>) -> Result<Self, Problem> {
        let scratch = TempDir::with_prefix("sleuth-")
            .map_err(|error| Problem::caused("cannot make a temporary folder", &error))?;
        let policy = engine.policy(named.and_then(HostPort::of).as_slice());
        let run = Run::in_folder(engine, scratch.path(), policy, Spent::default()).await?;
        let desk = Desk::new(&run, Folder::at(&scratch.path().join("work"))?, |_| {});
        Ok(Self { tools: tools::for_task(&desk, None), desk, _scratch: scratch })
    }

    pub fn folder(&self) -> &Folder {
        &self.desk.folder
    }

    /// Copies a file in, and returns the name that it has here.
    pub async fn add_file(&self, path: &Path) -> Result<String, Problem> {
        let (upload, folder) = (Upload::from(path.to_owned()), self.desk.folder.clone());
        let copy = tokio::task::spawn_blocking(move || upload.copy_into(&folder));
        copy.await.map_err(|error| Problem::caused("cannot copy the file", &error))?
    }

    /// All of an address or a file as text, or with `preview` what a first request would hold.
    pub async fn read(
        &self,
        target: &str,
        preview: bool,
        whole_page: bool,
    ) -> Result<Document, Problem> {
        let how = How { preview, whole_page, ..How::default() };
        let reading = self.desk.read(target.to_owned(), how, self.deadline()).await?;
        self.desk.shelf.clear();
        let markdown = preview.then(|| reading.opening(usize::MAX));
        let document = Arc::unwrap_or_clone(reading).document;
        Ok(Document { markdown: markdown.unwrap_or(document.markdown), ..document })
    }

    pub fn tools(&self) -> Vec<ToolSpec> {
        self.tools.specs()
    }

    /// `arguments` is JSON text.
    pub async fn call(&self, tool: &str, arguments: &str) -> ToolOutput {
        let mut output = self.tools.call(tool, arguments, self.deadline()).await;
        self.desk.engine().mask.text(&mut output.text);
        output
    }

    fn deadline(&self) -> Instant {
        Instant::now() + self.desk.engine().settings.ask_deadline
    }
}
