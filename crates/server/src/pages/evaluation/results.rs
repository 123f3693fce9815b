//! One evaluation: its score, and the table of questions and answers as it fills.

use axum::response::Response;
use maud::{Markup, html};
use sleuth_agent::text;
use sleuth_engine::Engine;
use sleuth_store::RunSummary;
use sleuth_workflows::eval::{Report, Row, RowStatus, Submission, Totals, load_report};

use super::Choices;
use crate::app::App;
use crate::failure::Failure;
use crate::html::widgets::{self, badge, duration, sentence, stat};
use crate::live::{self, Frame, Resume};
use crate::pages::heading;
use crate::pages::run_list;
use crate::sessions::User;
use crate::timeline::Timeline;

pub(in crate::pages) struct Results<'a> {
    engine: &'a Engine,
    pub(super) run: &'a RunSummary,
    /// `None` in an export, which has no links and no forms.
    viewer: Option<&'a User>,
    /// `None` until the questions have been read.
    pub(super) report: Option<Report>,
}

pub(in crate::pages) fn live(app: App, user: User, id: String, resume: &Resume) -> Response {
    live::stream(
        resume,
        (app, user, id, Timeline::default()),
        |(app, user, id, mut timeline)| async move {
            let run = app.run(&id).await?;
            timeline.catch_up(&app.engine.store, &id).await?;
            let results = Results::new(&app.engine, &run, Some(&user), report(&app, &run).await?);
            let fragments =
                std::iter::once(results.heading(&timeline)).chain(results.rows()).collect();
            Ok((
                Frame {
                    fragments,
                    seq: timeline.seq,
                    last: !run.status.is_open(),
                    ..Frame::default()
                },
                (app, user, id, timeline),
            ))
        },
    )
}

/// `None` for a run of another kind.
pub(in crate::pages) async fn report(
    app: &App,
    run: &RunSummary,
) -> Result<Option<Report>, Failure> {
    Ok(load_report(&app.engine.store, &run.id).await?)
}

impl<'a> Results<'a> {
    pub(in crate::pages) fn new(
        engine: &'a Engine,
        run: &'a RunSummary,
        viewer: Option<&'a User>,
        report: Option<Report>,
    ) -> Self {
        Self { engine, run, viewer, report }
    }

    pub(super) fn tasks(&self) -> &[Row] {
        self.report.as_ref().map_or(&[], |report| &report.tasks)
    }

    pub(in crate::pages) fn whole(&self, timeline: &Timeline) -> Markup {
        html! {
            (self.heading(timeline))
            table.rows {
                thead { tr { th.figure { "#" } th { "Status" } th.wide { "Question" } th.half { "Answer" } th.figure { "Time" } } }
                tbody #answers { @for row in self.rows() { (row) } }
            }
        }
    }

