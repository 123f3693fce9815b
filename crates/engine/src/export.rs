//! Gives the export of a run's code the Python that it needs.

use sleuth_agent::Problem;
use sleuth_platform::Folder;
use sleuth_session::{Session, Spent};
use sleuth_web::Policy;
use sleuth_workflows::ask::{self, ExportFormat};

use crate::Engine;

/// The code that worked in a question's run and in those that it follows, able to run by itself.
pub async fn export(engine: &Engine, run: &str, format: ExportFormat) -> Result<String, Problem> {
    let id = ask::question_to_follow(&engine.store, Some(run)).await?;
    let scratch = tempfile::TempDir::with_prefix("sleuth-")
        .map_err(|error| Problem::caused("cannot make a temporary folder", &error))?;
    let policy = Policy { offline: true, ..Policy::default() };
    let services =
        engine.shared.services(policy, engine.store.files.packages(&id), Spent::default()).await?;
    let packages = services.python.clone()?.workspace.added_packages();
    let session = Session::new(services, Folder::at(scratch.path())?, |_| {});
    ask::export(&engine.store, &id, format, &session, packages).await
}
