use std::collections::BTreeMap;
use std::path::PathBuf;

use futures::StreamExt;
use serde::Serialize;
use sleuth_agent::text::count;
use sleuth_agent::{Event, Problem, RunStatus, TaskStatus, text};
use sleuth_engine::Engine;
use sleuth_workflows::eval::{
    Cost, EvalJob, QuestionSet, Report, Scorer, Scoring, Submission, Submitter, Totals,
    load_report, stored_path,
};
use sleuth_workflows::{Job, RunHandle};

use crate::context::Context;
use crate::output::{Output, Status, seconds};
use crate::watch;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A question file or its folder, a course API's address, a data set's owner/name, or one of
    /// the words `course` and `gaia`
    #[arg(value_name = "FOLDER_OR_FILE_OR_URL")]
    set: String,
    /// Write answers.jsonl, report.json and report.csv here, and go on from those that are there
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
    /// Solve each question up to N times; a judge chooses where the answers differ
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=100))]
    samples: u32,
    /// Have a fresh conversation check each answer before it stands
    #[arg(long)]
    verify: bool,
    /// What counts as right [default: gaia]
    #[arg(long, value_parser = Scorer::NAMES, ignore_case = true)]
    scorer: Option<String>,
    /// For the tolerant scorer: the share by which a number may be off, such as 0.01 or 1%
    #[arg(long, value_name = "SHARE")]
    tolerance: Option<String>,
    /// Score the answers in --out, and leave the other questions unasked
    #[arg(long, requires = "out")]
    score_only: bool,
    /// Give the score for each value of this field of the set; may be repeated
    #[arg(long, visible_alias = "group-by", value_name = "FIELD")]
    by: Vec<String>,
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
    let config = &engine.shared.eval;
    let submitter = || Submitter::new(args.username.as_deref(), args.agent_code.as_deref(), config);
    let job = EvalJob {
        set: QuestionSet::named(&args.set, config)?,
        out: args.out.as_deref().map(stored_path).transpose()?,
        submit: args.submit.then(submitter).transpose()?,
        scoring: Scoring::new(args.scorer.as_deref(), args.tolerance.as_deref())?,
        split: args.split,
        level: args.level,
        limit: args.limit,
        samples: args.samples,
        score_only: args.score_only,
        by: args.by,
        verify: args.verify,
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
        while !bar.is_hidden()
            && let Some(record) = records.next().await
        {
            match record.event {
                Event::TaskFinished { .. } => bar.inc(1),
                // By now the questions have been read. Answers that a resumed run has logged are not logged again.
                Event::TaskStarted { .. } if bar.length().is_none() => {
                    if let Ok(Some(Report { totals, .. })) =
                        load_report(&engine.store, &run.id).await
                    {
                        bar.set_length(totals.total as u64);
                        bar.set_position(if run.earlier_records > 0 {
                            totals.answered as u64
                        } else {
                            0
                        });
                    }
                }
                _ => {}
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
    show(&report, folder, finished.status == RunStatus::Failed, output);
    problem.inspect(|problem| output.problem(problem));
    Ok(if finished.status == RunStatus::Done { Status::Done } else { Status::NotSolved })
}

/// A run that `has_failed` has submitted nothing.
fn show(report: &Report, folder: PathBuf, has_failed: bool, output: &Output) {
    #[derive(Serialize)]
    #[serde(tag = "type", rename = "score")]
    struct Line<'a> {
        run: &'a str,
        #[serde(flatten)]
        totals: &'a Totals,
        #[serde(flatten)]
        scoring: Scoring,
        model_labelled: bool,
        judge_cost: Option<Cost>,
        by_field: &'a BTreeMap<String, BTreeMap<String, Totals>>,
        examples_used: bool,
        submission: Option<&'a Submission>,
        folder: &'a std::path::Path,
    }

    let Report { run, totals, by_field, .. } = report;
    let Report { scoring, model_labelled, judge_cost, examples_used, .. } = *report;
    let lines = |what: &str, groups: &BTreeMap<String, Totals>| -> Vec<_> {
        groups.iter().map(|(name, group)| format!("{what} {name}: {}", score(group))).collect()
    };
    for (what, groups) in [("Level", &report.by_level), ("File type", &report.by_file_type)] {
        lines(what, groups).iter().filter(|_| groups.len() > 1).for_each(|line| output.note(line));
    }
    let (time, examples) =
        (seconds(totals.cost.millis), if examples_used { "with" } else { "without" });
    output.note(&format!(
        "Run {run}: {}, {time} of task time, {examples} worked examples",
        spent(totals.cost)
    ));
    judge_cost
        .filter(|_| model_labelled)
        .inspect(|cost| output.note(&format!("The judge: {}", spent(*cost))));
    if !report.earlier_setups.is_empty() {
        output.note("Some answers were given under earlier settings.");
    }
    output.note(&format!("The answers and the report are in {}", folder.display()));
    let submission = report.submission.as_ref();
    let line = Line {
        run,
        totals,
        scoring,
        model_labelled,
        judge_cost,
        by_field,
        examples_used,
        submission,
        folder: &folder,
    };
    output.data(&line, || {
        let groups = by_field.iter().flat_map(|(field, groups)| lines(field, groups));
        let verdict = submission.map(|sent| {
            let is_new = !has_failed && sent.run.as_ref() == Some(run);
            format!("Submitted{}: {}", if is_new { "" } else { " earlier" }, sent.to_text())
        });
        [headline(report)].into_iter().chain(groups).chain(verdict).collect::<Vec<_>>().join("\n")
    });
}

pub(super) fn spent(cost: Cost) -> String {
    let (calls, tokens) = (count(cost.calls, "model call"), count(cost.tokens(), "token"));
    format!("{calls}, {tokens}, cost {}", text::dollars(cost.dollars))
}

/// The score, with all that qualifies it.
pub(super) fn headline(report: &Report) -> String {
    let Totals { graded, correct, forced, .. } = report.totals;
    let mut text = score(&report.totals);
    if graded > 0 && report.scoring.scorer != Scorer::Gaia {
        text += &format!("; marked by {}; {correct} correct by GAIA's scorer", report.scoring);
    }
    if forced > 0 {
        text += &format!("; {} forced by a limit", count(forced as u64, "answer"));
    }
    text
}

fn score(totals: &Totals) -> String {
    let Totals { total, answered, graded, score, unjudged, .. } = *totals;
    let Some([low, high]) = totals.score_interval else {
        return format!("{answered} of {total} answered; the true answers are not known");
    };
    let [share, low, high] =
        [score as f64 / graded as f64, low, high].map(|share| format!("{:.1}%", share * 100.0));
    let mut text = format!("{score} of {graded} correct: {share} (95% interval {low} to {high})");
    for (number, what) in
        [(total - graded, "more with no true answer"), (unjudged, "not marked yet")]
    {
        if number > 0 {
            text += &format!("; {number} {what}");
        }
    }
    text
}
