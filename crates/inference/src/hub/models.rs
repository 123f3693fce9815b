//! Which model to use, and getting all its files.

use std::path::{Path, PathBuf};

use sleuth_agent::{Problem, text};
use sleuth_platform::sha256;

use super::config::cannot_write;
use super::download::{DownloadError, WORTH_SHOWING};
use super::{Hub, folder_name, is_repo};
use crate::files;

/// What one use of a model needs from the hub.
pub(crate) struct Kind {
    /// Names the cache folder and, in messages, the model.
    pub(crate) name: &'static str,
    /// Best first.
    pub(crate) defaults: &'static [&'static str],
    /// Files that some models have, beyond configuration, tokenizer and weights.
    pub(crate) extras: &'static [&'static str],
    /// A file made from the weights, which then takes their place.
    pub(crate) converted: Option<&'static str>,
}

impl Kind {
    pub(crate) fn not_ready(&self) -> Problem {
        Problem::new(format!("the local {} model was not ready in time", self.name))
            .hint("run `sleuth doctor --prepare` first")
    }
}

/// A model whose files are all on disk.
#[derive(Clone)]
pub(crate) struct Snapshot {
    pub(crate) id: String,
    pub(crate) folder: PathBuf,
    /// Where to keep what is made from it: `folder` itself, unless that is the user's.
    pub(crate) cache: PathBuf,
}

impl Snapshot {
    /// Builds a model from the files, off the async runtime.
    pub(crate) async fn load<T: Send + 'static>(
        &self,
        build: impl FnOnce(&Self) -> candle_core::Result<T> + Send + 'static,
    ) -> Result<T, Problem> {
        let (failure, snapshot) = (format!("cannot load {}", self.id), self.clone());
        crate::work::run(&failure, move |_| build(&snapshot)).await.map_err(|problem| {
            let supported = "docs/local-models.md lists the supported models";
            if self.cache == self.folder {
                let folder = self.folder.display();
                problem.hint(format!("{supported}; if the download is damaged, delete {folder}"))
            } else {
                problem.hint(supported)
            }
        })
    }
}

impl Hub {
    /// The model that `fetch` would return without using the network.
    pub(crate) fn cached(&self, kind: &Kind, id: Option<&str>) -> Option<Snapshot> {
        let Some(id) = id else {
            let chosen = std::fs::read_to_string(self.choice_file(kind)).ok()?;
            // It need not be a default of this release.
            return self.cached(kind, Some(is_repo(&chosen).then_some(&chosen)?));
        };
        if Path::new(id).join(files::CONFIG).is_file() {
            let cache =
                self.kind_folder(kind).join(format!("folder-{}", fingerprint(Path::new(id))));
            return Some(Snapshot { id: id.to_owned(), folder: id.into(), cache });
        }
        // The weights come last, so with them all else is there.
        let snapshot = self.place(kind, id);
        let converted = kind.converted.is_some_and(|name| snapshot.folder.join(name).is_file());
        let weights = files::shard_paths(&snapshot.folder);
        (converted || weights.is_ok_and(|paths| paths.iter().all(|path| path.is_file())))
            .then_some(snapshot)
    }

    /// The model `id`, which may be a folder, or else the first default that the hub serves.
    pub(crate) async fn fetch(&self, kind: &Kind, id: Option<&str>) -> Result<Snapshot, Problem> {
        match (self.cached(kind, id), id) {
            (Some(snapshot), _) => Ok(snapshot),
            (None, Some(id)) => {
                self.download_model(kind, id).await.map_err(DownloadError::into_problem)
            }
            (None, None) => self.choose(kind).await,
        }
    }

