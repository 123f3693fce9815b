//! The fields of Temporal's messages that Sleuth uses, numbered as in `temporal.api.workflowservice.v1`.

use prost::Message;

pub(super) const USE_EXISTING_ACTIVITY: i32 = 2;
pub(super) const ACTIVITY_QUEUE: i32 = 2;

#[derive(Message)]
pub(super) struct Empty {}

/// An activity type or a task queue.
#[derive(Message)]
pub(super) struct Name {
    #[prost(string, tag = "1")]
    pub(super) name: String,
}

#[derive(Message)]
pub(super) struct Duration {
    #[prost(int64, tag = "1")]
    seconds: i64,
    #[prost(int32, tag = "2")]
    nanos: i32,
}

impl From<std::time::Duration> for Duration {
    fn from(time: std::time::Duration) -> Self {
        Self { seconds: time.as_secs() as i64, nanos: time.subsec_nanos() as i32 }
    }
}

#[derive(Message)]
pub(super) struct RetryPolicy {
    #[prost(message, tag = "1")]
    pub(super) initial_interval: Option<Duration>,
    #[prost(double, tag = "2")]
    pub(super) backoff_coefficient: f64,
}

#[derive(Message)]
pub(super) struct Priority {
    #[prost(int32, tag = "1")]
    pub(super) priority_key: i32,
}

#[derive(Message)]
pub(super) struct StartRequest {
    #[prost(string, tag = "1")]
    pub(super) namespace: String,
    #[prost(string, tag = "2")]
    pub(super) identity: String,
    #[prost(string, tag = "3")]
    pub(super) request_id: String,
    #[prost(string, tag = "4")]
    pub(super) activity_id: String,
    #[prost(message, tag = "5")]
    pub(super) activity_type: Option<Name>,
    #[prost(message, tag = "6")]
    pub(super) task_queue: Option<Name>,
    #[prost(message, tag = "9")]
    pub(super) start_to_close_timeout: Option<Duration>,
    #[prost(message, tag = "10")]
    pub(super) heartbeat_timeout: Option<Duration>,
    #[prost(message, tag = "11")]
    pub(super) retry_policy: Option<RetryPolicy>,
    #[prost(int32, tag = "14")]
    pub(super) id_conflict_policy: i32,
    #[prost(message, tag = "18")]
    pub(super) priority: Option<Priority>,
}

#[derive(Message)]
pub(super) struct PollRequest {
    #[prost(string, tag = "1")]
    pub(super) namespace: String,
    #[prost(message, tag = "2")]
    pub(super) task_queue: Option<Name>,
    #[prost(string, tag = "3")]
    pub(super) identity: String,
}

#[derive(Message)]
pub(super) struct PollResponse {
    #[prost(bytes, tag = "1")]
    pub(super) task_token: Vec<u8>,
    #[prost(string, tag = "6")]
    pub(super) activity_id: String,
    #[prost(int32, tag = "13")]
    pub(super) attempt: i32,
}

/// A heartbeat, a completion or a failure. Only the last has a second field.
#[derive(Message)]
pub(super) struct Report {
    #[prost(bytes, tag = "1")]
    pub(super) task_token: Vec<u8>,
    #[prost(message, tag = "2")]
    pub(super) failure: Option<Failure>,
    #[prost(string, tag = "3")]
    pub(super) identity: String,
    #[prost(string, tag = "4")]
    pub(super) namespace: String,
}

#[derive(Message)]
pub(super) struct Failure {
    #[prost(string, tag = "1")]
    pub(super) message: String,
    #[prost(message, tag = "5")]
    pub(super) application_failure_info: Option<Empty>,
}

#[derive(Message)]
pub(super) struct DescribeQueueRequest {
    #[prost(string, tag = "1")]
    pub(super) namespace: String,
    #[prost(message, tag = "2")]
    pub(super) task_queue: Option<Name>,
    #[prost(int32, tag = "3")]
    pub(super) task_queue_type: i32,
}

#[derive(Message)]
pub(super) struct DescribeQueueResponse {
    #[prost(message, repeated, tag = "1")]
    pub(super) pollers: Vec<Empty>,
}

#[derive(Message)]
pub(super) struct ListActivitiesRequest {
    #[prost(string, tag = "1")]
    pub(super) namespace: String,
    #[prost(int32, tag = "2")]
    pub(super) page_size: i32,
}