    fn heading(&self, timeline: &Timeline) -> Markup {
        let is_open = self.run.status.is_open();
        html! {
            div #heading.stack {
                (heading::heading(self.run, timeline, self.viewer.is_some()))
                @if let Some(report) = &self.report {
                    @if let Some(submission) = &report.submission { (verdict(submission)) }
                    (self.figures(report))
                    @if let Some(user) = self.viewer.filter(|_| !is_open && report.totals.answered > 0) { (self.submit_form(report, user)) }
                } @else if is_open {
                    (widgets::empty("Reading the questions", html! { "A course that was asleep can take a minute to wake." }))
                }
            }
        }
    }

    fn figures(&self, report: &Report) -> Markup {
        let Totals { total, answered, cost, interval, .. } = report.totals;
        html! {
            dl.stats {
                (stat("Answered", format!("{answered} / {total}")))
                @if let Some(score) = score(&report.totals) { (stat("Right", score)) }
                @if let Some([low, high]) = interval.filter(|_| !self.run.status.is_open()) {
                    (stat("95% interval", format!("{:.0}–{:.0}%", low * 100.0, high * 100.0)))
                }
                @for (level, totals) in report.by_level.iter().filter(|_| report.by_level.len() > 1) {
                    @if let Some(score) = score(totals) { (stat(&format!("Level {level}"), score)) }
                }
                (stat("Time", run_list::time(self.run)))
                (heading::cost(cost.calls, cost.input_tokens, cost.output_tokens))
            }
        }
    }

    fn submit_form(&self, report: &Report, user: &User) -> Markup {
        let id = &self.run.id;
        html! {
            form #submit.card.stack method="post" action=(widgets::once(&format!("/runs/{id}/submit"))) {
                @if let Some(warning) = report.submit_warning() { p.note.warn { (sentence(&warning)) } }
                div.fields {
                    (Choices::default().submitter_fields(&self.engine.shared.eval, user))
                    div { button.primary[report.submission.is_none()] { @if report.submission.is_some() { "Submit again" } @else { "Submit the answers" } } }
                }
                p.muted.small {
                    "The score goes on the course's public leaderboard. For GAIA's own, download "
                    a href={ "/api/runs/" (id) "/results/answers.jsonl" } { "answers.jsonl" } ". Every figure is in "
                    a href={ "/api/runs/" (id) "/results/report.json" } { "report.json" } "."
                }
            }
        }
    }

    fn rows(&self) -> impl Iterator<Item = Markup> {
        self.tasks().iter().zip(1..).map(|(row, number)| {
            html! {
                tr id={ "row-" (number) } data-into="answers" {
                    td.figure.muted data-label="Task" { (number) }
                    td { (badge(self.state(row))) }
                    td.wide.lead { (self.linked(row, question(row))) }
                    td.half { (answer(row)) (expected(row)) }
                    td.figure { @if row.cost.millis > 0 { (duration(row.cost.millis)) } }
                }
            }
        })
    }

    /// A link to the timeline behind a row.
    pub(super) fn linked(&self, row: &Row, content: Markup) -> Markup {
        match row.run.as_ref().filter(|_| self.viewer.is_some()) {
            Some(run) => html! { a href={ "/runs/" (run) } { (content) } },
            None => content,
        }
    }

    pub(super) fn state(&self, row: &Row) -> &'static str {
        match (row.status, row.correct) {
            (RowStatus::Waiting, _) => "waiting",
            (RowStatus::Running, _) if self.run.status.is_open() => "running",
            (RowStatus::Running, _) => "stopped",
            (RowStatus::Failed, _) => "failed",
            (RowStatus::Answered, None) => "answered",
            (RowStatus::Answered, Some(true)) => "correct",
            (RowStatus::Answered, Some(false)) => "wrong",
        }
    }
}

pub(super) fn score(totals: &Totals) -> Option<String> {
    (totals.graded > 0).then(|| format!("{} / {}", totals.correct, totals.graded))
}

pub(super) fn question(row: &Row) -> Markup {
    html! {
        (text::one_line(&row.question, 220))
        @if let Some(name) = &row.file_name { " " code.muted { (text::one_line(name, 50)) } }
    }
}

pub(super) fn answer(row: &Row) -> Markup {
    html! {
        @if let Some(answer) = &row.answer { code.name { (text::one_line(answer, 200)) } }
        @if let Some(problem) = &row.problem { p.muted.small { (sentence(&text::one_line(&problem.message, 200))) } }
        @if row.missing_file.is_some() { p.muted.small { "Its file could not be fetched." } }
    }
}

pub(super) fn expected(row: &Row) -> Markup {
    let missed =
        row.correct == Some(false) && matches!(row.status, RowStatus::Answered | RowStatus::Failed);
    html! { @if let Some(truth) = row.expected.as_ref().filter(|_| missed) { p.muted.small { "Expected " code { (text::one_line(truth, 200)) } } } }
}

fn verdict(submission: &Submission) -> Markup {
    html! {
        div.note.good role="status" {
            p {
                strong {
                    "Submitted"
                    @if let Some(name) = &submission.username { " as " (name) }
                    @if let Some(score) = submission.score { ": " (format!("{score:.1}").trim_end_matches(".0")) "%" }
                    @if let Some((right, all)) = submission.correct_count.zip(submission.total_attempted) { ", " (right) " of " (all) " right" }
                }
            }
            @if let Some(message) = &submission.message { p { (text::one_line(message, 400)) } }
        }
    }
}
