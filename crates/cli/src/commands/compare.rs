use std::path::Path;

use serde_json::{Value, json};
use sleuth_agent::{Problem, text};
use sleuth_platform::files::blocking;
use sleuth_workflows::eval::{Change, Comparison, Pair, Report, Row, load_folder, load_report};

use super::eval::{headline, spent};
use crate::context::Context;
use crate::output::Status;

const SIDES: [&str; 2] = ["Before", "After"];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// An evaluation's --out folder, or its run's id
    before: String,
    /// The evaluation to set against it
    after: String,
}

pub(super) async fn run(args: Args, context: &Context) -> Result<Status, Problem> {
    let (before, after) = (load(&args.before, context).await?, load(&args.after, context).await?);
    let comparison = Comparison::new(&before, &after);
    context
        .output
        .data(&as_json(&comparison), || as_text(&comparison, [&args.before, &args.after]));
    Ok(Status::Done)
}

async fn load(name: &str, context: &Context) -> Result<Report, Problem> {
    let path = Path::new(name);
    let report = if path.exists() {
        let folder =
            path.parent().filter(|_| path.ends_with("report.json")).unwrap_or(path).to_owned();
        blocking(move || if folder.is_file() { Ok(None) } else { load_folder(&folder) }).await?
    } else {
        load_report(&sleuth_engine::open_store(&context.settings()?)?, name).await.map_err(
            |problem| Problem {
                message: format!("there is no folder {name}, and {}", problem.message),
                ..problem
            },
        )?
    };
    report.ok_or_else(|| {
        Problem::new(format!("{name} holds no evaluation"))
            .hint("give the folder that `sleuth eval --out` wrote to, or the id of an evaluation")
    })
}

fn as_text(comparison: &Comparison<'_>, names: [&str; 2]) -> String {
    let mut lines = Vec::new();
    for ((side, name), report) in SIDES.into_iter().zip(names).zip(comparison.reports) {
        lines.push(format!("{side}: {name}\n  {}", headline(report)));
        let details = report.models.iter().cloned().chain([spent(report.totals.cost)]);
        lines.push(format!("  {}", details.collect::<Vec<_>>().join(", ")));
        lines.extend(
            report.submission.iter().map(|sent| format!("  The course: {}", sent.to_text())),
        );
    }
    if !comparison.settings.is_empty() {
        lines.push("\nSettings that differ:".into());
    }
    for setting in &comparison.settings {
        let [before, after] = [setting.before, setting.after]
            .map(|value| text::one_line(value.unwrap_or("unset"), 100));
        lines.push(format!("  {}: {before} -> {after}", setting.name));
    }
    for group in comparison.tasks.chunk_by(|a, b| a.change == b.change) {
        if let Some(first) = group.first().filter(|first| first.change != Change::Same) {
            lines.push(format!("\n{} {}:", group.len(), first.change.word()));
            lines.extend(group.iter().map(task));
        }
    }
    lines.extend([format!("\n{}.", comparison.summary()), comparison.verdict()]);
    lines.extend(comparison.caveats());
    lines.join("\n")
}

fn task(pair: &Pair<'_>) -> String {
    let [before, after] = pair.rows.map(|row| match row {
        None => "(absent)".into(),
        Some(Row { answer: None, status, .. }) => format!("({})", status.as_str()),
        Some(Row { answer: Some(answer), forced, .. }) => {
            text::one_line(answer, 60) + if forced.is_some() { " (forced)" } else { "" }
        }
    });
    let expected = pair
        .task
        .expected
        .as_deref()
        .map(|truth| format!("; expected {}", text::one_line(truth, 60)));
    let (id, question) =
        (text::one_line(&pair.task.task_id, 40), text::one_line(&pair.task.question, 80));
    format!("  {id}  {question}\n    {before} -> {after}{}", expected.unwrap_or_default())
}

fn as_json(comparison: &Comparison<'_>) -> Value {
    let [before, after] = comparison.reports.map(|report| {
        let mut side = json!({
            "run": report.run,
            "set": report.set,
            "scorer": report.scoring.scorer,
            "model_labelled": report.model_labelled,
            "submission": report.submission,
        });
        if let (Value::Object(side), Value::Object(totals)) = (&mut side, json!(report.totals)) {
            side.extend(totals);
        }
        side
    });
    let tasks = comparison.tasks.iter().map(|Pair { change, task, rows, right }| {
        let side = |row: Option<&Row>, right| {
            row.map(|row| json!({ "status": row.status, "answer": row.answer, "right": right, "forced": row.forced, "run": row.run }))
        };
        json!({
            "task_id": task.task_id,
            "question": task.question,
            "expected": task.expected,
            "change": change,
            "before": side(rows[0], right[0]),
            "after": side(rows[1], right[1]),
        })
    });
    json!({
        "type": "comparison",
        "before": before,
        "after": after,
        "scorer": comparison.scoring.scorer,
        "better": comparison.count(Change::Better),
        "worse": comparison.count(Change::Worse),
        "changed": comparison.count(Change::Changed),
        "same": comparison.count(Change::Same),
        "unfinished": comparison.count(Change::Unfinished),
        "unpaired": comparison.count(Change::Unpaired),
        "p_value": comparison.p_value(),
        "settings": comparison.settings,
        "caveats": comparison.caveats(),
        "tasks": tasks.collect::<Vec<_>>(),
    })
}
