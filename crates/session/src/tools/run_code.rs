use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use sleuth_agent::{
    ActionMode, Answer, Citation, Effect, Ending, Explanation, Json, Model, Part, Problem,
    QueueTime, Tool, ToolOutput, text,
};
use tokio::time::Instant;

use crate::TaskReader;
use crate::models::MeteredModel;
use crate::python::Python;

const PLOTS: usize = 3;
const ANSWER_BYTES: usize = 1_500;

pub(super) struct RunCode {
    pub(super) reader: Arc<TaskReader>,
    pub(super) solver: MeteredModel,
    pub(super) python: Arc<Python>,
    pub(super) shows_answer: bool,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    code: String,
}

impl Tool for RunCode {
    type Args = Args;
    const NAME: &'static str = "run_code";
    const DESCRIPTION: &'static str = "Runs Python in the working folder; state lasts. Has pandas, \
        numpy, scipy, sklearn, matplotlib, PIL, networkx, requests, bs4, openpyxl and pptx. \
        `answer(x)` finishes the task with any value, \
        a Path or a figure; a quiz gets those two as data URIs.";
    const EFFECT: Effect = Effect::Writes;

    async fn call(&self, args: Args, deadline: Instant) -> Result<ToolOutput, Problem> {
        let queued = QueueTime::start();
        let ran = self.python.run(&args.code, deadline).await?;
        let model = self.solver.profile();
        let mut solution = ran.solution;
        let mode = model.action_mode();
        if mode != ActionMode::ToolCalls && !ran.failed && solution.is_none() {
            // Small models seldom manage a second step, and a lone value is what they meant.
            let lone_value = ran.last_value.or_else(|| printed_number(&ran.output));
            solution = ran
                .assigned_answer
                .or(lone_value.filter(|_| mode == ActionMode::ResampledCode))
                .map(Into::into);
        }
        let explanation = Explanation {
            method: ran.explanation.unwrap_or_default(),
            assumptions: ran.assumptions,
            sources: ran
                .sources
                .into_iter()
                .map(|(source, quote)| Citation::new(source, quote))
                .collect(),
            computed: !ran.answer_is_literal,
            ..Explanation::default()
        };
        let answered = solution.map(|solution| Ending::Answer(solution, Box::new(explanation)));
        let ending = answered.or(ran.cannot_answer.map(Ending::CannotAnswer));
        let mut attachments = Vec::new();
        for image in ran.images.iter().take(if model.sees && ending.is_none() { PLOTS } else { 0 })
        {
            attachments.extend(
                self.reader.picture(image, None, queued.extend(deadline)).await.map(Part::Media),
            );
        }
        let text = match (ran.output.trim_end(), &ending) {
            ("", Some(Ending::CannotAnswer(_))) => "No answer given.".to_owned(),
            // A follow-up may build on a value that the model has never seen.
            ("", Some(Ending::Answer(solution, _))) if self.shows_answer => {
                format!("Answer given: {}", text::clip(&solution.answer.plain(), ANSWER_BYTES))
            }
            ("", Some(_)) => "Answer given.".to_owned(),
            ("", None) => "It ran and printed nothing.".to_owned(),
            (output, _) => output.to_owned(),
        };
        Ok(ToolOutput { text, failed: ran.failed, attachments, files: ran.images, ending })
    }
}

fn printed_number(output: &str) -> Option<Answer> {
    output.trim().parse::<f64>().ok().and(Json::parse(output)).map(Answer::Json)
}
