//! Where a run's files lie: `runs/ID/` in the home, with `input/`, `task-N/` and `packages/`.

use std::path::{Path, PathBuf};

use sleuth_agent::Problem;
use sleuth_platform::files::{blocking, create_private_folder};
use sleuth_platform::{FileLock, Folder};

use crate::inputs::{self, InputPool, Upload};
use crate::now_millis;

/// Every `id` here must come from the store, not from a user.
#[derive(Clone)]
pub struct RunFiles {
    pub(crate) home: PathBuf,
}

impl RunFiles {
    pub(crate) fn new(home: &Path) -> Self {
        Self { home: home.to_owned() }
    }

    pub(crate) fn pool(&self) -> InputPool {
        InputPool(self.home.join("inputs"))
    }

    pub fn path(&self, id: &str) -> PathBuf {
        self.home.join("runs").join(id)
    }

    /// The files that came with the run's question.
    pub fn input(&self, id: &str) -> Result<Folder, Problem> {
        Folder::at(&self.path(id).join("input"))
    }

    pub fn task(&self, id: &str, task: u32) -> Result<Folder, Problem> {
        Folder::at(&self.path(id).join(format!("task-{task}")))
    }

    pub fn packages(&self, id: &str) -> PathBuf {
        self.path(id).join("packages")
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
        let aside = folder.path().with_extension(format!("until-{}", now_millis()));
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
            Problem::caused(format!("cannot keep runs in {}", self.home.display()), &error)
                .hint(inputs::remedy(error.kind()))
        })
    }

    /// Stores the files of a question, each content once however many runs use it.
    pub async fn add_inputs(&self, id: &str, uploads: Vec<Upload>) -> Result<(), Problem> {
        let (files, id) = (self.clone(), id.to_owned());
        blocking(move || {
            uploads.iter().try_for_each(|upload| files.pool().add(upload, &files.input(&id)?))
        })
        .await
    }

    /// Gives a task its own copies of the run's inputs, which its code may change. Returns their names.
    pub async fn copy_inputs(&self, id: &str, task: &Folder) -> Result<Vec<String>, Problem> {
        let (input, task) = (self.input(id)?, task.clone());
        blocking(move || {
            let names = input.files().into_iter().map(|(name, _)| name);
            names.map(|name| inputs::copy(&input, &name, &task).map(|()| name)).collect()
        })
        .await
    }

    /// Once no code runs in `task`, its unchanged copies become links to the stored inputs.
    pub async fn release_inputs(&self, id: &str, task: &Folder) -> Result<(), Problem> {
        let (input, task) = (self.input(id)?, task.clone());
        blocking(move || {
            for (name, _) in
                input.files().iter().filter(|(name, _)| inputs::is_unchanged(&input, name, &task))
            {
                // Where there are no hard links, the copy stays.
                let _ = task.link(name, &input.path().join(name));
            }
            Ok(())
        })
        .await
    }

    /// Whether the file `name` of a task is one of the run's inputs, as it was given.
    pub fn is_unchanged_input(&self, id: &str, name: &str, task: &Folder) -> bool {
        self.input(id).is_ok_and(|input| inputs::is_unchanged(&input, name, task))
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
