//! The query that narrows a list of runs, the same in the API and on the first page.

use serde::Deserialize;
use sleuth_agent::{Problem, RunKind, RunStatus, text};
use sleuth_store::RunFilter;
use utoipa::IntoParams;

use crate::failure::Failure;

const MAX_SEARCH_CHARS: usize = 500;

#[derive(Clone, Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub(crate) struct RunSearch {
    /// Words that must each occur in a question, an answer or a file's name, in any letter case
    pub(crate) q: String,
    /// `ask`, `quiz` or `eval`
    pub(crate) kind: String,
    /// `queued`, `running`, `done`, `partial`, `failed` or `cancelled`
    pub(crate) status: String,
}

impl RunSearch {
    pub(crate) fn is_empty(&self) -> bool {
        [&self.q, &self.kind, &self.status].iter().all(|part| part.trim().is_empty())
    }

    pub(crate) fn filter(&self, limit: u32, offset: u32) -> Result<RunFilter, Failure> {
        if self.q.chars().count() > MAX_SEARCH_CHARS {
            let problem =
                Problem::new(format!("the search is longer than {MAX_SEARCH_CHARS} characters"));
            return Err(Failure::bad_request(problem.hint("search for a few of its words")));
        }
        Ok(RunFilter {
            kind: chosen(&self.kind, RunKind::from_word, "ask, quiz or eval")?,
            status: chosen(
                &self.status,
                RunStatus::from_word,
                "queued, running, done, partial, failed or cancelled",
            )?,
            limit: Some(limit),
            offset,
            ..RunFilter::searching(&self.q)
        })
    }
}

fn chosen<T>(word: &str, parse: fn(&str) -> Option<T>, known: &str) -> Result<Option<T>, Failure> {
    let unknown = || {
        let problem =
            Problem::new(format!("runs cannot be filtered by `{}`", text::one_line(word, 40)));
        Failure::bad_request(problem.hint(format!("use {known}")))
    };
    (!word.is_empty()).then(|| parse(&word.to_lowercase()).ok_or_else(unknown)).transpose()
}
