//! Where a question set and its attachments come from.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sleuth_agent::Problem;
use sleuth_inference::Hub;
use sleuth_platform::files::blocking;
use sleuth_platform::sha256;
use sleuth_session::urls;
use url::Url;

use super::course::Course;
use super::files::{ANSWERS, REPORT, TABLE};
use super::questions::{self, Question};
use super::{EvalConfig, output};

/// The year folder of GAIA and of the data sets laid out like it.
const EDITION: &str = "2023";
const LISTS: [&str; 2] = ["metadata.parquet", "metadata.jsonl"];
const EXTENSIONS: [&str; 5] = ["jsonl", "parquet", "json", "csv", "tsv"];
/// The split that the course's questions come from, and the default.
const VALIDATION: &str = "validation";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum QuestionSet {
    /// The base address of a course API.
    Course(Url),
    /// `owner/name` on the Hugging Face hub.
    Dataset(String),
    /// A folder or a file of this machine.
    Path(PathBuf),
}

impl QuestionSet {
    /// Reads what the machine's own user typed: a path, an address, `owner/name`, or one of the
    /// words `course` and `gaia`.
    pub fn named(name: &str, config: &EvalConfig) -> Result<Self, Problem> {
        let path = Path::new(name);
        if path.exists() {
            return stored_path(path).map(Self::Path);
        }
        let on_hub = name.strip_prefix("https://huggingface.co/datasets/");
        let steps: Vec<_> = on_hub.unwrap_or(name).split('/').collect();
        let is_owner = |step: &str| !step.is_empty() && !Path::new(step).exists();
        let is_file = |step: &str| EXTENSIONS.iter().any(|e| step.ends_with(&format!(".{e}")));
        match steps.as_slice() {
            [owner, repo, ..] if on_hub.is_some() => Ok(Self::Dataset(format!("{owner}/{repo}"))),
            _ if name.contains("://") => urls::parse_url(name).map(Self::Course),
            ["course"] => Ok(Self::Course(config.course_url.clone())),
            ["gaia"] => Ok(Self::Dataset(config.dataset.clone())),
            [owner, repo] if is_owner(owner) && !repo.is_empty() && !is_file(repo) => {
                Ok(Self::Dataset(name.to_owned()))
            }
            _ => Err(Problem::new(format!("there is no file or folder {name}")).hint(
                "give a question file, its folder, a course API's address, `course` or `gaia`",
            )),
        }
    }

    pub fn as_str(&self) -> &str {
        match self {
            Self::Course(url) => url.as_str(),
            Self::Dataset(name) => name,
            Self::Path(path) => path.to_str().unwrap_or("a local question set"),
        }
    }
}

/// `path` as a job must hold it: as text, and the same from whichever folder the run is resumed.
pub fn stored_path(path: &Path) -> Result<PathBuf, Problem> {
    std::path::absolute(path).ok().filter(|path| path.to_str().is_some()).ok_or_else(|| {
        Problem::new(format!("the path `{}` cannot be used", path.display()))
            .hint("give one whose full name is valid UTF-8")
    })
}

/// A set that has been read.
pub(crate) struct LoadedSet {
    pub(crate) questions: Vec<Question>,
    files: Files,
}

enum Files {
    Beside(PathBuf),
    Dataset(Split),
    Course { course: Course, cache: PathBuf, fallback: Split },
}

struct Split {
    hub: Hub,
    dataset: String,
    name: String,
}

impl Split {
    async fn file(&self, name: &str) -> Result<PathBuf, Problem> {
        self.hub.dataset_file(&self.dataset, &format!("{EDITION}/{}/{name}", self.name)).await
    }

    async fn list(&self) -> Result<PathBuf, Problem> {
        let [newer, older] = LISTS;
        match self.file(newer).await {
            Ok(path) => Ok(path),
            Err(problem) => self.file(older).await.map_err(|_| problem),
        }
    }
}

