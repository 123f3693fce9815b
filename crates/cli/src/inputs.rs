//! The files that a question is about.

use std::path::PathBuf;

use sleuth_agent::Problem;
use sleuth_store::Upload;

#[derive(clap::Args)]
pub(crate) struct Inputs {
    /// A file that the question is about; repeat it for more
    #[arg(long = "file", short, value_name = "FILE")]
    files: Vec<PathBuf>,
}

impl Inputs {
    /// Takes out the URLs of databases.
    pub(crate) fn take_databases(&mut self) -> Vec<String> {
        let is_url = |path: &mut PathBuf| path.to_str().is_some_and(sleuth_engine::is_database_url);
        self.files.extract_if(.., is_url).map(|url| url.display().to_string()).collect()
    }

    /// Finds mistakes before anything is downloaded or spent.
    pub(crate) fn uploads(self) -> Result<Vec<Upload>, Problem> {
        let uploads: Vec<Upload> = self.files.into_iter().map(Upload::from).collect();
        uploads.iter().try_for_each(Upload::check).map(|()| uploads)
    }
}