    async fn choose(&self, kind: &Kind) -> Result<Snapshot, Problem> {
        let (mut refused, mut hint) = (Vec::new(), None);
        for &id in kind.defaults {
            let snapshot = match self.download_model(kind, id).await {
                Ok(snapshot) => snapshot,
                Err(DownloadError::Refused(problem) | DownloadError::NoSuchFile(problem)) => {
                    hint = problem.hint;
                    refused.push(id);
                    continue;
                }
                // An outage must not settle the choice for good.
                Err(failure) => {
                    let spare = kind.defaults.iter().find_map(|id| self.cached(kind, Some(id)));
                    let spare = spare.ok_or_else(|| failure.into_problem())?;
                    self.announce(kind, &spare.id, &[id]);
                    return Ok(spare);
                }
            };
            self.announce(kind, id, &refused);
            let file = self.choice_file(kind);
            tokio::fs::write(&file, id).await.map_err(|error| cannot_write(&file, &error))?;
            return Ok(snapshot);
        }
        let other = format!("name another {} model, or a folder that holds one", kind.name);
        Err(Problem::new(format!("the hub does not serve {}", refused.join(" or ")))
            .hint(hint.map_or_else(|| other.clone(), |hint| format!("{hint}; or {other}"))))
    }

    fn announce(&self, kind: &Kind, id: &str, passed_over: &[&str]) {
        let reason = match passed_over {
            [] => String::new(),
            ids => format!(", since the hub did not serve {}", ids.join(" or ")),
        };
        self.progress.note(&format!("Using {id} as the {} model{reason}", kind.name));
    }

    async fn download_model(&self, kind: &Kind, id: &str) -> Result<Snapshot, DownloadError> {
        if !is_repo(id) {
            let problem = Problem::new(format!("{id} does not name a model"))
                .hint("give owner/name as on the hub, or a folder that holds config.json");
            return Err(problem.into());
        }
        let snapshot = self.place(kind, id);
        let _lock = self.lock(&snapshot.folder).await?;
        if let Some(snapshot) = self.cached(kind, Some(id)) {
            return Ok(snapshot);
        }
        let (remote, folder) = (self.remote(id)?, &snapshot.folder);
        for name in [files::CONFIG, files::TOKENIZER] {
            remote.download(name, &folder.join(name)).await?;
        }
        for name in kind.extras.iter().chain(&[files::SHARD_INDEX]) {
            match remote.download(name, &folder.join(name)).await {
                Ok(()) | Err(DownloadError::NoSuchFile(_)) => {}
                Err(failure) => return Err(failure),
            }
        }
        let shards = files::shards(folder).map_err(|e| Problem::new(format!("{id}: {e}")))?;
        let bytes = if shards.contains(files::WEIGHTS) {
            remote.size(files::WEIGHTS).await
        } else {
            files::sharded_bytes(folder)
        };
        if let Some(bytes @ WORTH_SHOWING..) = bytes {
            let (size, folder) = (text::size(bytes), folder.display());
            self.progress.note(&format!("Downloading {id} ({size}) to {folder}"));
        }
        for name in shards {
            remote.download(&name, &folder.join(&name)).await?;
        }
        Ok(snapshot)
    }

    fn kind_folder(&self, kind: &Kind) -> PathBuf {
        self.config.cache.join("models").join(kind.name)
    }

    fn choice_file(&self, kind: &Kind) -> PathBuf {
        self.kind_folder(kind).join("default")
    }

    fn place(&self, kind: &Kind, id: &str) -> Snapshot {
        let folder = self.kind_folder(kind).join(folder_name(id));
        Snapshot { id: id.to_owned(), cache: folder.clone(), folder }
    }
}

/// Changes whenever the weights in a user's folder do.
fn fingerprint(folder: &Path) -> String {
    let stamp = |path: &PathBuf| {
        let metadata = path.metadata().ok()?;
        Some((path.canonicalize().ok()?, metadata.len(), metadata.modified().ok()?))
    };
    let stamps: Vec<_> = files::shard_paths(folder).iter().flatten().map(stamp).collect();
    format!("{:.16}", sha256::of(format!("{stamps:?}")))
}
