use std::sync::OnceLock;

use sleuth_agent::Problem;
use sleuth_engine::settings::Layers;
use sleuth_engine::{Engine, Settings};
use sleuth_workflows::JobQueue;
use tokio::net::TcpListener;
use tracing::level_filters::LevelFilter;

use crate::logging::Logging;
use crate::output::Output;

/// What every command has to work with.
pub(crate) struct Context {
    pub(crate) output: Output,
    /// `key=value` pairs from the command line.
    overrides: Vec<String>,
    engine: OnceLock<Engine>,
    usual_log_level: LevelFilter,
    logging: OnceLock<Logging>,
}

impl Context {
    pub(crate) fn new(
        output: Output,
        overrides: Vec<String>,
        usual_log_level: LevelFilter,
    ) -> Self {
        let (engine, logging) = Default::default();
        Self { output, overrides, engine, usual_log_level, logging }
    }

    pub(crate) async fn shut_down(&self) {
        if let Some(engine) = self.engine.get() {
            engine.shut_down().await;
        }
    }

    pub(crate) fn settings(&self) -> Result<Settings, Problem> {
        let mut layers = Layers::of_this_process()?;
        for pair in &self.overrides {
            let (key, value) = pair.split_once('=').ok_or_else(|| {
                Problem::new("--set needs a key and a value")
                    .hint("write it as --set quiz.min_seconds=0")
            })?;
            layers.set(key.trim(), value.trim())?;
        }
        layers.settings()
    }

    /// The engine, which is shut down when the command ends, however it ends.
    pub(crate) fn start(&self, settings: Settings) -> Result<&Engine, Problem> {
        let engine = Engine::new(settings, self.output.progress())?;
        let _ = self.logging.set(Logging::start(&engine, self.usual_log_level)?);
        Ok(self.engine.get_or_init(|| engine))
    }

    pub(crate) fn engine(&self) -> Result<&Engine, Problem> {
        self.start(self.settings()?)
    }

    /// Fetches what solving needs, before any clock runs.
    pub(crate) async fn prepare(&self, engine: &Engine) -> Result<(), Problem> {
        self.announce_model(engine);
        engine.runner.prepare().await
    }

    pub(crate) fn announce_model(&self, engine: &Engine) {
        if engine.shared.models.is_local() && !engine.is_in_cluster() {
            self.output.note("Using the embedded model. It is small: a real quiz wants a hosted one (set GOOGLE_API_KEY).");
        }
    }
}

pub(crate) async fn listen(
    host: &str,
    port: u16,
) -> Result<(TcpListener, std::net::SocketAddr), Problem> {
    let failed = |error| {
        Problem::caused(format!("cannot listen on {host}:{port}"), &error)
            .hint("choose another --port or --host")
    };
    let listener = TcpListener::bind((host, port)).await.map_err(failed)?;
    let address = listener.local_addr().map_err(failed)?;
    Ok((listener, address))
}
