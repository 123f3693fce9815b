//! Prints what came of a question, and hands over the files that it made.

use std::path::Path;

use serde::Serialize;
use serde_json::value::RawValue;
use sleuth_agent::{Answer, Explanation, Problem};
use sleuth_engine::{Engine, Format};
use sleuth_platform::Folder;
use sleuth_workflows::RunHandle;

use crate::hand_over::copy;
use crate::output::{Output, Status};
use crate::{render, watch};

const MAX_COMPARED_BYTES: u64 = 50_000_000;

pub(crate) struct Printer<'a> {
    pub(crate) engine: &'a Engine,
    pub(crate) output: &'a Output,
    pub(crate) explain: bool,
    /// Where to keep the code and the files. Otherwise they stay with the run.
    pub(crate) out: Option<Folder>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "answer")]
struct Line<'a> {
    run: &'a str,
    answer: Option<&'a RawValue>,
    file: Option<&'a Path>,
    #[serde(flatten)]
    explanation: Option<&'a Explanation>,
}

impl Printer<'_> {
    /// Watches a question's run, and prints its answer.
    pub(crate) async fn follow(&self, run: &RunHandle) -> Result<Status, Problem> {
        let Self { engine, output, .. } = self;
        let outcome = watch::watch(engine, run, output, |_| {}).await;
        let status = watch::conclude(engine, run, &outcome, output).await?;
        let mut explanation = serde_json::json!(outcome.explanation);
        engine.shared.mask.json(&mut explanation);
        let explanation: Explanation = serde_json::from_value(explanation).unwrap_or_default();

        let mut handed_over = Vec::new();
        if let Some((answer, folder)) = &outcome.answer {
            let (value, file) = match answer {
                Answer::Json(json) => (Some(json), None),
                Answer::File(name) => {
                    handed_over.push(name.clone());
                    (None, Some(copy(folder, name, &self.destination(&run.id)?)?))
                }
            };
            let line = Line {
                run: &run.id,
                answer: value.map(|json| json.raw()),
                file: file.as_deref(),
                explanation: Some(&explanation)
                    .filter(|it| self.explain || it.forced.is_some() || it.verification.is_some()),
            };
            match &file {
                _ if let Some(markdown) =
                    value.filter(|_| output.is_for_a_person()).and_then(render::markdown) =>
                {
                    output.styled(&markdown)
                }
                Some(path) => output.data(&line, || path.display().to_string()),
                None => output.data(&line, || answer.plain()),
            }
            if self.explain && !output.json {
                output.line(&format!("\n{}", explanation.to_text()));
            }
            for name in explanation
                .made_files
                .iter()
                .filter(|name| self.explain && !handed_over.contains(name))
                .cloned()
                .collect::<Vec<_>>()
            {
                output.tell(&format!(
                    "Saved {}",
                    copy(folder, &name, &self.destination(&run.id)?)?.display()
                ));
                handed_over.push(name);
            }
        }
        if let Some(out) = &self.out {
            let folder = outcome.answer.map(|(_, folder)| folder);
            let folder = folder.map_or_else(|| engine.store.files.task(&run.id, 1), Ok)?;
            self.keep_work(&run.id, &folder, &handed_over, out).await?;
        }
        Ok(status)
    }

    fn destination(&self, run: &str) -> Result<Folder, Problem> {
        self.out
            .clone()
            .map_or_else(|| Folder::at(&self.engine.store.files.path(run).join("answer")), Ok)
    }

    /// Saves the code that worked, and each file that is new or changed.
    async fn keep_work(
        &self,
        run: &str,
        folder: &Folder,
        handed_over: &[String],
        out: &Folder,
    ) -> Result<(), Problem> {
        let store = &self.engine.store;
        match sleuth_engine::export(self.engine, run, Format::Script).await {
            Ok(script) => drop(out.save("code.py", script.as_bytes())?),
            Err(problem) => self.output.note(&format!("There is no code.py: {}.", problem.message)),
        }
        // A conversation's earlier turns have saved their files there.
        let is_saved = |name: &str| {
            let [made, saved] = [folder, out].map(|it| it.read(name, MAX_COMPARED_BYTES).ok());
            saved.is_some() && made == saved
        };
        for (name, _) in folder.files() {
            let is_new =
                !handed_over.contains(&name) && !store.files.is_unchanged_input(run, &name, folder);
            if is_new && !is_saved(&name) {
                copy(folder, &name, out)?;
            }
        }
        Ok(())
    }
}
