//! Keeps a running evaluation's results on disk, at a cost that grows only as its set does.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use sleuth_agent::Problem;
use sleuth_agent::lock;
use sleuth_platform::files::blocking;

use super::files::answer_line;
use super::output::{self, Entry, Output};
use super::{Report, Row, Setup, Submission};

/// The files of a set up to this size are written afresh at every change.
const SMALL_SET: usize = 50;
/// Those of a larger one about this often in all, and its other changes go to the journal.
const REWRITES: usize = 8;

pub(super) struct Results(Arc<Mutex<Writer>>);

struct Writer {
    outputs: Vec<Output>,
    report: Report,
    /// Changes that only the journal holds.
    journalled: usize,
    /// The places of the rows that `answers.jsonl` has a line for.
    listed: HashSet<usize>,
}

impl Results {
    pub(super) fn new(outputs: Vec<Output>, report: Report) -> Self {
        let writer = Writer { outputs, report, journalled: 0, listed: HashSet::new() };
        Self(Arc::new(Mutex::new(writer)))
    }

    /// Brings the files up to date, and returns what they hold.
    pub(super) async fn save(&self) -> Result<Report, Problem> {
        self.with(|writer| writer.save().map(|()| writer.report.clone())).await
    }

    /// Once this returns, no kill can lose `row`. `setup` is given for a row about to be asked.
    pub(super) async fn put(
        &self,
        place: usize,
        row: &Row,
        setup: Option<&Setup>,
    ) -> Result<(), Problem> {
        let (row, setup) = (row.clone(), setup.cloned());
        self.with(move |writer| writer.put(place, row, setup)).await
    }

    pub(super) async fn submitted(&self, submission: Submission) -> Result<(), Problem> {
        self.with(|writer| {
            writer.report.submission = Some(submission);
            writer.save()
        })
        .await
    }

    async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Writer) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let writer = Arc::clone(&self.0);
        blocking(move || work(&mut lock(&writer))).await
    }
}

impl Writer {
    fn put(&mut self, place: usize, row: Row, setup: Option<Setup>) -> Result<(), Problem> {
        self.report.put(place, row.clone());
        if let Some(setup) = setup.filter(|setup| *setup != self.report.setup) {
            self.report.adopt(setup);
            return self.save();
        }
        self.journalled += 1;
        let tasks = self.report.tasks.len();
        // A task changes twice: as it starts and as it ends.
        if tasks <= SMALL_SET || self.journalled * REWRITES >= tasks * 2 {
            return self.save();
        }
        let line = (row.status.has_ended() && self.listed.insert(place)).then(|| answer_line(&row));
        let change = Entry { revision: self.report.revision, place, row };
        self.outputs.iter().try_for_each(|output| {
            output.record(&change)?;
            line.iter().try_for_each(|line| output.add_answer(line))
        })
    }

    fn save(&mut self) -> Result<(), Problem> {
        output::save(&self.outputs, &mut self.report)?;
        let ended = self.report.tasks.iter().enumerate().filter(|(_, row)| row.status.has_ended());
        (self.journalled, self.listed) = (0, ended.map(|(place, _)| place).collect());
        Ok(())
    }
}

/// A cancelled evaluation leaves its files up to date. If that fails, the journal still has it all.
impl Drop for Writer {
    fn drop(&mut self) {
        if self.journalled > 0 {
            let _ = self.save();
        }
    }
}
