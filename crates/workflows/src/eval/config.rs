use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use sleuth_inference::Hub;
use url::Url;

/// The settings that evaluations use.
#[derive(Clone)]
pub struct EvalConfig {
    /// Questions at work at once.
    pub concurrent: usize,
    pub question_time: Duration,
    pub course_url: Url,
    /// The set named `gaia`.
    pub dataset: String,
    pub username: Option<String>,
    pub space_id: Option<String>,
    /// Where a course's attachments are kept.
    pub attachments: PathBuf,
    pub hub: Hub,
    /// The solver's name, and that of the model behind the scorer `judge`.
    pub model: String,
    pub judge: String,
    /// For the report.
    pub settings: BTreeMap<String, String>,
}
