//! Where a chain stands, worked out from its events alone.

use std::collections::HashSet;

use sleuth_agent::{Event, Events, Json, prompts, text};
use sleuth_store::{Record, now_millis};
use url::Url;

use sleuth_agent::mask::{Mask, json_escaped, url_encoded};

/// How many earlier tasks a request mentions. More would make requests grow along the chain.
const NOTES: usize = 3;
/// How many earlier answers a task can load.
const KEPT_ANSWERS: usize = 100;
/// A longer answer, such as a file, is not carried forward.
const KEPT_ANSWER_BYTES: usize = 20_000;
const FEEDBACK_BYTES: usize = 6_000;

/// Sent when there is no answer, since only a submission can bring the next address.
pub(super) fn placeholder() -> Json {
    Json::string("skip")
}

pub(super) struct Chain {
    pub(super) earlier: Vec<EarlierTask>,
    pub(super) current: CurrentTask,
    /// The text of the first page, which may hold rules for the whole chain.
    pub(super) entry_text: String,
    /// Each address that has given a verdict, and how often.
    pub(super) endpoints: Vec<(Url, u32)>,
    /// URLs that were given up for another, and have given no verdict since.
    pub(super) failed_endpoints: Vec<Url>,
    pub(super) ended: bool,
}

pub(super) struct EarlierTask {
    pub(super) page: String,
    summary: String,
    answer: Option<Json>,
    pub(super) correct: bool,
}

/// Times are milliseconds since 1970.
#[derive(Default)]
pub(super) struct CurrentTask {
    /// Exactly as received.
    pub(super) page: String,
    /// When the submission that gave this address was sent.
    pub(super) clock_started: i64,
    /// When the address arrived.
    pub(super) received: i64,
    summary: String,
    pub(super) sent: Vec<GradedAnswer>,
    /// Recorded, but with no verdict yet: the address and the answer.
    pub(super) pending: Option<(String, Json)>,
    /// Every address and answer that was ever pending.
    pub(super) submitted: HashSet<(String, Json)>,
    last_sent_at: i64,
    /// When the submission that gave `next` was sent, which started the next task's clock.
    pub(super) next_since: i64,
    last_verdict_at: i64,
    pub(super) next: Option<String>,
    pub(super) correct: bool,
}

impl CurrentTask {
    pub(super) fn can_move_on(&self) -> bool {
        self.correct || self.next.is_some()
    }

    pub(super) fn real_answers(&self) -> impl DoubleEndedIterator<Item = &GradedAnswer> {
        // An entry page takes anything, the placeholder too.
        self.sent.iter().filter(|sent| sent.answer != placeholder() || self.correct)
    }
}

pub(super) struct GradedAnswer {
    pub(super) answer: Json,
    pub(super) reason: Option<String>,
}

impl GradedAnswer {
    pub(super) fn feedback(&self) -> String {
        let reason = text::clip(self.reason.as_deref().unwrap_or("no reason"), 1_000);
        // The wrong part may be anywhere in it, but base64 tells a model nothing.
        let is_file = self.answer.as_str().starts_with("\"data:");
        let answer = text::clip(self.answer.as_str(), if is_file { 100 } else { FEEDBACK_BYTES });
        prompts::fill(prompts::WRONG_ANSWER, &[("answer", &answer), ("reason", &reason)])
    }
}

impl Chain {
    pub(super) fn new(entry: &str, at: i64) -> Self {
        let current = CurrentTask {
            page: entry.to_owned(),
            clock_started: at,
            received: at,
            ..CurrentTask::default()
        };
        Self {
            earlier: Vec::new(),
            current,
            entry_text: String::new(),
            endpoints: Vec::new(),
            failed_endpoints: Vec::new(),
            ended: false,
        }
    }

    /// Of the current task, from 1.
    pub(super) fn number(&self) -> u32 {
        self.earlier.len() as u32 + 1
    }

    /// The chain changes only through events, so that replaying the log rebuilds it.
    pub(super) fn record(&mut self, log: &dyn Events, event: Event) {
        self.apply(now_millis(), &event);
        log.emit(event);
    }

