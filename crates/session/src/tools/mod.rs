//! The built-in tools, one file each.

mod add_dependencies;
mod analyze_image;
mod answer;
mod browse;
mod calculator;
mod cannot_answer;
mod read;
mod request;
mod run_code;
mod search;
mod search_files;
mod verdict;

use std::sync::Arc;

use sleuth_agent::{Events, Tool, Toolbox};

use crate::files::FileIndex;
use crate::python::Python;
use crate::{Services, TaskReader};
pub use request::QuizSite;

/// The names that no added tool can take.
pub const BUILT_IN_TOOLS: &[&str] = &[
    run_code::RunCode::NAME,
    add_dependencies::AddDependencies::NAME,
    read::Read::NAME,
    browse::Browse::NAME,
    request::HttpRequest::NAME,
    search::Search::NAME,
    analyze_image::AnalyzeImage::NAME,
    calculator::Calculator::NAME,
    answer::GiveAnswer::NAME,
];

/// The tools that can work in this set-up. A shorter list makes for better choices.
pub(crate) fn available(
    services: &Services,
    reader: &Arc<TaskReader>,
    index: &Arc<FileIndex>,
    python: Option<&Arc<Python>>,
    events: &Arc<dyn Events>,
    quiz: Option<QuizSite>,
) -> Toolbox {
    let Services { models, network, extra_tools, .. } = services;
    let (reader, solver, online) = (|| Arc::clone(reader), || models.solver(), !network.offline);
    let (mut tools, is_quiz) = (Toolbox::default(), quiz.is_some());
    if let Some(python) = python {
        tools.add(run_code::RunCode {
            python: Arc::clone(python),
            shows_answer: !is_quiz,
            reader: reader(),
            solver: solver(),
        });
        tools.add_if(online, add_dependencies::AddDependencies(python.service.workspace.clone()));
    }
    tools.add(read::Read { reader: reader(), solver: solver() });
    tools.add_if(
        online && network.browser.is_installed(),
        browse::Browse { reader: reader(), solver: solver() },
    );
    tools.add_if(online, request::HttpRequest { reader: reader(), solver: solver(), quiz });
    let web = online.then(|| search::Search(network.clone()));
    let files = if is_quiz { 0 } else { reader().folder().files().len() };
    if files > 0 {
        tools.add(search_files::SearchFiles { index: Arc::clone(index), solver: solver(), web });
    } else if let Some(web) = web {
        tools.add(web);
    }
    // For one file, `read` with `find` does as well.
    if files == 1 && !online {
        tools.unlist(search::Search::NAME);
    }
    if let Some(model) = models.vision() {
        tools.add(analyze_image::AnalyzeImage {
            reader: reader(),
            model,
            events: Arc::clone(events),
        });
    }
    tools.add(calculator::Calculator);
    tools.add_if(is_quiz, answer::GiveAnswer(reader().folder().clone()));
    tools.add_if(!is_quiz, answer::GiveExplainedAnswer(reader().folder().clone()));
    // The first release let a user's tool have this name, so it is not reserved.
    if !extra_tools.has(cannot_answer::CannotAnswer::NAME) {
        tools.add(cannot_answer::CannotAnswer);
        if is_quiz {
            tools.unlist(cannot_answer::CannotAnswer::NAME);
        }
    }
    tools.extend(extra_tools);
    tools
}

/// A verifier ends its turn with a verdict, not an answer.
pub(crate) fn for_verifier(solvers: Toolbox) -> Toolbox {
    let mut tools = Toolbox::default();
    tools.add(verdict::GiveVerdict);
    tools.extend(&solvers);
    tools.unlist(answer::GiveAnswer::NAME);
    tools.unlist(cannot_answer::CannotAnswer::NAME);
    tools
}
