//! Packages added for one run.

use std::path::PathBuf;

use sleuth_agent::{Problem, Progress, text};
use tokio::time::{Instant, timeout_at};

use crate::Workspace;
use crate::environment::{self, Environment};
use crate::uv::{self, Uv};
use sleuth_platform::Folder;

const FAILED: &str = "cannot install the packages";
const MAX_PACKAGES: usize = 20;

/// A run's package folders. Sessions can read them and nothing more.
pub(crate) struct Packages {
    pub(crate) root: PathBuf,
}

impl Packages {
    /// Written by uv, which runs no package's code to do so.
    pub(crate) fn wheels(&self) -> PathBuf {
        self.root.join("wheels")
    }

    /// Written by confined build code, so nothing unconfined ever looks inside.
    pub(crate) fn built(&self) -> PathBuf {
        self.root.join("built")
    }
}

impl Workspace {
    /// Installs packages for this run alone, and says what was installed.
    pub async fn add_packages(
        &self,
        packages: &[String],
        deadline: Instant,
    ) -> Result<String, Problem> {
        if packages.is_empty() || packages.len() > MAX_PACKAGES {
            return Err(Problem::new(format!("name between 1 and {MAX_PACKAGES} packages")));
        }
        let requirements: Vec<_> =
            packages.iter().map(|p| requirement(p)).collect::<Result<_, _>>()?;
        (timeout_at(deadline, self.install(&requirements, deadline)).await)
            .unwrap_or_else(|_| Err(Problem::new("time ran out while installing packages")))
    }

    pub(crate) fn packages(&self) -> Result<Packages, Problem> {
        Ok(Packages { root: Folder::at(&self.packages_dir)?.path().to_owned() })
    }

    async fn install(&self, requirements: &[String], deadline: Instant) -> Result<String, Problem> {
        let _turn = self.installing.lock().await;
        let (config, quiet) = (self.sandbox.config(), Progress::default());
        let environment = Environment::prepare(config, &quiet).await?;
        let uv = Uv::get(&Folder::at(&environment::home(config))?, &quiet).await?;
        let mut command = uv.command(&["pip", "install", "--only-binary", ":all:"]);
        command.arg("--python").arg(environment.python());
        command.arg("--constraint").arg(environment.constraints());
        command.arg("--target").arg(self.packages()?.wheels()).arg("--").args(requirements);
        match uv::run(&mut command, FAILED).await {
            Err(problem) if problem.message.contains("wheels") && self.gate_socket.is_some() => {
                self.build(requirements, &environment, deadline).await?;
            }
            result => drop(result?),
        }
        Ok(format!("Installed {}.", requirements.join(", ")))
    }

    /// Building runs a package's own code, so it happens in a session, behind the gate.
    async fn build(
        &self,
        requirements: &[String],
        environment: &Environment,
        deadline: Instant,
    ) -> Result<(), Problem> {
        let index = uv::index().unwrap_or_default();
        if index.contains(['@', '?']) {
            return Err(Problem::new(format!(
                "{FAILED}: one has no wheel, and its build code must not see the index's credentials"
            )));
        }
        let arguments =
            serde_json::json!([index, environment.constraints().to_string_lossy(), requirements]);
        // A JSON array of strings is a Python list too.
        let code = format!("{}\nbuild(*{arguments})", include_str!("../python/build.py"));
        let session = self.session(Folder::at(&self.packages()?.built())?);
        let execution = session.run(&code, deadline).await?;
        if execution.failed {
            return Err(Problem::new(format!(
                "{FAILED}:\n{}",
                text::tail(&execution.output, 1500)
            )));
        }
        Ok(())
    }
}

/// Admits `name`, `name[extra]` and `name>=1.0`, and nothing that uv could take for a flag, an
/// address or a file.
fn requirement(given: &str) -> Result<String, Problem> {
    let given = given.trim();
    let is_word = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_alphanumeric())
            && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    let (named, versions) =
        given.split_at(given.find(['<', '>', '=', '!', '~']).unwrap_or(given.len()));
    let named = named.trim_end();
    let (name, extras) = named.split_at(named.find('[').unwrap_or(named.len()));
    let listed = extras.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    let is_bound = |bound: &str| {
        let bound = bound.trim();
        let version = bound.trim_start_matches(['<', '>', '=', '!', '~']);
        let is_part = |part: &str| part.ends_with(|c: char| c.is_ascii_digit() || c == '*');
        let number = version.trim_start();
        version.len() < bound.len()
            && is_word(number.trim_end_matches(".*"))
            && number.split('.').all(is_part)
    };
    let valid = given.len() <= 100
        && is_word(name)
        && listed.map_or(extras.is_empty(), |list| list.split(',').map(str::trim).all(is_word))
        && (versions.is_empty() || versions.split(',').all(is_bound));
    if !valid {
        return Err(Problem::new(format!(
            "{:?} is not a package name",
            text::one_line(given, 100)
        ))
        .hint("give a name as on PyPI, such as `sympy` or `sympy>=1.12`"));
    }
    // An index treats a dot as a dash, and without dots no name looks like an archive.
    Ok(format!("{}{extras}{versions}", name.replace('.', "-")))
}
