//! What lasting processes do in a cluster: a worker takes runs, and a server picks up what another has left.

use std::sync::Arc;
use std::time::Duration;

use sleuth_agent::Problem;
use sleuth_workflows::Cluster;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep};

use crate::{Engine, configs};

/// The servers may be starting at the same time.
const START_TIME: Duration = Duration::from_secs(30);
const RETRY_PAUSE: Duration = Duration::from_millis(500);
const RESUME_EVERY: Duration = Duration::from_secs(10);
const PRUNE_EVERY: Duration = Duration::from_secs(3600);

/// Works until it is dropped, unless it cannot start.
pub async fn work(engine: &Engine) -> Result<(), Problem> {
    let Engine { settings, shared, .. } = engine;
    let cluster = shared.cluster.as_deref().ok_or_else(|| {
        Problem::new("a worker needs a cluster")
            .hint("set cluster.temporal_url, cluster.database_url and cluster.files_url; `make cluster` prints some")
    })?;
    wait_for_servers(cluster).await?;
    let _ = tokio::task::spawn_blocking(sleuth_platform::temp::remove_abandoned).await;
    for problem in shared.warm_up().await {
        tracing::warn!("{}", engine.masked(&problem.to_string()));
    }
    if settings.secret.is_none() {
        tracing::warn!("SECRET is not set, so the chains that this worker takes will fail");
    }
    let slots = configs::concurrent_runs(settings, shared.models.is_local());
    tracing::info!(model = shared.models.solver().profile().name, slots, "ready");
    tokio::join!(
        take_runs(engine, cluster, slots),
        shared.stop_when_idle(),
        keep_pruning(engine, cluster)
    );
    Ok(())
}

/// For `serve`, until it is dropped. Resumes the evaluations of a server that has died.
pub async fn look_after_runs(engine: &Engine) {
    let Some(cluster) = engine.shared.cluster.as_deref() else { return };
    for problem in cluster.check().await.into_iter().filter_map(|(_, found)| found.err()) {
        tracing::warn!("{}", engine.masked(&problem.to_string()));
    }
    tracing::info!("ready");
    let resume = async {
        loop {
            sleep(RESUME_EVERY).await;
            if let Err(problem) = engine.runner.resume_served().await {
                tracing::warn!("{problem}");
            }
        }
    };
    tokio::join!(resume, engine.shared.stop_when_idle(), keep_pruning(engine, cluster));
}

async fn keep_pruning(engine: &Engine, cluster: &dyn Cluster) {
    loop {
        if let Err(problem) = cluster.prune(engine.settings.keep_days).await {
            tracing::warn!("old runs were not pruned: {problem}");
        }
        sleep(PRUNE_EVERY).await;
    }
}

async fn wait_for_servers(cluster: &dyn Cluster) -> Result<(), Problem> {
    let (deadline, mut has_warned) = (Instant::now() + START_TIME, false);
    while let Some(problem) = cluster.check().await.into_iter().find_map(|(_, found)| found.err()) {
        if Instant::now() >= deadline {
            return Err(problem);
        } else if !std::mem::replace(&mut has_warned, true) {
            tracing::warn!("waiting for the servers: {}", problem.message);
        }
        sleep(RETRY_PAUSE).await;
    }
    Ok(())
}

/// One poll at a time, since each that a frozen worker leaves open delays a run.
async fn take_runs(engine: &Engine, cluster: &dyn Cluster, slots: usize) {
    let (slots, mut is_failing) = (Arc::new(Semaphore::new(slots)), false);
    while let Ok(slot) = Arc::clone(&slots).acquire_owned().await {
        let offer = cluster.next_offer().await;
        let was_failing = std::mem::replace(&mut is_failing, offer.is_err());
        match offer {
            Ok(None) => {}
            Ok(Some(offer)) => {
                let runner = engine.runner.clone();
                tokio::spawn(async move {
                    if let Err(problem) = runner.work_on(offer).await {
                        tracing::warn!("a run goes back to the queue: {problem}");
                    }
                    drop(slot);
                });
            }
            Err(problem) => {
                if !was_failing {
                    tracing::warn!("{problem}");
                }
                sleep(RETRY_PAUSE).await;
            }
        }
    }
}