    pub(super) fn apply(&mut self, at: i64, event: &Event) {
        let current = &mut self.current;
        match event {
            Event::Evidence { source, text, .. } if *source == current.page => {
                self.record_page(text)
            }
            Event::Submission { endpoint, answer } => {
                let before = current.pending.replace((endpoint.clone(), answer.clone()));
                let given_up =
                    before.filter(|(url, _)| url != endpoint).and_then(|(url, _)| url.parse().ok());
                self.failed_endpoints
                    .extend(given_up.filter(|url| !self.failed_endpoints.contains(url)));
                current.submitted.extend(current.pending.clone());
                current.last_sent_at = at;
            }
            Event::Verdict { correct, reason, next, .. } => {
                let Some((endpoint, answer)) = current.pending.take() else { return };
                current.sent.push(GradedAnswer { answer, reason: reason.clone() });
                (current.correct, current.last_verdict_at) = (*correct, at);
                if next.is_some() {
                    current.next_since = current.last_sent_at;
                }
                // An address held from an earlier reply is better than none, unless the chain is over.
                current.next = next.clone().or(current.next.take().filter(|_| !correct));
                self.failed_endpoints.retain(|url| url.as_str() != endpoint);
                match self.endpoints.iter_mut().find(|(known, _)| known.as_str() == endpoint) {
                    Some((_, verdicts)) => *verdicts += 1,
                    None => self.endpoints.extend(Url::parse(&endpoint).ok().map(|url| (url, 1))),
                }
            }
            Event::TaskFinished { .. } if current.can_move_on() => self.advance(),
            Event::TaskFinished { .. } => current.pending = None,
            _ => {}
        }
    }

    pub(super) fn record_page(&mut self, text: &str) {
        self.current.summary = text::one_line(text, 140);
        if self.earlier.is_empty() {
            text.clone_into(&mut self.entry_text);
        }
    }

    fn advance(&mut self) {
        let CurrentTask {
            page, summary, mut sent, next, correct, next_since, last_verdict_at, ..
        } = std::mem::take(&mut self.current);
        let answer = sent
            .pop()
            .map(|sent| sent.answer)
            .filter(|answer| answer.as_str().len() <= KEPT_ANSWER_BYTES);
        self.earlier.push(EarlierTask { page, summary, answer, correct });
        self.ended = next.is_none();
        self.current = CurrentTask {
            page: next.unwrap_or_default(),
            clock_started: next_since,
            received: last_verdict_at,
            ..CurrentTask::default()
        };
    }

    fn latest(&self, count: usize) -> impl Iterator<Item = (&EarlierTask, u32)> {
        self.earlier.iter().zip(1..).skip(self.earlier.len().saturating_sub(count))
    }

    /// A line on each of the latest tasks. Their wording is left out but for the very last.
    pub(super) fn notes(&self) -> String {
        let line = |(task, number): (&EarlierTask, u32)| {
            let answer = task
                .answer
                .as_ref()
                .map_or("a file".into(), |answer| text::one_line(answer.as_str(), 100));
            let verdict = if task.correct { "right" } else { "wrong" };
            let summary = if number + 1 == self.number() {
                format!(" to: {}", task.summary)
            } else {
                String::new()
            };
            format!("Task {number}: answered {answer} ({verdict}){summary}")
        };
        self.latest(NOTES).map(line).collect::<Vec<_>>().join("\n")
    }

    /// Earlier answers by value, as a JSON array.
    pub(super) fn answers(&self) -> String {
        let entry = |(task, number): (&EarlierTask, u32)| {
            let (url, answer) =
                (json_escaped(&task.page), task.answer.as_ref().map_or("null", Json::as_str));
            format!(
                r#"{{"task":{number},"url":"{url}","answer":{answer},"correct":{}}}"#,
                task.correct
            )
        };
        format!("[{}]", self.latest(KEPT_ANSWERS).map(entry).collect::<Vec<_>>().join(",\n"))
    }
}

pub(super) fn replayed(entry: &str, created: i64, records: Vec<Record>, mask: &Mask) -> Chain {
    let mut chain = Chain::new(entry, created);
    records.into_iter().for_each(|record| chain.apply(record.at, &revealed(record.event, mask)));
    chain
}

/// A stored event with the secret back in its addresses, where a quiz put it there.
fn revealed(mut event: Event, mask: &Mask) -> Event {
    if let Event::Submission { endpoint: address, .. }
    | Event::Verdict { next: Some(address), .. }
    | Event::Evidence { source: address, .. } = &mut event
    {
        *address = mask.reveal(address, url_encoded);
    }
    event
}
