//! The queue. A run is a standalone activity, which Temporal gives to another worker when its
//! heartbeats stop. Temporal is told the run's id and its kind, and nothing else.

mod grpc;
mod messages;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use sleuth_agent::{Problem, RunKind};
use sleuth_store::RunSummary;
use tokio::time::Instant;
use url::Url;

use grpc::Channel;
use messages::{
    ACTIVITY_QUEUE, DescribeQueueRequest, DescribeQueueResponse, Empty, Failure,
    ListActivitiesRequest, Name, PollRequest, PollResponse, Priority, Report, RetryPolicy,
    StartRequest, USE_EXISTING_ACTIVITY,
};

const QUEUE: &str = "sleuth";
pub(crate) const HEARTBEAT: Duration = Duration::from_secs(1);
/// Twice this is under 10 s, since a frozen worker's open poll may take the run once more.
const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(4);
const LONGEST_RUN: Duration = Duration::from_secs(7 * 24 * 3600);
const RETRY_PAUSE: Duration = Duration::from_millis(100);
const CALL_TIME: Duration = Duration::from_secs(5);
const POLL_TIME: Duration = Duration::from_secs(70);
/// Long enough for a restart, and shorter than the starter's hold on the run.
const START_TIME: Duration = Duration::from_secs(20);

/// One attempt at a run.
pub(crate) struct Activity {
    pub(crate) run: String,
    pub(crate) opening: i64,
    pub(crate) attempt: i64,
    token: Vec<u8>,
}

pub(crate) struct Temporal {
    channel: Channel,
    namespace: String,
    identity: String,
    /// Until then a failure is not retried, since the URL may be wrong.
    was_reached: AtomicBool,
}

impl Temporal {
    pub(crate) fn new(url: &Url) -> Self {
        let namespace = Some(url.path().trim_matches('/')).filter(|name| !name.is_empty());
        Self {
            channel: Channel::new(url),
            namespace: namespace.unwrap_or("default").to_owned(),
            identity: format!("sleuth-{}-{:x}", std::process::id(), fastrand::u32(..)),
            was_reached: AtomicBool::new(false),
        }
    }

    pub(crate) async fn start(&self, run: &RunSummary, opening: i64) -> Result<(), Problem> {
        // A lower number goes first.
        let priority_key = match (run.kind, &run.parent) {
            (RunKind::Quiz, _) => 1,
            (_, None) => 2,
            (_, Some(_)) => 4,
        };
        let activity_id = format!("{}.{opening}", run.id);
        let request = StartRequest {
            namespace: self.namespace.clone(),
            identity: self.identity.clone(),
            request_id: activity_id.clone(),
            activity_id,
            activity_type: name(run.kind.as_str()),
            task_queue: name(QUEUE),
            start_to_close_timeout: Some(LONGEST_RUN.into()),
            heartbeat_timeout: Some(HEARTBEAT_TIMEOUT.into()),
            retry_policy: Some(RetryPolicy {
                initial_interval: Some(RETRY_PAUSE.into()),
                backoff_coefficient: 1.0,
            }),
            id_conflict_policy: USE_EXISTING_ACTIVITY,
            priority: Some(Priority { priority_key }),
        };
        let deadline = Instant::now() + START_TIME;
        while let Err(error) =
            self.channel.call::<Empty>("StartActivityExecution", &request, CALL_TIME).await
        {
            if !(error.is_transient()
                && self.was_reached.load(Relaxed)
                && Instant::now() < deadline)
            {
                return Err(error.problem);
            }
            tokio::time::sleep(RETRY_PAUSE * 3).await;
        }
        self.was_reached.store(true, Relaxed);
        Ok(())
    }

    /// `None` if no run came within a minute.
    pub(crate) async fn poll(&self) -> Result<Option<Activity>, Problem> {
        let (namespace, identity) = (self.namespace.clone(), self.identity.clone());
        let request = PollRequest { namespace, task_queue: name(QUEUE), identity };
        let reply = self.channel.call("PollActivityTaskQueue", &request, POLL_TIME).await;
        let PollResponse { task_token, activity_id, attempt } = reply.map_err(|it| it.problem)?;
        Ok(activity_id.split_once('.').and_then(|(run, opening)| {
            let (run, opening) = (run.to_owned(), opening.parse().ok()?);
            Some(Activity { run, opening, attempt: attempt.into(), token: task_token })
        }))
    }

    pub(crate) async fn heartbeat(&self, activity: &Activity) {
        self.report("RecordActivityTaskHeartbeat", activity, None).await;
    }

    pub(crate) async fn complete(&self, activity: &Activity) {
        self.report("RespondActivityTaskCompleted", activity, None).await;
    }

    /// Another worker gets the run at once.
    pub(crate) async fn give_back(&self, activity: &Activity) {
        let message = "the worker has stopped working on this run".to_owned();
        let failure = Failure { message, application_failure_info: Some(Empty {}) };
        self.report("RespondActivityTaskFailed", activity, Some(failure)).await;
    }

    /// A report that is lost costs one more attempt, whose worker finds in the store how things stand.
    async fn report(&self, method: &str, activity: &Activity, failure: Option<Failure>) {
        let (namespace, identity) = (self.namespace.clone(), self.identity.clone());
        let report = Report { task_token: activity.token.clone(), failure, identity, namespace };
        if let Err(error) = self.channel.call::<Empty>(method, &report, HEARTBEAT * 2).await {
            tracing::debug!(run = activity.run, "{}", error.problem);
        }
    }

    /// Also finds out whether standalone activities are turned on.
    pub(crate) async fn check(&self) -> Result<String, Problem> {
        let request = ListActivitiesRequest { namespace: self.namespace.clone(), page_size: 1 };
        let reply = self.channel.call::<Empty>("ListActivityExecutions", &request, CALL_TIME).await;
        reply.map_err(|error| error.problem)?;
        self.was_reached.store(true, Relaxed);
        Ok(format!("{}/{}", self.channel.origin, self.namespace))
    }

    /// Temporal remembers a worker for five minutes after its last poll.
    pub(crate) async fn workers(&self) -> Result<usize, Problem> {
        let (namespace, task_queue) = (self.namespace.clone(), name(QUEUE));
        let request =
            DescribeQueueRequest { namespace, task_queue, task_queue_type: ACTIVITY_QUEUE };
        let reply = self.channel.call("DescribeTaskQueue", &request, CALL_TIME).await;
        reply.map(|DescribeQueueResponse { pollers }| pollers.len()).map_err(|error| error.problem)
    }
}

fn name(name: &str) -> Option<Name> {
    Some(Name { name: name.to_owned() })
}
