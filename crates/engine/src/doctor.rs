//! Checks the set-up, and says how to mend what is missing.

use std::time::Duration;

use serde::Serialize;
use sleuth_agent::Problem;
use sleuth_platform::child;
use sleuth_platform::files::blocking;
use sleuth_providers::{CallsLeft, LastRequest, ModelStatus};
use sleuth_recall::Query;
use sleuth_sandbox::Backend;
use sleuth_store::Store;
use sleuth_workflows::Cluster;
use tokio::time::Instant;

use crate::{Shared, configs};

const ONLINE_TIME: Duration = Duration::from_secs(45);

#[derive(Debug, Clone, Copy, Default)]
pub struct Checks {
    /// Download everything that a run may need.
    pub prepare: bool,
    /// Send one small request to each model and search source.
    pub online: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Ok,
    /// Sleuth works, but some kind of task will not, or will wait for a download.
    Warning,
    Failed,
}

#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    pub name: String,
    pub state: State,
    pub detail: String,
    pub hint: Option<String>,
}

/// An error counts as `state`.
fn finding(name: &str, state: State, result: Result<String, Problem>) -> Finding {
    let name = name.to_owned();
    match result {
        Ok(detail) => Finding { name, state: State::Ok, detail, hint: None },
        Err(problem) => Finding { name, state, detail: problem.message, hint: problem.hint },
    }
}

fn not_yet(what: &str) -> Result<String, Problem> {
    Err(Problem::new(format!("{what} will be fetched on first use"))
        .hint("run `sleuth doctor --prepare` to do it now"))
}

pub async fn examine(shared: &Shared, checks: Checks) -> Vec<Finding> {
    // First, since it changes what is known of the models.
    let online = if checks.online { online_findings(shared).await } else { Vec::new() };
    let missing = if checks.prepare { State::Failed } else { State::Warning };
    let mut findings = vec![finding("store", State::Failed, store(shared).await)];
    if let Some(cluster) = &shared.cluster {
        findings.extend(cluster_findings(shared, cluster.as_ref()).await);
    }
    findings.extend([
        finding("identity", State::Warning, identity(shared)),
        finding("model", State::Warning, choice_of_model(shared)),
    ]);
    if let Some(left) = shared.models.calls_left_today() {
        findings.push(finding("quota", State::Warning, quota(left)));
    }
    if !shared.local_models.is_empty() {
        findings.push(finding("embedded model", missing, embedded_model(shared, checks).await));
    }
    findings.extend([
        match shared.sandbox.backend().await {
            Ok(Backend::None) => finding("sandbox", State::Warning, Err(unconfined())),
            backend => {
                finding("sandbox", State::Failed, backend.map(|backend| backend.to_string()))
            }
        },
        finding("python", missing, python(shared, checks).await),
        finding("browser", State::Failed, shared.browser.warm().await),
        finding("speech", missing, speech(shared, checks).await),
        finding("examples", State::Warning, examples(shared, checks).await),
        finding(
            "ocr",
            State::Warning,
            program("tesseract", "tesseract-ocr", "scans and pictures cannot be read as text"),
        ),
        finding("video", State::Warning, program("ffmpeg", "ffmpeg", "video cannot be read")),
    ]);
    findings.extend(online);
    findings.iter_mut().for_each(|finding| shared.mask.text(&mut finding.detail));
    findings
}

async fn cluster_findings(shared: &Shared, cluster: &dyn Cluster) -> Vec<Finding> {
    let servers = cluster.check().await.into_iter();
    let mut findings: Vec<_> =
        servers.map(|(name, found)| finding(name, State::Failed, found)).collect();
    if findings.iter().all(|finding| finding.state == State::Ok) {
        shared.models.refresh().await;
        let workers = cluster.workers().await.and_then(|workers| match workers {
            0 => Err(Problem::new("none has asked for a run lately").hint("start `sleuth worker`")),
            _ => Ok(format!("{workers} asked for a run in the last five minutes")),
        });
        findings.push(finding("workers", State::Warning, workers));
    }
    findings
}

async fn store(shared: &Shared) -> Result<String, Problem> {
    let home = shared.settings.home()?;
    blocking(move || Store::check(&home).map(|()| home.display().to_string())).await
}

