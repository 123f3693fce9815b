use std::path::PathBuf;

use futures::StreamExt;
use serde::Serialize;
use sleuth_agent::{Event, Problem, TaskStatus, text};
use sleuth_engine::Engine;
use sleuth_workflows::eval::{
    EvalJob, QuestionSet, Report, Submission, Submitter, Totals, load_report, stored_path,
};
use sleuth_workflows::{Job, RunHandle};

use crate::context::Context;
use crate::output::{Output, Status, count, seconds};
use crate::watch;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A question file or its folder, a course API's address, a data set's owner/name, or one of
    /// the words `course` and `gaia`
    #[arg(value_name = "FOLDER_OR_FILE_OR_URL")]
    set: String,
    /// Write answers.jsonl and report.json here, and go on from those that are there
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The data set's split [default: validation]
    #[arg(long)]
    split: Option<String>,
    /// Ask only the questions of this level
    #[arg(long)]
    level: Option<String>,
    /// Ask only the first N questions
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,
    /// Solve each question up to N times, and vote
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=100))]
    samples: u32,
    /// Send the answers to the course's public leaderboard
    #[arg(long)]
    submit: bool,
    /// Your Hugging Face name, for --submit
    #[arg(long)]
    username: Option<String>,
    /// The address of your agent's code, for --submit
    #[arg(long, value_name = "URL")]
    agent_code: Option<String>,
}

pub(super) async fn run(args: Args, context: &Context) -> Result<Status, Problem> {
    let engine = context.engine()?;
    let Args { set, out, split, level, limit, samples, submit, username, agent_code } = args;
    let submitter =
        || Submitter::new(username.as_deref(), agent_code.as_deref(), &engine.shared.eval);
    let job = EvalJob {
        set: QuestionSet::named(&set, &engine.shared.eval)?,
        out: out.as_deref().map(stored_path).transpose()?,
        submit: submit.then(submitter).transpose()?,
        split,
        level,
        limit,
        samples,
    };
    follow(engine, &engine.runner.submit(Job::Eval(job)).await?, context).await
}

/// Watches an evaluation's run, and prints its score.
pub(super) async fn follow(
    engine: &Engine,
    run: &RunHandle,
    context: &Context,
) -> Result<Status, Problem> {
    let output = &context.output;
    context.announce_model(engine);
    let watching = watch::watch(engine, run, output, |record| {
        if let Event::TaskFinished { status, answer, problem, .. } = &record.event
            && *status != TaskStatus::Answered
        {
            let detail =
                answer.as_ref().map(|answer| answer.plain()).or(problem.clone().map(|p| p.message));
            let detail = text::one_line(&detail.unwrap_or_default(), 110);
            output.note(&format!("  task {} {status}: {detail}", record.task.unwrap_or(0)));
        }
    });
    let bar = output.bar("[{wide_bar}] {pos}/{len} {eta}", None);
    let counting = async {
        let mut records = std::pin::pin!(engine.store.follow(&run.id, run.earlier_records));
        while !bar.is_hidden() && records.next().await.is_some() {
            if let Ok(Some(Report { totals, .. })) = load_report(&engine.store, &run.id).await {
                bar.set_length(totals.total as u64);
                bar.set_position((totals.answered + totals.failed) as u64);
            }
        }
        std::future::pending().await
    };
    let finished = tokio::select! {
        finished = watching => finished,
        never = counting => never,
    };
    bar.finish_and_clear();

    let problem = finished
        .problem
        .map(|problem| Problem { message: engine.masked(&problem.message), ..problem });
    let Some(report) = load_report(&engine.store, &run.id).await? else {
        return problem.map_or(Ok(Status::NotSolved), Err);
    };
    let folder = match engine.store.job(&run.id).await? {
        Job::Eval(EvalJob { out: Some(out), .. }) => out,
        _ => engine.store.files.eval(&run.id),
    };
    show(&report, folder, output);
    problem.inspect(|problem| output.problem(problem));
    Ok(if finished.status == sleuth_agent::RunStatus::Done {
        Status::Done
    } else {
        Status::NotSolved
    })
}

fn show(report: &Report, folder: PathBuf, output: &Output) {
    #[derive(Serialize)]
    #[serde(tag = "type", rename = "score")]
    struct Line<'a> {
        run: &'a str,
        #[serde(flatten)]
        totals: &'a Totals,
        examples_used: bool,
        submission: Option<&'a Submission>,
        folder: &'a std::path::Path,
    }

    let Report { run, totals, examples_used, submission, .. } = report;
    for (what, groups) in [("Level", &report.by_level), ("File type", &report.by_file_type)] {
        for (name, group) in groups.iter().filter(|_| groups.len() > 1) {
            output.note(&format!("{what} {name}: {}", score(group)));
        }
    }
    let tokens = totals.cost.input_tokens.saturating_add(totals.cost.output_tokens);
    let (calls, tokens, time) = (
        count(totals.cost.calls, "model call"),
        count(tokens, "token"),
        seconds(totals.cost.millis),
    );
    let examples = if *examples_used { "with" } else { "without" };
    output.note(&format!(
        "Run {run}: {calls}, {tokens}, {time} of task time, {examples} worked examples"
    ));
    output.note(&format!("The answers and the report are in {}", folder.display()));
    let line = Line {
        run,
        totals,
        examples_used: *examples_used,
        submission: submission.as_ref(),
        folder: &folder,
    };
    output.data(&line, || {
        [score(totals)]
            .into_iter()
            .chain(submission.as_ref().map(verdict))
            .collect::<Vec<_>>()
            .join("\n")
    });
}

fn score(totals: &Totals) -> String {
    let Totals { total, answered, graded, correct, .. } = totals;
    let Some((accuracy, [low, high])) = totals.accuracy.zip(totals.interval) else {
        return format!("{answered} of {total} answered; the true answers are not known");
    };
    let [accuracy, low, high] = [accuracy, low, high].map(|share| format!("{:.1}%", share * 100.0));
    let rest = if graded < total {
        format!("; {} more with no true answer", total - graded)
    } else {
        String::new()
    };
    format!("{correct} of {graded} correct: {accuracy} (95% interval {low} to {high}){rest}")
}

fn verdict(submission: &Submission) -> String {
    let score = submission.score.map(|score| format!("score {score}%"));
    let counts = submission.correct_count.zip(submission.total_attempted);
    let counts = counts.map(|(correct, sent)| format!("{correct} of {sent} correct"));
    let message = submission.message.as_deref().map(|message| text::one_line(message, 300));
    format!(
        "Submitted: {}",
        [score, counts, message].into_iter().flatten().collect::<Vec<_>>().join("; ")
    )
}
