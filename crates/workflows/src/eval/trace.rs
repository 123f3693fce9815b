//! Fills in a row from the log of the run that worked on it. The log is masked, so the row is too.

use std::collections::HashMap;

use sleuth_agent::{Event, Problem, RunStatus, text};
use sleuth_store::Store;

use super::row::STOPPED;
use super::{Cost, Row, RowStatus};
use crate::examples::EXAMPLE;

const TRACE_BYTES: usize = 6_000;

impl Row {
    /// Takes what the row's run found and spent. A run that was cut short leaves the row failed.
    pub(super) async fn fill_from_log(&mut self, store: &Store) -> Result<(), Problem> {
        let run = self.run.clone().unwrap_or_default();
        let records = store.records(&run).await?;
        let span = records.first().zip(records.last()).map_or(0, |(a, z)| z.at.abs_diff(a.at));
        self.cost.add(Cost { millis: span, ..Cost::default() });
        (self.models, self.examples) = Default::default();
        let (mut steps, mut found) = (Vec::new(), None);
        let (mut explanations, mut last_task) = (HashMap::new(), None);
        let mut outcome = Err(Problem::new(STOPPED));
        for record in records {
            self.cost.add(Cost::of(&record.event));
            match record.event {
                Event::Evidence { source, format, .. } if format == EXAMPLE => {
                    self.examples.push(source)
                }
                Event::ModelReply { model, text, calls, .. } => {
                    self.models.push(model);
                    steps.push(text);
                    steps.extend(
                        calls.iter().map(|call| format!("{} {}", call.name, call.arguments)),
                    );
                }
                Event::Explanation(explanation) => {
                    drop(explanations.insert(record.task, explanation))
                }
                Event::TaskFinished { answer, .. } => {
                    (found, last_task) = (answer.map(|answer| answer.plain()), record.task)
                }
                Event::RunFinished { status: RunStatus::Done, .. } => outcome = Ok(found.take()),
                Event::RunFinished { problem: Some(problem), .. } => outcome = Err(problem),
                _ => {}
            }
        }
        for list in [&mut self.models, &mut self.examples] {
            list.sort();
            list.dedup();
        }
        steps.retain(|step| !step.trim().is_empty());
        self.reasoning_trace = text::clip(&steps.join("\n"), TRACE_BYTES);
        self.problem = outcome.clone().err();
        self.answer = outcome.ok().flatten();
        let explanation =
            explanations.remove(&last_task).filter(|_| self.answer.is_some()).unwrap_or_default();
        (self.forced, self.verification) = (explanation.forced, explanation.verification);
        self.status = if self.answer.is_some() { RowStatus::Answered } else { RowStatus::Failed };
        Ok(())
    }
}
