//! Fills in a row from the log of the run that worked on it. The log is masked, so the row is too.

use sleuth_agent::{Event, Problem, RunStatus, text};
use sleuth_store::Store;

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
        let mut outcome = Err(Problem::new("the task was stopped"));
        for record in records {
            if let Some(usage) = record.event.usage() {
                let (input_tokens, output_tokens) = (usage.input_tokens, usage.output_tokens);
                self.cost.add(Cost { input_tokens, output_tokens, ..Cost::default() });
            }
            match record.event {
                Event::Evidence { source, format, .. } if format == EXAMPLE => {
                    self.examples.push(source)
                }
                Event::ModelReply { model, text, calls, .. } => {
                    self.cost.add(Cost { calls: 1, ..Cost::default() });
                    self.models.push(model);
                    steps.push(text);
                    steps.extend(
                        calls.iter().map(|call| format!("{} {}", call.name, call.arguments)),
                    );
                }
                Event::TaskFinished { answer, .. } => found = answer.map(|answer| answer.plain()),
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
        self.status = if self.answer.is_some() { RowStatus::Answered } else { RowStatus::Failed };
        Ok(())
    }
}