impl LoadedSet {
    pub(crate) async fn open(
        set: &QuestionSet,
        split: Option<&str>,
        config: &EvalConfig,
    ) -> Result<Self, Problem> {
        let split = split.unwrap_or(VALIDATION);
        let of = |dataset: &str| Split {
            hub: config.hub.clone(),
            dataset: dataset.into(),
            name: split.into(),
        };
        let (list, files) = match set {
            QuestionSet::Course(address) => {
                let (course, cache) = (Course::at(address)?, config.attachments.clone());
                let questions = course.questions().await?;
                let fallback = of(&config.dataset);
                return Ok(Self { questions, files: Files::Course { course, cache, fallback } });
            }
            QuestionSet::Dataset(name) => (of(name).list().await?, Files::Dataset(of(name))),
            QuestionSet::Path(path) => {
                let list = list_at(path, split)?;
                let folder = list.parent().unwrap_or(path).to_owned();
                (list, Files::Beside(folder))
            }
        };
        blocking(move || {
            let mut questions = questions::read(&list)?;
            if let Files::Beside(folder) = &files {
                questions.iter_mut().for_each(|question| question.split_files(folder));
            }
            Ok(Self { questions, files })
        })
        .await
    }

    /// A copy on this machine of the file or folder `name`, which belongs to task `id`.
    pub(super) async fn attachment(&self, id: &str, name: &str) -> Result<PathBuf, Problem> {
        match &self.files {
            Files::Beside(folder) if folder.join(name).exists() => Ok(folder.join(name)),
            Files::Beside(folder) => {
                Err(Problem::new(format!("{name} is not in {}", folder.display())))
            }
            Files::Dataset(split) => split.file(name).await,
            Files::Course { course, cache, fallback } => {
                // Two servers may use one id for different files.
                let key = sha256::of(format!("{} {name}", course.route(&["files", id])));
                let kept = cache.join(key);
                if !kept.is_file() {
                    let bytes = match course.file(id).await {
                        Ok(bytes) => bytes,
                        Err(first) => {
                            return fallback.file(name).await.map_err(|second| Problem {
                                message: format!("{}, and {}", first.message, second.message),
                                ..second
                            });
                        }
                    };
                    let path = kept.clone();
                    blocking(move || output::replace(&path, &bytes)).await?;
                }
                Ok(kept)
            }
        }
    }
}

/// The question file that `path` is, or holds.
fn list_at(path: &Path, split: &str) -> Result<PathBuf, Problem> {
    if !path.is_dir() {
        return Ok(path.to_owned());
    }
    let folders = [path.to_owned(), path.join(split), path.join(EDITION).join(split)];
    let mut usual = folders.iter().flat_map(|folder| LISTS.map(|name| folder.join(name)));
    if let Some(list) = usual.find(|list| list.is_file()) {
        return Ok(list);
    }
    let files = std::fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
    let has_results = path.join(REPORT).exists();
    let is_result =
        |file: &PathBuf| [REPORT, ANSWERS, TABLE].iter().any(|name| file.ends_with(name));
    let files: Vec<_> = files.filter(|file| !(has_results && is_result(file))).collect();
    let named =
        ["metadata", "questions"].map(|stem| EXTENSIONS.map(|e| path.join(format!("{stem}.{e}"))));
    let only = |extensions: &[&str]| {
        let fits =
            |file: &&PathBuf| file.extension().is_some_and(|e| extensions.iter().any(|x| e == *x));
        <[&PathBuf; 1]>::try_from(files.iter().filter(fits).collect::<Vec<_>>())
            .ok()
            .map(|[only]| only.clone())
    };
    let list = only(&["jsonl", "parquet"]);
    let list = list.or_else(|| named.into_iter().flatten().find(|list| list.is_file()));
    list.or_else(|| only(&EXTENSIONS)).ok_or_else(|| {
        Problem::new(format!("{} holds neither {}", path.display(), LISTS.join(" nor ")))
            .hint("name the question file itself")
    })
}
