//! What every store keeps beside a log: the run's totals, what a list shows of it, and the text that
//! a search finds it by. All text comes from masked JSON.

use serde_json::Value;
use sleuth_agent::{Answer, Event, RunStatus, TaskStatus, text};

use crate::NewRecord;

const LISTED_FILES: usize = 10;
const PREVIEW_CHARS: usize = 200;
/// So much of each question and answer is searched.
const SEARCHED_BYTES: usize = 100_000;
const SEARCHED_PAGE_BYTES: usize = 2_000;

/// Each must occur in some text of a run.
pub fn search_words(search: &str) -> Vec<String> {
    folded(search).split_whitespace().map(str::to_owned).collect()
}

/// SQLite knows the letter case of ASCII only. A final sigma has a lower case of its own.
fn folded(text: &str) -> String {
    text.to_uppercase().chars().flat_map(char::to_lowercase).collect()
}

pub struct JobIndex {
    pub follows: Option<String>,
    /// The first few names, as JSON.
    pub files: String,
    pub text: String,
}

impl JobIndex {
    pub fn new(id: &str, input: &str, job: &Value) -> Self {
        let files = job.get("files").and_then(Value::as_array).into_iter().flatten();
        let files: Vec<_> = files.filter_map(Value::as_str).collect();
        Self {
            follows: job.get("follows").and_then(Value::as_str).map(str::to_owned),
            files: Value::from_iter(files.iter().copied().take(LISTED_FILES)).to_string(),
            text: folded(&[id, text::head(input, SEARCHED_BYTES), &files.join("\n")].join("\n")),
        }
    }
}

/// What some new records change in their run.
#[derive(Default)]
pub struct LogIndex {
    /// With the time of finishing, unless it is open.
    pub status: Option<(RunStatus, Option<i64>)>,
    /// The highest that was started.
    pub tasks: u32,
    pub correct: u32,
    /// The run that this one is a part of spends it too.
    pub spent: Option<Spending>,
    /// The preview of the last answer.
    pub answer: Option<String>,
    pub texts: Vec<String>,
}

#[derive(Clone, Copy)]
pub struct Spending {
    pub calls: u32,
    pub input_tokens: i64,
    pub output_tokens: i64,
    /// Once a cost is unknown, so is the run's.
    pub cost: Option<f64>,
}

impl Default for Spending {
    fn default() -> Self {
        Self { calls: 0, input_tokens: 0, output_tokens: 0, cost: Some(0.0) }
    }
}

impl LogIndex {
    pub fn new(records: &[NewRecord]) -> Self {
        let mut index = Self::default();
        records.iter().for_each(|record| index.add(record));
        index
    }

    fn add(&mut self, NewRecord { at, task, event, body }: &NewRecord) {
        match event {
            Event::RunStarted { .. } => self.status = Some((RunStatus::Running, None)),
            Event::RunFinished { status, .. } => self.status = Some((*status, Some(*at))),
            Event::TaskStarted { .. } => self.tasks = self.tasks.max(task.unwrap_or(0)),
            Event::TaskFinished { status, .. } => {
                self.correct += u32::from(*status == TaskStatus::Correct);
                self.add_text(body);
            }
            Event::Evidence { .. } | Event::Explanation(_) => self.add_text(body),
            _ => {}
        }
        if let Some(usage) = event.usage() {
            // Providers report these, so they are bounded before they are added up.
            let bounded = |tokens| i64::from(u32::try_from(tokens).unwrap_or(u32::MAX));
            let spent = self.spent.get_or_insert_default();
            spent.calls += u32::from(matches!(event, Event::ModelReply { .. }));
            spent.input_tokens += bounded(usage.input_tokens);
            spent.output_tokens += bounded(usage.output_tokens);
            spent.cost = spent.cost.zip(event.cost()).map(|(before, more)| before + more);
        }
    }

    pub(crate) fn add_text(&mut self, body: &str) {
        self.texts.push(match serde_json::from_str(body) {
            // A quiz's questions are its pages.
            Ok(Event::Evidence { source, text, file, .. }) if source.contains("://") => {
                let start = text::head(&text, SEARCHED_PAGE_BYTES);
                folded(&[&source, file.as_deref().unwrap_or_default(), start].join("\n"))
            }
            Ok(Event::Explanation(it)) => folded(&it.made_files.join("\n")),
            Ok(Event::TaskFinished { answer: Some(answer), .. }) => {
                self.answer = Some(answer.preview(PREVIEW_CHARS));
                folded(text::head(&searchable(&answer), SEARCHED_BYTES))
            }
            _ => return,
        });
    }
}

fn searchable(answer: &Answer) -> String {
    let mut plain = answer.plain();
    if plain.contains("\\u")
        && let Ok(value) = serde_json::from_str::<Value>(&plain)
    {
        plain = value.to_string();
    }
    // Any short word occurs somewhere in an encoded file.
    plain.truncate(plain.find(";base64,").unwrap_or(plain.len()));
    plain
}
