//! The shared Python environment in the cache, which no session can change.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use serde::Deserialize;
use sleuth_agent::{Problem, Progress};
use sleuth_platform::sha256;
use sleuth_platform::{FileLock, Folder, child, files};
use tokio::process::Command;
use tokio::time::{Instant, timeout_at};

use crate::Config;
use crate::uv::{self, Uv};

/// The packages that are ready to import, by the names they are installed under.
///
/// Add new ones at the end: a cached environment then gains them at its next use.
pub const PACKAGES: &[&str] = &[
    "pandas",
    "numpy",
    "scipy",
    "scikit-learn",
    "matplotlib",
    "pillow",
    "networkx",
    "requests",
    "beautifulsoup4",
    "lxml",
    "pyyaml",
    "python-pptx",
    "openpyxl",
    "xlrd",
    "python-calamine",
    "pyarrow",
    "pyreadstat",
    "python-docx",
    "xlsxwriter",
    "tabulate",
    "jinja2",
    "seaborn",
    "statsmodels",
    "duckdb",
];
/// This many of them went into the folder's name in the first release, so they still do.
const NAMING_PACKAGES: usize = 16;

/// Builds, inside the sandbox, added packages that have no wheel.
const BUILDER: &str = "pip";
/// Saves variables.
const PICKLER: &str = "cloudpickle";
const CONSTRAINTS: &str = "constraints.txt";
const PYTHON_VERSIONS: &str = ">=3.11";
const BUILD_TIME: Duration = Duration::from_secs(30 * 60);
/// Written last, so that a build that was killed is not taken for a finished one.
const MARKER: &str = "ready.json";
const CERTIFICATE_BUNDLES: &[&str] = &[
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];

/// What describe.py prints.
#[derive(Deserialize)]
pub(crate) struct Interpreter {
    pub(crate) version: String,
    prefixes: Vec<PathBuf>,
    /// Where packages lie beneath a prefix.
    pub(crate) site: PathBuf,
}

pub(crate) struct Environment {
    root: PathBuf,
    pub(crate) interpreter: Interpreter,
}

impl Environment {
    pub(crate) fn find(config: &Config) -> Option<Self> {
        let root = home(config).join(name(config)).canonicalize().ok()?;
        let interpreter = serde_json::from_slice(&std::fs::read(root.join(MARKER)).ok()?).ok()?;
        // The interpreter is a link, which dangles once the Python beneath it is removed.
        python(&root).is_file().then_some(Self { root, interpreter })
    }

    pub(crate) async fn prepare(config: &Config, progress: &Progress) -> Result<Self, Problem> {
        // An environment whose upgrade failed serves as it is, until Sleuth next starts.
        static NOT_UPGRADED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
        let not_upgraded = || sleuth_agent::lock(&NOT_UPGRADED);
        let will_do = |found: &Self| found.is_complete() || not_upgraded().contains(&found.root);
        if let Some(environment) = Self::find(config).filter(will_do) {
            return Ok(environment);
        }
        let building = async {
            let home = Folder::at(&home(config))?;
            let _lock = lock(&home, progress).await?;
            match Self::find(config) {
                None => build(config, &home, progress).await?,
                Some(found) if will_do(&found) => {}
                Some(Self { root, .. }) => {
                    progress.note("Adding new packages to Python; this is done once");
                    let upgrade = async { install(&Uv::get(&home, progress).await?, &root).await };
                    if let Err(problem) = upgrade.await {
                        progress.note(&format!("Going on without them: {}", problem.message));
                        not_upgraded().push(root);
                    }
                }
            }
            Self::find(config).ok_or_else(|| Problem::new("the new Python environment is broken"))
        };
        timeout_at(Instant::now() + BUILD_TIME, building).await.unwrap_or_else(|_| {
            Err(Problem::new("setting up Python took over 30 minutes").hint(uv::NETWORK_HINT))
        })
    }

    /// False for one that an earlier release built with fewer packages.
    fn is_complete(&self) -> bool {
        let listed = std::fs::read_to_string(self.constraints()).unwrap_or_default();
        let has = |name: &&str| listed.lines().any(|line| line.split("==").next() == Some(name));
        PACKAGES.iter().chain(&[PICKLER]).all(has)
    }

    pub(crate) fn python(&self) -> PathBuf {
        python(&self.root)
    }

    pub(crate) fn command(&self, source: &str) -> Command {
        command(&self.root, source)
    }

    /// The installed versions, which added packages must agree with.
    pub(crate) fn constraints(&self) -> PathBuf {
        self.root.join(CONSTRAINTS)
    }

    /// What a session must be able to read, besides the system's programs and libraries.
    pub(crate) fn readable(&self) -> Vec<PathBuf> {
        // Not a whole prefix: `~/.local` is one, and the user's data lies there too.
        let parts = |prefix| ["bin", "lib", "lib64", "include"].map(|p| Path::join(prefix, p));
        let interpreter = self.interpreter.prefixes.iter().map(PathBuf::as_path).flat_map(parts);
        interpreter.chain([self.root.clone()]).chain(certificates()).collect()
    }
}

