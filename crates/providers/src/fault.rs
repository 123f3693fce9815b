//! What went wrong with one request, sorted by its remedy.

use std::time::Duration;

use sleuth_agent::Usage;

use crate::capabilities::Feature;
use crate::quota::Limits;

#[derive(Debug)]
pub(crate) struct Fault {
    pub(crate) kind: Kind,
    /// May quote the server, and so the key: show it only through `Server::explain`.
    pub(crate) cause: String,
    /// The delay that the server asked for.
    pub(crate) wait: Option<Duration>,
    pub(crate) limits: Limits,
    /// The tokens and the cost of a reply that came but is of no use.
    pub(crate) spent: Option<Box<(Usage, Option<f64>)>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Unreachable,
    /// Not a reply of this API, or only part of one.
    InvalidResponse,
    Transient,
    Overloaded,
    RateLimited,
    DailyQuota,
    NoCredit,
    /// The credit covers only so many output tokens.
    Unaffordable(u32),
    BadKey,
    NoSuchModel,
    Redirected,
    /// With the size of the context, if the server told it.
    TooLong(Option<usize>),
    Lacks(Feature),
    BadVideo,
    /// With the place of the tool whose schema was refused, if the server told it.
    BadTool(Option<usize>),
    BadSignature,
    /// The server refuses the request for a reason that is not recognised.
    Rejected,
    Blocked,
    Blank(Blank),
}

/// Why a successful reply held nothing to use.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Blank {
    Empty,
    MalformedCall,
    /// Thinking used up the output limit.
    OutOfTokens,
}

impl Kind {
    pub(crate) fn is_transient(self) -> bool {
        matches!(
            self,
            Self::Unreachable
                | Self::InvalidResponse
                | Self::Transient
                | Self::Overloaded
                | Self::RateLimited
        )
    }

    pub(crate) fn remedy(self, key: &str, address: &str) -> String {
        let another = "name another model in SLEUTH_MODEL or SLEUTH_FALLBACK_MODELS";
        match self {
            Self::Unreachable => {
                format!("check the network, that the server is running, and {address}")
            }
            Self::InvalidResponse | Self::Redirected => {
                format!("check that {address} is the API's own address, with its /v1 or /v1beta")
            }
            Self::Transient | Self::Overloaded | Self::RateLimited => {
                format!("try again later, or {another}")
            }
            Self::DailyQuota => format!(
                "wait, set another key, or {another}; once the quota is raised, \
                 `sleuth doctor --online` ends the cooldown"
            ),
            Self::NoCredit | Self::Unaffordable(_) => {
                format!("add credit to the account of {key}, or set another key")
            }
            Self::BadKey => format!("set {key} to a valid key that may use this model"),
            Self::NoSuchModel => {
                format!("name a model that is served in SLEUTH_MODEL, and check {address} if set")
            }
            Self::BadVideo => "check that the video is public".to_owned(),
            _ => another.to_owned(),
        }
    }
}

impl Fault {
    pub(crate) fn new(kind: Kind, cause: impl Into<String>) -> Self {
        Self { kind, cause: cause.into(), wait: None, limits: Limits::default(), spent: None }
    }

    pub(crate) fn invalid_response(body: &str) -> Self {
        Self::new(Kind::InvalidResponse, format!("the reply is not one of this API: {body}"))
    }
}
