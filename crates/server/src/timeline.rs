//! A run's log sorted by task, and what can be read off it.

use std::collections::BTreeMap;

use sleuth_agent::{Answer, Event, Explanation, Json, Problem, RunKind, RunStatus, TaskStatus};
use sleuth_store::{Record, Store};

#[derive(Default)]
pub(crate) struct Timeline {
    pub(crate) tasks: BTreeMap<u32, TaskLog>,
    /// Those that belong to no task.
    pub(crate) notices: Vec<String>,
    pub(crate) problem: Option<Problem>,
    /// The last record that has been read.
    pub(crate) seq: u32,
}

pub(crate) struct TaskLog {
    pub(crate) number: u32,
    pub(crate) records: Vec<Record>,
}

/// What a task is waiting for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    Reading,
    Model,
    Tools,
    Grader,
    Other,
    /// No process was working on it.
    Stopped,
}

pub(crate) struct Ending<'a> {
    pub(crate) status: TaskStatus,
    pub(crate) answer: Option<&'a Answer>,
    pub(crate) problem: Option<&'a Problem>,
}

/// An answer that the grader has judged.
pub(crate) struct Judged<'a> {
    pub(crate) answer: &'a Json,
    pub(crate) correct: bool,
    pub(crate) reason: Option<&'a str>,
    /// The seconds that the grader counted.
    pub(crate) delay: Option<f64>,
    /// The code that gave it, unless the model stated it.
    pub(crate) code: Option<String>,
}

impl Timeline {
    pub(crate) async fn load(store: &Store, run: &str) -> Result<Self, Problem> {
        let mut timeline = Self::default();
        timeline.catch_up(store, run).await?;
        Ok(timeline)
    }

    pub(crate) async fn catch_up(&mut self, store: &Store, run: &str) -> Result<(), Problem> {
        // In batches, so that other readers get their turn.
        const BATCH: u32 = 100;
        loop {
            let records = store.runs.records_after(run, self.seq, BATCH).await?;
            let is_last = records.len() < BATCH as usize;
            records.into_iter().for_each(|record| self.add(record));
            if is_last {
                return Ok(());
            }
        }
    }

    /// The task that the log speaks of last. Where samples voted, that is the winner.
    pub(crate) fn latest(&self) -> Option<&TaskLog> {
        self.tasks.values().max_by_key(|task| task.records.last().map(|record| record.seq))
    }

    fn add(&mut self, record: Record) {
        self.seq = record.seq;
        match (record.task, &record.event) {
            (Some(number), _) => self
                .tasks
                .entry(number)
                .or_insert(TaskLog { number, records: Vec::new() })
                .records
                .push(record),
            (None, Event::RunStarted { kind, .. }) => {
                self.problem = None;
                // An evaluation's notices tell how it stood at the time.
                self.notices.retain(|_| *kind != RunKind::Eval);
            }
            (None, Event::RunFinished { status, problem }) => {
                self.problem.clone_from(problem);
                // The wait that was cut short is time spent too.
                let last =
                    self.tasks.values_mut().next_back().filter(|task| task.ending().is_none());
                if let Some(task) = last.filter(|_| *status == RunStatus::Cancelled) {
                    task.records.push(record);
                }
            }
            (None, Event::Notice { text }) => self.notices.push(text.clone()),
            (None, _) => {}
        }
    }
}

impl TaskLog {
    pub(crate) fn events(&self) -> impl DoubleEndedIterator<Item = &Event> {
        self.records.iter().map(|record| &record.event)
    }

    /// The address or the question.
    pub(crate) fn input(&self) -> &str {
        let input = self.events().find_map(|event| match event {
            Event::TaskStarted { input, .. } => Some(input.as_str()),
            _ => None,
        });
        input.unwrap_or_default()
    }

    /// The text of a quiz task's own page.
    pub(crate) fn page_text(&self) -> Option<&str> {
        self.events().find_map(|event| match event {
            Event::Evidence { source, text, .. } if source == self.input() => Some(text.as_str()),
            _ => None,
        })
    }

    /// When its time runs out, in milliseconds since 1970.
    pub(crate) fn deadline(&self) -> Option<i64> {
        self.records.iter().rev().find_map(|record| match record.event {
            Event::TaskStarted { seconds, .. } => {
                Some(record.at.saturating_add_unsigned(seconds.saturating_mul(1_000)))
            }
            _ => None,
        })
    }