fn identity(shared: &Shared) -> Result<String, Problem> {
    match (&shared.settings.email, &shared.settings.secret) {
        (Some(email), Some(secret)) if !secret.is_random() => Ok(email.clone()),
        _ => Err(Problem::new("a quiz needs EMAIL and SECRET")
            .hint("set both, in the environment or in .env")),
    }
}

fn choice_of_model(shared: &Shared) -> Result<String, Problem> {
    if shared.models.is_local() {
        return Err(Problem::new(
            "the embedded model is small, and a real quiz wants a hosted one",
        )
        .hint("set GOOGLE_API_KEY, or another provider's key"));
    }
    let models = shared.models.status();
    let failure = |model: &ModelStatus| {
        let LastRequest { at, problem } = model.last_request.clone()?;
        let (problem, at) = (problem?, at.strftime("%F %R UTC"));
        let message =
            format!("the last request to {} failed at {at}: {}", model.name, problem.message);
        Some(Problem { message, ..problem })
    };
    // One model that may work is enough.
    match models.iter().map(failure).collect::<Option<Vec<_>>>().into_iter().flatten().next() {
        Some(problem) => Err(problem),
        None => Ok(models.into_iter().map(|model| model.name).collect::<Vec<_>>().join(", ")),
    }
}

async fn embedded_model(shared: &Shared, checks: Checks) -> Result<String, Problem> {
    let mut names = Vec::new();
    for model in &shared.local_models {
        if !checks.prepare && !model.is_cached() {
            return not_yet("the embedded model");
        }
        names.push(model.prepare().await?);
    }
    Ok(names.join(", "))
}

async fn python(shared: &Shared, checks: Checks) -> Result<String, Problem> {
    if !checks.prepare && !shared.sandbox.is_prepared() {
        return not_yet("the Python environment");
    }
    Ok(shared.sandbox.prepare(&shared.progress).await?.python_version)
}

async fn speech(shared: &Shared, checks: Checks) -> Result<String, Problem> {
    if checks.prepare || shared.whisper.is_cached() {
        // Even a model that hears may fall back to one that does not.
        return shared.whisper.prepare().await;
    }
    match shared.models.speech() {
        Some(service) => Ok(service.name()),
        None if shared.needs_local_speech() => not_yet("the speech model"),
        None => Ok("heard by the model itself".into()),
    }
}

async fn examples(shared: &Shared, checks: Checks) -> Result<String, Problem> {
    let recall = shared.recall()?;
    if shared.settings.supabase_url.is_some() && !checks.online && !checks.prepare {
        return Ok(recall.name());
    }
    let count = recall.count().await?;
    if checks.prepare && count > 0 {
        // A search loads the embedding and reranking models.
        recall.search(Query::Text("what is the number"), 1).await?;
    }
    Ok(format!("{count} in {}", recall.name()))
}

/// Sends one small request to each model and search source.
pub async fn online_findings(shared: &Shared) -> Vec<Finding> {
    let deadline = Instant::now() + ONLINE_TIME;
    let sources = async {
        match shared.web_session(configs::policy(&shared.settings, &[])).await {
            Ok(web) => shared.sources.check(&web, deadline).await,
            Err(problem) => vec![("network", Err(problem))],
        }
    };
    let (models, sources) = tokio::join!(shared.models.check(deadline), sources);
    let models = models
        .into_iter()
        .map(|(name, result)| finding(&name, State::Failed, result.map(|()| "answers".into())));
    let sources = sources.into_iter().map(|(name, result)| finding(name, State::Warning, result));
    let masked = |it: Finding| Finding { detail: shared.mask.masked(&it.detail), ..it };
    models.chain(sources).map(masked).collect()
}

fn quota(left: CallsLeft) -> Result<String, Problem> {
    match left.total {
        Some(0) => Err(Problem::new(left.text).hint(
            "wait for the quota to reset, set another key, or add to SLEUTH_FALLBACK_MODELS",
        )),
        _ => Ok(left.text),
    }
}

fn unconfined() -> Problem {
    Problem::new("code that the model writes runs unconfined").hint("unset SLEUTH_SANDBOX")
}

fn program(name: &str, package: &str, loss: &str) -> Result<String, Problem> {
    let found = child::find(&[name]).map(|path| path.display().to_string());
    found.ok_or_else(|| {
        Problem::new(format!("{name} is not installed, so {loss}"))
            .hint(format!("install the {package} package"))
    })
}
