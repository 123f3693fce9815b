//! What came of a question: the answer, what to beware of, and what lets a person check it.

use maud::{Markup, html};
use sleuth_agent::{Answer, Citation, Explanation, Verification, text};
use sleuth_store::FileVersion;
use sleuth_workflows::ask::Turn;

use super::files::{LISTED_FILES, is_picture};
use super::view::RunView;
use crate::html::highlight;
use crate::html::markdown::prose;
use crate::html::widgets::{badge, outside_link, sentence, shortened};

const SHOWN_PICTURES: usize = 6;
const SHOWN_WARNINGS: usize = 5;

impl RunView<'_> {
    /// `unreadable` has each file or URL that could not be read, with the reason.
    pub(super) fn result(&self, turn: &Turn, unreadable: &[(&str, &str)]) -> Markup {
        let explanation = turn.explanation.as_ref();
        html! {
            @for (source, reason) in unreadable.iter().take(SHOWN_WARNINGS) {
                div.note.warn.unreadable {
                    p { strong { (text::one_line(source, 200)) " could not be read" } @if turn.answer.is_some() { ", so the answer may lack what it holds" } "." }
                    p { @for part in reason.split("\nhint: ") { (sentence(part)) " " } }
                }
            }
            @if let more @ 1.. = unreadable.len().saturating_sub(SHOWN_WARNINGS) {
                p.note.warn { "Nor could " (more) " more, which the steps name." }
            }
            @for warning in explanation.map(Explanation::warnings).unwrap_or_default() { p.note.warn { (shortened(&warning)) } }
            @if let Some(answer) = &turn.answer {
                (self.answer(&turn.run, turn.task, answer))
                @if let Some(explanation) = explanation { (self.made_files(turn, explanation)) }
                p.origin.small.muted {
                    @if turn.is_computed() { "Computed by code." } @else { "Stated by the model, not computed." }
                    @if explanation.is_some_and(|it| it.verification == Some(Verification::Passed)) { " The verifier found no fault in it." }
                }
                @if let Some(explanation) = explanation { (explained(explanation)) }
                @if turn.is_computed() {
                    @let code: Vec<_> = turn.cells.iter().filter(|cell| !cell.failed).map(|cell| cell.code.trim()).collect();
                    details.code { summary { "The code behind it" } (highlight::python(&code.join("\n\n"))) }
                }
            }
        }
    }

    fn made_files(&self, turn: &Turn, explanation: &Explanation) -> Markup {
        let files = self.files(&turn.run, turn.task, FileVersion::Latest);
        let is_shown = |name: &String| match &turn.answer {
            Some(Answer::File(answer)) => answer == name,
            Some(Answer::Json(json)) => {
                is_picture(name)
                    && json.as_str().contains("![")
                    && json.as_str().contains(&format!("]({name})"))
            }
            None => false,
        };
        let made = explanation.made_files.iter().filter(|name| !is_shown(name));
        let mut made: Vec<_> =
            made.filter_map(|name| Some((name.clone(), files.size(name)?))).collect();
        let pictures: Vec<_> =
            made.extract_if(.., |(name, _)| is_picture(name)).take(SHOWN_PICTURES).collect();
        html! {
            @if !pictures.is_empty() { div.pictures { @for (name, _) in &pictures { (files.show(name)) } } }
            (files.list("Files made", &made, true, LISTED_FILES))
        }
    }
}

fn explained(Explanation { method, assumptions, sources, .. }: &Explanation) -> Markup {
    html! {
        @if !method.is_empty() { div.method { h3 { "Method" } (prose(&shortened(method), |_| None)) } }
        @if !assumptions.is_empty() {
            div.assumptions { h3 { "Assumptions" } ul { @for assumption in assumptions { li { (shortened(assumption)) } } } }
        }
        @if !sources.is_empty() { div { h3 { "Sources" } ul.sources { @for source in sources { (citation(source)) } } } }
    }
}

fn citation(Citation { source, quote, page, found }: &Citation) -> Markup {
    html! {
        li {
            (badge(if *found { "found" } else { "not found" }))
            div {
                @if source.contains("://") { (outside_link(source)) } @else { span.name { (text::one_line(source, 200)) } }
                @if let Some(page) = page { ", page " (page) }
                @if !quote.is_empty() { ": " q { (text::one_line(quote, 600)) } }
                @if !found { p.muted.small { @if quote.is_empty() { "It was never read." } @else { "These words are not in what was read." } } }
            }
        }
    }
}
