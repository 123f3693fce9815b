//! Shows a run as it goes, from its log.

use futures::StreamExt;
use sleuth_agent::text::count;
use sleuth_agent::{Event, Problem, TaskStatus, text};
use sleuth_engine::Engine;
use sleuth_store::Record;
use sleuth_workflows::{RunHandle, RunOutcome};

use crate::output::{Output, Status, seconds};

/// Follows a run to its end. `each` sees every record, unless the output is JSON.
pub(crate) async fn watch(
    engine: &Engine,
    run: &RunHandle,
    output: &Output,
    mut each: impl FnMut(&Record),
) -> RunOutcome {
    let spinner = output.bar("{spinner} {elapsed} {wide_msg}", None);
    let mut show = |record: &Record| {
        if output.json {
            output.data(record, String::new);
        } else {
            each(record);
        }
        if let Some(activity) = activity(&record.event) {
            spinner.set_message(activity);
        }
        if let Some(line) =
            describe(record).filter(|_| !matches!(record.event, Event::RunFinished { .. }))
        {
            output.note(&line);
        }
    };
    let mut seen = run.earlier_records;
    let mut records = std::pin::pin!(engine.store.follow(&run.id, seen));
    let finished = loop {
        tokio::select! {
            biased;
            Some(record) = records.next() => {
                seen = record.seq;
                show(&record);
            }
            // The log alone could not say so, were its disk full.
            finished = run.wait() => break finished,
        }
    };
    engine.store.runs.records_after(&run.id, seen, u32::MAX).await.iter().flatten().for_each(show);
    spinner.finish_and_clear();
    finished
}

/// Says what the run cost and why it failed, if it did.
pub(crate) async fn conclude(
    engine: &Engine,
    run: &RunHandle,
    finished: &RunOutcome,
    output: &Output,
) -> Result<Status, Problem> {
    let summary = engine.store.find(&run.id).await?;
    let (calls, tokens) = (
        count(summary.calls, "model call"),
        count(summary.input_tokens + summary.output_tokens, "token"),
    );
    output.note(&format!(
        "Run {} {}: {calls}, {tokens}, cost {}, {}",
        run.id,
        finished.status,
        text::dollars(summary.cost),
        seconds(summary.millis())
    ));
    if let Some(problem) = &finished.problem {
        output.problem(&engine.shared.mask.problem(problem));
    }
    Ok(if finished.status == sleuth_agent::RunStatus::Done {
        Status::Done
    } else {
        Status::NotSolved
    })
}

/// What is being waited for after this event.
fn activity(event: &Event) -> Option<String> {
    match event {
        Event::TaskStarted { .. } => Some("reading".into()),
        Event::ModelRequest { .. } | Event::SideRequest { .. } => Some("asking the model".into()),
        Event::ToolStarted { call } => Some(text::one_line(&call.name, 40)),
        Event::Submission { .. } => Some("submitting".into()),
        _ => None,
    }
}

/// A line on an event, where it is worth one.
pub(crate) fn describe(record: &Record) -> Option<String> {
    let line = |text: &str| text::one_line(text, 110);
    Some(match &record.event {
        Event::TaskStarted { input, .. } => {
            format!("Task {}: {}", record.task.unwrap_or(1), line(input))
        }
        Event::Evidence { source, format, text, .. } if format == "unreadable" => {
            format!("  could not read {}: {}", line(source), line(text))
        }
        Event::Evidence { source, format, millis, .. } => {
            format!("  read {} ({format}, {})", line(source), seconds(*millis))
        }
        Event::ModelReply { model, usage, millis, .. } => {
            format!("  {model} replied ({}, {})", count(usage.total(), "token"), seconds(*millis))
        }
        Event::ToolStarted { call } => format!(
            "  {} {}",
            line(&call.name),
            line(&call.code().unwrap_or_else(|| call.arguments.clone()))
        ),
        Event::ToolFinished { failed: true, output, .. } => {
            format!(
                "    failed: {}",
                line(output.lines().rfind(|line| !line.starts_with("hint:")).unwrap_or_default())
            )
        }
        Event::Submission { answer, .. } => format!("  submit {}", line(answer.as_str())),
        Event::Verdict { correct: true, .. } => "  right".into(),
        Event::Verdict { reason, .. } => {
            format!("  wrong: {}", line(reason.as_deref().unwrap_or("no reason given")))
        }
        Event::TaskFinished { status: TaskStatus::Answered, answer: Some(answer), .. } => {
            format!("  answer {}", line(&answer.plain()))
        }
        Event::Notice { text } => format!("  {text}"),
        Event::RunFinished { problem: Some(problem), .. } => format!("error: {problem}"),
        _ => return None,
    })
}
