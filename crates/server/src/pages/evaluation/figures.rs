//! An evaluation's score, what it cost, and what the course made of it.

use maud::{Markup, html};
use sleuth_agent::text;
use sleuth_store::RunSummary;
use sleuth_workflows::eval::{Report, Scorer, Submission, Totals};

use crate::html::widgets::{percent, stat};
use crate::pages::{heading, run_list};

const SHOWN_GROUPS: usize = 20;

pub(super) fn totals(run: &RunSummary, report: &Report) -> Markup {
    let Totals { total, answered, forced, unjudged, cost, score_interval, .. } = report.totals;
    let is_whole = report.tasks.iter().all(|row| row.status.has_ended()) && unjudged == 0;
    html! {
        dl.stats {
            @if let Some(score) = report.totals.fraction() { (stat("Right", score)) }
            @if let Some([low, high]) = score_interval.filter(|_| is_whole) {
                (stat("95% interval", format!("{:.0}–{:.0}%", low * 100.0, high * 100.0)))
            }
            (stat("Answered", format!("{answered} / {total}")))
            @if forced > 0 { (stat("Forced guesses", forced)) }
            @if unjudged > 0 { (stat("Not marked", unjudged)) }
            (stat("Time", run_list::time(run)))
            (heading::spent(cost.calls, cost.input_tokens, cost.output_tokens, cost.dollars))
        }
        (method(report))
    }
}

fn method(report: &Report) -> Markup {
    let Totals { total, graded, correct, .. } = report.totals;
    html! {
        p.scoring.muted.small {
            @if !report.models.is_empty() { "Answered by " (report.models.join(", ")) ". " }
            @if graded == 0 { "The true answers are not known." } @else {
                "Marked by " (report.scoring)
                @if report.scoring.scorer != Scorer::Gaia { "; " (correct) " right by GAIA's" }
                ". "
                @if graded < total { "The score leaves out the " (total - graded) " with no true answer. " }
                @if let Some(cost) = report.judge_cost.filter(|_| report.model_labelled) { "The judge's own cost: " (text::dollars(cost.dollars)) "." }
            }
        }
    }
}

/// The score by level, and by each field that was asked for.
pub(super) fn groups(report: &Report) -> Markup {
    let fields = report.by_field.iter().map(|(name, groups)| (name.as_str(), groups));
    let levels = Some(("Level", &report.by_level)).filter(|(_, levels)| levels.len() > 1);
    html! {
        @for (field, groups) in levels.into_iter().chain(fields).filter(|_| report.totals.graded > 0) {
            dl.stats {
                @for (name, totals) in groups.iter().take(SHOWN_GROUPS) {
                    @if let Some(score) = totals.fraction() { (stat(&text::one_line(&format!("{field} {name}"), 40), score)) }
                }
                @if groups.len() > SHOWN_GROUPS { (stat("More in report.json", groups.len() - SHOWN_GROUPS)) }
            }
        }
    }
}

pub(super) fn submission(submission: &Submission) -> Markup {
    html! {
        div.submitted.note.good[!submission.outdated].warn[submission.outdated] role="status" {
            p {
                strong {
                    "Submitted"
                    @if let Some(name) = &submission.username { " as " (text::one_line(name, 100)) }
                    @if let Some(score) = submission.score { ": " (percent(score)) }
                    @if let Some((right, all)) = submission.correct_count.zip(submission.total_attempted) { ", " (right) " of " (all) " right" }
                }
            }
            @if let Some(message) = &submission.message { p { (text::one_line(message, 400)) } }
            @if submission.outdated { p { "Some answers have changed since, and the course has not seen them." } }
        }
    }
}
