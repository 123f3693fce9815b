use std::time::Duration;

/// The settings that quizzes use.
pub struct QuizConfig {
    pub secret: String,
    /// The grader, for pages that name none.
    pub submit_url: Option<url::Url>,
    pub deadline: Duration,
    pub min_time: Duration,
    /// Further time for a task that blocks the chain.
    pub overtime: Duration,
    /// Answers sent for a task that can be left behind, and for one that blocks the chain.
    pub attempts: usize,
    pub stuck_attempts: usize,
    /// Pictures of pages, for people who watch the run.
    pub screenshots: sleuth_web::Screenshots,
}
