//! What the Python sessions of one run share.

use std::sync::Arc;

use sleuth_agent::{Problem, Progress, text};
use sleuth_platform::Folder;
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout_at};

use crate::PythonSession;
use crate::environment::{self, Environment};
use crate::packages::{Packages, requirement};
use crate::process::Launcher;
use crate::uv::{self, Uv};

const FAILED: &str = "cannot install the packages";
const MAX_PACKAGES: usize = 20;

/// One run's added packages and way to the network.
#[derive(Clone)]
pub struct Workspace {
    launcher: Launcher,
    installing: Arc<Mutex<()>>,
}

impl Workspace {
    pub(crate) fn new(launcher: Launcher) -> Self {
        Self { launcher, installing: Arc::default() }
    }

    /// A Python process for one task. It starts when first needed.
    pub fn session(&self, folder: Folder) -> PythonSession {
        PythonSession::new(self.launcher.clone(), folder)
    }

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

    /// What `add_packages` has installed in this run's folder, in any process, as it was asked for.
    pub fn added_packages(&self) -> Vec<String> {
        Packages { root: self.launcher.packages_dir.clone() }.added()
    }

    fn packages(&self) -> Result<Packages, Problem> {
        Packages::at(&self.launcher.packages_dir)
    }

    async fn install(&self, requirements: &[String], deadline: Instant) -> Result<String, Problem> {
        let _turn = self.installing.lock().await;
        let (config, quiet) = (&self.launcher.runtime.config, Progress::default());
        let environment = Environment::prepare(config, &quiet).await?;
        let uv = Uv::get(&Folder::at(&environment::home(config))?, &quiet).await?;
        let mut command = uv.command(&["pip", "install", "--only-binary", ":all:"]);
        command.arg("--python").arg(environment.python());
        command.arg("--constraint").arg(environment.constraints());
        command.arg("--target").arg(self.packages()?.wheels()).arg("--").args(requirements);
        match uv::run(&mut command, FAILED).await {
            Err(problem)
                if problem.message.contains("wheels") && self.launcher.gate_socket.is_some() =>
            {
                self.build(requirements, &environment, deadline).await?;
            }
            result => drop(result?),
        }
        self.packages()?.record(requirements)?;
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