pub(crate) fn home(config: &Config) -> PathBuf {
    config.cache.join("python")
}

/// Differs for each interpreter, so that none is rebuilt while in use.
fn name(config: &Config) -> String {
    let packages = PACKAGES.get(..NAMING_PACKAGES).unwrap_or(PACKAGES);
    let digest = sha256::of(format!("{packages:?} {BUILDER} {:?}", config.python));
    format!("env-{digest:.12}")
}

fn python(root: &Path) -> PathBuf {
    root.join("bin/python")
}

fn certificates() -> Option<PathBuf> {
    let chosen = ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"].into_iter().filter_map(std::env::var_os);
    let bundles = chosen.chain(CERTIFICATE_BUNDLES.iter().map(OsString::from));
    bundles.filter_map(|path| std::fs::canonicalize(path).ok()).find(|path| path.is_file())
}

/// Runs `source` with the variables that every session inherits.
fn command(root: &Path, source: &str) -> Command {
    let mut path = root.join("bin").into_os_string();
    path.push(":/usr/local/bin:/usr/bin:/bin");
    let mut command = child::command(python(root));
    command.args(["-I", "-B", "-u", "-X", "utf8", "-c", source]).current_dir("/");
    command.env("PATH", path).env("HOME", root).env("MPLCONFIGDIR", root.join("matplotlib"));
    command.envs([
        ("LANG", "C.UTF-8"),
        ("TZ", "UTC"),
        ("USER", "sleuth"),
        ("MPLBACKEND", "agg"),
        // Threads do not survive a fork, and their reserved memory counts against the limit.
        ("OPENBLAS_NUM_THREADS", "1"),
        ("OMP_NUM_THREADS", "1"),
        ("JE_ARROW_MALLOC_CONF", "background_thread:false"),
        ("ARROW_DEFAULT_MEMORY_POOL", "system"),
        // scikit-learn would start a process for each core, and warn where it cannot.
        ("JOBLIB_MULTIPROCESSING", "0"),
        ("OBJC_DISABLE_INITIALIZE_FORK_SAFETY", "YES"),
    ]);
    if let Some(bundle) = certificates() {
        command
            .envs(["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"].map(|n| (n, &bundle)));
    }
    command
}

async fn lock(home: &Folder, progress: &Progress) -> Result<FileLock, Problem> {
    let path = home.path().join("lock");
    let failed = |error| Problem::caused("cannot lock the Python cache", &error);
    if let Some(lock) = FileLock::try_acquire(&path).map_err(failed)? {
        return Ok(lock);
    }
    progress.note("Waiting for Python, which is already being set up");
    let lock = FileLock::acquire(&path, BUILD_TIME).await.map_err(failed)?;
    lock.ok_or_else(|| Problem::new("another process keeps the Python cache locked"))
}

async fn build(config: &Config, home: &Folder, progress: &Progress) -> Result<(), Problem> {
    let root = home.path().join(name(config));
    let failed = |error| Problem::caused(format!("cannot write {}", root.display()), &error);
    let uv = Uv::get(home, progress).await?;
    progress.note("Setting up Python with pandas and other packages; this is done once");
    if root.exists() {
        tokio::fs::remove_dir_all(&root).await.map_err(failed)?;
    }

    let wanted = match &config.python {
        Some(path) if path.exists() => std::path::absolute(path).map_err(failed)?,
        Some(name) => name.clone(),
        None => PYTHON_VERSIONS.into(),
    };
    let mut venv = uv.command(&["venv", "--no-project", "--python-preference", "system"]);
    uv::run(venv.arg("--python").arg(wanted).arg(&root), "cannot make a Python environment")
        .await
        .map_err(|problem| problem.hint("install Python 3.11 or later"))?;
    install(&uv, &root).await
}

/// Installs what is missing. What is there keeps its version, since sessions may be using it.
async fn install(uv: &Uv, root: &Path) -> Result<(), Problem> {
    let constraints = root.join(CONSTRAINTS);
    let mut install = uv.command(&["pip", "install"]);
    install.arg("--python").arg(python(root)).args(PACKAGES).args([BUILDER, PICKLER]);
    // Wheels only, so that no build code runs here, where nothing confines it.
    install.args(["--only-binary", ":all:"]);
    if constraints.is_file() {
        install.arg("--constraint").arg(&constraints);
    }
    (uv::run(&mut install, "cannot install Python's packages").await)
        .map_err(|problem| problem.hint(uv::NETWORK_HINT))?;

    let mut freeze = uv.command(&["pip", "freeze", "--python"]);
    let versions = uv::run(freeze.arg(python(root)), "cannot list Python's packages").await?;
    let mut describe = command(root, include_str!("../python/describe.py"));
    let description = uv::run(&mut describe, "the new Python environment does not work").await?;
    files::replace(&constraints, &versions.stdout)
        .and_then(|()| files::replace(&root.join(MARKER), &description.stdout))
        .map_err(|error| Problem::caused(format!("cannot write {}", root.display()), &error))
}
