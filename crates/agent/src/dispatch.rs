//! Runs the tool calls of one reply. Every call gets exactly one output.

use std::collections::HashMap;

use futures::StreamExt;
use tokio::time::Instant;

use crate::{Effect, Event, Events, Json, Problem, ToolCall, ToolOutput, Toolbox, prompts};

const AT_ONCE: usize = 8;

#[derive(Default)]
pub(crate) struct Dispatcher {
    /// The latest output of each call so far, and how many writes had come before it.
    cache: HashMap<(String, String), (ToolOutput, u32)>,
    writes: u32,
}

impl Dispatcher {
    /// Neighbouring calls that only read run side by side. The outputs are in the order of `calls`.
    pub(crate) async fn run(
        &mut self,
        tools: &Toolbox,
        events: &dyn Events,
        calls: &[ToolCall],
        deadline: Instant,
    ) -> Vec<ToolOutput> {
        let writes = |call: &ToolCall| effect(tools, call) == Effect::Writes;
        let mut outputs: Vec<ToolOutput> = Vec::new();
        let groups: Vec<_> = calls.chunk_by(|a, b| !writes(a) && !writes(b)).collect();
        let queued = crate::QueueTime::start();
        for group in groups {
            let finished = outputs.iter().any(|output| output.ending.is_some());
            let work: Vec<_> = group
                .iter()
                .map(|call| self.one(tools, events, call, finished, queued.extend(deadline)))
                .collect();
            let results: Vec<_> = futures::stream::iter(work).buffered(AT_ONCE).collect().await;
            for (call, mut output) in group.iter().zip(results) {
                self.writes += u32::from(writes(call));
                let earlier = self.cache.insert(key(call), (output.clone(), self.writes));
                if earlier.is_some_and(|(earlier, _)| earlier == output) {
                    output.text = format!("{}\n\n{}", output.text, prompts::REPEATED.trim_end());
                }
                outputs.push(output);
            }
        }
        outputs
    }

    async fn one(
        &self,
        tools: &Toolbox,
        events: &dyn Events,
        call: &ToolCall,
        finished: bool,
        deadline: Instant,
    ) -> ToolOutput {
        let started = Instant::now();
        events.emit(Event::ToolStarted { call: call.clone() });
        let output = if finished {
            Problem::new("not run: an earlier call gave the answer").into()
        } else if let Some(output) = self.cached(tools, call) {
            output.clone()
        } else {
            tools.call(&call.name, &call.arguments, deadline).await
        };
        events.emit(Event::ToolFinished {
            call_id: call.id.clone(),
            name: call.name.clone(),
            output: output.text.clone(),
            failed: output.failed,
            files: output.files.clone(),
            millis: started.elapsed().as_millis() as u64,
        });
        output
    }

    fn cached(&self, tools: &Toolbox, call: &ToolCall) -> Option<&ToolOutput> {
        let (output, writes_then) = self.cache.get(&key(call))?;
        let still_true = match effect(tools, call) {
            Effect::Pure => true,
            Effect::Reads => *writes_then == self.writes,
            Effect::Writes => false,
        };
        // A failure may have been transient.
        (still_true && !output.failed).then_some(output)
    }
}

fn effect(tools: &Toolbox, call: &ToolCall) -> Effect {
    tools.get(&call.name).map_or(Effect::Pure, |entry| entry.effect)
}

fn key(call: &ToolCall) -> (String, String) {
    let compact = Json::parse(&call.arguments).map(|json| json.as_str().to_owned());
    (call.name.clone(), compact.unwrap_or_else(|| call.arguments.clone()))
}
