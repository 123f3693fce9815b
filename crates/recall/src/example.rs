//! A worked example.

use serde::Serialize;

/// A solved question. `answer` and `steps` are empty where they are not known.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Example {
    pub id: String,
    pub question: String,
    pub answer: String,
    pub steps: String,
}
