//! Checks a model's answer before it may use up a submission.

use std::collections::HashSet;

use sleuth_agent::{Answer, Json, Media, Problem, Solution, text};
use sleuth_platform::Folder;
use sleuth_session::{Evidence, Session};
use url::Url;

use super::chain::CurrentTask;
use super::endpoints::Endpoints;
use super::envelope;
use super::grader::{Grader, MAX_BODY_BYTES};

pub(super) struct Validator<'a> {
    pub(super) evidence: &'a Evidence,
    pub(super) endpoints: &'a Endpoints,
    /// Answers that were sent back once. A model that gives one again means it.
    pub(super) questioned: HashSet<Json>,
}

impl Validator<'_> {
    /// The value to submit and where, or what the model must mend.
    pub(super) fn validate(
        &mut self,
        solution: Solution,
        session: &Session,
        current: &CurrentTask,
        grader: &Grader<'_>,
    ) -> Result<(Json, Vec<Url>), Problem> {
        let was_wrong = |answer: &Json| current.sent.iter().any(|sent| sent.answer == *answer);
        let (answer, is_text) = match solution.answer {
            Answer::File(file) => (data_uri(session.folder(), file)?, false),
            Answer::Json(given) => match envelope::unwrapped(&given) {
                // The task may really want an object with a field called `answer`.
                inner if was_wrong(&inner) && envelope::could_be_meant_whole(&given) => {
                    (given, false)
                }
                inner => (inner.clone(), inner.to_string_value().is_some()),
            },
        };
        let chosen = solution.submit_url.and_then(|named| self.endpoints.shown(&named));
        let goes_elsewhere = chosen
            .is_some_and(|url| !current.submitted.contains(&(url.to_string(), answer.clone())));
        let mut urls = self.endpoints.in_order(chosen);
        urls.truncate(if was_wrong(&answer) { 1 } else { usize::MAX });

        let plain = answer.plain();
        let is_stated = || {
            self.evidence.documents().any(|loaded| loaded.document.markdown.contains(plain.trim()))
        };
        if answer.as_str() == "null" || plain.trim().is_empty() {
            Err(Problem::new("the answer is empty").hint("graders refuse that, so give a value"))
        } else if is_text
            && session.last_code_raised()
            && !is_stated()
            && self.questioned.insert(answer.clone())
        {
            Err(Problem::new("the last code raised an error, so this text was not computed")
                .hint("mend the cause and answer with the value asked for, or give the same answer again if it is right"))
        } else if was_wrong(&answer) && !goes_elsewhere {
            let shown = text::one_line(answer.as_str(), 80);
            Err(Problem::new(format!("{shown} was already marked wrong"))
                .hint("find a different answer"))
        } else if grader.body(&current.page, &answer).len() >= MAX_BODY_BYTES {
            Err(too_large())
        } else if urls.is_empty() {
            Err(Problem::new("it is not clear where to submit")
                .hint("give `submit_url`, as the task's page writes it"))
        } else {
            Ok((answer, urls))
        }
    }
}

fn data_uri(folder: &Folder, file: String) -> Result<Json, Problem> {
    folder.open(&file)?;
    let bytes = folder.read(&file, MAX_BODY_BYTES as u64).map_err(|_| too_large())?;
    let media_type = sleuth_documents::media_type(&file, &bytes).to_owned();
    Ok(Json::string(&Media { file, media_type, bytes: bytes.into() }.data_uri()))
}

fn too_large() -> Problem {
    Problem::new("the submission would be over the limit of 1 MB")
        .hint("make it smaller: for an image, fewer pixels or JPEG")
}
