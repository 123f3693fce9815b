//! Where a run's files lie: `runs/ID/` in the home, with `input/`, `task-N/`, `steps/` and `packages/`.

use std::path::{Path, PathBuf};

use sleuth_agent::Problem;
use sleuth_platform::files::{blocking, create_private_folder};
use sleuth_platform::{FileLock, Folder};

use crate::input_folders::InputList;
use crate::inputs::{self, InputPool, Upload};
use crate::{copies, now_millis};

/// Of each picture that is kept with its step.
const MAX_STEP_FILE_BYTES: u64 = 20_000_000;

/// A task's files at some time, in milliseconds since 1970.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileVersion {
    Latest,
    /// The pictures of the step that was logged then.
    Step(i64),
    /// All that the task had before it started afresh then.
    Until(i64),
}

/// What came with a question.
pub struct StoredInputs {
    pub files: Vec<String>,
    /// The folders that were given whole.
    pub folders: Vec<String>,
    /// Counts what those held besides `files`.
    pub left_out: Option<String>,
}

/// Every `id` here must come from the store, not from a user.
#[derive(Clone)]
pub struct RunFiles {
    pub(crate) home: PathBuf,
    root: PathBuf,
}

impl RunFiles {
    /// `root` holds the files. On one machine it is the home itself.
    pub fn new(home: &Path, root: &Path) -> Self {
        Self { home: home.to_owned(), root: root.to_owned() }
    }

    /// Deletes the inputs that no run uses, and stale entries of the parse cache.
    pub async fn collect_garbage(&self) -> Result<(), Problem> {
        let pool = self.pool();
        blocking(move || Ok(pool.collect_garbage())).await.map(drop)
    }

    pub(crate) fn pool(&self) -> InputPool {
        InputPool(self.root.join("inputs"))
    }

    pub fn path(&self, id: &str) -> PathBuf {
        self.root.join("runs").join(id)
    }

    /// The files that came with the run's question.
    pub fn input(&self, id: &str) -> Result<Folder, Problem> {
        Folder::at(&self.path(id).join("input"))
    }

    pub fn task(&self, id: &str, task: u32) -> Result<Folder, Problem> {
        Folder::at(&self.version_path(id, task, FileVersion::Latest))
    }

    /// `None` if no such files were kept.
    pub fn version(&self, id: &str, task: u32, version: FileVersion) -> Option<Folder> {
        let path = self.version_path(id, task, version);
        path.is_dir().then(|| Folder::at(&path).ok())?
    }

    fn version_path(&self, id: &str, task: u32, version: FileVersion) -> PathBuf {
        self.path(id).join(match version {
            FileVersion::Latest => format!("task-{task}"),
            FileVersion::Step(at) => format!("steps/{task}-{at}"),
            FileVersion::Until(at) => format!("task-{task}.until-{at}"),
        })
    }

    /// When the task started afresh and had its folder set aside, the earliest first.
    pub fn restarts(&self, id: &str, task: u32) -> Vec<i64> {
        let prefix = format!("task-{task}.until-");
        let entries = std::fs::read_dir(self.path(id)).into_iter().flatten().flatten();
        let time = |entry: std::fs::DirEntry| {
            entry.file_name().to_str()?.strip_prefix(&prefix)?.parse().ok()
        };
        let mut times: Vec<_> = entries.filter_map(time).collect();
        times.sort_unstable();
        times
    }

    /// Copies a step's files to where the task's code cannot write over them.
    pub(crate) fn keep_step(
        &self,
        id: &str,
        task: u32,
        at: i64,
        names: &[String],
    ) -> Result<(), Problem> {
        let from = self.task(id, task)?;
        let to = Folder::at(&self.version_path(id, task, FileVersion::Step(at)))?;
        for name in names {
            let mut file = from.open(name)?;
            if file.metadata().is_ok_and(|file| file.len() <= MAX_STEP_FILE_BYTES) {
                std::io::copy(&mut file, &mut to.create(name)?)
                    .map_err(|error| inputs::cannot_copy(name, &error))?;
            }
        }
        Ok(())
    }

    pub fn packages(&self, id: &str) -> PathBuf {
        self.path(id).join("packages")
    }

    /// What a follow-up needs of a task besides its folder, where the task's code cannot reach it.
    pub fn saved_session(&self, id: &str, task: u32) -> PathBuf {
        self.path(id).join(format!("session-{task}.json"))
    }

    /// Holds an evaluation's `report.json` and `answers.jsonl`.
    pub fn eval(&self, id: &str) -> PathBuf {
        self.path(id).join("eval")
    }

    /// An empty folder for a task. One left by an earlier try is set aside, since it may hold half a
    /// download under the name that the whole one should get.
    pub fn fresh_task(&self, id: &str, task: u32) -> Result<Folder, Problem> {
        let folder = self.task(id, task)?;
        if folder.files().is_empty() {
            return Ok(folder);
        }
        let aside = self.version_path(id, task, FileVersion::Until(now_millis()));
        std::fs::rename(folder.path(), &aside)
            .map_err(|error| Problem::caused(format!("cannot make {}", aside.display()), &error))?;
        self.task(id, task)
    }

    /// The right to work on a run. `None` while another process, or another part of this one, has it.
    pub fn lock(&self, id: &str) -> Result<Option<FileLock>, Problem> {
        let folder = self.path(id);
        let lock = create_private_folder(&folder)
            .and_then(|()| FileLock::try_acquire(&folder.join("lock")));
        lock.map_err(|error| {
            Problem::caused(format!("cannot keep runs in {}", self.root.display()), &error)
                .hint(inputs::remedy(error.kind()))
        })
    }

    /// Stores the files and folders of a question, each content once however many runs use it.
    pub async fn add_inputs(
        &self,
        id: &str,
        uploads: Vec<Upload>,
    ) -> Result<StoredInputs, Problem> {
        let (store, id) = (self.clone(), id.to_owned());
        blocking(move || {
            let (list, mut files) = (InputList::new(uploads, &store.home)?, Vec::new());
            if !list.files.is_empty() {
                let (pool, input) = (store.pool(), store.input(&id)?);
                files =
                    list.files.iter().map(|it| pool.add(it, &input)).collect::<Result<_, _>>()?;
            }
            Ok(StoredInputs { files, left_out: list.left_out(), folders: list.folders })
        })
        .await
    }

    /// Gives run `id` the packages of run `earlier`, and those of its inputs whose names are free,
    /// but for the folders that were `replaced`.
    pub async fn inherit(
        &self,
        id: &str,
        earlier: &str,
        replaced: &[String],
    ) -> Result<(), Problem> {
        let folders = [
            (self.input(earlier)?, self.input(id)?, replaced.to_vec()),
            (Folder::at(&self.packages(earlier))?, Folder::at(&self.packages(id))?, Vec::new()),
        ];
        blocking(move || {
            folders.iter().try_for_each(|(from, to, but)| copies::link_missing(from, to, but))
        })
        .await
    }

    /// Whether the file `name` of a task is one of the run's inputs, as it was given.
    pub fn is_unchanged_input(&self, id: &str, name: &str, task: &Folder) -> bool {
        self.input(id).is_ok_and(|input| copies::if_unchanged(&input, name, task).is_some())
    }

    pub async fn remove(&self, id: &str) -> Result<(), Problem> {
        let path = self.path(id);
        blocking(move || match std::fs::remove_dir_all(&path) {
            Err(error) if path.exists() => {
                Err(Problem::caused(format!("cannot delete {}", path.display()), &error))
            }
            _ => Ok(()),
        })
        .await
    }
}