    /// `None` while it is at work, and for good if the run was stopped meanwhile.
    pub(crate) fn ending(&self) -> Option<Ending<'_>> {
        match self.events().rfind(|event| {
            matches!(event, Event::TaskStarted { .. } | Event::TaskFinished { .. })
        })? {
            Event::TaskFinished { status, answer, problem, .. } => {
                Some(Ending { status: *status, answer: answer.as_ref(), problem: problem.as_ref() })
            }
            _ => None,
        }
    }

    pub(crate) fn judged(&self) -> Vec<Judged<'_>> {
        let (mut judged, mut running, mut code, mut sent) = (Vec::new(), None, None, None);
        for event in self.events() {
            match event {
                Event::ToolStarted { call } => running = call.code(),
                // Calls that follow the one that answered fail, since they are not run.
                Event::ToolFinished { failed: false, .. } => code = running.take(),
                Event::ModelRequest { .. } => code = None,
                Event::Submission { answer, .. } => sent = Some(answer),
                Event::Verdict { correct, reason, delay, .. } => {
                    let reason = reason.as_deref().filter(|reason| !reason.trim().is_empty());
                    judged.extend(sent.take().map(|answer| Judged {
                        answer,
                        correct: *correct,
                        reason,
                        delay: *delay,
                        code: code.take(),
                    }));
                }
                _ => {}
            }
        }
        judged
    }

    /// The phase that each record began. Work overlaps, so durations in events cannot be added up.
    fn phases(&self) -> impl Iterator<Item = Phase> {
        self.events().scan((Phase::Reading, 0_u32), |(phase, open_calls), event| {
            match event {
                Event::TaskStarted { .. } => *open_calls = 0,
                Event::ToolStarted { .. } => *open_calls += 1,
                Event::ToolFinished { .. } => *open_calls = open_calls.saturating_sub(1),
                _ => {}
            }
            *phase = match event {
                Event::Evidence { .. } | Event::Screenshot { .. } | Event::Notice { .. } => *phase,
                Event::TaskStarted { .. } => Phase::Reading,
                Event::ModelRequest { .. } | Event::SideRequest { .. } => Phase::Model,
                Event::Submission { .. } => Phase::Grader,
                _ if *open_calls > 0 => Phase::Tools,
                _ => Phase::Other,
            };
            Some(*phase)
        })
    }

    pub(crate) fn phase(&self) -> Phase {
        self.phases().last().unwrap_or(Phase::Reading)
    }

    /// Milliseconds between each record and the next.
    pub(crate) fn spent(&self) -> impl Iterator<Item = (Phase, u64)> {
        self.records.array_windows().zip(self.phases()).filter_map(|([record, next], phase)| {
            let phase = match (&record.event, &next.event) {
                (_, Event::TaskStarted { .. }) => Phase::Stopped,
                (Event::TaskFinished { .. }, _) => return None,
                _ => phase,
            };
            Some((phase, millis_between(record.at, next.at)))
        })
    }

    /// How long it was at work.
    pub(crate) fn millis(&self) -> u64 {
        self.spent().filter(|(phase, _)| *phase != Phase::Stopped).map(|(_, millis)| millis).sum()
    }

    /// How long it lay between being interrupted and being taken up again.
    pub(crate) fn outage_millis(&self) -> u64 {
        self.spent().filter(|(phase, _)| *phase == Phase::Stopped).map(|(_, millis)| millis).sum()
    }

    pub(crate) fn explanation(&self) -> Option<&Explanation> {
        self.events().rev().find_map(|event| match event {
            Event::Explanation(explanation) => Some(explanation),
            _ => None,
        })
    }

    /// Each file or URL that could not be read before the model was asked, with the reason.
    pub(crate) fn unreadable(&self) -> impl Iterator<Item = (&str, &str)> {
        self.events().filter_map(|event| match event {
            Event::Evidence { source, format, text, .. } if format == "unreadable" => {
                Some((source.as_str(), text.as_str()))
            }
            _ => None,
        })
    }
}

pub(crate) fn millis_between(earlier: i64, later: i64) -> u64 {
    later.saturating_sub(earlier).try_into().unwrap_or(0)
}
