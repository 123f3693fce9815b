//! Hands a run to the workflow of its kind, with the services and settings that it needs.

use sleuth_agent::{Events, Problem};
use sleuth_session::Spent;
use sleuth_workflows::ask::{Ask, AskJob, Replay};
use sleuth_workflows::eval::Eval;
use sleuth_workflows::quiz::Quiz;
use sleuth_workflows::{Examples, Job, JobQueue, Run, RunOutcome};

use crate::{Shared, configs};

pub(crate) async fn execute(
    shared: &Shared,
    queue: &dyn JobQueue,
    run: &Run,
    job: &Job,
) -> Result<RunOutcome, Problem> {
    let (settings, summary) = (&shared.settings, &run.summary);
    let spent = Spent {
        calls: summary.calls.into(),
        tokens: summary.input_tokens + summary.output_tokens,
        cost: summary.cost.unwrap_or(0.0),
    };
    let services = |policy| shared.services(policy, run.store.files.packages(&summary.id), spent);
    // An evaluation holds it too, so that it lasts from one question to the next.
    let page_cache = shared.page_caches.open(summary.parent.as_ref().unwrap_or(&summary.id));
    match job {
        Job::Ask(job @ AskJob { replays: Some(of), .. }) => {
            let mut services = services(configs::policy(settings, &job.allow)).await?;
            services.databases = shared.databases.of(job)?;
            let time = configs::question_time(settings, job.format);
            Replay { run, job, of, services, time }.execute().await
        }
        Job::Ask(job) => {
            let mut policy = configs::policy(settings, &job.allow);
            if job.task_id.is_some() {
                policy.blocked.clone_from(&settings.eval_blocked);
            }
            let examples =
                Examples { index: shared.recall(), count: settings.recall_examples as usize };
            let (mut services, time) =
                (services(policy).await?, configs::question_time(settings, job.format));
            services.databases = shared.databases.of(job)?;
            if summary.parent.is_some() || job.samples > 1 {
                services.network.page_cache = Some(page_cache);
            }
            Ask {
                run,
                job,
                services,
                examples,
                instructions: settings.instructions.as_deref(),
                time,
            }
            .execute()
            .await
        }
        Job::Quiz(job) => {
            if let Some(left) = shared.models.calls_left_today() {
                run.log.notice(&format!("{}.", left.text));
            }
            let (config, mut policy) = (
                configs::quiz(settings, job, summary.served),
                configs::policy(settings, &job.allow),
            );
            policy.allow.extend(config.submit_url.as_ref().and_then(sleuth_web::HostPort::of));
            Quiz { run, job, services: services(policy).await?, config }.execute().await
        }
        Job::Eval(job) => {
            // What the questions spent has counted against their own caps.
            let models = shared.run_models(Spent::default());
            Eval { run, job, config: shared.eval.clone(), queue, models }.execute().await
        }
    }
}
