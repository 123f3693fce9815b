use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use sleuth_agent::{Json, Problem};
use sleuth_platform::Folder;

use crate::Error;

/// A JSON value or a file. It displays as a person would write it, or as the file's path.
#[derive(Debug, Clone)]
pub struct Answer {
    json: Json,
    file: Option<PathBuf>,
    explanation: String,
    run_id: String,
}

impl Answer {
    pub(crate) fn new(
        answer: sleuth_agent::Answer,
        folder: &Folder,
        explanation: String,
        run_id: String,
    ) -> Result<Self, Problem> {
        Ok(match answer {
            sleuth_agent::Answer::Json(json) => Self { json, file: None, explanation, run_id },
            sleuth_agent::Answer::File(name) => {
                let path = folder.open(&name).map(|_| folder.path().join(name))?;
                Self {
                    json: Json::string(&path.to_string_lossy()),
                    file: Some(path),
                    explanation,
                    run_id,
                }
            }
        })
    }

    /// The value as JSON text, with every digit kept. For a file, its path as a JSON string.
    pub fn json(&self) -> &str {
        self.json.as_str()
    }

    /// The value as a `T`.
    pub fn value<T: DeserializeOwned>(&self) -> Result<T, Error> {
        serde_json::from_str(self.json()).map_err(|error| {
            Error::new(
                format!("the answer is of another type: {error}"),
                "say in the question what form the answer should have",
            )
        })
    }

    /// The file that is the answer. It lies in the store, where old runs are deleted, so copy it.
    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    /// For a person: whether code computed the answer, and which files could not be read. After
    /// [`Builder::explain`](crate::Builder::explain), also the method, assumptions and checked sources.
    pub fn explanation(&self) -> &str {
        &self.explanation
    }

    /// For [`Sleuth::follow_up`](crate::Sleuth::follow_up) and `sleuth runs show`.
    pub fn run_id(&self) -> &str {
        &self.run_id
    }
}

impl std::fmt::Display for Answer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&self.json.plain())
    }
}
