//! One call to Temporal's workflow service.

use std::sync::OnceLock;
use std::time::Duration;

use prost::Message;
use sleuth_agent::Problem;
use url::Url;

const SERVICE: &str = "/temporal.api.workflowservice.v1.WorkflowService/";
const MAX_REPLY_BYTES: usize = 4_000_000;
/// A byte for compression, and four for the length.
const HEADER_BYTES: usize = 5;
const NOT_FOUND: u32 = 5;
const UNIMPLEMENTED: u32 = 12;
/// Cancelled, deadline exceeded, resource exhausted, aborted, internal, unavailable.
const TRANSIENT: [u32; 6] = [1, 4, 8, 10, 13, 14];

pub(super) struct CallError {
    pub(super) problem: Problem,
    /// gRPC's status, if the server gave one.
    status: Option<u32>,
}

impl CallError {
    pub(super) fn is_transient(&self) -> bool {
        self.status.is_none_or(|status| TRANSIENT.contains(&status))
    }
}

pub(super) struct Channel {
    pub(super) origin: String,
    /// Made on first use, since it reads the system's certificates.
    client: OnceLock<reqwest::Result<reqwest::Client>>,
}

impl Channel {
    pub(super) fn new(url: &Url) -> Self {
        Self { origin: url.origin().ascii_serialization(), client: OnceLock::new() }
    }

    pub(super) async fn call<Reply: Message + Default>(
        &self,
        method: &str,
        request: &impl Message,
        time: Duration,
    ) -> Result<Reply, CallError> {
        let client = self.client.get_or_init(|| {
            (reqwest::Client::builder().no_proxy().http2_prior_knowledge())
                .http2_keep_alive_interval(Duration::from_secs(20))
                .build()
        });
        let client = client.as_ref().map_err(|error| self.unreached(error))?;
        let length = (request.encoded_len() as u32).to_be_bytes();
        let sent = (client.post(format!("{}{SERVICE}{method}", self.origin)))
            .header("content-type", "application/grpc")
            .header("te", "trailers")
            .header("grpc-timeout", format!("{}m", time.as_millis()))
            .timeout(time)
            .body([&[0], length.as_slice(), &request.encode_to_vec()].concat());
        let mut reply = sent.send().await.map_err(|error| self.unreached(&error))?;
        // A call that fails has no message, so its status comes with the headers.
        let header = |name| reply.headers().get(name).and_then(|value| value.to_str().ok());
        if let Some(status @ 1..) = header("grpc-status").and_then(|status| status.parse().ok()) {
            return Err(self.refused(status, header("grpc-message").unwrap_or_default()));
        }
        let mut body = Vec::new();
        while body.len() <= MAX_REPLY_BYTES
            && let Some(chunk) = reply.chunk().await.map_err(|error| self.unreached(&error))?
        {
            body.extend(chunk);
        }
        let message = body.get(HEADER_BYTES..).filter(|_| reply.status().is_success());
        let message = message.and_then(|bytes| Reply::decode(bytes).ok());
        message.ok_or_else(|| self.unreached(&Problem::new("its reply is not Temporal's")))
    }

    fn unreached(&self, error: &dyn std::error::Error) -> CallError {
        let problem = Problem::caused(format!("cannot reach Temporal at {}", self.origin), error)
            .hint("check that it is running, and that cluster.temporal_url has its gRPC port, usually 7233");
        CallError { problem, status: None }
    }

    fn refused(&self, status: u32, message: &str) -> CallError {
        let problem = Problem::new(format!("Temporal at {} refused: {message}", self.origin));
        let hint = match status {
            NOT_FOUND => "check the namespace, which follows the port in cluster.temporal_url",
            UNIMPLEMENTED => {
                "use Temporal 1.31 or later, with the dynamic setting activity.enableStandalone=true"
            }
            _ => "see Temporal's log",
        };
        CallError { problem: problem.hint(hint), status: Some(status) }
    }
}
