use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::Value;
use sleuth_agent::{Effect, Problem, Progress, ToolSpec, Toolbox};
use sleuth_engine::Engine;
use sleuth_engine::settings::Layers;

use crate::{Error, Sleuth};

static HAS_WORKER: AtomicBool = AtomicBool::new(false);

/// Call this first in `main`, before reading arguments or doing any work.
///
/// Sleuth parses each file in a new process of your own executable, with limits on memory and
/// time, so that a bad file cannot take your program down. In such a process this function does
/// the parsing and exits. In any other it returns at once.
pub fn run_worker_if_asked() {
    sleuth_documents::run_worker_if_asked();
    HAS_WORKER.store(true, Relaxed);
}

/// Sets up a [`Sleuth`]. Mistakes are reported by [`build`](Self::build).
#[must_use]
pub struct Builder {
    overrides: Vec<(String, String)>,
    tools: Toolbox,
    in_process: bool,
    explain: bool,
}

impl Sleuth {
    /// Starts from the environment, then `.env` and `config.yaml` in the current folder.
    pub fn builder() -> Builder {
        Builder {
            overrides: Vec::new(),
            tools: Toolbox::default(),
            in_process: false,
            explain: false,
        }
    }
}

impl Builder {
    /// Sets any setting above the environment and the files, as `--set KEY=VALUE` does.
    pub fn set(mut self, key: &str, value: impl ToString) -> Self {
        self.overrides.push((key.to_owned(), value.to_string()));
        self
    }

    /// Asks the model for its method, assumptions and sources with each answer. It costs no further call.
    pub fn explain(mut self) -> Self {
        self.explain = true;
        self
    }

    /// Offers the model a tool of your own.
    ///
    /// `parameters` is a JSON Schema of type `object`. A model may not keep to it, and pages and
    /// files can steer a model, so check the arguments. The text of the result, or of the error,
    /// goes to the model. A call that outlasts its task is dropped.
    pub fn tool<F, Fut>(mut self, name: &str, description: &str, parameters: Value, call: F) -> Self
    where
        F: Fn(Value) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<String, Box<dyn std::error::Error + Send + Sync>>>
            + Send
            + 'static,
    {
        let spec = ToolSpec { name: name.into(), description: description.into(), parameters };
        let call = std::sync::Arc::new(call);
        self.tools.add_raw(spec, Effect::Writes, move |arguments, _| {
            let call = call.clone();
            Box::pin(async move {
                let arguments = serde_json::from_str(&arguments)
                    .map_err(|error| Problem::caused("the arguments are not JSON", &error))?;
                let result = call(arguments).await;
                result.map(Into::into).map_err(|error| Problem::new(error.to_string()))
            })
        });
        self
    }

    /// Lets [`build`](Self::build) succeed without [`run_worker_if_asked`], for where `main` is
    /// not yours, as in a test. Files are then parsed in this process with no limit on memory, so
    /// use it only with files and pages that you trust.
    pub fn allow_parsing_in_process(mut self) -> Self {
        self.in_process = true;
        self
    }

    /// Reads the settings and opens the store. Nothing is downloaded or started until it is needed.
    pub fn build(self) -> Result<Sleuth, Error> {
        if !self.in_process && !HAS_WORKER.load(Relaxed) {
            return Err(Error::new(
                "files would be parsed in this process, with no limit on memory",
                "call sleuth::run_worker_if_asked() first in main, or allow_parsing_in_process()",
            ));
        }
        check(&self.tools.specs())?;
        let mut layers = Layers::of_this_process().map_err(Error)?;
        self.overrides.iter().try_for_each(|(key, value)| layers.set(key, value)).map_err(Error)?;
        let settings = layers.settings().map_err(Error)?;
        settings.home().and_then(|home| sleuth_store::Store::check(&home)).map_err(Error)?;
        let engine = Engine::new(settings, Progress::default()).map_err(Error)?;
        engine.shared.add_tools(&self.tools);
        Ok(Sleuth { engine, explain: self.explain })
    }
}

impl std::fmt::Debug for Builder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Builder").finish_non_exhaustive()
    }
}

/// A provider would refuse every request over one bad tool.
fn check(tools: &[ToolSpec]) -> Result<(), Error> {
    for ToolSpec { name, parameters, .. } in tools {
        let is_portable = name.len() <= 64
            && name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let hint = if !is_portable {
            "name it with a letter, then up to 63 letters, digits and underscores"
        } else if sleuth_session::BUILT_IN_TOOLS.contains(&name.as_str())
            || tools.iter().filter(|tool| tool.name == *name).count() > 1
        {
            "give it a name that no other tool has"
        } else if parameters.get("type").is_none_or(|kind| kind != "object") {
            r#"give its parameters as {"type": "object", "properties": {…}}"#
        } else {
            continue;
        };
        return Err(Error::new(format!("the tool `{name}` cannot be offered"), hint));
    }
    Ok(())
}
